"""Most edits are routine: the hook after them has nothing to say, only something to record."""

from __future__ import annotations

from collections.abc import Sequence

from apiary_hooks.coordination import agents, leases, lifecycle, projects, waiting
from apiary_hooks.coordination.agents import Agent
from apiary_hooks.coordination.injecting import has_news
from apiary_hooks.coordination.leases import Slot
from apiary_hooks.coordination.report import Report
from apiary_hooks.db.store import Transaction
from apiary_hooks.guard import judging, ledger
from apiary_hooks.memory import recall
from apiary_hooks.workspace.targets import Target


def is_routine(tx: Transaction, host: str, session: str, edited: Sequence[Target]) -> bool:
    """It only reads. It may say no in vain, and never yes where `lifecycle.respond` would speak."""
    agent = agents.by_session(tx, host, session)
    if not agent or agent.status != "active" or agent.briefing_due:
        return False
    return (
        all(projects.known(tx, target.checkout) for target in edited)
        and all(_concerns_only(tx, agent, slot) for slot in leases.slots_for(tx, edited))
        and not waiting.may_concern(tx, agent)
        and not has_news(tx, agent, with_cards=True)
    )


def record(tx: Transaction, report: Report) -> None:
    """The host has had its answer, so it hears no more, and may have ended the turn since."""
    agent = agents.by_session(tx, report.host, report.session)
    if agent and agent.status == "active":
        report.context = "dropped"
        report.census_taken = True  # it held the lease just now, so no dead holder is in the way
        lifecycle.respond(tx, report, agent)
    elif agent and report.work:
        judging.record_versions(tx, agent, report.work)
        judging.record_reads(tx, agent, report.work)


def _concerns_only(tx: Transaction, agent: Agent, slot: Slot) -> bool:
    return (
        leases.is_sole_holder(tx, agent, slot)
        and not ledger.by_others(tx, agent, slot.checkout_id, slot.path)
        and not recall.tied_to(tx, agent, slot)
    )
