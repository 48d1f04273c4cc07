"""Watches a tool call: what it is about to do, for the guard, and what it did, for the journal."""

from __future__ import annotations

import os

from apiary_hooks import secret_files
from apiary_hooks.dialect.shapes import lookup, lookup_text
from apiary_hooks.errors import ApiaryError
from apiary_hooks.guard.effects import Effects
from apiary_hooks.guard.work import EVERYTHING, FileState, Threat, Work
from apiary_hooks.hook import events, own_files, tool_effects
from apiary_hooks.journal import calls, snapshots
from apiary_hooks.journal.calls import PendingCall
from apiary_hooks.record import Record
from apiary_hooks.text import real_path, storable_path
from apiary_hooks.workspace import targets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from apiary_hooks.coordination.report import Report
    from apiary_hooks.db.store import Store
    from apiary_hooks.dialect.model import Tool
    from apiary_hooks.hook.events import Event
    from apiary_hooks.workspace.checkout import Checkout
    from apiary_hooks.workspace.targets import Target

_MAX_NAMED = 300  # files of one command that are read and leased one by one
_DISCARDING_WORDS = ("rm ", "-delete", "reset", "restore", "checkout", "git clean", "stash")


class Named(Record):
    """A file or a folder that a call names."""

    target: Target
    file: str  # its real path
    path: str  # as the journal has it

    def read(self) -> tuple[str, bytes | None]:
        return snapshots.read(self.file, may_keep=self.target.checkout.is_git)

    def in_state(self, state: str) -> FileState:
        return FileState(checkout=self.target.checkout, path=self.path, state=state)


