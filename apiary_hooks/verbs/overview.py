"""Who is here, and how a project stands."""

from collections import Counter
from typing import Annotated

from typing_extensions import TypedDict

from apiary_hooks import names
from apiary_hooks.knowledge.memory import entries
from apiary_hooks.session import auto_recall
from apiary_hooks.session.briefing import Briefing
from apiary_hooks.session.report import CheckoutSummary
from apiary_hooks.team import agents, attention, board, leases, tasks, waiting
from apiary_hooks.team.agents import Agent
from apiary_hooks.verbs import projects, views
from apiary_hooks.verbs.arguments import Arg
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.definition import Outage, verb
from apiary_hooks.verbs.projects import CheckoutView
from apiary_hooks.verbs.views import (
    AgentView,
    View,
    WaitView,
)


class ProjectDetail(TypedDict):
    id: str
    name: str
    checkouts: list[CheckoutView]
    needs: list[views.NeedView]
    waiting: list[WaitView]
    tasks: dict[str, int]
    open_questions: int
    memories: dict[str, int]


class BriefingView(TypedDict):
    name: str
    context: str


@verb("project.status", Outage.READ_HERE)
def status(ctx: Context) -> View:
    project_id = ctx.project_id
    with ctx.store.write() as tx:
        person = agents.named(tx, ctx.place, names.PERSON)
        return {
            "project": {"id": project_id, "name": ctx.place.project_name},
            "needs": views.needs(tx, project_id),
            "agents": [views.agent(tx, agent) for agent in agents.roster(tx, project_id)],
            "leases": [views.lease(lease) for lease in leases.in_project(tx, project_id)],
            "waiting": [views.wait(x) for x in waiting.queue(tx) if x.project_id == project_id],
            "tasks": Counter(task.status for task in tasks.in_project(tx, project_id)),
            "open_questions": board.read(tx, person, "open", limit=1).unread,
            "memories": {x: entries.count(tx, project_id, x) for x in entries.STATES[:2]},
            "cards_for_person": board.unread(tx, person, limit=1, mentions_only=True)[1],
        }


@verb("project.glance", Outage.READ_HERE)
def glance(ctx: Context, name: str) -> View:
    """For a status line."""
    with ctx.store.write() as tx:
        live = agents.roster(tx, ctx.project_id)
        own = next((agent for agent in live if agent.name == name), None)
        task = attention.task_of(tx, own) if own else None
        return {
            "name": name or None,
            "task": task[1] if task else None,
            "agents": len(live),
            "needs": views.needs(tx, ctx.project_id),
        }


@verb("get_project", route="GET /")
def project(ctx: Context) -> ProjectDetail:
    """Show a project's checkouts, who waits for whom, and its counts."""
    found = status(ctx)
    return {
        "id": ctx.project_id,
        "name": ctx.place.project_name,
        "checkouts": projects.checkouts(ctx.store, ctx.project_id),
        "needs": found["needs"],
        "waiting": found["waiting"],
        "tasks": found["tasks"],
        "open_questions": found["open_questions"],
        "memories": found["memories"],
    }


@verb("list_agents", Outage.READ_HERE, "GET /agents", order=("created", "id"))
def roster(
    ctx: Context, ended: Annotated[bool, Arg("Include agents that have ended.")] = False
) -> list[AgentView]:
    """List the project's live agents."""
    with ctx.store.read() as tx:
        return [views.agent(tx, x) for x in agents.roster(tx, ctx.project_id, ended=ended)]


@verb("agents.myself", Outage.READ_HERE)
def myself(ctx: Context) -> Agent:
    with ctx.store.write() as tx:
        return ctx.actor(tx)


@verb("agents.rename", Outage.REFUSE)
def rename(ctx: Context, name: str) -> Agent:
    with ctx.store.write() as tx:
        agents.rename(tx, agent := ctx.actor(tx), names.for_an_agent(name))
    return agent


@verb("get_context", route="GET /context")
def context(
    ctx: Context,
    agent: Annotated[str, Arg("Show this agent's briefing, not your own.", "NAME")] = "",
    *,
    delivers: bool = False,
) -> Result[BriefingView]:
    """Show the full briefing that a session starts with. Nothing is marked read."""
    around = auto_recall.checkout_summary(ctx.store, ctx.checkout) if ctx.hub else None
    return _context(ctx, agent, around, delivers)


@verb("agents.context", Outage.READ_HERE)
def _context(
    ctx: Context, name: str | None, around: CheckoutSummary | None, delivers: bool
) -> Result[BriefingView]:
    with ctx.store.write() as tx:
        agent = ctx.agent_named(tx, name) if name else ctx.actor(tx)
    relevant = auto_recall.for_a_start(ctx.store, ctx.checkout, agent.id, around)
    with ctx.store.write() if delivers else ctx.store.read() as tx:
        if delivers:
            waiting.tell(tx, agents.own(tx, agent))
        briefing = Briefing(tx, agent, (), (ctx.lease_scope(), ctx.shared_files())).full(
            relevant, around
        )
        if delivers:
            briefing.mark_delivered()
    return Result({"name": agent.name, "context": briefing.text}, briefing.text)


@verb("agents.news", Outage.WRITE_HERE)
def urgent_news(ctx: Context) -> str:
    """Mentions and notices, for a caller that no hook reaches."""
    with ctx.store.write() as tx:
        waiting.tell(tx, agent := ctx.actor(tx))
        briefing = Briefing(tx, agent).urgent(with_cards=True)
        briefing.mark_delivered()
    return briefing.text
