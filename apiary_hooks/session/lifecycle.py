"""The one function behind the hook: what an interface saw goes in, and a decision comes out."""

from apiary_hooks.db.store import Transaction
from apiary_hooks.session import identity, tool_calls
from apiary_hooks.session.injecting import before_command, inject
from apiary_hooks.session.report import HookResult, Report
from apiary_hooks.team import agents, leases, presence, projects, waiting, waking, wording
from apiary_hooks.team.agents import Agent
from apiary_hooks.team.projects import Place

# A host that runs two of our entries for one moment runs them within this many seconds.
_ECHO_WINDOW = 3
_IN_A_TURN = ("prompt", "before_tool", "after_tool", "tool_failed")


def respond(tx: Transaction, report: Report, agent: Agent | None = None) -> HookResult:
    """`agent` spares a look-up, if the interface has it already."""
    place = projects.locate(tx, report.checkout)
    agent = agent or agents.by_session(tx, report.host, report.session)
    if settled := _without_a_turn(tx, agent, report):
        return settled
    agent = agent or identity.register(tx, place, report)
    if report.moment == "turn_end" and _extends_turn(tx, agent, report):
        _attend(tx, agent, place, report)
        agents.set_in_turn(tx, agent, in_turn=True)
        return HookResult(agent=agent, extension=wording.EXTENSION)
    _attend(tx, agent, place, report)
    if "release" in report.actions:
        _end_turn(tx, agent, report)
    if reminder := before_command(tx, agent, report):
        return HookResult(agent=agent, denial=reminder)
    verdict = _around_tool(tx, agent, report)
    if verdict.denial or verdict.question:
        return verdict
    decision = inject(tx, agent, report, list(verdict.warnings or report.warnings))
    if report.moment == "turn_end":
        decision.for_person = decision.for_person or waking.at_turn_end(tx, agent)
    return decision


def keep_watch(tx: Transaction, report: Report) -> HookResult:
    """The part of `respond` that concerns this machine's files, where a hub does the rest."""
    place = projects.locate(tx, report.checkout)
    agent = agents.by_session(tx, report.host, report.session)
    if settled := _without_a_turn(tx, agent, report):
        return settled
    _attend(tx, agent := agent or identity.register(tx, place, report), place, report)
    return _around_tool(tx, agent, report)


def _without_a_turn(tx: Transaction, agent: Agent | None, report: Report) -> HookResult | None:
    """The decision on a session's end, and on an event that is to be ignored."""
    if agent:
        agents.own(tx, agent)
    if report.moment == "end":
        return HookResult(ended=presence.end(tx, agent, agents.SAID_SO) if agent else [])
    if agent and (_is_straggler(agent, report) or _is_echo(agent, report, tx.now)):
        return HookResult()
    return None


def _around_tool(tx: Transaction, agent: Agent, report: Report) -> HookResult:
    decide = tool_calls.before if "block" in report.actions else tool_calls.after
    decision = decide(tx, agent, report, report.work) if report.work else HookResult()
    decision.agent = agent
    return decision


def _is_straggler(agent: Agent, report: Report) -> bool:
    """Hosts send some events after the end. Only a sign of new work brings an agent back."""
    is_new_work = report.moment in ("start", "prompt", "before_tool")
    return agent.status == "ended" and agent.end_reason != agents.SILENT and not is_new_work


def _is_echo(agent: Agent, report: Report, now: float) -> bool:
    """Cursor and Copilot run Claude Code's entry as well as their own."""
    return (
        report.moment in ("start", "prompt", "turn_end")
        and report.moment == agent.hook_moment
        and report.entry != agent.hook_entry
        and agent.status != "ended"
        and now - (agent.hooked_at or 0) < _ECHO_WINDOW
    )


def _was_briefed_for_this_start(agent: Agent, report: Report, now: float) -> bool:
    """With two sets of entries a start comes twice, and in Copilot a prompt may come between."""
    return now - agent.briefed_at < _ECHO_WINDOW and agent.start_source in (None, report.source)


def _attend(tx: Transaction, agent: Agent, place: Place, report: Report) -> None:
    # An agent that steps into another repository stays in its project; a resumed one moves.
    if report.moment == "start" and agent.project_id != place.project_id:
        agents.move(tx, agent, place)
    if report.moment == "start" and not _was_briefed_for_this_start(agent, report, tx.now):
        agent.briefing_due, agent.start_source = 1, report.source
    if report.moment == "compact":
        agent.briefing_due = 1
    if agent.project_id == place.project_id:
        agent.checkout_id, agent.branch = place.checkout_id, report.checkout.branch
    if report.process or report.moment == "start" or agent.status == "ended":
        agent.process, agent.process_shared = report.process, int(report.process_shared)
    agent.hooked_at, agent.hook_level = tx.now, report.level
    if report.moment != "start" or agent.briefing_due:  # or it would hide the prompt's echo
        agent.hook_entry, agent.hook_moment = report.entry, report.moment
    agent.asked_at = (agent.asked_at or tx.now) if report.moment == "asking" else None
    presence.hear_from(tx, agent)
    _follow_turn(tx, agent, report)


def _follow_turn(tx: Transaction, agent: Agent, report: Report) -> None:
    if report.moment in ("start", "prompt"):
        waking.note_prompt(tx, agent, report.prompted_by)
    if report.moment == "turn_end":
        agents.set_in_turn(tx, agent, in_turn=False)
    elif report.moment in _IN_A_TURN or agent.parent_id:
        # An interrupted turn reports no end, so each prompt begins one.
        if report.moment == "prompt" or agent.status != "active":
            tx.run("agents.begin_turn", id=agent.id)
        agents.set_in_turn(tx, agent, in_turn=True)


def _extends_turn(tx: Transaction, agent: Agent, report: Report) -> bool:
    """Once in a turn and once for a card, so that two agents cannot keep each other going."""
    was_extended, agent.extended = agent.extended, 0
    if was_extended or not report.may_extend or report.level == "off":
        return False
    reader = {"project_id": agent.project_id, "reader_id": agent.id, "name": agent.name}
    if card := tx.one("cards.newest_mention", after=agent.extended_seq, **reader):
        agent.extended, agent.extended_seq = 1, card["seq"]
    return bool(card)


def _end_turn(tx: Transaction, agent: Agent, report: Report) -> None:
    waiting.end_turn(tx, agent)
    if report.interrupts:  # which also closes the dialogs of its subagents
        tx.run("agents.stop_asking", lineage=agent.lineage)
    if report.running_subagents is not None:
        # An interrupted subagent reports nothing. One that does still run renews its leases.
        for member in agents.live_family(tx, agent):
            if member.session not in report.running_subagents:
                leases.shorten(tx, member)
