"""Runs the verbs that clients' commands and tools ask for."""

import json
from dataclasses import replace
from functools import cache

from pydantic import BaseModel, ValidationError
from starlette.requests import Request
from starlette.responses import Response

from apiary_hooks import __version__, names
from apiary_hooks.db.access import Access
from apiary_hooks.db.store import Store
from apiary_hooks.errors import ForbiddenError, InputError, RefusedError
from apiary_hooks.hub import checking, messages
from apiary_hooks.hub.messages import Backlog, CallerId, HubAnswer, RpcCall, RpcRequest
from apiary_hooks.hub.tokens import Token
from apiary_hooks.importers import apiary_memory, instructions  # noqa: F401 (they define verbs)
from apiary_hooks.team import agents, projects
from apiary_hooks.verbs.arguments import explain_faults, given_in, model_of, parameters_of
from apiary_hooks.verbs.context import Caller, Context
from apiary_hooks.verbs.definition import Outage, all_verbs, verb
from apiary_hooks.verbs.views import View
from apiary_hooks.web import idempotency
from apiary_hooks.web.hub import backlog, reading
from apiary_hooks.web.hub.callers import RemoteContext
from apiary_hooks.web.site import ServerState


async def answer(request: Request) -> Response:
    message = await reading.message_of(request, RpcRequest)
    site, token = request.state.site, request.state.token
    return packed(await site.with_store_as(token.access, _answer, site, token, message))


def packed(answer: HubAnswer) -> Response:
    return Response(messages.pack(answer), media_type="application/json")


def deliver(
    store: Store, site: ServerState, token: Token, queued: Backlog
) -> dict[str, str | None]:
    """The calls that waited out an outage, each with any refusal."""
    if queued.origin == site.store_id:  # and so has the store's own rights already
        store.access = Access()
    settled: dict[str, str | None] = {}
    for call in queued.calls:
        try:
            _perform(store, _context_for(store, site, token, call, []), call)
            settled[call.key] = None
        except idempotency.AppliedError:
            settled[call.key] = None
        except ForbiddenError:
            continue  # it waits for a request with the token of its author
        except (InputError, RefusedError) as error:
            settled[call.key] = str(error)
    return settled


@verb("hub.hello", Outage.REFUSE)
def _hello(ctx: Context) -> View:
    assert isinstance(ctx, RemoteContext)
    token, place = ctx.token, ctx.place
    project = {"id": place.project_id, "name": place.project_name}
    return {"project": project, "token": token.name, "role": token.role, "version": __version__}


def _answer(store: Store, site: ServerState, token: Token, message: RpcRequest) -> HubAnswer:
    call, warnings = message.call, list[str]()
    answer: HubAnswer = {"settled": deliver(store, site, token, message.backlog)}
    if message.backlog.origin == site.store_id:
        return answer | {"is_own_store": True}
    ctx = _context_for(store, site, token, call, warnings)
    if message.backlog.events or message.backlog.notices:
        with store.write() as tx:
            who = call.who if isinstance(call.who, CallerId) else None
            backlog.take(tx, ctx.place, message.backlog, who, token, call.lease_scope)
    try:
        answer["result"], answer["warnings"] = _perform(store, ctx, call), warnings
    except RefusedError as error:
        if call.who == CallerId(names.PERSON) and token.role != "person":
            raise RefusedError(f"{error} (Your token has the role agent.)") from error
        raise
    with store.read() as tx:
        agent = ctx.agent and agents.by_session(tx, ctx.agent.host, ctx.agent.session)
        return answer | backlog.to_keep(tx, agent, ctx.project_id, message.backlog.copied)


def _context_for(
    store: Store, site: ServerState, token: Token, call: RpcCall, told: list[str]
) -> RemoteContext:
    here = call.checkout
    is_person = token.role == "person" and call.who == CallerId(names.PERSON)
    caller = Caller(lambda: token.name, "", here, False, told.append, is_remote=True)
    caller = replace(caller, require_person=lambda *_: None) if is_person else caller
    place, who, scope = projects.find(store, here), call.who, call.lease_scope
    return RemoteContext(
        store, caller, place, site.keys, token=token, who=who, scope=scope, shared=call.shared_files
    )


def _perform(store: Store, ctx: RemoteContext, call: RpcCall) -> object:
    known = all_verbs().get(call.operation)
    if not (known and known.outage):
        raise reading.not_understood(f"it has no operation {call.operation!r:.60}")
    try:
        arguments = given_in(checking.restored(_model(known.name), call.arguments))
    except ValidationError as error:
        raise reading.not_understood(explain_faults(error.errors())) from error
    if known.outage is Outage.READ_HERE or not known.is_idempotent:
        return known(ctx, **arguments)

    def work(joined: Store) -> str:
        result = known(within := replace(ctx, store=joined), **arguments)
        ctx.agent = within.agent
        return messages.pack(result).decode()

    return json.loads(idempotency.apply(store, f"errand {call.key:.64}", work, keeps_answer=True))


@cache
def _model(name: str) -> type[BaseModel]:
    return model_of(name, parameters_of(all_verbs()[name].function))
