"""Turns a message's JSON back into values, and checks them. A hook never loads this."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NotRequired, get_type_hints

from pydantic import GetCoreSchemaHandler, TypeAdapter
from pydantic_core import CoreSchema, core_schema
from typing_extensions import TypedDict

from apiary_hooks.guard.work import Work
from apiary_hooks.hub.messages import check_host
from apiary_hooks.knowledge.memory.entries import Memory, Tie
from apiary_hooks.session.report import CheckoutSummary, Report
from apiary_hooks.team.agents import Agent
from apiary_hooks.workspace import targets
from apiary_hooks.workspace.checkout import Checkout
from apiary_hooks.workspace.targets import Target

# What the hook's modules import only for the type checker.
_NAMES = {x.__name__: x for x in (Checkout, Sequence, Target, Work)}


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


def _teach(record: Any, finish: Callable[[Any], None] = lambda _: None) -> None:
    """Records are too lean to carry a schema, so pydantic is given one here."""
    hints = get_type_hints(record, localns=_NAMES)
    fields = {name: NotRequired[x] if hasattr(record, name) else x for name, x in hints.items()}
    shape = TypedDict(record.__name__, fields)  # type: ignore[misc]

    def build(values: dict[str, Any]) -> Any:
        finish(made := record(**values))
        return made

    def schema(_: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_after_validator_function(build, handler.generate_schema(shape))

    record.__get_pydantic_core_schema__ = staticmethod(schema)


for _record in (Agent, Memory, CheckoutSummary, Work):
    _teach(_record)
_teach(Checkout, _arrive)
_teach(Target, _check_path)
_teach(Tie, _check_path)
_teach(Report, _check_report)
