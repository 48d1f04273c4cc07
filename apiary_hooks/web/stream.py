"""The event log as server-sent events.

Other processes write the log, so one reader polls it for all streams. A stream is only a position
in the log: one that is behind, or slow, reads the store for itself, and so loses nothing.
"""

import json
import logging
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

import anyio
from sse_starlette import EventSourceResponse
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from apiary_hooks.db import log
from apiary_hooks.db.access import Access
from apiary_hooks.db.store import Store
from apiary_hooks.errors import InputError, NotFoundError, StoreError
from apiary_hooks.verbs import activity
from apiary_hooks.web import auth
from apiary_hooks.web.site import ServerState

MAX_STREAMS = 200

_POLL, _QUIET_POLL, _IDLE_POLL, _UNHEARD_POLL, _IDLE_AFTER = 0.1, 0.3, 0.7, 10, 10  # seconds
_BATCH, _REMEMBERED = 250, 1000  # events
_TOKEN_CHECKED_EVERY = 5
_STALLED_AFTER = 60


class Frame(NamedTuple):
    seq: int
    project_id: str | None
    private_to: str | None
    text: bytes

    def is_for(self, auth: Access) -> bool:
        is_reset = not (self.project_id or self.private_to)
        return is_reset or auth.allows(self.project_id, self.private_to)


class Batch(NamedTuple):
    frames: list[Frame]
    end: int  # nothing up to here was left out
    is_full: bool = False


class Feed:
    def __init__(self, site: ServerState) -> None:
        self._site = site
        self._recent: deque[Frame] = deque()  # every event from just after start, up to end
        self._start = self._end = 0
        self._streams, self._grown_at = 0, 0.0
        self._wanted, self._grown = anyio.Event(), anyio.Event()
        self._committed = anyio.Event()

    async def run(self) -> None:
        while True:
            await self._wanted.wait()
            async with anyio.create_task_group() as group:
                group.start_soon(self._listen)
                await self._feed_streams()
                group.cancel_scope.cancel()

    async def answer(self, request: Request) -> Response:
        if self._streams >= MAX_STREAMS:
            raise HTTPException(429, f"{MAX_STREAMS} streams are open. Close one, and try again.")
        project_id = request.path_params.get("project")
        if request.query_params:
            raise InputError("A stream takes no arguments. To resume, send Last-Event-ID.")
        rights: Access = request.state.token.access
        seq = await self._site.with_store_as(
            rights, _starting_point, project_id, request.headers.get("last-event-id")
        )
        frames = self._follow(rights, project_id, seq, auth.bearer(request.headers))
        return EventSourceResponse(frames, sep="\n", send_timeout=_STALLED_AFTER)

    async def _feed_streams(self) -> None:
        try:
            self._recent.clear()
            self._start = self._end = await self._site.with_store(_newest)
            self._wake_streams()
            while self._streams:
                await self._poll()
            self._wanted = anyio.Event()
        except StoreError as error:
            logging.getLogger(__name__).warning("The stream is waiting: %s", error)
            await anyio.sleep(_TOKEN_CHECKED_EVERY)

    async def _listen(self) -> None:
        """PostgreSQL says when any hub has written, which spares the polling."""
        while database := self._site.stores.database:
            from apiary_hooks.db import postgres

            with suppress(StoreError):
                async for _ in postgres.commits(database):
                    self._committed.set()
            await anyio.sleep(1)

    async def _poll(self) -> None:
        self._committed = anyio.Event()
        batch = await self._site.with_store(_read, None, self._end)
        if batch.end == self._end:
            pause = _IDLE_POLL if time.monotonic() - self._grown_at > _IDLE_AFTER else _QUIET_POLL
            with anyio.move_on_after(_UNHEARD_POLL if self._site.stores.database else pause):
                await self._committed.wait()
            return
        self._recent += batch.frames
        self._end = batch.end
        while len(self._recent) > _REMEMBERED:
            self._start = self._recent.popleft().seq
        self._wake_streams()
        await anyio.sleep(0 if batch.is_full else _POLL)

    def _wake_streams(self) -> None:
        self._grown.set()
        self._grown, self._grown_at = anyio.Event(), time.monotonic()

    async def _follow(
        self, rights: Access, project_id: str | None, seq: int, secret: str
    ) -> AsyncIterator[bytes]:
        self._streams += 1
        self._wanted.set()
        try:
            # Without data this is no event. It tells a client from where it would resume.
            yield f"retry: 1000\nid: {seq}\n\n".encode()
            checked_at, grown = time.monotonic(), self._grown
            batch = await self._site.with_store_as(rights, _read, project_id, seq)
            while True:
                if text := b"".join(x.text for x in batch.frames if x.is_for(rights)):
                    yield text
                with anyio.move_on_after(0 if batch.is_full else _TOKEN_CHECKED_EVERY):
                    await grown.wait()
                if time.monotonic() - checked_at >= _TOKEN_CHECKED_EVERY:
                    if not await self._site.with_store(auth.look_up, secret):
                        return
                    checked_at = time.monotonic()
                grown = self._grown
                batch = await self._after(rights, project_id, batch.end)
        except StoreError:
            return  # the client comes back, and goes on from where it was
        finally:
            self._streams -= 1

    async def _after(self, rights: Access, project_id: str | None, seq: int) -> Batch:
        if seq < self._start:
            return await self._site.with_store_as(rights, _read, project_id, seq)
        new = list(takewhile(lambda frame: frame.seq > seq, reversed(self._recent)))[::-1]
        own = [x for x in new if not project_id or x.project_id in (None, project_id)]
        return Batch(own, max(seq, self._end))


def _newest(store: Store) -> int:
    with store.read() as tx:
        return log.newest(tx)


def _starting_point(store: Store, project_id: str | None, last_id: str | None) -> int:
    if project_id:
        store.access.require(project_id)
    with store.read() as tx:
        if project_id and not tx.one("projects.name", id=project_id):
            raise NotFoundError(
                f"There is no project {project_id!r:.40}. /api/projects lists them."
            )
    if last_id and not (last_id.isascii() and last_id.isdecimal() and len(last_id) < 19):
        raise InputError("Last-Event-ID is the id of a frame, which is a number. Send that.")
    return int(last_id) if last_id else _newest(store)


def _read(store: Store, project_id: str | None, seq: int) -> Batch:
    with store.read() as tx:
        if (newest := log.newest(tx)) == seq:
            return Batch([], seq)
        if not log.can_resume(tx, seq):
            reset = f"id: {newest}\nevent: reset\ndata: {{}}\n\n".encode()
            return Batch([Frame(newest, None, None, reset)], newest)
        told = activity.told(tx, events := log.after(tx, project_id, seq, _BATCH))
    frames = [
        Frame(
            x.seq, x.project_id, x.private_to, f"id: {x.seq}\ndata: {json.dumps(view)}\n\n".encode()
        )
        for x, view in zip(events, told, strict=True)
    ]
    is_full = len(frames) == _BATCH
    return Batch(frames, frames[-1].seq if is_full else newest, is_full)
