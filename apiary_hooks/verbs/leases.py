"""Claiming, checking and releasing leases."""

import time
from typing import Annotated, NotRequired

from typing_extensions import TypedDict

from apiary_hooks import names
from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import RefusedError, UsageError
from apiary_hooks.hosts.caller import UnidentifiedError
from apiary_hooks.team import leases, notices, tasks, waiting, wording
from apiary_hooks.team.agents import Agent
from apiary_hooks.team.leases import ClaimOutcome, Lease, Slot, Wait
from apiary_hooks.verbs import views
from apiary_hooks.verbs.arguments import Arg, Paths, SomePaths
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.definition import Outage, verb
from apiary_hooks.verbs.views import (
    LeaseView,
    OverlapView,
)
from apiary_hooks.workspace.targets import Target

MAX_WAIT = 3600

_POLL = 0.25


Ttl = Annotated[
    int, Arg("Hold them across turns, for this long.", "TIME", between=(1, leases.MAX_TTL))
]


class ClaimView(TypedDict):
    granted: bool
    leases: list[LeaseView]
    conflicts: list[OverlapView]
    merge_risks: list[OverlapView]
    queued: NotRequired[bool]
    deadlock: NotRequired[list[str]]


@verb("list_leases", Outage.READ_HERE, "GET /leases", order=("path", "id"))
def listing(ctx: Context) -> list[LeaseView]:
    """List the leases in force, in all checkouts."""
    with ctx.store.read() as tx:
        return [views.lease(lease) for lease in leases.in_project(tx, ctx.project_id)]


@verb("claim", route="POST /leases")
def claim(
    ctx: Context, paths: SomePaths, ttl: Ttl | None = None, *, wait: float = 0
) -> Result[ClaimView]:
    """Lease files, folders or globs: all of them, or none."""
    deadline, give_up = time.monotonic() + wait, ctx.caller.gave_up
    ctx.warn_of_unborn_folders(found := ctx.targets(paths))
    while True:
        is_last = give_up.is_set() or time.monotonic() >= deadline
        if result := _try(ctx, found, ttl, waits=bool(wait), is_last=is_last):
            return result
        give_up.wait(min(_POLL, max(deadline - time.monotonic(), 0)))
        ctx.end_absent_agents()


@verb("leases.claim", Outage.WRITE_HERE)
def _try(
    ctx: Context, found: list[Target], ttl: int | None, *, waits: bool, is_last: bool
) -> Result[ClaimView] | None:
    """None while it is worth trying again."""
    with ctx.store.write() as tx:
        agent, (slots, scope) = ctx.holder(tx), ctx.slots(tx, found)
        outcome = waiting.claim(tx, agent, slots, scope, "timed" if ttl else "turn", ttl)
        if not outcome.conflicts:
            if waits:  # one that was broken between two tries is no news any more
                _take_deadlocks(tx, agent)
            return _granted(tx, agent, slots, outcome)
        cycle = waiting.join(tx, agent, slots, scope, blocking=True) if waits else []
        for told in _take_deadlocks(tx, agent):  # no hook fires while a command waits
            ctx.caller.warn(told)
        if is_last or (cycle and _must_give_way(cycle)):
            return _refused(tx, agent, slots, scope, outcome, cycle)
    return None


@verb("check_leases")
def check(ctx: Context, paths: SomePaths) -> Result[list[OverlapView]]:
    """See if another agent holds these paths."""
    return _check(ctx, ctx.targets(paths))


@verb("leases.check", Outage.READ_HERE)
def _check(ctx: Context, found: list[Target]) -> Result[list[OverlapView]]:
    with ctx.store.write() as tx:
        try:
            agent = ctx.actor(tx)
        except UnidentifiedError:
            agent = None
        slots, scope = ctx.slots(tx, found)
        outcome = waiting.check(tx, agent, slots, scope)
    free = [] if outcome.conflicts else [f"Free to edit: {', '.join(x.path for x in slots)}"]
    view = [views.overlap(overlap) for overlap in outcome.conflicts]
    return Result(view, "\n".join([*free, *_obstacles(outcome, tx.now)]), not outcome.conflicts)


@verb("release", route="POST /leases/release")
def release(
    ctx: Context,
    paths: Paths = (),
    all: Annotated[bool, Arg("Release every lease of yours, or by force everyone's.")] = False,
    force: Annotated[bool, Arg("Release others' leases too. For the person only.")] = False,
    agent: Annotated[str, Arg("By force: release all that this agent holds.", "NAME")] = "",
    id: Annotated[str, Arg("Release the lease that has this id.", "ID")] = "",
) -> Result[list[LeaseView]]:
    """Give leases up before they lapse."""
    if force:
        ctx.require_person("force a release", "Ask the holder with `apiary say --to NAME`.")
    if sum(map(bool, (paths, all, agent, id))) != 1 or (agent and not force):
        raise UsageError(
            "Nothing was released. Give paths or all, and not both; or else a lease's id, or an "
            "agent with force."
        )
    return _release(ctx, ctx.targets(paths), force, agent, id)


