"""What a machine's waker asks of the store, or of the project's hub."""

from dataclasses import dataclass

from apiary_hooks.team import agents, attention, waking
from apiary_hooks.team.attention import Need
from apiary_hooks.verbs.context import Context
from apiary_hooks.verbs.definition import Outage, verb


@dataclass
class Sleeper:
    host: str
    session: str
    can_wake: bool


@verb("agents.take_wakes", Outage.WRITE_HERE, is_idempotent=False)
def take(ctx: Context, sleepers: list[Sleeper]) -> tuple[list[str], list[Need]]:
    """The sessions to wake now, and what needs the person."""
    due = []
    with ctx.store.write() as tx:
        for sleeper in sleepers:
            agent = agents.by_session(tx, sleeper.host, sleeper.session)
            is_own = agent and agents.is_own(tx, agent)
            if agent and is_own and waking.take(tx, agent, can_wake=sleeper.can_wake):
                due.append(sleeper.session)
        return due, attention.needs(tx, ctx.project_id)
