"""Has a hub run an operation. Only a failed connection lets the local store stand in for it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, get_type_hints

from apiary_hooks import settings
from apiary_hooks.api.operation import Operation, Outage
from apiary_hooks.api.views import View
from apiary_hooks.api.visit import Visit
from apiary_hooks.db.store import new_id
from apiary_hooks.errors import HubError, StoreError, UnreachableError
from apiary_hooks.hub import checking, client, links, messages
from apiary_hooks.hub.client import UnansweredError
from apiary_hooks.hub.exchange import Exchange
from apiary_hooks.hub.links import Link
from apiary_hooks.hub.messages import ERRAND_PATH, Answer, Backlog, Errand, ErrandRequest, Who
from apiary_hooks.workspace.badges import Badge
from apiary_hooks.workspace.caller import UnidentifiedError
from apiary_hooks.workspace.checkout import Checkout

PATIENCE = 30

_BACK_WITHIN = 3  # seconds


def greet(link: Link, checkout: Checkout, patience: float = PATIENCE) -> View:
    """What the hub says of the token and the project. It needs no local store."""
    errand = Errand(new_id(), "hub.hello", {}, "", checkout, "checkout")
    body = messages.pack(ErrandRequest(errand, Backlog()), link.machine, checkout.identities[0])
    return dict(client.post(link, ERRAND_PATH, body, patience)["result"])


def call(visit: Visit, link: Link, operation: Operation, arguments: dict[str, Any]) -> Any:
    who, scope = _who(visit), settings.load(visit.checkout.policy_roots).values["lease_scope"]
    errand = Errand(new_id() + new_id(), operation.name, arguments, who, visit.checkout, scope)
    exchange = Exchange(visit.store, link, visit.checkout, who if isinstance(who, Who) else None)
    if visit.outage:
        return _in_an_outage(visit, exchange, operation, errand)
    try:
        if not isinstance(operation.outage, Outage) and links.has_just_failed(link):
            _check_it_is_back(link, visit.checkout)
        answer = _ask(exchange, ErrandRequest(errand, exchange.gather(with_memories=True)))
    except UnreachableError as error:
        # One command never mixes two stores.
        if links.mode() == "remote" or visit.mode == "remote":
            raise HubError(f"{error} Try again when it is back.") from error
        visit.outage = str(error)
        if operation.outage is not Outage.REFUSE:
            visit.caller.warn(
                f"{error} This answer is local, and leases protect this machine only."
            )
        return _in_an_outage(visit, exchange, operation, errand)
    visit.mode = "remote"
    for warning in answer.get("warnings", ()):
        visit.caller.warn(warning)
    try:
        exchange.settle(answer)
    except (OSError, StoreError) as error:  # the hub has acted, so this is no failure
        visit.caller.warn(f"The local copy of that is behind. {error}")
    if answer.get("is_own_store"):
        return operation.function(visit.locally(), **arguments)
    return checking.restored(get_type_hints(operation.function)["return"], answer["result"])


def _who(visit: Visit) -> Who | str:
    try:
        who = visit.caller.identify()
    except UnidentifiedError as error:
        return error.reason
    return Who(who.name, who.host, who.session, who.parent) if isinstance(who, Badge) else Who(who)


def _check_it_is_back(link: Link, checkout: Checkout) -> None:
    """What was never sent to a frozen hub can be queued."""
    try:
        greet(link, checkout, _BACK_WITHIN)
    except UnansweredError as error:
        raise UnreachableError(f"The hub {link.url} does not answer.") from error


def _ask(exchange: Exchange, request: ErrandRequest) -> Answer:
    """A dropped connection is tried once more, which the errand's key makes safe."""
    try:
        return exchange.send(ERRAND_PATH, request, PATIENCE)
    except UnansweredError as error:
        if error.timed_out:
            raise
        try:
            return exchange.send(ERRAND_PATH, request, PATIENCE)
        except UnreachableError:
            raise error from None


def _in_an_outage(visit: Visit, exchange: Exchange, operation: Operation, errand: Errand) -> Any:
    if operation.outage is Outage.REFUSE:
        raise HubError(f"{visit.outage} Nothing was changed: try again when it is back.")
    if isinstance(operation.outage, Outage):
        return operation.function(visit.locally(), **errand.arguments)
    if isinstance(errand.who, str):
        raise UnidentifiedError(errand.who)
    arguments, result = operation.outage(visit.locally(), **errand.arguments)
    exchange.enqueue(replace(errand, arguments=arguments))
    return result
