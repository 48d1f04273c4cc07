"""Turns a message's JSON back into values, and checks them. A hook never loads this."""

from collections.abc import Callable
from functools import cache
from typing import Any

from pydantic import GetCoreSchemaHandler, TypeAdapter
from pydantic_core import CoreSchema, core_schema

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
    return TypeAdapter(shape)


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


def _finish_with(kind: Any, finish: Callable[[Any], None]) -> None:
    """Pydantic then calls `finish` on each one that it builds, wherever in a message that is."""

    def finished(value: Any) -> Any:
        finish(value)
        return value

    def schema(source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_after_validator_function(finished, handler(source))

    kind.__get_pydantic_core_schema__ = staticmethod(schema)


_finish_with(Checkout, _arrive)
_finish_with(Target, _check_path)
_finish_with(Tie, _check_path)
_finish_with(Report, _check_report)
