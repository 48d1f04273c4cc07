"""Turns a message's JSON back into values, and checks them. A hook never loads this."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any

from pydantic import AfterValidator, TypeAdapter

from apiary_hooks.hub.messages import check_host
from apiary_hooks.knowledge.memory.entries import Tie
from apiary_hooks.session.report import Report
from apiary_hooks.workspace import targets
from apiary_hooks.workspace.checkout import Checkout
from apiary_hooks.workspace.targets import Target


def restored(shape: Any, value: Any) -> Any:
    return _adapter(shape).validate_python(value)


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(Annotated[shape, AfterValidator(_checked)])


def _checked(value: Any) -> Any:
    """Applies `_CHECKS` to everything in a message, wherever that is."""
    if isinstance(value, dict | list | tuple):
        parts = value.values() if isinstance(value, dict) else value
    else:
        parts = getattr(value, "__dict__", {}).values()
    for part in parts:
        if part and not isinstance(part, str):
            _checked(part)
    if check := _CHECKS.get(type(value)):
        check(value)
    return value


def _arrive(checkout: Checkout) -> None:
    """Whatever a client says, its checkout is none of the hub's, nor one of another project."""
    if not 1 <= len(checkout.identities) <= 2:
        raise ValueError("a project has one or two identities")
    checkout.machine = f"@{checkout.repository} {checkout.identities[0]}"
    checkout.is_present = checkout.is_git = False


def _check_path(named: Target | Tie) -> None:
    if named.kind not in ("file", "folder", "glob") or not targets.is_relative(named.path):
        raise ValueError(f"{named.path!r:.60} is no file, folder or glob within a checkout")


def _check_report(report: Report) -> None:
    check_host(report.host)
    targets.check_count(len(report.targets))
    report.process, report.liveness_checked = None, True  # a hub can see nobody's process


_CHECKS: dict[type, Callable[[Any], None]] = {
    Checkout: _arrive,
    Target: _check_path,
    Tie: _check_path,
    Report: _check_report,
}
