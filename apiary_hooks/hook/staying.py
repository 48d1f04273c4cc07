"""One call in a process that stays, and so can finish its record after it has answered."""

from __future__ import annotations

from _thread import allocate_lock
from collections import OrderedDict, deque
from collections.abc import Callable
from contextlib import suppress

from apiary_hooks.coordination import routine
from apiary_hooks.db.store import Store
from apiary_hooks.guard.watch import file_of
from apiary_hooks.hook import tool_effects
from apiary_hooks.hook.events import Event
from apiary_hooks.hook.reply import Reply
from apiary_hooks.workspace.targets import Target

_MAX_EDITS_UNDER_WAY = 64  # one that is cancelled never comes back


class Shared:
    """What the calls of one process know of each other."""

    def __init__(self) -> None:
        self.running: set[Staying] = set()
        self.edits_under_way: OrderedDict[object, list[Target]] = OrderedDict()
        self.untold: deque[str] = deque()  # faults that came after their call's answer


class Staying:
    """A host goes on as soon as it is answered, so an answer waits until all is stored.

    The exceptions are here, and a later call waits for whatever they have left unrecorded.
    """

    def __init__(self, write: Callable[[bytes], None], shared: Shared) -> None:
        self._answers: list[bytes] = []
        self._write, self._shared = write, shared
        self.reply = Reply(self._answers.append)
        self._unrecorded: set[str] = set()
        self._last_step: Callable[[], None] = lambda: None
        self._unfinished = allocate_lock()
        self._unfinished.acquire()
        shared.running.add(self)

    def wait_for_records(self, files: set[str] | None) -> None:
        """Of the earlier edits of these files, or of any. This answer tells of any that failed."""
        for other in list(self._shared.running):
            if other._unrecorded if files is None else other._unrecorded & files:
                with other._unfinished:
                    pass
        with suppress(IndexError):
            while True:
                self.reply.for_person.append(self._shared.untold.popleft())

    def after_answering(self, step: Callable[[], None], unrecorded: set[str]) -> None:
        """Whatever the answer, and even if the store fails."""
        self._last_step, self._unrecorded = step, unrecorded

    def expect_edit(self, host: str, event: Event, targets: list[Target]) -> None:
        under_way = self._shared.edits_under_way
        under_way[_edit_key(host, event)] = targets
        if len(under_way) > _MAX_EDITS_UNDER_WAY:
            under_way.popitem(last=False)

    def answer_if_routine(self, host: str, event: Event, opening: Callable[[], Store]) -> bool:
        """After an expected edit. If it does, the caller has still to record that edit."""
        targets = self._shared.edits_under_way.pop(_edit_key(host, event), None)
        if not targets or event.row.moment != "after_tool":
            return False
        self.wait_for_records(files := set(map(file_of, targets)))
        with opening().read() as tx:
            if not routine.is_routine(tx, host, event.session, targets):
                return False
        self.reply.send()
        self._unrecorded = files
        self.answer()
        return True

    def answer(self) -> None:
        with suppress(IndexError):  # its thread and the watchdog both come here
            self._write(self._answers.pop())

    def finish(self) -> None:
        try:
            self.answer()
            self.reply.guarding(self._last_step)
            self._shared.untold += self.reply.for_person
        finally:
            self._shared.running.discard(self)
            self._unfinished.release()


def _edit_key(host: str, event: Event) -> object:
    """The same before and after a call. The text may be a whole patch, so it is not kept."""
    named = tool_effects.naming_text(event, event.tool) if event.tool else None
    return host, event.session, event.cwd, event.tool and event.tool.does, hash(named)
