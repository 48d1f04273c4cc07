"""Checks a caller's arguments against a function's signature, and words what is wrong."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, GetPydanticSchema, ValidationError, create_model
from pydantic_core import core_schema


def model_of(function: Callable[..., Any], without: Sequence[str] = ()) -> type[BaseModel]:
    """Of its parameters after the first."""
    hints = get_type_hints(function, include_extras=True)
    _, *parameters = inspect.signature(function).parameters.values()
    fields: dict[str, Any] = {
        p.name: (hints[p.name], ... if p.default is p.empty else p.default)
        for p in parameters
        if p.name not in without
    }
    return create_model(function.__name__, __config__=ConfigDict(extra="forbid"), **fields)


def one_of(choices: Sequence[str], *, listed: bool = True) -> GetPydanticSchema:
    """Like `Literal`, from the same constant that the command line uses."""
    shown = {"type": "string"} | ({"enum": list(choices)} if listed else {})
    return GetPydanticSchema(
        lambda *_: core_schema.literal_schema(list(choices)), lambda *_: {**shown}
    )


def explain_faults(error: ValidationError) -> str:
    places = ((".".join(map(str, fault["loc"])), fault["msg"]) for fault in error.errors()[:5])
    return "; ".join(f"{place:.60}: {message}" if place else message for place, message in places)
