"""Marks the functions that a hub runs when the project has one. They read no file of the caller's.

Their arguments and results cross the network as JSON, and are restored by their annotations.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from apiary_hooks.verbs.context import Context

Given = ParamSpec("Given")
Found = TypeVar("Found")
Function = Callable[Concatenate[Context, Given], Found]

# Takes an operation's arguments, and gives them as they may be stored, with a result for now.
Queuer = Callable[..., tuple[dict[str, Any], Any]]


class Outage(Enum):
    """What becomes of a call while the hub cannot be reached."""

    READ_HERE = auto()
    WRITE_HERE = auto()
    REFUSE = auto()


@dataclass
class Operation:
    name: str  # part of the protocol, so it outlives a change to the function's
    function: Callable[..., Any]
    outage: Outage | Queuer
    is_keyed: bool  # a hub applies it once for each key


OPERATIONS: dict[str, Operation] = {}


def operation(
    name: str, outage: Outage | Queuer, *, is_keyed: bool = True
) -> Callable[[Function[Given, Found]], Function[Given, Found]]:
    def decorate(function: Function[Given, Found]) -> Function[Given, Found]:
        is_write = outage is not Outage.READ_HERE
        known = OPERATIONS[name] = Operation(name, function, outage, is_keyed and is_write)

        @wraps(function)
        def run(ctx: Context, /, *arguments: Given.args, **options: Given.kwargs) -> Found:
            if not ctx.hub:
                return function(ctx, *arguments, **options)

            from apiary_hooks.verbs import relay

            named = inspect.signature(function).bind(ctx, *arguments, **options).arguments
            found: Found = relay.call(ctx, ctx.hub, known, dict(list(named.items())[1:]))
            return found

        return run

    return decorate
