"""The same handler as a spawned hook's, in a process that the host keeps anyway."""

from __future__ import annotations

import time
from _thread import start_new_thread
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache, partial
from queue import SimpleQueue
from typing import Any

from apiary_hooks.db.store import Store
from apiary_hooks.hook import handler
from apiary_hooks.hook.reply import DEADLINE
from apiary_hooks.hook.staying import Shared, Staying

_KEPT_OPEN = 2


class Resident:
    def __init__(self) -> None:
        self._idle: deque[Store] = deque()
        self._parked: deque[SimpleQueue[Callable[[], None]]] = deque()  # each has a thread waiting
        self._watched: SimpleQueue[Staying] = SimpleQueue()
        self._shared = Shared()
        start_new_thread(self._watch, ())

    def answer(
        self, entry: str, event: str, payload: dict[str, Any], write: Callable[[bytes], None]
    ) -> None:
        """Returns at once. `write` is called once, within the hook's deadline."""
        call = Staying(write, self._shared)
        call.reply.entry = entry
        self._watched.put(call)
        try:
            worker = self._parked.pop()
        except IndexError:
            start_new_thread(self._work, (worker := SimpleQueue(),))
        worker.put(partial(self._run, call, event, payload))

    def finish(self) -> None:
        """Wait for the calls that are running, before the process ends."""
        self._shared.is_ending = True
        deadline = time.monotonic() + DEADLINE + 0.2
        while self._shared.running and time.monotonic() < deadline:
            time.sleep(0.005)

    def _work(self, calls: SimpleQueue[Callable[[], None]]) -> None:
        calls.get()()
        while len(self._parked) < _KEPT_OPEN:
            self._parked.append(calls)
            calls.get()()

    def _run(self, call: Staying, event: str, payload: dict[str, Any]) -> None:
        call.reply.guarding(lambda: self._handle(call, event, payload))
        call.finish()

    def _handle(self, call: Staying, event: str, payload: dict[str, Any]) -> None:
        with ExitStack() as opened:
            # A process's connections share one map of the log, so one that was opened while the
            # store was read-only would keep all later ones from writing.
            opened.callback(self._close_idle)
            opening = cache(lambda: opened.enter_context(self._open()))
            store = handler.handle(call.reply, event, payload, opening, staying=call)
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
