"""What each agent works on and waits for, and which of them need the person."""

from dataclasses import dataclass
from typing import Literal

from apiary_hooks.db.store import Transaction
from apiary_hooks.team import agents, ids, waking
from apiary_hooks.team.agents import Agent
from apiary_hooks.text import one_line

WaitsFor = Literal["permission", "answer", "file"]


@dataclass
class Need:
    agent: str
    kind: Literal["permission", "answer", "prompt"]
    since: float
    text: str
    command: str  # with which the person can see to it


def waits_for(tx: Transaction, agent: Agent) -> WaitsFor | None:
    if agent.status == "ended":
        return None
    if agent.asked_at:
        return "permission"
    if tx.one("attention.unanswered", **vars(agent)):
        return "answer"
    return "file" if tx.one("waits.unmet", agent_id=agent.id) else None


def task_of(tx: Transaction, agent: Agent) -> tuple[str, str] | None:
    """Its id and title."""
    row = tx.one("attention.task", **vars(agent))
    return (ids.short(row["id"]), row["title"]) if row else None


def needs(tx: Transaction, project_id: str) -> list[Need]:
    """Whoever has waited longest comes first. It moves the queue for files on, and so writes."""
    found = [need for agent in agents.roster(tx, project_id) for need in _needs_of(tx, agent)]
    return sorted(found, key=lambda need: need.since)


def _needs_of(tx: Transaction, agent: Agent) -> list[Need]:
    name, jump, found = agent.name, f"apiary jump {agent.name}", []
    if agent.asked_at:
        found.append(Need(name, "permission", agent.asked_at, f"{name} asks for permission", jump))
    for card in tx.all("attention.unanswered", **vars(agent)):
        if card["is_for_person"]:
            told = f"{name} asks you: {one_line(card['summary'], 200)}"
            answer = f"apiary say --reply-to {card['id']} --resolve TEXT"
            found.append(Need(name, "answer", card["created_at"], told, answer))
    if (reason := waking.obstacle(agent, tx.now)) and (since := waking.news_since(tx, agent)):
        told = f"{name} has news and needs a prompt, since {reason}"
        found.append(Need(name, "prompt", since, told, jump))
    return found
