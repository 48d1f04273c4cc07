"""The hook's one answer, in the form that the host honours."""

from __future__ import annotations

import json
import os
import time
from _thread import allocate_lock

from apiary_hooks.dialect.shapes import fill

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from apiary_hooks.coordination.report import Decision
    from apiary_hooks.dialect.model import Dialect
    from apiary_hooks.hook.events import Event

DEADLINE = 2.6  # seconds


class Reply:
    """Knows as much of the call as has been worked out, so that it can answer at any point."""

    def __init__(self) -> None:
        self.deadline = time.monotonic() + DEADLINE
        self.entry = ""
        self.dialect: Dialect | None = None
        self.event: Event | None = None
        self._for_person: list[str] = []
        self._unsent = allocate_lock()  # the handler and its watchdog may both try to answer

    def report_fault(self, message: str, trace: str = "") -> None:
        """Log a fault, and tell the person if this session has not heard of it."""
        from apiary_hooks import faults

        host = self.dialect.name if self.dialect else self.entry
        fault = faults.describe(host, self.event.session if self.event else "", message, trace)
        try:
            is_news = faults.record(fault)
        except OSError:  # with nowhere to note that it was told, tell it as a session starts
            is_news = self.event is not None and self.event.row.moment == "start"
        if is_news:
            self._for_person.append(fault.message)

    def send(self, decision: Decision | None = None) -> None:
        if not self._unsent.acquire(blocking=False):
            return
        answer = self._answer(decision)
        unwritten = b"" if answer is None else json.dumps(answer).encode() + b"\n"
        while unwritten:
            unwritten = unwritten[os.write(1, unwritten) :]

    def _answer(self, decision: Decision | None) -> dict[str, Any] | None:
        if self.dialect is None:
            return {}  # no opinion, to every host
        answers, answer = self.dialect.answers, {}
        told = [*self._for_person, "See `apiary doctor`."] if self._for_person else []
        if decision:
            told += filter(None, [decision.for_person])
            answer = self._filled(answers.deny, decision.denial)
            answer = answer or self._filled(answers.context, decision.context)
            answer |= self._filled(answers.extend, decision.extension)
        if told and (self.event is None or self.event.row.tells_person):
            answer |= self._filled(answers.tell_person, f"apiary: {' '.join(told)}")
        return answer or (answers.silent if self.event else {})

    def _filled(self, template: dict[str, Any] | None, text: str) -> dict[str, Any]:
        event = self.event.row.name if self.event else ""
        return dict(fill(template, {"$text": text, "$event": event})) if template and text else {}
