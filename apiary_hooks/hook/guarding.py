"""Watches a tool call for the guard: what it is about to do, and afterwards what it did."""

from __future__ import annotations

import os

from apiary_hooks.dialect.shapes import lookup, lookup_text
from apiary_hooks.errors import ApiaryError
from apiary_hooks.guard.effects import Effects
from apiary_hooks.guard.notes import Drawer, Note
from apiary_hooks.guard.watch import Watch, file_of
from apiary_hooks.hook import events, tool_effects
from apiary_hooks.workspace import targets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from apiary_hooks.coordination.report import Report
    from apiary_hooks.db.store import Store
    from apiary_hooks.dialect.model import Tool
    from apiary_hooks.hook.events import Event
    from apiary_hooks.workspace.checkout import Checkout
    from apiary_hooks.workspace.targets import Target


class ToolCall:
    def __init__(self, host: str, event: Event, tool: Tool, cwd: str, here: Checkout) -> None:
        self._event, self._tool, self._is_shell = event, tool, tool.does == "shell"
        self._command = lookup_text(event.arguments, tool.command) or ""
        self._cwd = os.path.join(cwd, lookup_text(event.arguments, tool.workdir) or "")
        # A command is read only before it runs: what the hook after it needs is in the note.
        self._effects = Effects() if self._is_shell else tool_effects.of_file_tool(event, tool, cwd)
        targets.check_count(len(self._effects.writes))
        self._watch = Watch(self._cwd, here)
        self.named = self._watch.resolve(self._effects.writes)
        self.note: Note | None = None  # made before the call, and used after it
        self.is_note_unsaved = False
        self._drawer = Drawer(host, event.session)
        self._key = Drawer.key_for(self._command or "\0".join(map(file_of, self.named)))

    @property
    def files(self) -> set[str] | None:
        """The only files that it concerns. None if it may concern any."""
        is_bounded = not self._is_shell and all(x.kind == "file" for x in self.named)
        return set(map(file_of, self.touched())) if is_bounded else None

    def observe(self, store: Store, report: Report, *, may_put_off: bool = False) -> None:
        """Add the call's targets and the work around it to the report."""
        watch = self._watch
        try:
            if report.moment == "before_tool":
                self._before(may_put_off)
            else:
                self._after(store, report)
        except (
            ApiaryError,
            OSError,
        ) as error:  # git is slow, or the disk is full: leases still hold
            watch.work.problems.append(f"A tool call was not fully guarded ({error}).")
        report.targets, report.work, report.by_shell = watch.written, watch.work, self._is_shell
        if self._is_shell:
            report.touched = [*watch.written, *(seen.target for seen in watch.work.seen)]

    def touched(self) -> list[Target]:
        """The files that a file tool names."""
        return [*self.named, *self._watch.resolve(self._effects.reads)]

    def save_note(self) -> None:
        if self.note:
            self._drawer.put(self._key, self.note)

    def cancel(self) -> None:
        self.note = None
        self._drawer.take(self._key)

    def _before(self, may_put_off: bool) -> None:
        effects = self._effects
        if self._is_shell:
            from apiary_hooks.guard import commands

            effects = commands.effects_of(self._command, self._cwd)
            self._watch.note_reads(effects.reads)
        note = self._watch.before(effects, is_shell=self._is_shell)
        if not (note.named or effects.folders):
            return
        self.note = note
        # Making a file is a quarter of a resident's time. A failure would be too late to tell.
        if may_put_off and self.files and self._drawer.is_writable():
            self.is_note_unsaved = True
            return
        if self._is_shell:
            from apiary_hooks.guard import comparing

            comparing.before_command(self._watch, effects, note)
        self._drawer.put(self._key, note)
        if effects.calls_apiary:
            self._drawer.mark_calling(self._key)

    def _after(self, store: Store, report: Report) -> None:
        saved = self._drawer.take(self._key)
        # Without a note, no hook saw it coming.
        note = self.note or saved or Note([file_of(target) for target in self.named])
        report.spent = self._watch.resolve(note.named)
        if report.moment == "tool_failed" and not self._is_shell:
            return
        self._watch.note_reads(self._effects.reads)
        if note.named or note.trees:
            from apiary_hooks.guard.comparing import Comparison

            listed = events.decoded(lookup(self._event.payload, self._tool.result_paths), "[")
            comparison = Comparison(store, self._watch, note, by=(report.host, report.session))
            comparison.run([str(file) for file in listed] if isinstance(listed, list) else [])
