"""Who is here, and how a project stands."""

from __future__ import annotations

from collections import Counter

from apiary_hooks import recollecting
from apiary_hooks.api import views
from apiary_hooks.api.views import View
from apiary_hooks.api.visit import Result, Visit
from apiary_hooks.coordination import agents, board, leases, names, tasks, waiting
from apiary_hooks.coordination.briefing import Briefing
from apiary_hooks.memory import entries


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


def roster(visit: Visit, *, ended: bool = False) -> list[View]:
    with visit.store.read() as tx:
        return [views.agent(x) for x in agents.roster(tx, visit.place.project_id, ended=ended)]


def held(visit: Visit) -> list[View]:
    with visit.store.read() as tx:
        return [views.lease(lease) for lease in leases.in_project(tx, visit.place.project_id)]


def context(visit: Visit, name: str | None) -> Result:
    """The briefing of the agent named, or else the caller's. Nothing is marked read."""
    with visit.store.write() as tx:
        agent = visit.agent_named(tx, name) if name else visit.actor(tx)
    relevant = recollecting.for_a_start(visit.store, visit.checkout, agent.id)
    with visit.store.read() as tx:
        text = Briefing(tx, agent).full(relevant).text
    return Result({"name": agent.name, "context": text}, text)
