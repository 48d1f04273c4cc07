"""One call in a process that stays, and so can finish its record after it has answered."""

from __future__ import annotations

from _thread import allocate_lock
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress

from apiary_hooks.coordination import routine
from apiary_hooks.db.store import Store
from apiary_hooks.guard.notes import Drawer, Note
from apiary_hooks.hook import tool_effects
from apiary_hooks.hook.events import Event
from apiary_hooks.hook.guarding import ToolCall
from apiary_hooks.hook.reply import Reply

_MAX_EDITS_UNDER_WAY = 8  # each holds its files' contents, and a cancelled one never comes back


class Shared:
    """What the calls of one process know of each other."""

    def __init__(self) -> None:
        self.running: set[Staying] = set()
        self.edits_under_way: OrderedDict[object, ToolCall] = OrderedDict()
        self.is_ending = False  # so there may be no time for a record after an answer


class Staying:
    """A host goes on as soon as it is answered, so `reply` is held back until all is stored.

    Only the note before an edit and the record of a routine one come later. Calls wait for those.
    """

    def __init__(self, write: Callable[[bytes], None], shared: Shared) -> None:
        self._held_back: list[bytes] = []
        self._write, self._shared = write, shared
        self.reply = Reply(self._held_back.append)
        self._unrecorded: set[str] = set()  # files
        self._last_step: Callable[[], None] = lambda: None
        self._unfinished = allocate_lock()
        self._unfinished.acquire()
        shared.running.add(self)

    def wait_for_records(self, files: set[str] | None) -> None:
        """Of the earlier calls on these files, or on any."""
        for other in list(self._shared.running):
            if other._unrecorded and (files is None or other._unrecorded & files):
                with other._unfinished:
                    pass

    def after_answering(self, step: Callable[[], None], unrecorded: set[str]) -> None:
        """Whatever the answer, and even if the store fails."""
        self._last_step, self._unrecorded = step, unrecorded

    def expect_edit(self, host: str, event: Event, call: ToolCall) -> None:
        under_way = self._shared.edits_under_way
        under_way[_edit_key(host, event)] = call
        if len(under_way) > _MAX_EDITS_UNDER_WAY:
            under_way.popitem(last=False)

    def answer_if_routine(
        self, host: str, event: Event, opening: Callable[[], Store]
    ) -> Note | None:
        """If it has answered, the note from which the caller must now record the edit."""
        edit = self._shared.edits_under_way.pop(_edit_key(host, event), None)
        if self._shared.is_ending or not (edit and edit.note and event.row.moment == "after_tool"):
            return None
        self.wait_for_records(files := set(edit.note.named))
        with opening().read() as tx:
            if not routine.is_routine(tx, host, event.session, edit.named):
                return None
        if not edit.note.hold_what_was_left():
            return None
        self._unrecorded = files
        self.reply.send()
        self.answer()
        return edit.note

    def answer(self) -> None:
        with suppress(IndexError):  # its thread and the watchdog both come here
            self._write(self._held_back.pop())

    def finish(self) -> None:
        try:
            self.answer()
            self.reply.guarding(self._last_step)
            self._pass_on_late_faults()
        finally:
            self._shared.running.discard(self)
            self._unfinished.release()

    def _pass_on_late_faults(self) -> None:
        """In a file, since the session's next hook may be a spawned one."""
        dialect, event, untold = self.reply.dialect, self.reply.event, self.reply.for_person
        if untold and dialect and event and event.row.tells_person:
            with suppress(OSError):  # that hook will meet the disk's trouble itself
                Drawer(dialect.name, event.session).leave_untold(untold)


def _edit_key(host: str, event: Event) -> object:
    """The same before and after a call."""
    named = event.tool and (event.tool.does, tool_effects.naming_text(event, event.tool))
    return host, event.session, event.cwd, named
