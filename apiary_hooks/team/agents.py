"""Agents: finding, registering and naming them. `presence` tells when they come and go."""

import os
from dataclasses import dataclass

from apiary_hooks import names
from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction, new_id
from apiary_hooks.errors import ForbiddenError, RefusedError
from apiary_hooks.formats.records import build
from apiary_hooks.team.projects import Place

SILENCE_LIMIT, SILENCE_LIMIT_IF_WATCHED = 30 * 60, 12 * 3600
MAX_WAKES = 10  # in a row. Each costs money, and two agents could keep each other going

# Why an agent ended.
SAID_SO = "its session ended"
PROCESS_GONE = "its host is gone"
SILENT = "it fell silent"

UNHOOKED = "mcp"  # the host of an agent that only the MCP server knows
AWAITED = "awaited"  # and of one that `apiary start` has made, until a session begins for it
BY_NAME = ("cli", "person", "script")  # the hosts of callers that have no session

# Callers of the command line that no hook registered, by name; any other name is host `cli`.
_HOST_OF = {names.PERSON: "person", names.SCRIPT: "script"}


@dataclass
class Agent:
    """One session of a host, under the name that apiary gave it."""

    id: str
    project_id: str
    checkout_id: str
    name: str
    former_name: str | None
    host: str
    session: str
    parent_id: str | None
    lineage: str
    status: str
    branch: str | None
    process: str | None
    process_shared: int
    briefing_due: int
    briefed_at: float
    start_source: str | None
    told_seq: int
    extended: int
    extended_seq: int
    joined_at: float
    seen_at: float
    end_reason: str | None
    hooked_at: float | None
    hook_entry: str | None
    hook_moment: str | None
    hook_level: str | None
    token: str | None
    asked_at: float | None
    can_wake: int
    woken_at: float | None
    wakes: int


@dataclass(kw_only=True)
class ListedAgent(Agent):
    """With what a listing shows beside it."""

    root: str
    parent: str | None


def by_session(tx: Transaction, host: str, session: str) -> Agent | None:
    row = tx.one("agents.by_session", host=host, session=session)
    return build(Agent, row) if row else None


def by_name(tx: Transaction, project_id: str, name: str) -> Agent | None:
    key = {"project_id": project_id, "name": name}
    row = tx.one("agents.by_name", **key) or tx.one("agents.by_former_name", **key)
    return build(Agent, row) if row else None


def awaited_in(tx: Transaction, checkout_id: str) -> Agent | None:
    row = tx.one("agents.awaited_in", checkout_id=checkout_id)
    return build(Agent, row) if row else None


def roster(tx: Transaction, project_id: str, *, ended: bool = False) -> list[ListedAgent]:
    rows = tx.all("agents.roster", project_id=project_id, ended=int(ended))
    return [build(ListedAgent, row) for row in rows]


def in_news(tx: Transaction, project_id: str, after: int) -> list[ListedAgent]:
    rows = tx.all("agents.in_news", project_id=project_id, after=after)
    return [build(ListedAgent, row) for row in rows]


def register(
    tx: Transaction,
    place: Place,
    host: str,
    session: str,
    *,
    parent: Agent | None = None,
    name: str | None = None,
) -> Agent:
    agent_id = new_id()
    tx.run(
        "agents.add",
        id=agent_id,
        project_id=place.project_id,
        checkout_id=place.checkout_id,
        name=name or _unused_name(tx, place.project_id),
        host=host,
        session=session,
        parent_id=parent.id if parent else None,
        lineage=f"{parent.lineage if parent else '/'}{agent_id}/",
        token=tx.access.token,
    )
    if name not in _HOST_OF:
        log.append(tx, "agent.joined", place.project_id, agent_id, detail=host)
    return build(Agent, tx.one("agents.by_session", host=host, session=session))


def named(tx: Transaction, place: Place, name: str) -> Agent:
    """Whoever goes by this name in the project, registered if new."""
    return by_name(tx, place.project_id, name) or register(
        tx, place, _HOST_OF.get(name, "cli"), new_id(), name=name
    )


