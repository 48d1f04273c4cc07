"""Answers hooks. The events that arrive while one transaction commits share the next."""

from __future__ import annotations

import time
from dataclasses import dataclass, field

import anyio
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from apiary_hooks import recollecting, tokens
from apiary_hooks.coordination import agents, lifecycle, projects
from apiary_hooks.coordination.report import Report
from apiary_hooks.db.store import Store, Transaction
from apiary_hooks.errors import StoreError
from apiary_hooks.hub.messages import Answer, EventRequest
from apiary_hooks.memory import freshness
from apiary_hooks.server import access
from apiary_hooks.server.hub import backlog, callers, errands, reading
from apiary_hooks.server.site import Site
from apiary_hooks.tokens import Token

_MAX_BATCH = 64
_GIVEN_UP_AFTER = 1.8  # seconds. Its hook has left, and would not deliver what is marked as read.
_RANKING_SECONDS = 0.5
_DECIDED = ("denial", "context", "extension", "for_person")


@dataclass(eq=False)
class _Job:
    request: Request
    message: EventRequest
    came_at: float
    done: anyio.Event = field(default_factory=anyio.Event)
    outcome: Answer | Exception | None = None


class Desk:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._store: Store | None = None
        self._waiting: list[_Job] = []
        self._wanted = anyio.Event()

    async def answer(self, request: Request) -> Response:
        came_at, site, token = time.monotonic(), self._site, request.state.token
        message = await reading.message_of(request, EventRequest)
        answer: Answer = {}
        is_own_store = message.backlog.origin == site.store_id
        if message.backlog.errands or is_own_store:
            answer["settled"] = await site.with_store_as(token.access, _deliver, request, message)
        if is_own_store:
            return errands.packed(answer | {"is_own_store": True})
        message.report.relevant_memories = await self._relevant(token, message.report)
        self._waiting.append(job := _Job(request, message, came_at))
        self._wanted.set()
        await job.done.wait()
        if not isinstance(job.outcome, dict):
            raise job.outcome or StoreError("It was too busy to answer in time.")
        return errands.packed(answer | job.outcome)

    async def run(self) -> None:
        while True:
            await self._wanted.wait()
            jobs, self._waiting = self._waiting[:_MAX_BATCH], self._waiting[_MAX_BATCH:]
            if not self._waiting:
                self._wanted = anyio.Event()
            awaited = [job for job in jobs if not await job.request.is_disconnected()]
            try:
                if not self._decide_here(awaited):
                    await self._site.with_store(_decide_all, awaited)
            except Exception as error:  # noqa: BLE001
                for job in jobs:
                    job.outcome = error
            for job in jobs:
                job.done.set()

    def _decide_here(self, jobs: list[_Job]) -> bool:
        """On SQLite, unless that means waiting: a thread would fight this one for the GIL."""
        if self._site.stores.database:
            return False
        try:
            self._store = self._store or Store(patience=0)
            _decide_all(self._store, jobs)
        except StoreError:
            return False
        return True

    async def _relevant(self, token: Token, report: Report) -> list[str]:
        """Ranking is a nicety. If the index is behind, it goes on catching up for the next."""
        if report.surroundings:
            with anyio.move_on_after(_RANKING_SECONDS):
                return await self._site.with_store_as(token.access, _rank, report)
        return []


def _deliver(store: Store, request: Request, message: EventRequest) -> dict[str, str | None]:
    with store.read() as tx:
        token = _token_in_force(tx, access.bearer(request.headers))
    return errands.deliver(store, request.state.site, token, message.backlog)


def _rank(store: Store, report: Report) -> list[str]:
    with store.read() as tx:
        agent = agents.by_session(tx, report.host, report.session)
    agent_id = agent.id if agent else None
    return recollecting.for_a_start(store, report.checkout, agent_id, report.surroundings)


def _decide_all(store: Store, jobs: list[_Job]) -> None:
    """A job that fails is taken out, and the rest begin again. That is rare, unlike savepoints."""
    while jobs:
        current, in_force = None, dict[str, Token]()
        try:
            with store.write() as tx:
                for current in jobs:
                    secret = access.bearer(current.request.headers)
                    in_force[secret] = in_force.get(secret) or _token_in_force(tx, secret)
                    is_awaited = time.monotonic() - current.came_at < _GIVEN_UP_AFTER
                    token = in_force[secret]
                    current.outcome = _decide(tx, current.message, token) if is_awaited else None
                current = None
            return
        except Exception as error:
            if not current or isinstance(error, StoreError):
                raise
            current.outcome = error
            jobs.remove(current)


def _token_in_force(tx: Transaction, secret: str) -> Token:
    if token := tokens.find(tx, secret):
        return token
    raise HTTPException(401, "That token is expired or revoked.")


def _decide(tx: Transaction, message: EventRequest, token: Token) -> Answer:
    tx.access, report, who = token.access, message.report, message.who
    place = projects.locate(tx, report.checkout)
    backlog.take(tx, place, message.backlog, who, token, report.lease_scope)
    # Under the name that it got in an outage, if that is free.
    agent = callers.admit(tx, place, who, token) if who and report.moment != "end" else None
    if report.surroundings:
        freshness.flag(tx, place.project_id, report.surroundings.doubts)
    decision = lifecycle.respond(tx, report, agent)
    answer: Answer = {"result": {name: getattr(decision, name) for name in _DECIDED}}
    if decision.agent:
        answer |= backlog.standing(tx, decision.agent)
    if message.backlog.copied:
        answer |= backlog.memories_after(tx, place.project_id, message.backlog.copied)
    return answer
