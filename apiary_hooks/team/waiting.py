"""The queue for files. A path that comes free is kept a while for whoever has waited longest.

Nothing runs when a lease lapses, so the queue is brought up to date by whoever looks at it next.
"""

import json
from collections.abc import Iterator
from typing import Any

from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction
from apiary_hooks.formats.records import build
from apiary_hooks.team import leases, notices, patterns, projects, wording
from apiary_hooks.team.agents import MAX_WAKES, Agent
from apiary_hooks.team.leases import ClaimOutcome, Lease, Overlap, Slot, Wait

KEPT_FOR = 120  # seconds
PLACE_LASTS = 3600
BLOCKING_LASTS = 10  # a waiting command asks again well within this, unless it was killed
MAX_PER_AGENT = 20


def queue(
    tx: Transaction, slots: list[Slot] | None = None, agent: Agent | None = None
) -> list[Wait]:
    """Waits and what is in their way, first comer first. All, or at least those that bear on
    some slots, or on what an agent holds and waits for."""
    return _brought_up_to_date(tx, _rows(tx, _only_file(slots or []), agent))


def end_turn(tx: Transaction, agent: Agent) -> None:
    """As `leases.end_turn`. What comes free is kept from now, not from when it is asked for."""
    rows = _rows(tx, None, agent)
    leases.end_turn(tx, agent)
    _brought_up_to_date(tx, rows)


def _rows(tx: Transaction, file: str | None, agent: Agent | None) -> list[Any]:
    about = {"all": int(not (file or agent)), "path_key": file, "agent_id": agent and agent.id}
    return [] if tx.has_no_queue else tx.all("waits.queue", max_wakes=MAX_WAKES, **about)


def _brought_up_to_date(tx: Transaction, rows: list[Any]) -> list[Wait]:
    waits: list[Wait] = []
    kept: list[Wait] = []
    around = {  # many wait for the same file
        asked: leases.around(tx, [Slot(**slot) for slot in json.loads(asked)])
        for asked in {row["slots"] for row in rows}
    }
    for row in rows:
        wait, found = build(Wait, row, blockers=[]), around[row["slots"]]
        wait.slots = [slot for slot, _ in found]
        wait.blockers = leases.judge(tx, wait, found, wait.scope).conflicts or _kept_for_others(
            tx, _rivals(kept, wait.only_file), wait.lineage, wait.slots, wait.scope
        )
        if wait.blockers:
            wait.offered_at, wait.told = None, 0
        else:
            wait.offered_at = (wait.offered_at or tx.now) if wait.attentive else None
        if _is_kept(wait, tx.now):
            kept.append(wait)
        elif wait.told:  # it had its turn
            tx.run("waits.remove", seq=wait.seq)
            continue
        if (wait.offered_at, wait.told) != (row["offered_at"], row["told"]):
            tx.run("waits.save", was_told=row["told"], **vars(wait))
        waits.append(wait)
    return waits


def check(tx: Transaction, agent: Agent | None, slots: list[Slot], scope: str) -> ClaimOutcome:
    """As `leases.check`, with what is kept for others among the conflicts."""
    outcome = leases.check(tx, agent, slots, scope)
    lineage = agent.lineage if agent else "-"
    if not outcome.conflicts:
        outcome.conflicts = _kept_for_others(tx, queue(tx, slots), lineage, slots, scope)
    return outcome


def claim(
    tx: Transaction,
    agent: Agent,
    slots: list[Slot],
    scope: str,
    term: str,
    ttl: float | None = None,
) -> ClaimOutcome:
    """As `leases.claim`, but nobody gets ahead of the queue."""
    waits = queue(tx, slots)
    if _kept_for_others(tx, waits, agent.lineage, slots, scope):
        return check(tx, agent, slots, scope)
    outcome = leases.claim(tx, agent, slots, scope, term, ttl)
    for wait in () if outcome.conflicts else waits:
        # One that still waits for other paths keeps its place for those.
        if wait.agent_id == agent.id and not wait.blockers and any(_shared(wait, slots, scope)):
            tx.run("waits.remove", seq=wait.seq)
    return outcome


