"""The same handler as a spawned hook's, in a process that the host keeps anyway."""

from __future__ import annotations

import time
from _thread import allocate_lock, start_new_thread
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from apiary_hooks.db.store import Store
from apiary_hooks.hook import handler
from apiary_hooks.hook.reply import DEADLINE, Reply

_KEPT_OPEN = 2


class _Call:
    """A host goes on as soon as it is answered, so the answer waits until all is committed."""

    def __init__(self, write: Callable[[bytes], None]) -> None:
        self._answers: list[bytes] = []
        self.is_early = False  # answered, and still finishing its record
        self.unfinished = allocate_lock()
        self.unfinished.acquire()
        self.reply, self._write = Reply(self._answers.append), write

    def deliver(self) -> None:
        with suppress(IndexError):  # its thread and the watchdog both come here
            self._write(self._answers.pop())

    def deliver_early(self) -> None:
        self.is_early = True
        self.deliver()


class Resident:
    def __init__(self) -> None:
        self._idle: deque[Store] = deque()
        self._watched: SimpleQueue[_Call] = SimpleQueue()
        self._running: set[_Call] = set()
        start_new_thread(self._watch, ())

    def answer(
        self, entry: str, event: str, payload: dict[str, Any], write: Callable[[bytes], None]
    ) -> None:
        """Returns at once. `write` is called once, within the hook's deadline."""
        call = _Call(write)
        call.reply.entry = entry
        self._running.add(call)
        self._watched.put(call)
        start_new_thread(self._run, (call, event, payload))

    def finish(self) -> None:
        """Wait for the calls that are running, before the process ends."""
        deadline = time.monotonic() + DEADLINE + 0.2
        while self._running and time.monotonic() < deadline:
            time.sleep(0.005)

    def _run(self, call: _Call, event: str, payload: dict[str, Any]) -> None:
        for earlier in [other for other in list(self._running) if other.is_early]:
            with earlier.unfinished:
                pass
        call.reply.guarding(lambda: self._handle(call, event, payload))
        call.deliver()
        self._running.discard(call)
        call.unfinished.release()

    def _handle(self, call: _Call, event: str, payload: dict[str, Any]) -> None:
        store = handler.handle(call.reply, event, payload, self._open, deliver=call.deliver_early)
        if len(self._idle) < _KEPT_OPEN:
            self._idle.append(store)
        else:
            store.close()

    def _open(self) -> Store:
        try:
            store = self._idle.pop()
        except IndexError:
            return handler.open_store()
        if store.is_current():
            return store
        store.close()
        return handler.open_store()

    def _watch(self) -> None:
        while True:  # their deadlines come in order
            call = self._watched.get()
            call.reply.give_up_in_time()
            call.deliver()
