"""What this machine keeps of a hub: its own agents and their leases, and the confirmed memory.

The guard judges by the first two, and they stay in force through an outage. Prompts are matched
against the last, so that none has to leave the machine.
"""

from typing import Any

from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction
from apiary_hooks.knowledge.memory import entries
from apiary_hooks.team import agents
from apiary_hooks.team.agents import Agent
from apiary_hooks.team.projects import Place


def agent(tx: Transaction, place: Place, told: Agent) -> Agent:
    own = agents.by_session(tx, told.host, told.session)
    if not own and told.host in agents.BY_NAME:
        namesake = agents.by_name(tx, place.project_id, told.name)
        own = namesake if namesake and namesake.host == told.host else None
    if not own or (own.name, own.project_id) != (told.name, place.project_id):
        tx.run("mirror.free_name", project_id=place.project_id, name=told.name)
        own = own or agents.register(tx, place, told.host, told.session, name=told.name)
        own.name, own.project_id = told.name, place.project_id
        tx.run("agents.move", **vars(own))
    if told.status != "ended":
        agents.set_status(tx, own, told.status)
    own.briefing_due, own.told_seq = told.briefing_due, log.newest(tx)
    tx.run("agents.save", **vars(own))
    return own


def leases(tx: Transaction, own: Agent, held: list[dict[str, Any]], machine: str) -> None:
    """The hub says how long each has left, since the two clocks may differ."""
    key = {"agent_id": own.id, "project_id": own.project_id}
    tx.run("mirror.drop_leases", **key)
    for lease in held:
        here = {"root": lease["root"].removeprefix(f"{machine}:")}
        tx.run("mirror.put_lease", **lease | key | here | {"expires_at": tx.now + lease["left"]})


def memories(tx: Transaction, project_id: str, page: dict[str, Any]) -> None:
    stale = tx.all("mirror.copies", project_id=project_id) if page["is_new"] else []
    withdrawn = [row["id"] for row in stale] + page["withdrawn"]
    if not (withdrawn or page["confirmed"]):
        return
    key = {
        "project_id": project_id,
        "revision": log.append_numbered(tx, "memory.copied", project_id, None),
    }
    for memory_id in withdrawn:
        tx.run("mirror.withdraw_memory", id=memory_id, **key)
    for memory in page["confirmed"]:
        if tx.changes("mirror.put_memory", **entries.as_row(memory) | key):
            tx.run("memories.untie", id=memory["id"])
            for tie in memory["ties"]:
                tx.run("memories.tie", **tie | {"memory_id": memory["id"]})
