"""Makes a tool of a function: its signature is the schema, and its docstring the description."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from threading import Event
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, GetPydanticSchema, ValidationError, create_model
from pydantic_core import core_schema

from apiary_hooks.api.visit import Caller, Visit, visiting
from apiary_hooks.coordination.agents import Agent
from apiary_hooks.errors import InputError
from apiary_hooks.mcp.identity import Connection, Request

Function = Callable[..., Any]

# Every listed character is paid for in each agent's context. Bounds are named when they are missed.
_UNLISTED = ("title", "additionalProperties", "minimum", "maximum", "minItems", "maxItems")
_TIMES = ("created", "expires", "last_seen")


@dataclass(eq=False)
class Call:
    """What a tool is given before its arguments."""

    connection: Connection
    request: Request
    abandoned: Event
    warnings: list[str] = field(default_factory=list)
    preferred_name: str | None = None
    unhooked: Agent | None = None  # the caller, if no hook reaches it

    @contextmanager
    def visit(self) -> Iterator[Visit]:
        who = self.connection.identify(self.request, self.preferred_name)
        cwd, here = self.connection.whereabouts(who)
        with visiting(Caller(lambda: who, cwd, here, False, self.warnings.append)) as visit:
            with visit.store.write() as tx:
                agent = visit.actor(tx)
            self.unhooked = None if agent.hooked_at else agent
            yield visit


@dataclass
class Tool:
    function: Function
    is_read_only: bool
    answers_in_json: bool  # with `ok` and `mode`, as apiary-memory's tools do

    def __post_init__(self) -> None:
        hints = get_type_hints(self.function, include_extras=True)
        _, *parameters = inspect.signature(self.function).parameters.values()
        fields: dict[str, Any] = {
            p.name: (hints[p.name], ... if p.default is p.empty else p.default) for p in parameters
        }
        config = ConfigDict(extra="forbid")
        self._model: type[BaseModel] = create_model(self.name, __config__=config, **fields)

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @property
    def schema(self) -> dict[str, Any]:
        return _compact(self._model.model_json_schema())

    def run(self, call: Call, arguments: dict[str, Any]) -> Any:
        # Some models fill every argument, and give null for those that they do not mean.
        known = self._model.model_fields
        given = {k: v for k, v in arguments.items() if v is not None or k not in known}
        try:
            checked = self._model.model_validate(given)
        except ValidationError as error:
            faults = [f"{'.'.join(map(str, x['loc'])):.60}: {x['msg']}" for x in error.errors()[:5]]
            takes = ", ".join(known) or "no arguments"
            raise InputError(
                f"Nothing was done. {'; '.join(faults)}. Call {self.name} again; it takes {takes}."
            ) from error
        return self.function(call, **dict(checked))


def tool(*, read_only: bool = False, in_json: bool = False) -> Callable[[Function], Tool]:
    return lambda function: Tool(function, read_only, in_json)


def one_of(choices: Sequence[str], *, listed: bool = True) -> GetPydanticSchema:
    """Like `Literal`, from the same constant that the command line uses."""
    shown = {"type": "string"} | ({"enum": list(choices)} if listed else {})
    return GetPydanticSchema(
        lambda *_: core_schema.literal_schema(list(choices)), lambda *_: {**shown}
    )


def held_between(call: Call, name: str, value: int, low: int, high: int) -> int:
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


def _compact(schema: dict[str, Any]) -> dict[str, Any]:
    """Without what a model can do without. An optional argument is left out, and is never null."""
    choices = [choice for choice in schema.get("anyOf", []) if choice != {"type": "null"}]
    merged = {k: v for k, v in schema.items() if k != "anyOf"} | next(iter(choices), {})
    kept = {key: value for key, value in merged.items() if key not in _UNLISTED}
    if not kept.get("default", True):
        del kept["default"]
    if "items" in kept:
        kept["items"] = _compact(kept["items"])
    if "properties" in kept:
        kept["properties"] = {name: _compact(x) for name, x in kept["properties"].items()}
    return kept
