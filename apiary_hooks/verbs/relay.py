"""Has a hub run an operation. Only a failed connection lets the local store stand in for it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, get_type_hints

from apiary_hooks import settings
from apiary_hooks.db.store import new_id
from apiary_hooks.errors import HubError, StoreError, UnreachableError
from apiary_hooks.hosts.caller import UnidentifiedError
from apiary_hooks.hosts.session_files import SessionFile
from apiary_hooks.hub import checking, client, links, messages
from apiary_hooks.hub.client import UnansweredError
from apiary_hooks.hub.exchange import Exchange
from apiary_hooks.hub.links import Link
from apiary_hooks.hub.messages import RPC_PATH, Backlog, CallerId, HubAnswer, RpcCall, RpcRequest
from apiary_hooks.verbs.context import Context
from apiary_hooks.verbs.definition import Operation, Outage
from apiary_hooks.verbs.views import View
from apiary_hooks.workspace.checkout import Checkout

TIMEOUT = 30

_BACK_WITHIN = 3  # seconds


def greet(link: Link, checkout: Checkout, timeout: float = TIMEOUT) -> View:
    """What the hub says of the token and the project. It needs no local store."""
    call = RpcCall(new_id(), "hub.hello", {}, "", checkout, "checkout")
    body = messages.pack(RpcRequest(call, Backlog()), link.machine, checkout.identities[0])
    return dict(client.post(link, RPC_PATH, body, timeout)["result"])


def call(ctx: Context, link: Link, operation: Operation, arguments: dict[str, Any]) -> Any:
    who, scope = _who(ctx), settings.load(ctx.checkout.policy_roots).values["lease_scope"]
    call = RpcCall(new_id() + new_id(), operation.name, arguments, who, ctx.checkout, scope)
    exchange = Exchange(ctx.store, link, ctx.checkout, who if isinstance(who, CallerId) else None)
    if ctx.outage:
        return _in_an_outage(ctx, exchange, operation, call)
    try:
        if not isinstance(operation.outage, Outage) and links.has_just_failed(link):
            _check_it_is_back(link, ctx.checkout)
        answer = _ask(exchange, RpcRequest(call, exchange.gather(with_memories=True)))
    except UnreachableError as error:
        # One command never mixes two stores.
        if links.mode() == "remote" or ctx.mode == "remote":
            raise HubError(f"{error} Try again when it is back.") from error
        ctx.outage = str(error)
        if operation.outage is not Outage.REFUSE:
            ctx.caller.warn(f"{error} This answer is local, and leases protect this machine only.")
        return _in_an_outage(ctx, exchange, operation, call)
    ctx.mode = "remote"
    for warning in answer.get("warnings", ()):
        ctx.caller.warn(warning)
    try:
        exchange.settle(answer)
    except (OSError, StoreError) as error:  # the hub has acted, so this is no failure
        ctx.caller.warn(f"The local copy of that is behind. {error}")
    if answer.get("is_own_store"):
        return operation.function(ctx.locally(), **arguments)
    return checking.restored(get_type_hints(operation.function)["return"], answer["result"])


def _who(ctx: Context) -> CallerId | str:
    try:
        who = ctx.caller.identify()
    except UnidentifiedError as error:
        return error.reason
    return (
        CallerId(who.name, who.host, who.session, who.parent)
        if isinstance(who, SessionFile)
        else CallerId(who)
    )


def _check_it_is_back(link: Link, checkout: Checkout) -> None:
    """What was never sent to a frozen hub can be queued."""
    try:
        greet(link, checkout, _BACK_WITHIN)
    except UnansweredError as error:
        raise UnreachableError(f"The hub {link.url} does not answer.") from error


def _ask(exchange: Exchange, request: RpcRequest) -> HubAnswer:
    """A dropped connection is tried once more, which the call's key makes safe."""
    try:
        return exchange.send(RPC_PATH, request, TIMEOUT)
    except UnansweredError as error:
        if error.timed_out:
            raise
        try:
            return exchange.send(RPC_PATH, request, TIMEOUT)
        except UnreachableError:
            raise error from None


def _in_an_outage(ctx: Context, exchange: Exchange, operation: Operation, call: RpcCall) -> Any:
    if operation.outage is Outage.REFUSE:
        raise HubError(f"{ctx.outage} Nothing was changed: try again when it is back.")
    if isinstance(operation.outage, Outage):
        return operation.function(ctx.locally(), **call.arguments)
    if isinstance(call.who, str):
        raise UnidentifiedError(call.who)
    arguments, result = operation.outage(ctx.locally(), **call.arguments)
    exchange.enqueue(replace(call, arguments=arguments))
    return result
