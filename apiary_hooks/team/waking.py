"""When an idle agent is to be woken, and why one cannot be. `launch/waker` does the waking."""

from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction
from apiary_hooks.team import notices, waiting
from apiary_hooks.team.agents import MAX_WAKES, Agent

# A host shows this as the person's prompt, so it holds nobody's words.
LINE = "apiary: there is news for you. Act on it if it needs that, and then end your turn."

_ARRIVES_WITHIN = 20  # seconds


def news_since(tx: Transaction, agent: Agent) -> float | None:
    """When something came up that an idle agent would act on. None if nothing has."""
    if agent.status != "idle" or not agent.hooked_at or agent.parent_id:
        return None
    own = (wait for wait in waiting.queue(tx, agent=agent) if wait.agent_id == agent.id)
    times = [x.offered_at or agent.seen_at for x in own if not (x.blockers or x.told or x.blocking)]
    times += filter(None, [tx.one("attention.news", **vars(agent))["since"]])
    return min(times, default=None)


def obstacle(agent: Agent, now: float) -> str:
    """Why it could not be woken now. Empty if it could."""
    if agent.wakes >= MAX_WAKES:
        return f"it was woken {MAX_WAKES} times in a row"
    if not agent.can_wake:
        return "its session cannot be woken"
    is_lost = agent.woken_at and now - agent.woken_at > _ARRIVES_WITHIN
    return "its host did not take up a wake" if is_lost else ""


def take(tx: Transaction, agent: Agent, *, can_wake: bool) -> bool:
    """Whether to send a wake now. All news shares the one that is on its way."""
    has_changed, agent.can_wake = can_wake != agent.can_wake, int(can_wake)
    is_due = not (agent.woken_at or obstacle(agent, tx.now)) and news_since(tx, agent) is not None
    if is_due:
        agent.woken_at = tx.now
        log.append(tx, "agent.woken", agent.project_id, agent.id)
    if is_due or has_changed:
        tx.run("agents.save_waking", **vars(agent))
    return is_due


def note_prompt(tx: Transaction, agent: Agent, origin: str) -> None:
    """Any prompt brings the news, and so is the receipt for a wake."""
    wakes = {"person": 0, "wake": agent.wakes + 1}.get(origin, agent.wakes)
    if (agent.woken_at, agent.wakes) != (None, wakes):
        agent.woken_at, agent.wakes = None, wakes
        tx.run("agents.save_waking", **vars(agent))


def warn_sender(tx: Transaction, sender: Agent, recipient: Agent) -> str:
    """What to tell the sender, if the recipient will sleep through this. The person is told too."""
    is_asleep = recipient.status == "idle" and recipient.hooked_at and recipient.id != sender.id
    if not (is_asleep and (reason := obstacle(recipient, tx.now))):
        return ""
    told = f"{recipient.name} is idle, and {reason}."
    if sender.hooked_at:
        step = f"{told} Prompt it, so that it hears from {sender.name}."
        notices.add_for_person(tx, sender.id, f"asleep {recipient.id}", step)
    return f"{told} It hears of this when the person next prompts it."


def at_turn_end(tx: Transaction, agent: Agent) -> str:
    """For the person, if the agent is going to sleep through something that it waits for."""
    if agent.wakes >= MAX_WAKES:
        return f"{agent.name} was woken {MAX_WAKES} times in a row. It now waits for your prompt."
    if agent.can_wake or tx.has_no_queue or not tx.one("waits.of_agent", agent_id=agent.id):
        return ""
    return (
        f"{agent.name} waits for a file, and cannot be woken. `apiary status` says when it is free."
    )
