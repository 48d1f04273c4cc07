"""What a tool call is about to do, for the guard."""

import os

from apiary_hooks.db.store import Store
from apiary_hooks.guard.work import Threat
from apiary_hooks.hook import own_files, shell_calls
from apiary_hooks.hook.shell_calls import Inspection
from apiary_hooks.hook.tool_call import MAX_NAMED, ToolCall
from apiary_hooks.journal import calls, snapshots
from apiary_hooks.session.report import Report
from apiary_hooks.workspace import secret_files, status, targets

_DISCARDING_WORDS = ("rm ", "-delete", "reset", "restore", "checkout", "git clean", "stash")


class BeforeTool(ToolCall):
    def read_command(self) -> bool:
        """Before it runs. Returns whether it may discard work."""
        if not self._is_shell:
            return False

        from apiary_hooks.guard import commands  # the shell's parser, which an edit does not need

        effects = self._effects = commands.effects_of(self._command, self._cwd)
        if len(effects.writes) > MAX_NAMED:  # the rest are found as a script's writes are
            effects.folders.append(self._cwd)
            unread = effects.overwrites[max(MAX_NAMED - len(effects.edits), 0) :]
            effects.removes += filter(os.path.lexists, unread)
        if not (effects.removes or effects.guesses or effects.git):
            return False

        self._may_discard = shell_calls.may_discard(effects)
        return self._may_discard

    @property
    def may_discard_unread(self) -> bool:
        """At a glance, for the time that reading the command takes."""
        return any(word in self._command for word in _DISCARDING_WORDS)

    @property
    def programs(self) -> list[list[str]]:
        return self._effects.programs

    @property
    def destroying(self) -> list[Threat]:
        return [threat for threat in self._work.threats if threat.destroys]

    def settle(self, *, is_denied: bool, host_process: str | None) -> None:
        """Unless it is denied the host may now ask the person, who may save before they answer."""
        if is_denied:
            self.cancel()
        elif self._is_shell and self._pending:
            shell_calls.watch(self._pending.values(), host_process)
        else:
            for call in (x for x in self._pending.values() if not all(x.intents.values())):
                call.was_let_through = True
                calls.save(call)

    def _observe(self, store: Store | None, report: Report, deadline: float) -> None:
        effects = self._effects
        files = {
            targets.resolve(x, self._cwd): effects.intents.get(x)
            for x in effects.writes[: self._limit]
        }
        report.objection = own_files.refusal(files, self._command, self._here)
        if self._is_shell:
            self._note_reads(effects.reads)
        self._written = [named.target for named in self._resolve(effects.writes)]
        self._describe()
        if effects.removes or (self._is_shell and (effects.writes or effects.folders)):
            self._inspect(store, deadline)
        self._note_overwrites()
        for call in () if self._is_shell else self._pending.values():
            calls.save(call)

    def _inspect(self, store: Store | None, deadline: float) -> None:
        effects, call_in = self._effects, self._call_in if self._is_shell else None
        inspection = Inspection(store, effects, call_in, self._work, deadline)
        inspection.look_around([target.checkout for target in self._written])
        replaces = self._is_shell and any(map(os.path.isfile, effects.overwrites))
        if effects.removes or effects.guesses or effects.git or replaces:
            self._work.threats += inspection.find_threats(self._cwd, self._here)

    def _note_overwrites(self) -> None:
        copied = {named.file for named in self._resolve(self._effects.copies)}
        for named in self._resolve(self._effects.overwrites):
            checkout = named.target.checkout
            states = self._pending[checkout.root].states if checkout.root in self._pending else {}
            if (state := states.get(named.path, snapshots.ABSENT)) != snapshots.ABSENT:
                self._work.overwrites.append(file := named.in_state(state))
                file.was_looked_at, file.is_blind = self._is_shell, named.file in copied
                if checkout.is_git and secret_files.is_secret(named.path):
                    file.is_ignored_secret = bool(status.ignored(checkout.root, [named.path]))
