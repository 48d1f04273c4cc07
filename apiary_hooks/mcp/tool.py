"""Makes a tool of a function: its signature is the schema, and its docstring the description."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from threading import Event
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from apiary_hooks.errors import InputError
from apiary_hooks.knowledge.search import model_files
from apiary_hooks.mcp.identity import Connection, ToolRequest
from apiary_hooks.mcp.token_identity import TokenConnection
from apiary_hooks.verbs import overview
from apiary_hooks.verbs.checking import explain_faults, model_of
from apiary_hooks.verbs.context import Context

Function = Callable[..., Any]
# How a tool answers: in words, or as the tools of apiary-memory or of mcp-vl-msa-rs do.
Manner = Literal["words", "memory", "library"]

# Every listed character is paid for in each agent's context. Bounds are named when they are missed.
_UNLISTED = (
    "title",
    "additionalProperties",
    "minimum",
    "maximum",
    "minItems",
    "maxItems",
    "anyOf",
    "$defs",
    "$ref",
    "description",
)
_PROGRESS_EVERY = 50
_TIMES = ("created", "expires", "last_seen", "timestamp", "confirmed_at")


@dataclass(eq=False)
class ToolSession:
    """What a tool is given before its arguments."""

    connection: Connection | TokenConnection
    request: ToolRequest
    abandoned: Event
    report_progress: Callable[[int, int], None]
    warnings: list[str] = field(default_factory=list)
    preferred_name: str | None = None
    is_unhooked: bool = False  # no hook reaches the caller
    mode: str = "local"  # which store answered

    @contextmanager
    def ctx(self) -> Iterator[Context]:
        with self.connection.open_context(
            self.request, self.warnings.append, self.preferred_name
        ) as ctx:
            self.is_unhooked = not overview.myself(ctx).hooked_at
            self.mode = ctx.mode
            yield ctx

    @contextmanager
    def quick_look(self) -> Iterator[Context]:
        """For a tool that needs the caller's project, and neither its name nor the others'."""
        with self.connection.open_light_context(self.request, self.warnings.append) as ctx:
            try:
                yield ctx
            finally:
                self.mode = ctx.mode

    def tracked(self, items: Sequence[Any]) -> Iterator[Any]:
        for done, item in enumerate(items):
            if done % _PROGRESS_EVERY == 0:
                self.report_progress(done, len(items))
            yield item


@dataclass
class Tool:
    function: Function
    is_read_only: bool
    manner: Manner

    @cached_property
    def _model(self) -> type[BaseModel]:
        return model_of(self.function)

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @property
    def schema(self) -> dict[str, Any]:
        full = self._model.model_json_schema()
        if not model_files.is_enabled():
            full["properties"].pop("dense_alpha", None)
        return _compact(full, full.get("$defs", {}))

    def run(self, call: ToolSession, arguments: dict[str, Any]) -> Any:
        # Some models fill every argument, and give null for those that they do not mean.
        known = self._model.model_fields
        given = {k: v for k, v in arguments.items() if v is not None or k not in known}
        try:
            return self.function(call, **dict(self._model.model_validate(given)))
        except ValidationError as error:
            takes = ", ".join(self.schema["properties"]) or "no arguments"
            raise InputError(
                f"Nothing was done. {explain_faults(error)}. Call again; it takes {takes}."
            ) from error


def tool(*, read_only: bool = False, manner: Manner = "words") -> Callable[[Function], Tool]:
    return lambda function: Tool(function, read_only, manner)


def held_between(call: ToolSession, name: str, value: int, low: int, high: int) -> int:
    if not low <= value <= high:
        call.warnings.append(f"{name} was held between {low} and {high}.")
    return min(max(value, low), high)


def in_local_zone(view: dict[str, Any]) -> dict[str, Any]:
    times = (key for key in _TIMES if view.get(key))
    return view | {key: datetime.fromisoformat(view[key]).astimezone().isoformat() for key in times}


def refuse_with(given: str, **others: object) -> None:
    """No argument is accepted and then ignored."""
    if unused := [name for name, value in others.items() if value not in (None, False, ())]:
        raise InputError(f"{unused[0]} does not go with {given}. Nothing was done: leave one out.")


def compact_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _compact(schema: dict[str, Any], shapes: dict[str, Any]) -> dict[str, Any]:
    """Without what a model can do without. An optional argument is left out, and is never null."""
    choices = [choice for choice in schema.get("anyOf", []) if choice != {"type": "null"}]
    merged = schema | next(iter(choices), {})
    merged |= shapes.get(merged.get("$ref", "").rpartition("/")[2], {})
    kept = {key: value for key, value in merged.items() if key not in _UNLISTED}
    if not kept.get("default", True):
        del kept["default"]
    if "const" in kept:
        kept["enum"] = [kept.pop("const")]
    if "items" in kept:
        kept["items"] = _compact(kept["items"], shapes)
    if "properties" in kept:
        kept["properties"] = {name: _compact(x, shapes) for name, x in kept["properties"].items()}
    return kept
