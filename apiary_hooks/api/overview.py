"""Who is here, and how a project stands."""

from __future__ import annotations

from collections import Counter

from apiary_hooks import recollecting
from apiary_hooks.api import views
from apiary_hooks.api.operation import Outage, operation
from apiary_hooks.api.views import View
from apiary_hooks.api.visit import Result, Visit
from apiary_hooks.coordination import agents, board, leases, names, tasks, waiting
from apiary_hooks.coordination.agents import Agent
from apiary_hooks.coordination.briefing import Briefing
from apiary_hooks.coordination.report import Surroundings
from apiary_hooks.memory import entries


@operation("project.status", Outage.READ_HERE)
def status(visit: Visit) -> View:
    project_id = visit.place.project_id
    with visit.store.write() as tx:
        person = agents.named(tx, visit.place, names.PERSON)
        return {
            "project": {"id": project_id, "name": visit.place.project_name},
            "agents": [views.agent(agent) for agent in agents.roster(tx, project_id)],
            "leases": [views.lease(lease) for lease in leases.in_project(tx, project_id)],
            "waiting": [views.wait(x) for x in waiting.queue(tx) if x.project_id == project_id],
            "tasks": Counter(task.status for task in tasks.in_project(tx, project_id)),
            "open_questions": board.read(tx, person, "open", limit=1).unread,
            "memories": {x: entries.count(tx, project_id, x) for x in entries.STATES[:2]},
            "cards_for_person": board.unread(tx, person, limit=1, mentions_only=True)[1],
        }


@operation("agents.list", Outage.READ_HERE)
def roster(visit: Visit, *, ended: bool = False) -> list[View]:
    with visit.store.read() as tx:
        return [views.agent(x) for x in agents.roster(tx, visit.place.project_id, ended=ended)]


def held(visit: Visit) -> list[View]:
    with visit.store.read() as tx:
        return [views.lease(lease) for lease in leases.in_project(tx, visit.place.project_id)]


@operation("agents.myself", Outage.READ_HERE)
def myself(visit: Visit) -> Agent:
    with visit.store.write() as tx:
        return visit.actor(tx)


@operation("agents.rename", Outage.REFUSE)
def rename(visit: Visit, name: str) -> Agent:
    with visit.store.write() as tx:
        agents.rename(tx, agent := visit.actor(tx), names.for_an_agent(name))
    return agent


def context(visit: Visit, name: str | None, *, delivers: bool = False) -> Result:
    """The briefing of the agent named, or else the caller's."""
    around = recollecting.surroundings(visit.store, visit.checkout) if visit.hub else None
    return _context(visit, name, around, delivers)


@operation("agents.context", Outage.READ_HERE)
def _context(visit: Visit, name: str | None, around: Surroundings | None, delivers: bool) -> Result:
    with visit.store.write() as tx:
        agent = visit.agent_named(tx, name) if name else visit.actor(tx)
    relevant = recollecting.for_a_start(visit.store, visit.checkout, agent.id, around)
    with visit.store.write() if delivers else visit.store.read() as tx:
        if delivers:
            waiting.tell(tx, agents.own(tx, agent))
        briefing = Briefing(tx, agent).full(relevant, around)
        if delivers:
            briefing.mark_delivered()
    return Result({"name": agent.name, "context": briefing.text}, briefing.text)


@operation("agents.news", Outage.WRITE_HERE)
def urgent_news(visit: Visit) -> str:
    """Mentions and notices, for a caller that no hook reaches."""
    with visit.store.write() as tx:
        waiting.tell(tx, agent := visit.actor(tx))
        briefing = Briefing(tx, agent).urgent(with_cards=True)
        briefing.mark_delivered()
    return briefing.text
