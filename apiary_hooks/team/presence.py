"""Hearing from agents, and ending those that have left."""

from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction
from apiary_hooks.formats.records import build
from apiary_hooks.team import agents, ids, leases, notices
from apiary_hooks.team.agents import Agent


def hear_from(tx: Transaction, agent: Agent) -> None:
    """Save the agent as it now stands, revived if it had ended, and renew its leases."""
    if agent.status == "ended":
        agents.set_status(tx, agent, "idle")
        agent.briefing_due = 1
        log.append(tx, "agent.joined", agent.project_id, agent.id, detail=agent.host)
    tx.run("agents.save", **vars(agent))
    leases.renew(tx, agent)


def end(tx: Transaction, agent: Agent, reason: str) -> list[Agent]:
    """End an agent, free its leases, and return who ended."""
    # A parent may be silent because it waits for a child that is hard at work.
    family = [
        x for x in agents.live_family(tx, agent) if reason != agents.SILENT or x.id == agent.id
    ]
    for member in sorted(family, key=lambda member: -len(member.lineage)):
        leases.end_session(tx, member)
        agents.set_status(tx, member, "ended", reason)
        tx.run("agents.save_waking", id=member.id, can_wake=0, woken_at=None, wakes=0)
        tx.run("waits.tidy", ended_id=member.id)
        notices.wind_up(tx, member)
        tx.run("recollections.forget_all", agent_id=member.id)
        _free_tasks(tx, member)
        log.append(tx, "agent.ended", member.project_id, member.id, detail=reason)
    return family


def _free_tasks(tx: Transaction, agent: Agent) -> None:
    tx.run("tasks.give_back", agent_id=agent.id, parent_id=agent.parent_id)
    for task in tx.all("tasks.hand_in", agent_id=agent.id) if agent.hooked_at else ():
        log.append(tx, "task.moved", task["project_id"], agent.id, task["id"], "review")
    for task in tx.all("tasks.free", agent_id=agent.id):
        log.append(tx, "task.freed", task["project_id"], agent.id, task["id"])
        name = ids.short(task["id"])
        told = f"The task {name} was freed when {agent.name} ended. To go on with it, claim it."
        notices.add(tx, agent.parent_id or agent.id, f"task {task['id']}", told)


def host_processes(tx: Transaction) -> set[str]:
    """The processes that `absent` wants to know about."""
    return {row["process"] for row in tx.all("agents.live") if row["process"]}


def absent(tx: Transaction, alive: dict[str, bool | None]) -> list[tuple[Agent, str]]:
    """Each agent whose host is gone, or that is silent with no process of its own alive."""
    live = tx.all("agents.live")
    hosting = [row["process"] for row in live if not row["parent_id"]]
    found = []
    for row in live:
        is_watched = row["can_wake"] or row["host"] == agents.AWAITED
        limit = agents.SILENCE_LIMIT_IF_WATCHED if is_watched else agents.SILENCE_LIMIT
        if alive.get(row["process"]) is not False and tx.now - row["seen_at"] <= limit:
            continue
        agent = build(Agent, tx.one("agents.by_id", id=row["id"]))
        seen = alive.get(agent.process or "")
        if seen is False:
            found.append((agent, agents.PROCESS_GONE))
        else:
            is_alone = not (agent.process_shared or agent.parent_id)
            if not (seen and is_alone and hosting.count(agent.process) == 1):
                found.append((agent, agents.SILENT))
    return found