class ToolCall:
    def __init__(self, host: str, event: Event, tool: Tool, cwd: str, here: Checkout) -> None:
        self._host, self._event, self._tool, self._here = host, event, tool, here
        self._is_shell = tool.does == "shell"
        self._command = lookup_text(event.arguments, tool.command) or ""
        self._cwd = os.path.join(cwd, lookup_text(event.arguments, tool.workdir) or "")
        # A command is read only before it runs: what the hook after it needs is left on disk.
        self._effects = Effects() if self._is_shell else tool_effects.of_file_tool(event, tool, cwd)
        targets.check_count(len(self._effects.writes))
        self._limit = _MAX_NAMED if self._is_shell else targets.MAX_TARGETS
        self._may_discard = False
        self._resolved: dict[str, Named | None] = {}
        self._work = Work()
        self._pending: dict[str, PendingCall] = {}  # by the root of each checkout
        self._written: list[Target] = []
        writes = self._resolve(self._effects.writes)
        self.named = [named.target for named in writes]
        files, intents = [x.file for x in writes], [*self._effects.intents.values()]
        self._key = self._command or repr((files, intents))

    def read_command(self) -> bool:
        """Before it runs. Returns whether it may discard work."""
        if not self._is_shell:
            return False

        from apiary_hooks.guard import commands

        effects = self._effects = commands.effects_of(self._command, self._cwd)
        if len(effects.writes) > _MAX_NAMED:  # the rest are found as a script's writes are
            effects.folders.append(self._cwd)
            unread = effects.overwrites[max(_MAX_NAMED - len(effects.edits), 0) :]
            effects.removes += filter(os.path.lexists, unread)
        if not (effects.removes or effects.guesses or effects.git):
            return False

        from apiary_hooks.hook import shell_calls

        self._may_discard = shell_calls.may_discard(effects)
        return self._may_discard

    @property
    def may_discard_unread(self) -> bool:
        """At a glance, for the time that reading the command takes."""
        return any(word in self._command for word in _DISCARDING_WORDS)

    @property
    def destroying(self) -> list[Threat]:
        return [threat for threat in self._work.threats if threat.destroys]

    @property
    def may_have_moved_head(self) -> bool:
        """By a git command that has just run."""
        verbs = {
            verb for call in self._pending.values() if call.ended_at for verb in call.git_verbs
        }
        return bool(verbs - {"add", "stage", "mv", "rm", "restore", "clean"})

    def observe(self, store: Store | None, report: Report, deadline: float) -> None:
        """Add the call's targets and the work around it to the report."""
        try:
            if report.moment == "before_tool":
                self._before(store, report, deadline)
            elif store:
                self._after(store, report, deadline)
        except (ApiaryError, OSError) as error:  # git is slow, or the disk is full
            self._work.problems.append(f"A tool call was not fully guarded ({error}).")
            if self._may_discard:
                everything = Threat(kind="discard", checkout=self._here, paths=[EVERYTHING])
                everything.doubt = str(error)
                self._work.threats.append(everything)
        report.targets, report.work, report.by_shell = self._written, self._work, self._is_shell
        if self._is_shell:
            report.touched = [
                *self._written,
                *(x.target for x in self._resolve(self._effects.reads)),
            ]

    def touched(self) -> list[Target]:
        """The files that a file tool names."""
        return [*self.named, *(named.target for named in self._resolve(self._effects.reads))]

    def cancel(self) -> None:
        for call in self._pending.values():
            calls.remove(call)

    def let_run(self, host_process: str | None) -> None:
        """The host may now ask the person, who may save a file before they answer."""
        if self._is_shell and self._pending:
            from apiary_hooks.hook import shell_calls

            shell_calls.watch(self._pending.values(), host_process)

    def _before(self, store: Store | None, report: Report, deadline: float) -> None:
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
        from apiary_hooks.hook.shell_calls import Inspection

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
                    from apiary_hooks.workspace import status

                    file.is_ignored_secret = bool(status.ignored(checkout.root, [named.path]))

    def _describe(self, *, has_run: bool = False) -> None:
        """Note in the call of each checkout what it names there."""
        effects = self._effects
        whole, removed = (
            {x.file for x in self._resolve(y)} for y in (effects.overwrites, effects.removes)
        )
        intents = {x.file: y for path, y in effects.intents.items() for x in self._resolve([path])}
        for named in self._resolve(effects.writes):
            call = self._call_in(named.target.checkout)
            if named.target.kind == "folder":
                call.folders.append("" if named.path == "./" else named.path)
                continue
            state, content = (calls.UNSEEN, None) if has_run else named.read()
            call.states[named.path] = state
            call.whole += [named.path] if named.file in whole else []
            call.removes += [named.path] if named.file in removed else []
            if not (self._is_shell or snapshots.is_withheld(state)):
                call.intents[named.path] = intents.get(named.file)
                if content is not None and not snapshots.has(state):
                    call.contents[named.path] = content

    def _call_in(self, checkout: Checkout) -> PendingCall:
        if checkout.root not in self._pending:
            text = self._command or self._event.tool_name
            who = (checkout.root, self._host, self._event.session)
            self._pending[checkout.root] = calls.new(*who, self._key, text, is_shell=self._is_shell)
        return self._pending[checkout.root]

    def _after(self, store: Store, report: Report, deadline: float) -> None:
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
            from apiary_hooks.journal import recording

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
        return [_from_root(os.path.join(os.path.realpath(x), name), root) for x, name in parts]

    def _note_reads(self, paths: list[str]) -> None:
        files = (named for named in self._resolve(paths) if named.target.kind == "file")
        self._work.seen += [named.in_state(named.read()[0]) for named in files]

    def _resolve(self, paths: Iterable[str]) -> list[Named]:
        wanted = list(dict.fromkeys(paths))[: self._limit]
        for path in (path for path in wanted if path not in self._resolved):
            file = targets.resolve(path, self._cwd)
            self._resolved[path] = None
            if target := targets.of_real(file, self._here):
                inside = _from_root(file, target.checkout.root) + (
                    "/" if target.kind == "folder" else ""
                )
                self._resolved[path] = Named(target=target, file=file, path=inside)
        return [named for path in wanted if (named := self._resolved[path])]


def _from_root(file: str, root: str) -> str:
    return storable_path(os.path.relpath(file, root).replace(os.sep, "/"))
