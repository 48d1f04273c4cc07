"""Answers hooks. The events that arrive while one transaction commits share the next."""

import asyncio
import time
from concurrent import futures
from typing import NamedTuple

import anyio
from starlette.requests import Request
from starlette.responses import Response

from apiary_hooks.db.access import Access
from apiary_hooks.db.store import Store
from apiary_hooks.errors import StoreError
from apiary_hooks.hub.messages import EventRequest, HubAnswer
from apiary_hooks.hub.tokens import Token
from apiary_hooks.session import auto_recall
from apiary_hooks.session.report import Report
from apiary_hooks.team import agents
from apiary_hooks.web import auth
from apiary_hooks.web.hub import deciding, reading, rpc
from apiary_hooks.web.hub.deciding import Job
from apiary_hooks.web.site import ServerState

_MAX_BATCH = 64
# Seconds for which the event loop waits for a batch. Running beside it, they fight for the GIL.
_STANDS_STILL = 0.1
# Of the loop, from accepting a connection to queueing its event. Or each would wait out a batch.
# uvloop accepts one connection a turn.
_TURNS_TO_ARRIVE = 24
_RANKING_SECONDS = 0.5


class _Waiting(NamedTuple):
    job: Job
    request: Request
    done: asyncio.Event


class EventBatcher:
    def __init__(self, site: ServerState) -> None:
        self._site = site
        self._thread = futures.ThreadPoolExecutor(1)  # since the store may stall
        self._waiting: asyncio.Queue[_Waiting] = asyncio.Queue()

    async def answer(self, request: Request) -> Response:
        came_at, site, token = time.monotonic(), self._site, request.state.token
        message = await reading.message_of(request, EventRequest)
        answer: HubAnswer = {}
        is_own_store = message.backlog.origin == site.store_id
        if message.backlog.calls or is_own_store:
            answer["settled"] = await site.with_store_as(token.access, _deliver, request, message)
        if is_own_store:
            return rpc.packed(answer | {"is_own_store": True})
        message.report.relevant_memories = await self._relevant(token, message.report)
        job = Job(message, auth.bearer(request.headers), came_at)
        self._waiting.put_nowait(_Waiting(job, request, done := asyncio.Event()))
        await done.wait()
        if not isinstance(job.outcome, dict):
            raise job.outcome or StoreError("It was too busy to answer in time.")
        return rpc.packed(answer | job.outcome)

    async def run(self) -> None:
        while True:
            batch = [await self._waiting.get()]
            while len(batch) < _MAX_BATCH and not self._waiting.empty():
                batch.append(self._waiting.get_nowait())
            jobs = [x.job for x in batch if not await x.request.is_disconnected()]
            work = self._thread.submit(self._work_on, jobs)
            if not futures.wait([work], _STANDS_STILL).done:
                await asyncio.wrap_future(work)
            for waiting in batch:
                waiting.done.set()
            for _ in range(_TURNS_TO_ARRIVE):
                await asyncio.sleep(0)

    def _work_on(self, jobs: list[Job]) -> None:
        try:
            with self._site.stores.lent(Access()) as store:
                deciding.decide_all(store, jobs)
        except Exception as error:  # noqa: BLE001
            for job in jobs:
                job.outcome = job.outcome or error

    async def _relevant(self, token: Token, report: Report) -> list[str]:
        """Ranking is a nicety. If the index is behind, it goes on catching up for the next."""
        if report.checkout_summary:
            with anyio.move_on_after(_RANKING_SECONDS):
                return await self._site.with_store_as(token.access, _rank, report)
        return []


def _deliver(store: Store, request: Request, message: EventRequest) -> dict[str, str | None]:
    with store.read() as tx:
        token = deciding.token_in_force(tx, auth.bearer(request.headers))
    return rpc.deliver(store, request.state.site, token, message.backlog)


def _rank(store: Store, report: Report) -> list[str]:
    with store.read() as tx:
        agent = agents.by_session(tx, report.host, report.session)
    agent_id = agent.id if agent else None
    return auto_recall.for_a_start(store, report.checkout, agent_id, report.checkout_summary)
