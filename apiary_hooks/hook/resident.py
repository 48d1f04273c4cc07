"""The same handler as a spawned hook's, in a process that the host keeps anyway."""

from __future__ import annotations

import time
from _thread import start_new_thread
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from queue import SimpleQueue
from typing import Any

from apiary_hooks.db.store import Store
from apiary_hooks.hook import handler
from apiary_hooks.hook.reply import DEADLINE, Reply

_KEPT_OPEN = 2


class _Call:
    """A host goes on as soon as it is answered, so the reply is held back until all is stored."""

    def __init__(self, write: Callable[[bytes], None]) -> None:
        self._write, self._held_back = write, list[bytes]()
        self.reply = Reply(self._held_back.append)

    def answer(self) -> None:
        with suppress(IndexError):  # its thread and the watchdog both come here
            self._write(self._held_back.pop())


class Resident:
    def __init__(self) -> None:
        self._idle: deque[Store] = deque()
        self._parked: deque[SimpleQueue[Callable[[], None]]] = deque()  # each has a thread waiting
        self._watched: SimpleQueue[_Call] = SimpleQueue()
        self._running: set[_Call] = set()
        start_new_thread(self._watch, ())

    def answer(
        self, entry: str, event: str, payload: dict[str, Any], write: Callable[[bytes], None]
    ) -> None:
        """Returns at once. `write` is called once, within the hook's deadline."""
        call = _Call(write)
        self._running.add(call)
        call.reply.entry = entry
        self._watched.put(call)
        try:
            worker = self._parked.pop()
        except IndexError:
            start_new_thread(self._work, (worker := SimpleQueue(),))
        worker.put(partial(self._run, call, event, payload))

    def finish(self) -> None:
        """Wait for the calls that are running, before the process ends."""
        deadline = time.monotonic() + DEADLINE + 0.2
        while self._running and time.monotonic() < deadline:
            time.sleep(0.005)

    def _work(self, calls: SimpleQueue[Callable[[], None]]) -> None:
        calls.get()()
        while len(self._parked) < _KEPT_OPEN:
            self._parked.append(calls)
            calls.get()()

    def _run(self, call: _Call, event: str, payload: dict[str, Any]) -> None:
        try:
            call.reply.guarding(lambda: self._handle(call, event, payload))
            call.answer()
        finally:
            self._running.discard(call)

    def _handle(self, call: _Call, event: str, payload: dict[str, Any]) -> None:
        with ExitStack() as opened:
            # A process's connections share one map of the log, so one that was opened while the
            # store was read-only would keep all later ones from writing.
            opened.callback(self._close_idle)
            store = handler.handle(
                call.reply, event, payload, lambda: opened.enter_context(self._open())
            )
            opened.pop_all()
        if len(self._idle) < _KEPT_OPEN:
            self._idle.append(store)
        else:
            store.close()

    def _close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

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
            call.answer()
