"""What the hooks before and after a tool call share: the files that it names, and its record."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from apiary_hooks.db.store import Store
from apiary_hooks.errors import ApiaryError
from apiary_hooks.guard.effects import Effects
from apiary_hooks.guard.work import EVERYTHING, FileState, Threat, Work
from apiary_hooks.hook import tool_effects
from apiary_hooks.hook.events import Event
from apiary_hooks.hosts.model import HostTool
from apiary_hooks.hosts.shapes import lookup_text
from apiary_hooks.journal import calls, snapshots
from apiary_hooks.journal.calls import PendingCall
from apiary_hooks.session.report import Report
from apiary_hooks.text import storable_path
from apiary_hooks.workspace import targets
from apiary_hooks.workspace.checkout import Checkout
from apiary_hooks.workspace.targets import Target

MAX_NAMED = 300  # files of one command that are read and leased one by one


class Named(NamedTuple):
    """A file or a folder that a call names."""

    target: Target
    file: str  # its real path
    path: str  # as the journal has it

    def read(self) -> tuple[str, bytes | None]:
        return snapshots.read(self.file, may_keep=self.target.checkout.is_git)

    def in_state(self, state: str) -> FileState:
        return FileState(checkout=self.target.checkout, path=self.path, state=state)


class ToolCall:
    def __init__(self, host: str, event: Event, tool: HostTool, cwd: str, here: Checkout) -> None:
        self._host, self._event, self._tool, self._here = host, event, tool, here
        self._is_shell = tool.does == "shell"
        self._command = lookup_text(event.arguments, tool.command) or ""
        self._cwd = os.path.join(cwd, lookup_text(event.arguments, tool.workdir) or "")
        # A command is read only before it runs: what the hook after it needs is left on disk.
        self._effects = Effects() if self._is_shell else tool_effects.of_file_tool(event, tool, cwd)
        targets.check_count(len(self._effects.writes))
        self._limit = MAX_NAMED if self._is_shell else targets.MAX_TARGETS
        self._may_discard = False
        self._resolved: dict[str, Named | None] = {}
        self._work = Work()
        self._pending: dict[str, PendingCall] = {}  # by the root of each checkout
        self._written: list[Target] = []
        writes = self._resolve(self._effects.writes)
        self.named = [named.target for named in writes]
        files, intents = [x.file for x in writes], [*self._effects.intents.values()]
        self._key = self._command or repr((files, intents))

    def observe(self, store: Store | None, report: Report, deadline: float) -> None:
        """Add the call's targets and the work around it to the report."""
        try:
            self._observe(store, report, deadline)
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

    def cancel(self) -> None:
        for call in self._pending.values():
            calls.remove(call)

    def _observe(self, store: Store | None, report: Report, deadline: float) -> None:
        raise NotImplementedError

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

    def _note_reads(self, paths: list[str]) -> None:
        files = (named for named in self._resolve(paths) if named.target.kind == "file")
        self._work.seen += [named.in_state(named.read()[0]) for named in files]

    def _resolve(self, paths: Iterable[str]) -> list[Named]:
        wanted = list(dict.fromkeys(paths))[: self._limit]
        for path in (path for path in wanted if path not in self._resolved):
            file = targets.resolve(path, self._cwd)
            self._resolved[path] = None
            if target := targets.of_real(file, self._here):
                inside = from_root(file, target.checkout.root) + (
                    "/" if target.kind == "folder" else ""
                )
                self._resolved[path] = Named(target=target, file=file, path=inside)
        return [named for path in wanted if (named := self._resolved[path])]


def from_root(file: str, root: str) -> str:
    return storable_path(os.path.relpath(file, root).replace(os.sep, "/"))
