"""What a tool call did, for the journal."""

import os

from apiary_hooks.db.store import Store
from apiary_hooks.hook import events
from apiary_hooks.hook.tool_call import Named, ToolCall, from_root
from apiary_hooks.hosts.shapes import lookup
from apiary_hooks.journal import calls, recording, snapshots
from apiary_hooks.journal.calls import PendingCall
from apiary_hooks.session.report import Report
from apiary_hooks.text import real_path
from apiary_hooks.workspace import targets
from apiary_hooks.workspace.targets import Target


class AfterTool(ToolCall):
    @property
    def may_have_moved_head(self) -> bool:
        """By a git command that has just run."""
        verbs = {
            verb for call in self._pending.values() if call.ended_at for verb in call.git_verbs
        }
        return bool(verbs - {"add", "stage", "mv", "rm", "restore", "clean"})

    def touched(self) -> list[Target]:
        """The files that a file tool names."""
        return [*self.named, *(named.target for named in self._resolve(self._effects.reads))]

    def _observe(self, store: Store | None, report: Report, deadline: float) -> None:
        if not store:
            return
        self._pending = {
            x.root: x for x in calls.of_session(self._host, self._event.session, self._key)
        }
        if not self._pending:  # no hook saw it coming
            self._describe(has_run=True)
        found = [(call, self._named_in(call)) for call in self._pending.values()]
        report.spent = [named.target for _, each in found for named in each]
        # A folder that is gone no longer looks like one.
        report.spent += [
            targets.Target(checkout=x.target.checkout, kind="folder", path=f"{x.target.path}/")
            for call, each in found
            for x in each
            if f"{x.path}/" in call.folders
        ]
        if report.moment == "tool_failed" and not self._is_shell:
            self.cancel()
            return
        self._note_reads(self._effects.reads)
        for call, each in found:
            for named in (named for named in each if named.path in call.states):
                is_whole = named.path in call.whole
                state = named.read()[0] if self._is_shell or is_whole else None
                if (
                    not self._is_shell or state != call.states[named.path]
                ):  # it may have left it alone
                    self._written.append(named.target)
                    if is_whole and state and state != snapshots.ABSENT:
                        self._work.seen.append(named.in_state(state))
        for call, _ in found:
            call.listed = self._listed_by_host(call.root)
            self._work.problems += recording.after_call(store, call, self._here, deadline)

    def _named_in(self, call: PendingCall) -> list[Named]:
        return self._resolve(
            os.path.join(call.root, real_path(x)) for x in (*call.states, *call.folders)
        )

    def _listed_by_host(self, root: str) -> list[str] | None:
        listed = events.decoded(lookup(self._event.payload, self._tool.result_paths), "[")
        if not (self._is_shell and listed and isinstance(listed, list)):
            return None
        parts = (os.path.split(str(file)) for file in listed)
        return [from_root(os.path.join(os.path.realpath(x), name), root) for x, name in parts]
