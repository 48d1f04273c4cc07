"""Which memories an agent's context holds, and which it is due: each comes once in a context."""

from collections.abc import Iterable

from apiary_hooks.db.store import Transaction
from apiary_hooks.team import patterns
from apiary_hooks.team.agents import Agent
from apiary_hooks.team.leases import Slot

_BY_APIARY, _BY_HOST = 1, 2


def touch(tx: Transaction, agent: Agent, slots: Iterable[Slot]) -> None:
    for slot in slots:
        make_due(tx, agent, tied_to(tx, agent, slot))


def tied_to(tx: Transaction, agent: Agent, slot: Slot) -> list[str]:
    """The memories of a file that the agent has not been given yet."""
    if slot.kind != "file" or slot.project_id != agent.project_id:
        return []
    return [
        tie["memory_id"]
        for tie in tx.all("recollections.near_file", agent_id=agent.id, **vars(slot))
        if patterns.overlap(tie["kind"], tie["path_key"], "file", slot.path_key)
    ]


def make_due(tx: Transaction, agent: Agent, memory_ids: Iterable[str]) -> None:
    for memory_id in memory_ids:
        tx.run("recollections.make_due", agent_id=agent.id, memory_id=memory_id)


def due(tx: Transaction, agent: Agent) -> list[str]:
    return [row["memory_id"] for row in tx.all("recollections.due", agent_id=agent.id)]


def mark_shown(
    tx: Transaction, agent: Agent, memory_ids: Iterable[str], by: int = _BY_APIARY
) -> None:
    for memory_id in memory_ids:
        tx.run("recollections.drop", agent_id=agent.id, memory_id=memory_id)
        tx.run("recollections.add_shown", agent_id=agent.id, memory_id=memory_id, shown=by)


def start_afresh(tx: Transaction, agent: Agent) -> None:
    tx.run("recollections.forget_shown", agent_id=agent.id, shown=_BY_APIARY)


def mark_loaded_by_host(tx: Transaction, agent: Agent, memory_ids: Iterable[str]) -> None:
    tx.run("recollections.forget_shown", agent_id=agent.id, shown=_BY_HOST)
    mark_shown(tx, agent, memory_ids, _BY_HOST)


def loaded_by_host(tx: Transaction, agent: Agent) -> set[str]:
    return {row["memory_id"] for row in tx.all("recollections.from_host", agent_id=agent.id)}


def holds(tx: Transaction, agent: Agent, memory_id: str) -> bool:
    return bool(tx.one("recollections.is_shown", agent_id=agent.id, memory_id=memory_id))


def withdraw(tx: Transaction, agent: Agent, memory_id: str) -> None:
    """The agent has been told to disregard it, so it may be told of it again."""
    tx.run("recollections.drop", agent_id=agent.id, memory_id=memory_id)
