"""Decides what an event tells its agent. What an event cannot carry stays due for the next."""

from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction
from apiary_hooks.knowledge.memory import entries
from apiary_hooks.session import due_memories
from apiary_hooks.session.briefing import Briefing
from apiary_hooks.session.report import HookResult, LivenessNeeded, RecallNeeded, Report
from apiary_hooks.team import leases, notices, presence, waiting
from apiary_hooks.team.agents import Agent
from apiary_hooks.text import counted

_HELD = (
    "apiary held this command once, so that you read this first; it is not a tool error, and "
    "nothing ran. If the command follows it, run it again as it is."
)


def inject(tx: Transaction, agent: Agent, report: Report, warnings: list[str]) -> HookResult:
    # Of two entries' answers to one start such a host keeps the last, so a repeat says nothing.
    is_repeat = report.keeps_last_answer and report.moment == "start" and not agent.briefing_due
    is_heard = report.context != "dropped" and not is_repeat
    if agent.briefing_due and is_heard:
        due_memories.start_afresh(tx, agent)
    if report.loaded_memories is not None:
        due_memories.mark_loaded_by_host(tx, agent, report.loaded_memories)
    if report.incoming_memories and not is_repeat:
        changes = counted(report.incoming_memories, "change")
        news = f"The team's memory has {changes} in .apiary/memory. Run `apiary memory sync`."
        notices.add_for_person(tx, agent.id, "memory sync", news)
    due_memories.make_due(tx, agent, report.prompted_memories)
    due_memories.touch(tx, agent, leases.slots_for(tx, report.touched))
    if not is_heard:
        return HookResult(agent=agent)
    if report.moment != "before_tool":  # which may be the very edit that it waited to make
        waiting.tell(tx, agent)
    is_turn_start = bool(agent.briefing_due) or "inject" in report.actions
    if not (is_turn_start or warnings or has_news(tx, agent, with_cards="nag" in report.actions)):
        return HookResult(agent=agent)  # an ordinary edit
    review = _review_notice(tx, agent, report) if agent.briefing_due else ""
    is_new = agent.briefing_due and report.moment != "compact" and not agent.parent_id
    name = f"This is {agent.name}." if is_new and report.reaches_person else ""
    for_person = " ".join([name, *notices.take_for_person(tx, agent.id), review]).strip()
    if for_person and not report.reaches_person:
        warnings = [*warnings, f"Tell the person, once: {for_person}"]
    context = _context(tx, agent, report, warnings, is_turn_start=is_turn_start)
    return HookResult(agent=agent, context=context, for_person=for_person)


def before_command(tx: Transaction, agent: Agent, report: Report) -> str:
    """Why a command has to wait. Hosts pass on mere context only after it has run."""
    tied = entries.confirmed_among(tx, agent.project_id, report.command_memories)
    if not (unheard := [x for x in tied if not due_memories.holds(tx, agent, x.id)]):
        return ""
    briefing = Briefing(tx, agent).reminder(unheard)
    briefing.mark_delivered()
    return f"{_HELD}\n{briefing.text}"


def has_news(tx: Transaction, agent: Agent, *, with_cards: bool) -> bool:
    return bool(tx.one("agents.has_news", with_cards=int(with_cards), **vars(agent)))


def _context(
    tx: Transaction, agent: Agent, report: Report, warnings: list[str], *, is_turn_start: bool
) -> str:
    if is_turn_start and not report.liveness_checked:
        raise LivenessNeeded
    if report.relevant_memories is None and agent.briefing_due:
        raise RecallNeeded(agent.id, None)
    if report.relevant_memories is None and (due := due_memories.due(tx, agent)):
        raise RecallNeeded(agent.id, due)

    # First, since on a hub another event may add to the log while this one reads it.
    told_seq = log.newest(tx) if is_turn_start else 0
    briefing = Briefing(tx, agent, warnings, (report.lease_scope, report.shared_files))
    if not is_turn_start:
        briefing.urgent(with_cards="nag" in report.actions)
    elif not agent.briefing_due:
        briefing.news()
    else:
        briefing.full(report.relevant_memories or [], report.checkout_summary)
        agent.briefed_at = tx.now
    if is_turn_start:
        agent.briefing_due, agent.told_seq = 0, told_seq
        presence.hear_from(tx, agent)
    if report.context == "delivered":
        briefing.mark_delivered()
    return briefing.text


def _review_notice(tx: Transaction, agent: Agent, report: Report) -> str:
    if report.moment == "compact" or agent.parent_id:
        return ""
    queue = tx.all("memories.for_review", project_id=agent.project_id)
    waiting_here = counted(len(queue), "memory waits", "memories wait")
    return f"{waiting_here} for review. Run `apiary memory review` at a terminal." if queue else ""
