"""What is decided before and after a tool call: its leases, and the guard's verdict."""

from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction
from apiary_hooks.guard import judging, verdict
from apiary_hooks.guard.work import Work
from apiary_hooks.session.report import HookResult, LivenessNeeded, LookNeeded, Report
from apiary_hooks.team import leases, notices, patterns, waiting, wording
from apiary_hooks.team.agents import Agent
from apiary_hooks.team.leases import ClaimOutcome, Overlap, Slot


def before(tx: Transaction, agent: Agent, report: Report, work: Work) -> HookResult:
    decision = _verdict(tx, agent, report, work)
    slots = _slots(tx, report)
    if decision.denial:  # no lease is taken for a call that will not run
        conflicts = leases.check(tx, agent, slots, report.lease_scope).conflicts
    else:
        conflicts = _claim(tx, agent, slots, report, "edit").conflicts if slots else []
    if firm := [conflict for conflict in conflicts if report.denies(conflict.lease.host)]:
        return HookResult(denial=_deny_held(tx, agent, slots, report, firm))
    if decision.denial:
        return decision
    if decision.for_person:
        notices.add_for_person(tx, agent.id, "not kept", decision.for_person)
    if conflicts:
        decision.warnings = [wording.warning(conflicts, tx.now)]
    elif decision.warnings and report.context == "dropped":
        notices.add(tx, agent.id, "unsafe call", " ".join(decision.warnings))
    judging.record_reads(tx, agent, work)
    return decision


def after(tx: Transaction, agent: Agent, report: Report, work: Work) -> HookResult:
    slots = _slots(tx, report)
    judging.record_reads(tx, agent, work)
    warnings = _after_write(tx, agent, slots, report)
    unused = [x for x in leases.slots_for(tx, report.spent) if x not in slots]
    _release_unused(tx, agent, unused + [slot for slot in slots if slot.is_shared])
    return HookResult(warnings=warnings)


def _slots(tx: Transaction, report: Report) -> list[Slot]:
    for slot in (slots := leases.slots_for(tx, report.targets)):
        slot.is_shared = patterns.is_shared(slot.kind, slot.path, report.shared_files)
    return slots


def _verdict(tx: Transaction, agent: Agent, report: Report, work: Work) -> HookResult:
    if report.objection or not (risks := judging.risks(tx, agent, work)):
        return HookResult(denial=report.objection, question=report.question)
    if not report.liveness_checked:
        raise LookNeeded

    decision = HookResult(**vars(verdict.on(risks, report)))
    if decision.denial:
        judging.log_denial(tx, agent, risks)
        decision.denial += f" You are {agent.name}."
    return decision


def _deny_held(
    tx: Transaction, agent: Agent, slots: list[Slot], report: Report, conflicts: list[Overlap]
) -> str:
    for conflict in conflicts:
        lease = conflict.lease
        log.append(tx, "edit.denied", lease.project_id, agent.id, lease.agent_id, conflict.path)
    denial = wording.denial(agent, conflicts, tx.now, by_shell=report.by_shell)
    cycle = waiting.join(tx, agent, slots, report.lease_scope)
    denial += "" if agent.can_wake or agent.parent_id else f" {wording.NO_WAKE}"
    return f"{denial} {wording.deadlock(cycle)}" if cycle else denial


def _claim(
    tx: Transaction, agent: Agent, slots: list[Slot], report: Report, term: str
) -> ClaimOutcome:
    # Only a call that can still be denied has to wait its turn.
    claim = waiting.claim if "block" in report.actions and report.level == "block" else leases.claim
    outcome = claim(tx, agent, slots, report.lease_scope, term)
    if outcome.conflicts and not report.liveness_checked:
        raise LivenessNeeded
    for risk in () if outcome.conflicts else outcome.merge_risks:
        topic = f"merge {risk.lease.agent_id} {risk.path}"
        notices.add(tx, agent.id, topic, wording.merge_risk(risk), once=True)
    return outcome


def _after_write(tx: Transaction, agent: Agent, slots: list[Slot], report: Report) -> list[str]:
    if not slots:
        return []

    conflicts, late = [], []
    for slot in slots:
        outcome = _claim(tx, agent, [slot], report, "edit" if slot.is_shared else "turn")
        conflicts += outcome.conflicts
        late += [] if slot.is_shared else outcome.unforeseen
    for conflict in conflicts:
        lease = conflict.lease
        log.append(tx, "edit.trespassed", lease.project_id, agent.id, lease.agent_id, conflict.path)
        topic = f"trespass {agent.id} {conflict.path}"
        notices.add(tx, lease.agent_id, topic, wording.trespassed_on(agent, conflict))
    if conflicts:
        return [wording.trespassed(conflicts, tx.now)]
    return [wording.leased_late(late)] if late else []


def _release_unused(tx: Transaction, agent: Agent, slots: list[Slot]) -> None:
    """A call that failed, changed nothing, or edited a shared file, needs its lease no more."""
    for lease in (lease for slot in slots for lease in leases.within(tx, slot)):
        if lease.agent_id == agent.id and lease.term == "edit":
            leases.release(tx, agent, lease)