@verb("leases.release", Outage.WRITE_HERE)
def _release(
    ctx: Context, found: list[Target], force: bool, name: str | None, lease_id: str | None
) -> Result[list[LeaseView]]:
    with ctx.store.write() as tx:
        agent = ctx.holder(tx)
        if (force or name) and agent.name != names.PERSON:
            raise RefusedError("Only the person can force a release. Ask the holder.")
        if found:
            released = _named_leases(tx, agent, *ctx.slots(tx, found), force)
        elif lease_id:
            released = [x for x in leases.in_project(tx, ctx.project_id) if x.id == lease_id]
            if released and not (force or released[0].agent_id == agent.id):
                raise RefusedError(
                    f"Nothing was released: {released[0].holder} holds it. Ask them."
                )
        elif force and not name:
            released = leases.in_project(tx, ctx.project_id)
        elif name:
            released = leases.held_by(tx, ctx.agent_named(tx, name))
        else:
            released = _all_but_for_tasks(ctx, tx, agent)
        for lease in released:
            leases.release(tx, agent, lease)
            if lease.agent_id != agent.id:
                notices.add(tx, lease.agent_id, f"forced {lease.path}", wording.forced(lease))
    lines = [f"Released {lease.path}, held by {lease.holder}." for lease in released]
    return Result([views.lease(x) for x in released], "\n".join(lines) or "Nothing to release.")


def _granted(
    tx: Transaction, agent: Agent, slots: list[Slot], outcome: ClaimOutcome
) -> Result[ClaimView]:
    asked = {(slot.checkout_id, slot.path_key) for slot in slots}
    granted = [x for x in leases.held_by(tx, agent) if (x.checkout_id, x.path_key) in asked]
    lines = [f"{agent.name} holds {x.path} for {wording.time_left(x, tx.now)}." for x in granted]
    return Result(_view(granted, outcome), "\n".join([*lines, *_obstacles(outcome, tx.now)]))


def _refused(
    tx: Transaction,
    agent: Agent,
    slots: list[Slot],
    scope: str,
    outcome: ClaimOutcome,
    cycle: list[Wait],
) -> Result[ClaimView]:
    # A caller that nothing can reach would never hear that a file was being kept for it.
    is_queued = agent.host not in ("cli", "person")
    if is_queued:
        cycle = waiting.join(tx, agent, slots, scope)
    else:
        waiting.leave(tx, agent, slots)
    verdict = "Nothing was claimed. " + (f"{wording.QUEUED} " if is_queued else "")
    lines = _obstacles(outcome, tx.now, verdict) + ([wording.deadlock(cycle)] if cycle else [])
    view = _view([], outcome) | {"queued": is_queued, "deadlock": [wait.name for wait in cycle]}
    return Result(view, "\n".join(lines), ok=False)


def _must_give_way(cycle: list[Wait]) -> bool:
    """When all are blocked in a command, none can release anything until the last comer stops."""
    return all(wait.blocking and wait.seq <= cycle[0].seq for wait in cycle)


def _take_deadlocks(tx: Transaction, agent: Agent) -> list[str]:
    untold = notices.waiting(tx, agent.id)
    topics = [topic for topic in untold if topic.startswith("deadlock ")]
    for topic in topics:
        notices.mark_delivered(tx, agent.id, topic)
    return [untold[topic] for topic in topics]


def _view(granted: list[Lease], outcome: ClaimOutcome) -> ClaimView:
    return {
        "granted": not outcome.conflicts,
        "leases": [views.lease(lease) for lease in granted],
        "conflicts": [views.overlap(overlap) for overlap in outcome.conflicts],
        "merge_risks": [views.overlap(overlap) for overlap in outcome.merge_risks],
    }


def _obstacles(outcome: ClaimOutcome, now: float, verdict: str = "") -> list[str]:
    lines = [wording.held(conflict, now) for conflict in outcome.conflicts]
    if outcome.conflicts:
        lines.append(f"{verdict}Try again later, or {wording.ask_holder(outcome.conflicts)}.")
    return lines + [wording.merge_risk(risk) for risk in outcome.merge_risks]


def _all_but_for_tasks(ctx: Context, tx: Transaction, agent: Agent) -> list[Lease]:
    needed = tasks.leased_with(tx, ctx.project_id, agent.id)
    held = leases.held_by(tx, agent)
    if kept := [lease.path for lease in held if (lease.kind, lease.path_key) in needed]:
        ctx.caller.warn(f"Kept for your task, until it ends or you name them: {', '.join(kept)}")
    return [lease for lease in held if (lease.kind, lease.path_key) not in needed]


def _named_leases(
    tx: Transaction, agent: Agent, slots: list[Slot], scope: str, force: bool
) -> list[Lease]:
    found: dict[str, Lease] = {}
    anywhere = force and scope == "project"
    for slot in slots:
        named = leases.within(tx, slot, anywhere=anywhere)
        mine = [lease for lease in named if force or lease.agent_id == agent.id]
        near = leases.overlapping(tx, slot)
        covering = [x for x in near if anywhere or x.checkout_id == slot.checkout_id]
        if covering and not mine:
            lease = covering[0]
            may = force or lease.agent_id == agent.id
            step = "Release that instead." if may else "Ask them; the person can use --force."
            raise RefusedError(f"Nothing was released: {lease.holder} holds {lease.path}. {step}")
        found |= {lease.id: lease for lease in mine}
    return list(found.values())