def join(
    tx: Transaction, agent: Agent, slots: list[Slot], scope: str, *, blocking: bool = False
) -> list[Wait]:
    """Take a place, or keep one. Returns the cycle of waits that this one closes, if any."""
    expires_at = tx.now + (BLOCKING_LASTS if blocking else PLACE_LASTS)
    terms = {"blocking": int(blocking), "expires_at": expires_at}
    if same := next(
        (x for x in queue(tx, slots) if x.agent_id == agent.id and x.slots == slots), None
    ):
        tx.run("waits.renew", seq=same.seq, **terms)
    else:
        tx.run("waits.tidy", ended_id=None)
        for oldest in tx.all("waits.of_agent", agent_id=agent.id)[: 1 - MAX_PER_AGENT]:
            tx.run("waits.remove", seq=oldest["seq"])
        project_id, tx.has_no_queue = slots[0].project_id, False
        tx.run(
            "waits.add",
            seq=log.append_numbered(tx, "wait.joined", project_id, agent.id, detail=slots[0].path),
            project_id=project_id,
            agent_id=agent.id,
            slots=json.dumps([vars(slot) for slot in slots]),
            only_file=_only_file(slots),
            scope=scope,
            **terms,
        )
    # No cycle can run through an agent that holds nothing.
    return _tell_of_cycle(tx, queue(tx), agent) if leases.held_by(tx, agent) else []


def leave(tx: Transaction, agent: Agent, slots: list[Slot]) -> None:
    for wait in queue(tx, slots):
        if wait.agent_id == agent.id and wait.slots == slots:
            tx.run("waits.remove", seq=wait.seq)


def tell(tx: Transaction, agent: Agent) -> None:
    """Queue what an agent should hear now. Said any earlier, it might no longer be true."""
    if not (waits := queue(tx, agent=agent)):
        return

    for wait in waits:
        if wait.agent_id == agent.id and not (wait.blockers or wait.told or wait.blocking):
            wait.told, wait.offered_at = 1, tx.now
            tx.run("waits.save", was_told=0, **vars(wait))
            notices.add(tx, agent.id, f"free {wait.seq}", wording.now_free(wait, KEPT_FOR))
        for blocker in wait.blockers:
            if blocker.lease.agent_id == agent.id and blocker.lease.term != "queue":
                told = wording.awaited(wait, blocker)
                notices.add(tx, agent.id, f"awaited {wait.seq}", told, once=True)
                break


def _tell_of_cycle(tx: Transaction, waits: list[Wait], agent: Agent) -> list[Wait]:
    trails = [[wait] for wait in waits if wait.agent_id == agent.id]
    visited = {agent.id}
    for trail in trails:  # breadth first, so the cycle is the shortest
        holders = {x.lease.agent_id for x in trail[-1].blockers if x.lease.term != "queue"}
        if agent.id in holders:
            topic = f"deadlock {sorted(wait.seq for wait in trail)}"
            for wait in trail[1:]:
                notices.add(tx, wait.agent_id, topic, wording.deadlock(trail), once=True)
            return trail
        trails += [[*trail, wait] for wait in waits if wait.agent_id in holders - visited]
        visited |= holders
    return []


def _only_file(slots: list[Slot]) -> str | None:
    return slots[0].path_key if len(slots) == 1 and slots[0].kind == "file" else None


def _rivals(waits: list[Wait], file: str | None) -> list[Wait]:
    return [x for x in waits if x.only_file in (file, None)] if file else waits


def _is_kept(wait: Wait, now: float) -> bool:
    return wait.offered_at is not None and now - wait.offered_at < KEPT_FOR


def _kept_for_others(
    tx: Transaction, waits: list[Wait], lineage: str, slots: list[Slot], scope: str
) -> list[Overlap]:
    """Each as a lease with the term `queue`. A parent and its child never queue for each other."""
    found = []
    for wait in (wait for wait in waits if _is_kept(wait, tx.now)):
        if lineage.startswith(wait.lineage) or wait.lineage.startswith(lineage):
            continue
        for asked, kept in _shared(wait, slots, scope):
            lease = Lease(
                id=f"wait_{wait.seq}",
                root=projects.root_of(tx, kept.checkout_id),
                agent_id=wait.agent_id,
                lender_id=None,
                holder=wait.name,
                host=wait.host,
                term="queue",
                expires_at=(wait.offered_at or 0) + KEPT_FOR,
                ttl_ends_at=None,
                project_id=kept.project_id,
                checkout_id=kept.checkout_id,
                kind=kept.kind,
                path=kept.path,
                path_key=kept.path_key,
            )
            elsewhere = kept.checkout_id != asked.checkout_id
            found.append(Overlap(path=asked.path, lease=lease, elsewhere=elsewhere))
    return found


def _shared(wait: Wait, slots: list[Slot], scope: str) -> Iterator[tuple[Slot, Slot]]:
    within = "project_id" if scope == "project" else "checkout_id"
    for asked in slots:
        for kept in wait.slots:
            is_near = getattr(asked, within) == getattr(kept, within)
            if is_near and patterns.overlap(asked.kind, asked.path_key, kept.kind, kept.path_key):
                yield asked, kept
