"""Runs the operations that clients' commands and tools ask for."""

from __future__ import annotations

import json
from dataclasses import replace
from functools import cache

from pydantic import BaseModel, ValidationError
from starlette.requests import Request
from starlette.responses import Response

from apiary_hooks import __version__
from apiary_hooks.api import catalogue
from apiary_hooks.api.checking import explain_faults, model_of
from apiary_hooks.api.operation import Outage, operation
from apiary_hooks.api.views import View
from apiary_hooks.api.visit import Caller, Visit
from apiary_hooks.coordination import agents, names, projects
from apiary_hooks.db.access import Access
from apiary_hooks.db.store import Store
from apiary_hooks.errors import ForbiddenError, InputError, RefusedError
from apiary_hooks.hub import messages
from apiary_hooks.hub.messages import Answer, Backlog, Errand, ErrandRequest, Who
from apiary_hooks.server import once
from apiary_hooks.server.hub import backlog, reading
from apiary_hooks.server.hub.callers import RemoteVisit
from apiary_hooks.server.site import Site
from apiary_hooks.tokens import Token


async def answer(request: Request) -> Response:
    message = await reading.message_of(request, ErrandRequest)
    site, token = request.state.site, request.state.token
    return packed(await site.with_store_as(token.access, _answer, site, token, message))


def packed(answer: Answer) -> Response:
    return Response(messages.pack(answer), media_type="application/json")


def deliver(store: Store, site: Site, token: Token, queued: Backlog) -> dict[str, str | None]:
    """The errands that waited out an outage, each with any refusal."""
    if queued.origin == site.store_id:  # and so has the store's own rights already
        store.access = Access()
    settled: dict[str, str | None] = {}
    for errand in queued.errands:
        try:
            _perform(store, _visit(store, site, token, errand, []), errand)
            settled[errand.key] = None
        except once.AppliedError:
            settled[errand.key] = None
        except ForbiddenError:
            continue  # it waits for a request with the token of its author
        except (InputError, RefusedError) as error:
            settled[errand.key] = str(error)
    return settled


@operation("hub.hello", Outage.REFUSE)
def _hello(visit: Visit) -> View:
    assert isinstance(visit, RemoteVisit)
    token, place = visit.token, visit.place
    project = {"id": place.project_id, "name": place.project_name}
    return {"project": project, "token": token.name, "role": token.role, "version": __version__}


def _answer(store: Store, site: Site, token: Token, message: ErrandRequest) -> Answer:
    errand, warnings = message.errand, list[str]()
    answer: Answer = {"settled": deliver(store, site, token, message.backlog)}
    if message.backlog.origin == site.store_id:
        return answer | {"is_own_store": True}
    visit = _visit(store, site, token, errand, warnings)
    if message.backlog.happenings or message.backlog.notices:
        with store.write() as tx:
            who = errand.who if isinstance(errand.who, Who) else None
            backlog.take(tx, visit.place, message.backlog, who, token, errand.lease_scope)
    try:
        answer["result"], answer["warnings"] = _perform(store, visit, errand), warnings
    except RefusedError as error:
        if errand.who == Who(names.PERSON) and token.role != "person":
            raise RefusedError(f"{error} (Your token has the role agent.)") from error
        raise
    with store.read() as tx:
        agent = visit.agent and agents.by_session(tx, visit.agent.host, visit.agent.session)
        return answer | backlog.to_keep(tx, agent, visit.place.project_id, message.backlog.copied)


def _visit(store: Store, site: Site, token: Token, errand: Errand, told: list[str]) -> RemoteVisit:
    here = errand.checkout
    caller = Caller(lambda: token.name, "", here, False, told.append, is_remote=True)
    place, who, scope = projects.find(store, here), errand.who, errand.lease_scope
    return RemoteVisit(store, caller, place, site.keys, token=token, who=who, scope=scope)


def _perform(store: Store, visit: RemoteVisit, errand: Errand) -> object:
    if not (known := catalogue.OPERATIONS.get(errand.operation)):
        raise reading.not_understood(f"it has no operation {errand.operation!r:.60}")
    try:
        arguments = dict(_model(known.name).model_validate(errand.arguments))
    except ValidationError as error:
        raise reading.not_understood(explain_faults(error)) from error
    if not known.is_keyed:
        return known.function(visit, **arguments)

    def work(joined: Store) -> str:
        result = known.function(within := replace(visit, store=joined), **arguments)
        visit.agent = within.agent
        return messages.pack(result).decode()

    return json.loads(once.apply(store, f"errand {errand.key:.64}", work, keeps_answer=True))


@cache
def _model(name: str) -> type[BaseModel]:
    return model_of(catalogue.OPERATIONS[name].function)
