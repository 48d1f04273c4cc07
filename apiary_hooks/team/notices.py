"""Things that apiary has to tell an agent, kept until one of its events can carry them."""

from apiary_hooks.db.store import Transaction
from apiary_hooks.team.agents import Agent

FOR_PERSON = "person "  # begins a topic
OWN_TASK = "own task"  # the one topic that may be of any length

_MAX_FOR_PERSON = 3


def add(tx: Transaction, agent_id: str, topic: str, body: str, *, once: bool = False) -> None:
    """A topic waits at most once. With `once`, it is never told again."""
    tx.run("notices.add", agent_id=agent_id, topic=topic, body=body, repeat=int(not once))


def add_for_person(tx: Transaction, agent_id: str, topic: str, body: str) -> None:
    """For the pane of that agent's host."""
    add(tx, agent_id, FOR_PERSON + topic, body)


def take_for_person(tx: Transaction, agent_id: str) -> list[str]:
    found = {x: body for x, body in waiting(tx, agent_id).items() if x.startswith(FOR_PERSON)}
    for topic in found:
        mark_delivered(tx, agent_id, topic)
    rest = ["There is more in `apiary status`."] if len(found) > _MAX_FOR_PERSON else []
    return [*list(found.values())[:_MAX_FOR_PERSON], *rest]


def waiting(tx: Transaction, agent_id: str) -> dict[str, str]:
    """Bodies by topic, oldest first."""
    return {row["topic"]: row["body"] for row in tx.all("notices.waiting", agent_id=agent_id)}


def mark_delivered(tx: Transaction, agent_id: str, topic: str) -> None:
    tx.run("notices.delivered", agent_id=agent_id, topic=topic)


def wind_up(tx: Transaction, agent: Agent) -> None:
    """An ended subagent's parent answers for its work, and so gets what it was never told."""
    for topic, body in waiting(tx, agent.id).items() if agent.parent_id else ():
        add(tx, str(agent.parent_id), topic, f"For your subagent {agent.name}: {body}")
        mark_delivered(tx, agent.id, topic)
    tx.run("notices.clear", agent_id=agent.id)
