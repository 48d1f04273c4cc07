"""The hook's one answer, in the form that the host honours."""

import json
import time
import traceback
from collections.abc import Callable
from threading import Lock
from typing import Any

from apiary_hooks.errors import ApiaryError
from apiary_hooks.hook.events import Event
from apiary_hooks.hosts.model import Dialect
from apiary_hooks.hosts.shapes import fill
from apiary_hooks.session.report import HookResult
from apiary_hooks.workspace import faults

DEADLINE = 2.6  # seconds

_TO_FINISH_SPEAKING = 0.2


class TooLateError(Exception):
    pass


class Reply:
    """Knows as much of the call as has been worked out, so that it can answer at any point."""

    def __init__(self, write: Callable[[bytes], None], began: float) -> None:
        self.deadline = began + DEADLINE
        self.earlier_failure = ""  # of a worker on this very event, which is told every time
        self.entry = ""
        self.dialect: Dialect | None = None
        self.event: Event | None = None
        self._write, self._written = write, 0
        self._promised: HookResult | None = None
        self.fallback: HookResult | None = None  # should the hook fail before it has decided
        self.for_person: list[str] = []  # faults that no answer has told yet
        self._unsent = Lock()  # the handler and its watchdog may both try to answer
        self._speaking = Lock()  # a fault is told once, so no answer may overtake it

    @property
    def denies_if_it_fails(self) -> bool:
        decision = self._promised or self.fallback
        return bool(decision and decision.denial)

    def report_fault(self, message: str, trace: str = "") -> None:
        """Log a fault, and tell the person if this session has not heard of it."""
        host = self.dialect.name if self.dialect else self.entry
        if (
            self._unsent.locked()
        ):  # it may go unheard, so worded apart it leaves the next to be told
            message = f"After its hook had answered: {message}"
        fault = faults.describe(host, self.event.session if self.event else "", message, trace)
        if faults.record(fault) or message == self.earlier_failure:
            self.for_person.append(fault.message)

    def promise(self, decision: HookResult) -> None:
        """Before a commit. Raises if the host is past hearing it, so no card counts as read."""
        with self._speaking:
            if self._unsent.locked():
                raise TooLateError
            if decision.context:
                self._write(b"{")  # any answer begins so, and only writing finds a closed pipe
                self._written = 1
            self._promised = decision

    def send(self, decision: HookResult | None = None) -> None:
        with self._speaking:
            self._send(decision)

    def _send(self, decision: HookResult | None) -> None:
        if not self._unsent.acquire(blocking=False):
            raise TooLateError
        answer = self._answer(decision)
        if answer is None and not self._written:
            self._write(b"")
        else:
            self._write(json.dumps(answer or {}).encode()[self._written :] + b"\n")

    def guarding(self, work: Callable[[], object]) -> None:
        """Whatever becomes of the work, the host gets an answer."""
        try:
            work()
        except TooLateError:
            return
        except ApiaryError as error:
            self._fail(str(error))
        except BrokenPipeError:
            self._fail("The host did not wait for the hook's answer.")
        except BaseException as error:  # noqa: BLE001
            report = "Please report it, with hook.log from apiary's home."
            step = "Check the disk." if isinstance(error, OSError) else report
            message = f"Unexpected {type(error).__name__}: {str(error).rstrip('.')}. {step}"
            self._fail(message, traceback.format_exc())

    def give_up_in_time(self) -> None:
        """For a thread of its own, since a signal cannot interrupt SQLite."""
        time.sleep(max(self.deadline - time.monotonic(), 0))
        if not self._unsent.locked():
            self._stand_aside(
                f"The hook timed out after {DEADLINE} s. The machine may "
                "be overloaded, the store locked, or the host may not have closed the hook's input."
            )
        if self._speaking.acquire(timeout=_TO_FINISH_SPEAKING):  # or an exit could cut it off
            self._speaking.release()

    def _fail(self, message: str, trace: str = "") -> None:
        if self._promised:  # it was not stored. A peer's file is still the peer's.
            self._promised.context = self._promised.extension = ""
        self._stand_aside(message, trace)

    def _stand_aside(self, message: str, trace: str = "") -> None:
        with self._speaking:
            self.report_fault(message, trace)
            try:
                self._send(self._promised or self.fallback)
            except (OSError, TooLateError):
                return

    def _answer(self, decision: HookResult | None) -> dict[str, Any] | None:
        if self.dialect is None:
            return {}  # no opinion, to every host
        answers, answer = self.dialect.answers, {}
        told = [*self.for_person, "See `apiary doctor`."] if self.for_person else []
        if decision and decision.question and not decision.denial:
            self.for_person = []
            return self._filled(answers.ask, " ".join([decision.question, *told]))
        if decision:
            told += filter(None, [decision.for_person])
            answer = self._filled(answers.deny, decision.denial)
            answer = answer or self._filled(answers.context, decision.context)
            answer |= self._filled(answers.extend, decision.extension)
        if told and (self.event is None or self.event.row.tells_person):
            answer |= self._filled(answers.tell_person, f"apiary: {' '.join(told)}")
            self.for_person = []
        return answer or (answers.silent if self.event else {})

    def _filled(self, template: dict[str, Any] | None, text: str) -> dict[str, Any]:
        event = self.event.row.name if self.event else ""
        return dict(fill(template, {"$text": text, "$event": event})) if template and text else {}
