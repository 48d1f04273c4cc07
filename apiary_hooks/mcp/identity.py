"""Works out which agent a tool call comes from, anew for each call, since sessions come and go."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from threading import Lock
from typing import Any

from apiary_hooks import names
from apiary_hooks.db.store import new_id
from apiary_hooks.errors import InputError, RefusedError
from apiary_hooks.hosts import catalog, session_files
from apiary_hooks.hosts.model import session_key
from apiary_hooks.hosts.session_files import SessionFile
from apiary_hooks.hosts.shapes import lookup_text
from apiary_hooks.hub import links
from apiary_hooks.session import call_markers
from apiary_hooks.team import agents, presence
from apiary_hooks.team.agents import UNHOOKED, Agent
from apiary_hooks.verbs import overview
from apiary_hooks.verbs.context import Caller, Context, open_context, open_light_context
from apiary_hooks.workspace import checkout, processes
from apiary_hooks.workspace.checkout import Checkout


@dataclass
class ToolRequest:
    tool: str  # as the client named it
    arguments: dict[str, Any]
    meta: dict[str, Any]

    def text_at(self, fields: Any) -> str | None:
        return lookup_text({"_meta": self.meta, "arguments": self.arguments}, fields)


class Connection:
    def __init__(self) -> None:
        self._dialects = {dialect.name: dialect for dialect in catalog.usable()}
        self._cwd = os.getcwd()
        self._ancestors = list(processes.ancestors())
        self._session = new_id()
        self._enrolling = Lock()

    @property
    def named_by(self) -> str | None:
        """What fixes the caller's name, if anything does."""
        return "APIARY_AGENT" if names.from_environment() else None

    def open_context(
        self, request: ToolRequest, warn: Callable[[str], None], preferred_name: str | None
    ) -> AbstractContextManager[Context]:
        who = self.identify(request, preferred_name)
        return open_context(Caller(lambda: who, *self._whereabouts(who), False, warn))

    def open_light_context(
        self, request: ToolRequest, warn: Callable[[str], None]
    ) -> AbstractContextManager[Context]:
        where = self._whereabouts(self._known(request))
        return open_light_context(Caller(lambda: self.identify(request), *where, False, warn))

    def own_arguments(self, request: ToolRequest) -> dict[str, Any]:
        """Without what a host's plugin added in order to name the session."""
        added = {field for dialect in self._dialects.values() for field in dialect.mcp.session}
        return {k: v for k, v in request.arguments.items() if f"arguments.{k}" not in added}

    def identify(
        self, request: ToolRequest, preferred_name: str | None = None
    ) -> SessionFile | str:
        session = self._named_session(request) or (UNHOOKED, self._session)
        return self._known(request) or self._enrol(*session, preferred_name)

    def _known(self, request: ToolRequest) -> SessionFile | str | None:
        """None for a caller that no hook has registered."""
        if name := names.from_environment():
            return name
        session = self._named_session(request)
        return session_files.read(*session) if session else self._by_process(request)

    def _whereabouts(self, who: SessionFile | str | None) -> tuple[str, Checkout]:
        """Where the caller is. One that has stepped into another repository is kept to its own."""
        if not isinstance(who, SessionFile):
            return self._cwd, checkout.around(self._cwd)
        if not os.path.isdir(who.root):
            raise InputError(f"Your checkout {who.root} was deleted. Start a session in another.")
        began = checkout.around(who.root)
        if who.hub and not links.find(began):  # some hosts keep their variables from a server
            raise RefusedError(
                f"Your hooks use the hub {who.hub}, and this server was not told of it. Ask the "
                f"person to run `apiary connect {who.hub}`."
            )
        if os.path.isdir(who.cwd):
            now = checkout.holding(os.path.realpath(who.cwd)) or began
            if now.identities[0] == began.identities[0]:
                return who.cwd, now
        return who.root, began

    def _named_session(self, request: ToolRequest) -> tuple[str, str] | None:
        for dialect in self._dialects.values():
            if root := request.text_at(dialect.mcp.session):
                return dialect.name, session_key(root, request.text_at(dialect.mcp.subagent))
        return None

    def _by_process(self, request: ToolRequest) -> SessionFile | None:
        known = [x for x in session_files.read_all() if x.host in self._dialects]
        hosted = self._of_nearest_host(known)
        # A host whose process no hook can identify shows who calls by markers alone.
        candidates = hosted or [x for x in known if not x.process]
        callers = [x for x in candidates if self._holds_marker(x, request)]
        found = callers or [x for x in hosted if not x.parent]
        if len(found) > 1:
            raise RefusedError(
                f"Nothing was done: this call could be {' or '.join(x.name for x in found)}'s. "
                "Try again, or run the command of the same name in your shell."
            )
        return found[0] if found else None

    def _of_nearest_host(self, known: list[SessionFile]) -> list[SessionFile]:
        for process in self._ancestors:
            if hosted := [x for x in known if x.process == process.token]:
                return hosted
            if any(dialect.runs_as(process) for dialect in self._dialects.values()):
                break  # a host without hooks, perhaps started from another agent's shell
        return []

    def _holds_marker(self, session_file: SessionFile, request: ToolRequest) -> bool:
        call_id = request.text_at(self._dialects[session_file.host].mcp.call)
        marker = call_markers.for_call(call_id, request.tool, request.arguments)
        return call_markers.is_held(session_file.host, session_file.session, marker)

    def _enrol(self, host: str, session: str, name: str | None) -> SessionFile:
        """Register a session that no hook has. It lives for as long as the front does."""
        here = checkout.around(self._cwd)
        session_file: SessionFile | None = None
        caller = Caller(
            lambda: session_file or names.SCRIPT, self._cwd, here, False, lambda _: None
        )
        with self._enrolling, open_light_context(caller) as ctx:
            ctx.end_absent_agents()  # which frees the name of an earlier server that is gone
            if ctx.hub and name:
                overview.roster(ctx)  # any request takes the news of that along
            with ctx.store.write() as tx:
                known = agents.by_session(tx, host, session)
                agent = known or agents.enrol(tx, ctx.place, host, session, name)
                if not agent.hooked_at and (process := processes.find(os.getppid())):
                    agent.process = process.token
                presence.hear_from(tx, agent)
            session_file = _session_file_for(agent, here, self._cwd)
            if ctx.hub and not known:  # which has the last word on its name
                session_file.name = overview.myself(ctx).name
        return session_file


def _session_file_for(agent: Agent, here: Checkout, cwd: str) -> SessionFile:
    return SessionFile(
        name=agent.name,
        host=agent.host,
        session=agent.session,
        parent=None,
        project_id=agent.project_id,
        root=here.root,
        cwd=cwd,
        process=agent.process,
        process_shared=False,
        inherited=[],
        in_shell=False,
        calling=False,
    )