def enrol(
    tx: Transaction,
    place: Place,
    host: str,
    session: str,
    wish: str | None,
    parent: Agent | None = None,
) -> Agent:
    """Register a session, under the name that it wishes for if that is to be had."""
    former = by_name(tx, place.project_id, wish) if wish else None
    # A host without hooks has no lasting session, and gets its old name back by asking.
    is_back = former and former.host == host == UNHOOKED and former.status == "ended"
    if former and is_back and former.token == tx.access.token:
        tx.run("agents.take_over", id=former.id, host=host, session=session)
        return build(Agent, tx.one("agents.by_id", id=former.id))
    is_free = wish and names.for_an_agent(wish) not in names_in_use(tx, place.project_id)
    return register(tx, place, host, session, parent=parent, name=wish if is_free else None)


def is_own(tx: Transaction, agent: Agent) -> bool:
    """Whether the caller's token may act as this agent."""
    token = tx.access.token
    if token in (None, agent.token) or agent.host in _HOST_OF.values():
        return True
    if tx.changes("agents.adopt", id=agent.id, token=token):
        agent.token = token
    return agent.token == token


def own(tx: Transaction, agent: Agent) -> Agent:
    if not is_own(tx, agent):
        raise ForbiddenError(
            f"{agent.name} was not registered by the token {tx.access.token}, which therefore "
            "cannot act as it. Use another name, or begin a new session."
        )
    return agent


def set_status(tx: Transaction, agent: Agent, status: str, reason: str | None = None) -> None:
    if agent.status != status:
        agent.status, agent.end_reason = status, reason
        tx.run("agents.set_status", id=agent.id, status=status, end_reason=reason)


def set_in_turn(tx: Transaction, agent: Agent, *, in_turn: bool) -> None:
    if in_turn != (agent.status == "active"):
        set_status(tx, agent, "active" if in_turn else "idle")
        log.append(tx, "turn.began" if in_turn else "turn.ended", agent.project_id, agent.id)


def move(tx: Transaction, agent: Agent, place: Place) -> None:
    """Put an agent in another project, under its own name if that is free there."""
    if by_name(tx, place.project_id, agent.name):
        agent.name = _unused_name(tx, place.project_id)
    agent.project_id, agent.briefing_due = place.project_id, 1
    tx.run("agents.move", id=agent.id, project_id=agent.project_id, name=agent.name)
    log.append(tx, "agent.joined", agent.project_id, agent.id, detail=agent.host)


def rename(tx: Transaction, agent: Agent, name: str) -> None:
    """Once only, since the name that others know it by must go on reaching it."""
    if name in names_in_use(tx, agent.project_id):
        raise RefusedError(f"{name} is taken, so you are still {agent.name}. Choose another name.")
    if agent.former_name:
        raise RefusedError(f"A name can be changed once, so you are still {agent.name}. Keep it.")
    agent.former_name, agent.name = agent.name, name
    tx.run("agents.rename", **vars(agent))
    tx.run("cards.readdress", **vars(agent))
    log.append(tx, "agent.renamed", agent.project_id, agent.id, detail=agent.former_name)


def live_family(tx: Transaction, agent: Agent) -> list[Agent]:
    return [build(Agent, row) for row in tx.all("agents.live_family", lineage=agent.lineage)]


def names_in_use(tx: Transaction, project_id: str) -> set[str]:
    return {row["name"] for row in tx.all("agents.names_in_use", project_id=project_id)}


def _unused_name(tx: Transaction, project_id: str) -> str:
    """A name that nobody on record here has had. Once the pool is spent: ORION-2, then ORION-3."""
    taken = names_in_use(tx, project_id)
    words = candidates = names.pool()
    generation = 1
    while not (free := [name for name in candidates if name not in taken]):
        generation += 1
        candidates = [f"{word}-{generation}" for word in words]
    return free[int.from_bytes(os.urandom(4)) % len(free)]
