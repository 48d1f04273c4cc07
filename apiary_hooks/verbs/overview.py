"""Who is here, and how a project stands."""

from __future__ import annotations

from collections import Counter

from apiary_hooks import names
from apiary_hooks.knowledge.memory import entries
from apiary_hooks.session import auto_recall
from apiary_hooks.session.briefing import Briefing
from apiary_hooks.session.report import CheckoutSummary
from apiary_hooks.team import agents, board, leases, tasks, waiting
from apiary_hooks.team.agents import Agent
from apiary_hooks.verbs import views
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.definition import Outage, operation
from apiary_hooks.verbs.views import View


@operation("project.status", Outage.READ_HERE)
def status(ctx: Context) -> View:
    project_id = ctx.place.project_id
    with ctx.store.write() as tx:
        person = agents.named(tx, ctx.place, names.PERSON)
        return {
            "project": {"id": project_id, "name": ctx.place.project_name},
            "agents": [views.agent(agent) for agent in agents.roster(tx, project_id)],
            "leases": [views.lease(lease) for lease in leases.in_project(tx, project_id)],
            "waiting": [views.wait(x) for x in waiting.queue(tx) if x.project_id == project_id],
            "tasks": Counter(task.status for task in tasks.in_project(tx, project_id)),
            "open_questions": board.read(tx, person, "open", limit=1).unread,
            "memories": {x: entries.count(tx, project_id, x) for x in entries.STATES[:2]},
            "cards_for_person": board.unread(tx, person, limit=1, mentions_only=True)[1],
        }


@operation("agents.list", Outage.READ_HERE)
def roster(ctx: Context, *, ended: bool = False) -> list[View]:
    with ctx.store.read() as tx:
        return [views.agent(x) for x in agents.roster(tx, ctx.place.project_id, ended=ended)]


def held(ctx: Context) -> list[View]:
    with ctx.store.read() as tx:
        return [views.lease(lease) for lease in leases.in_project(tx, ctx.place.project_id)]


@operation("agents.myself", Outage.READ_HERE)
def myself(ctx: Context) -> Agent:
    with ctx.store.write() as tx:
        return ctx.actor(tx)


@operation("agents.rename", Outage.REFUSE)
def rename(ctx: Context, name: str) -> Agent:
    with ctx.store.write() as tx:
        agents.rename(tx, agent := ctx.actor(tx), names.for_an_agent(name))
    return agent


def context(ctx: Context, name: str | None, *, delivers: bool = False) -> Result:
    """The briefing of the agent named, or else the caller's."""
    around = auto_recall.checkout_summary(ctx.store, ctx.checkout) if ctx.hub else None
    return _context(ctx, name, around, delivers)


@operation("agents.context", Outage.READ_HERE)
def _context(
    ctx: Context, name: str | None, around: CheckoutSummary | None, delivers: bool
) -> Result:
    with ctx.store.write() as tx:
        agent = ctx.agent_named(tx, name) if name else ctx.actor(tx)
    relevant = auto_recall.for_a_start(ctx.store, ctx.checkout, agent.id, around)
    with ctx.store.write() if delivers else ctx.store.read() as tx:
        if delivers:
            waiting.tell(tx, agents.own(tx, agent))
        briefing = Briefing(tx, agent).full(relevant, around)
        if delivers:
            briefing.mark_delivered()
    return Result({"name": agent.name, "context": briefing.text}, briefing.text)


@operation("agents.news", Outage.WRITE_HERE)
def urgent_news(ctx: Context) -> str:
    """Mentions and notices, for a caller that no hook reaches."""
    with ctx.store.write() as tx:
        waiting.tell(tx, agent := ctx.actor(tx))
        briefing = Briefing(tx, agent).urgent(with_cards=True)
        briefing.mark_delivered()
    return briefing.text
