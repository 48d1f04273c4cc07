"""Makes a tool of a verb, or of any function of its form. Its docstring is the description."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Event
from typing import Any, Literal

from pydantic import BaseModel

from apiary_hooks.knowledge.search import model_files
from apiary_hooks.mcp.identity import Connection, ToolRequest
from apiary_hooks.mcp.token_identity import TokenConnection
from apiary_hooks.verbs import overview
from apiary_hooks.verbs.arguments import checked, model_of, parameters_of
from apiary_hooks.verbs.context import Context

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


@dataclass(eq=False)
class ToolCallState:
    """One call of a tool, from its request to its answer."""

    connection: Connection | TokenConnection
    request: ToolRequest
    abandoned: Event
    report_progress: Callable[[int, int], None]
    warnings: list[str] = field(default_factory=list)
    preferred_name: str | None = None
    is_unhooked: bool = False  # no hook reaches the caller
    mode: str = "local"  # which store answered

    @contextmanager
    def context(self, *, is_light: bool = False) -> Iterator[Context]:
        """A light one has the caller's project, and neither its name nor the others'."""
        who, warn = self.connection, self.warnings.append
        with (
            who.open_light_context(self.request, warn)
            if is_light
            else who.open_context(self.request, warn, self.preferred_name)
        ) as ctx:
            ctx.caller = replace(ctx.caller, progress=self._tracked, gave_up=self.abandoned)
            try:
                self.is_unhooked = not (is_light or overview.myself(ctx).hooked_at)
                yield ctx
            finally:
                self.mode = ctx.mode

    def _tracked(self, items: Sequence[Any]) -> Iterator[Any]:
        for done, item in enumerate(items):
            if done % _PROGRESS_EVERY == 0:
                self.report_progress(done, len(items))
            yield item


@dataclass
class McpTool:
    run: Callable[..., Any]
    is_read_only: bool = False
    only: Sequence[str] = ()  # of its parameters, since each costs every agent context
    renamed: Mapping[str, str] = field(default_factory=dict)  # from parameters to arguments
    summary: str = ""  # in place of its docstring
    first_argument: Literal["context", "light context", "call"] = "context"
    has_ok_field: bool = False  # in results and in failures, as apiary-memory's tools have

    @property
    def description(self) -> str:
        return " ".join((self.summary or self.run.__doc__ or "").split())

    @property
    def schema(self) -> dict[str, Any]:
        full = self._model.model_json_schema()
        if not model_files.is_enabled():
            full["properties"].pop("dense_alpha", None)
        return _compact(full, full.get("$defs", {}))

    def answer(self, call: ToolCallState, given: dict[str, Any]) -> Any:
        arguments = checked(self._model, given)
        if self.first_argument == "call":
            return self.run(call, **arguments)
        with call.context(is_light=self.first_argument == "light context") as ctx:
            return self.run(ctx, **arguments)

    @cached_property
    def _model(self) -> type[BaseModel]:
        taken = (x for x in parameters_of(getattr(self.run, "function", self.run)) if x.is_public)
        offered = (x for x in taken if not self.only or x.name in self.only)
        return model_of("arguments", offered, self.renamed)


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
