"""Decides what an event tells its agent. What an event cannot carry stays due for the next."""

from __future__ import annotations

from apiary_hooks.coordination import agents, leases, log, notices, waiting
from apiary_hooks.coordination.report import CensusNeeded, Decision, RecallNeeded
from apiary_hooks.memory import recall
from apiary_hooks.text import counted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from apiary_hooks.coordination.agents import Agent
    from apiary_hooks.coordination.report import Report
    from apiary_hooks.db.store import Transaction


def inject(tx: Transaction, agent: Agent, report: Report, warnings: list[str]) -> Decision:
    # Of two entries' answers to one start such a host keeps the last, so a repeat says nothing.
    is_repeat = report.keeps_last_answer and report.moment == "start" and not agent.briefing_due
    is_heard = report.context != "dropped" and not is_repeat
    if agent.briefing_due and is_heard:
        recall.start_afresh(tx, agent)
    recall.make_due(tx, agent, report.prompted_memories)
    recall.touch(tx, agent, leases.slots_for(tx, report.touched))
    if not is_heard:
        return Decision(agent=agent)
    if report.moment != "before_tool":  # which may be the very edit that it waited to make
        waiting.tell(tx, agent)
    is_turn_start = bool(agent.briefing_due) or "inject" in report.actions
    if not (is_turn_start or warnings or has_news(tx, agent, with_cards="nag" in report.actions)):
        return Decision(agent=agent)  # an ordinary edit, which need not even import the builder
    review = _review_notice(tx, agent, report) if agent.briefing_due else ""
    for_person = " ".join([*notices.take_for_person(tx, agent.id), review]).strip()
    if for_person and not report.reaches_person:
        warnings = [*warnings, f"Tell the person, once: {for_person}"]
    context = _context(tx, agent, report, warnings, is_turn_start=is_turn_start)
    return Decision(agent=agent, context=context, for_person=for_person)


def has_news(tx: Transaction, agent: Agent, *, with_cards: bool) -> bool:
    return bool(tx.one("agents.has_news", with_cards=int(with_cards), **vars(agent)))


def _context(
    tx: Transaction, agent: Agent, report: Report, warnings: list[str], *, is_turn_start: bool
) -> str:
    if is_turn_start and not report.census_taken:
        raise CensusNeeded
    if report.relevant_memories is None and agent.briefing_due:
        raise RecallNeeded(agent.id, None)
    if report.relevant_memories is None and (due := recall.due(tx, agent)):
        raise RecallNeeded(agent.id, due)

    from apiary_hooks.coordination.briefing import Briefing

    # First, since on a hub another event may add to the log while this one reads it.
    told_seq = log.newest(tx) if is_turn_start else 0
    briefing = Briefing(tx, agent, warnings)
    if not is_turn_start:
        briefing.urgent(with_cards="nag" in report.actions)
    elif not agent.briefing_due:
        briefing.news()
    else:
        briefing.full(report.relevant_memories or [], report.surroundings)
        agent.briefed_at = tx.now
    if is_turn_start:
        agent.briefing_due, agent.told_seq = 0, told_seq
        agents.hear_from(tx, agent)
    if report.context == "delivered":
        briefing.mark_delivered()
    return briefing.text


def _review_notice(tx: Transaction, agent: Agent, report: Report) -> str:
    if report.moment == "compact" or agent.parent_id:
        return ""
    queue = tx.all("memories.for_review", project_id=agent.project_id)
    waiting_here = counted(len(queue), "memory waits", "memories wait")
    return f"{waiting_here} for review. Run `apiary memory review` at a terminal." if queue else ""
