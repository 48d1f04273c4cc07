"""Which agent a new session is: a new one, one with the name it wishes for, or one that goes on."""

from apiary_hooks import names
from apiary_hooks.db.store import Transaction
from apiary_hooks.session.report import LivenessNeeded, Report
from apiary_hooks.team import agents, presence
from apiary_hooks.team.agents import Agent
from apiary_hooks.team.projects import Place


def carry_over(tx: Transaction, report: Report) -> None:
    """A conversation that was cleared has a new session, and is still the same agent."""
    if report.cleared and not agents.by_session(tx, report.host, report.session):
        former = agents.by_session(tx, report.host, report.cleared)
        if former and agents.is_own(tx, former):
            tx.run("agents.take_over", id=former.id, host=report.host, session=report.session)


def register(tx: Transaction, place: Place, report: Report) -> Agent:
    is_first = not report.parent_session and report.checkout.root != report.checkout.main_root
    awaited = agents.awaited_in(tx, place.checkout_id) if is_first else None
    if awaited and agents.is_own(tx, awaited):
        return _take_over(tx, awaited, report)
    if report.wish and not report.parent_session:
        return _named(tx, place, report, names.for_an_agent(report.wish))
    parent = None
    if session := report.parent_session:
        parent = agents.by_session(tx, report.host, session)
        if not parent:  # the hooks were installed while this subagent ran
            parent = agents.register(tx, place, report.host, session)
            parent.process, parent.process_shared = report.process, int(report.process_shared)
            presence.hear_from(tx, parent)
        agents.own(tx, parent)
    return agents.register(tx, place, report.host, report.session, parent=parent)


def _take_over(tx: Transaction, agent: Agent, report: Report) -> Agent:
    agent.host, agent.session = report.host, report.session
    tx.run("agents.take_over", **vars(agent))
    return agent


def _named(tx: Transaction, place: Place, report: Report, wish: str) -> Agent:
    """It goes on as an ended agent of that name. Beside a live one it is NAME-2."""
    name, number = wish, 1
    while former := agents.by_name(tx, place.project_id, name):
        if former.status != "ended" and not report.liveness_checked:
            raise LivenessNeeded
        if former.status == "ended" and not former.parent_id and agents.is_own(tx, former):
            return _take_over(tx, former, report)
        number += 1
        name = f"{wish[: names.MAX_LENGTH - 4]}-{number}"
    return agents.register(tx, place, report.host, report.session, name=name)
