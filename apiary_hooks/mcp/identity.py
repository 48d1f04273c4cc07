"""Works out which agent a tool call comes from, anew for each call, since sessions come and go."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from threading import Lock
from typing import Any

from apiary_hooks import tickets
from apiary_hooks.api.visit import Caller, Visit, glancing, visiting
from apiary_hooks.coordination import agents, names, projects
from apiary_hooks.coordination.agents import Agent
from apiary_hooks.coordination.projects import Place
from apiary_hooks.db.store import Store, Transaction, new_id
from apiary_hooks.dialect import catalog
from apiary_hooks.dialect.model import session_key
from apiary_hooks.dialect.shapes import lookup_text
from apiary_hooks.errors import InputError, RefusedError
from apiary_hooks.workspace import badges, checkout, processes
from apiary_hooks.workspace.badges import Badge
from apiary_hooks.workspace.checkout import Checkout

UNHOOKED = "mcp"  # the host of an agent that only this server knows


@dataclass
class Request:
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

    def visiting(
        self, request: Request, warn: Callable[[str], None], preferred_name: str | None
    ) -> AbstractContextManager[Visit]:
        who = self.identify(request, preferred_name)
        return visiting(Caller(lambda: who, *self._whereabouts(who), False, warn))

    def glancing(
        self, request: Request, warn: Callable[[str], None]
    ) -> AbstractContextManager[Visit]:
        where = self._whereabouts(self._known(request))
        return glancing(Caller(lambda: self.identify(request), *where, False, warn))

    def own_arguments(self, request: Request) -> dict[str, Any]:
        """Without what a host's plugin added in order to name the session."""
        added = {field for dialect in self._dialects.values() for field in dialect.mcp.session}
        return {k: v for k, v in request.arguments.items() if f"arguments.{k}" not in added}

    def identify(self, request: Request, preferred_name: str | None = None) -> Badge | str:
        session = self._named_session(request) or (UNHOOKED, self._session)
        return self._known(request) or self._enrol(*session, preferred_name)

    def _known(self, request: Request) -> Badge | str | None:
        """None for a caller that no hook has registered."""
        if name := names.from_environment():
            return name
        session = self._named_session(request)
        return badges.read(*session) if session else self._by_process(request)

    def _whereabouts(self, who: Badge | str | None) -> tuple[str, Checkout]:
        """Where the caller is. One that has stepped into another repository is kept to its own."""
        if not isinstance(who, Badge):
            return self._cwd, checkout.around(self._cwd)
        if not os.path.isdir(who.root):
            raise InputError(f"Your checkout {who.root} was deleted. Start a session in another.")
        began = checkout.around(who.root)
        if os.path.isdir(who.cwd):
            now = checkout.holding(os.path.realpath(who.cwd)) or began
            if now.identities[0] == began.identities[0]:
                return who.cwd, now
        return who.root, began

    def _named_session(self, request: Request) -> tuple[str, str] | None:
        for dialect in self._dialects.values():
            if root := request.text_at(dialect.mcp.session):
                return dialect.name, session_key(root, request.text_at(dialect.mcp.subagent))
        return None

    def _by_process(self, request: Request) -> Badge | None:
        known = [badge for badge in badges.read_all() if badge.host in self._dialects]
        hosted = self._of_nearest_host(known)
        # A host whose process no hook can identify shows who calls by tickets alone.
        candidates = hosted or [badge for badge in known if not badge.process]
        callers = [badge for badge in candidates if self._holds_ticket(badge, request)]
        found = callers or [badge for badge in hosted if not badge.parent]
        if len(found) > 1:
            raise RefusedError(
                f"Nothing was done: this call could be {' or '.join(x.name for x in found)}'s. "
                "Try again, or run the command of the same name in your shell."
            )
        return found[0] if found else None

    def _of_nearest_host(self, known: list[Badge]) -> list[Badge]:
        for process in self._ancestors:
            if hosted := [badge for badge in known if badge.process == process.token]:
                return hosted
            if any(dialect.runs_as(process) for dialect in self._dialects.values()):
                break  # a host without hooks, perhaps started from another agent's shell
        return []

    def _holds_ticket(self, badge: Badge, request: Request) -> bool:
        call_id = request.text_at(self._dialects[badge.host].mcp.call)
        ticket = tickets.for_call(call_id, request.tool, request.arguments)
        return tickets.is_held(badge.host, badge.session, ticket)

    def _enrol(self, host: str, session: str, name: str | None) -> Badge:
        """Register a session that no hook has. It lives for as long as this server does."""
        here = checkout.around(self._cwd)
        with self._enrolling, Store() as store, store.write() as tx:
            place = projects.locate(tx, here)
            agent = agents.by_session(tx, host, session) or _newcomer(
                tx, place, host, session, name
            )
            if not agent.hooked_at and (process := processes.find(os.getpid())):
                agent.process = process.token
            agents.hear_from(tx, agent)
        return Badge(
            name=agent.name,
            host=host,
            session=session,
            parent=None,
            project_id=agent.project_id,
            root=here.root,
            cwd=self._cwd,
            process=agent.process,
            process_shared=False,
            inherited=[],
            in_shell=False,
            calling=False,
        )


def _newcomer(tx: Transaction, place: Place, host: str, session: str, name: str | None) -> Agent:
    """A host without hooks has no lasting session, and gets its old name back by asking."""
    former = agents.by_name(tx, place.project_id, name) if name else None
    if former and former.host == host == UNHOOKED and _is_gone(former):
        agents.end(tx, former, agents.PROCESS_GONE)
        tx.run("agents.take_over", id=former.id, session=session)
        return Agent(**tx.one("agents.by_id", id=former.id))
    is_free = name not in names.in_use(tx, place.project_id)
    return agents.register(tx, place, host, session, name=name if is_free else None)


def _is_gone(agent: Agent) -> bool:
    return agent.status == "ended" or (
        bool(agent.process) and processes.is_alive(str(agent.process)) is False
    )
