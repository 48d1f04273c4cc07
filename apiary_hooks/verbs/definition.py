"""`@verb`: a function's signature is what the verb takes and gives, and its docstring its help.

From these come validation, the hub's wire format, the HTTP route with its OpenAPI, and the schema
of a tool or the flags of a command. A keyword-only parameter is for apiary's own code alone.
"""

import inspect
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache, cached_property
from importlib import import_module
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, get_type_hints

from apiary_hooks.errors import HubError, UnreachableError
from apiary_hooks.hosts.caller import UnidentifiedError
from apiary_hooks.hub import links
from apiary_hooks.verbs.context import Context

Given = ParamSpec("Given")
Found = TypeVar("Found")

# Takes a verb's arguments, and gives them as they may be stored, with a result for now.
Queuer = Callable[..., tuple[dict[str, Any], Any]]


class Outage(Enum):
    """What becomes of a call while the hub cannot be reached."""

    READ_HERE = auto()
    WRITE_HERE = auto()
    REFUSE = auto()


@dataclass
class Verb(Generic[Given, Found]):
    function: Callable[Concatenate[Context, Given], Found]
    name: str
    outage: Outage | Queuer | None
    route: str | None
    order: tuple[str, ...]
    person_only: str | None
    is_idempotent: bool

    def __post_init__(self) -> None:
        self.__doc__ = inspect.getdoc(self.function)

    def __call__(self, ctx: Context, /, *arguments: Given.args, **options: Given.kwargs) -> Found:
        if self.person_only:
            ctx.require_person(self.person_only)
        if not (ctx.hub and self.outage):
            return self.function(ctx, *arguments, **options)
        bound = inspect.signature(self.function).bind(ctx, *arguments, **options)
        named = dict(list(zip(bound.arguments, bound.args, strict=False))[1:]) | bound.kwargs
        found: Found = self._on_the_hub(ctx, ctx.hub, named)
        return found

    @cached_property
    def result_type(self) -> Any:
        return get_type_hints(self.function, include_extras=True)["return"]

    def _on_the_hub(self, ctx: Context, link: links.Link, arguments: dict[str, Any]) -> Any:
        """Only a failed connection lets the local store stand in for the hub."""
        from apiary_hooks.hub import checking, rpc

        who = ctx.caller.identify
        call = rpc.OutgoingCall(ctx.store, link, ctx.checkout, who, self.name, arguments)
        here: Callable[..., Any] = self.function
        try:
            if not ctx.outage:
                answer = call.send(ctx.caller.warn, may_queue=callable(self.outage))
                ctx.mode = "remote"
                if answer.get("is_own_store"):
                    return here(ctx.locally(), **arguments)
                return checking.restored(self.result_type, answer["result"])
        except UnreachableError as error:
            if links.mode() == "remote" or ctx.mode == "remote":  # one command never mixes stores
                raise HubError(f"{error} Try again when it is back.") from error
            ctx.outage = str(error)
            if self.outage is not Outage.REFUSE:
                ctx.caller.warn(
                    f"{error} This answer is local, and leases protect this machine only."
                )
        if self.outage is Outage.REFUSE:
            raise HubError(f"{ctx.outage} Nothing was changed: try again when it is back.")
        if not callable(self.outage):
            return here(ctx.locally(), **arguments)
        if isinstance(call.message.who, str):
            raise UnidentifiedError(call.message.who)
        stored, result = self.outage(ctx.locally(), **arguments)
        call.exchange.enqueue(replace(call.message, arguments=stored))
        return result


_VERBS: dict[str, Verb[..., Any]] = {}


def verb(
    name: str,
    outage: Outage | Queuer | None = None,
    route: str | None = None,
    *,
    order: tuple[str, ...] = (),
    person_only: str | None = None,
    is_idempotent: bool = True,
) -> Callable[[Callable[Concatenate[Context, Given], Found]], Verb[Given, Found]]:
    """Define a verb.

    name: what the hub's protocol and OpenAPI call it, whatever becomes of the function's name.
    outage: with one, the project's hub runs it, so it may read no file of the caller's. Without
        one it runs where the files are, and calls other verbs for what the hub keeps.
    route: such as `GET /tasks/{task}`, under the project's address.
    order: the fields by which that route pages a list. They must never change.
    person_only: ends the sentence "Only the person can".
    is_idempotent: a server applies a write once for each key, in one transaction, and keeps its
        answer for a while. A verb that takes long must do without.
    """

    def define(function: Callable[Concatenate[Context, Given], Found]) -> Verb[Given, Found]:
        made = Verb(function, name, outage, route, order, person_only, is_idempotent)
        assert _VERBS.setdefault(name, made) is made, f"two verbs are called {name}"
        return made

    return define


@cache
def all_verbs() -> dict[str, Verb[..., Any]]:
    """By name, for a server, which must know them all before it is asked for one."""
    for module in pkgutil.iter_modules(import_module(__package__).__path__):
        import_module(f"{__package__}.{module.name}")
    return _VERBS
