"""Leases: advisory, expiring rights to edit a path in a checkout."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction, new_id
from apiary_hooks.errors import StoreError
from apiary_hooks.formats.records import build
from apiary_hooks.team import patterns, projects
from apiary_hooks.team.agents import Agent
from apiary_hooks.team.projects import Place
from apiary_hooks.workspace.targets import Target

# How long each term lasts, in seconds; a `timed` lease lasts as long as its claimant asks.
# An edit that is refused or cancelled fires nothing more, so its lease must lapse soon.
SECONDS = {"edit": 120, "turn": 900}
MAX_TTL = 7 * 86400

_RENEWED_EVERY = 10  # seconds
_WEAKEST_FIRST = ("edit", "turn", "timed")


@dataclass
class Lease:
    """An agent's advisory hold on a file, a folder or a glob."""

    id: str
    project_id: str
    checkout_id: str
    root: str
    kind: str
    path: str
    path_key: str
    agent_id: str
    lender_id: str | None
    holder: str
    host: str
    term: str
    expires_at: float
    ttl_ends_at: float | None


@dataclass
class Slot:
    """A target as the store keys it."""

    project_id: str
    checkout_id: str
    kind: str
    path: str
    path_key: str
    is_shared: bool = field(default=False, compare=False)  # so no folder's lease takes it in


class Overlap(NamedTuple):
    """Someone else's lease on a path that was asked for."""

    path: str
    lease: Lease
    elsewhere: bool  # in another checkout


@dataclass
class Wait:
    """A place in the queue that `waiting` keeps."""

    seq: int
    project_id: str
    agent_id: str
    name: str
    host: str
    lineage: str
    slots: list[Slot]
    only_file: str | None
    scope: str
    blocking: int
    attentive: int
    told: int
    offered_at: float | None
    blockers: list[Overlap]


@dataclass
class ClaimOutcome:
    """What a claim met."""

    conflicts: list[Overlap]
    merge_risks: list[Overlap]
    unforeseen: list[str]  # claimed paths that the agent had not taken, not even on a lapsed lease


def slots_for(tx: Transaction, targets: Iterable[Target], only: Place | None = None) -> list[Slot]:
    """Sorted and without repeats, so that every claimant takes rows in one order."""
    slots = {}
    for target in targets:
        place = only or projects.locate(tx, target.checkout)
        key = target.checkout.key(target.path)
        slots[place.checkout_id, key, target.kind] = Slot(
            project_id=place.project_id,
            checkout_id=place.checkout_id,
            kind=target.kind,
            path=target.path,
            path_key=key,
        )
    return [slots[key] for key in sorted(slots)]


def check(
    tx: Transaction, agent: Agent | Wait | None, slots: list[Slot], scope: str
) -> ClaimOutcome:
    """What stands in the way of `agent`. Its own and its ancestors' leases never do."""
    return judge(tx, agent, around(tx, slots), scope)


def claim(
    tx: Transaction,
    agent: Agent,
    slots: list[Slot],
    scope: str,
    term: str,
    ttl: float | None = None,
) -> ClaimOutcome:
    """Take all the slots, or none if there is a conflict. The write lock keeps the check true."""
    expires_at = tx.now + min(ttl or SECONDS[term], MAX_TTL)
    found = around(tx, slots)
    outcome = judge(tx, agent, found, scope)
    for slot, near in () if outcome.conflicts else found:
        old = next((lease for lease in near if _is_on(lease, slot)), None)
        _take(tx, agent, slot, term, expires_at, old if old and old.expires_at > tx.now else None)
        if not (old and old.agent_id == agent.id):
            outcome.unforeseen.append(slot.path)
    return outcome


def around(tx: Transaction, slots: list[Slot]) -> list[tuple[Slot, list[Lease]]]:
    """Each with the leases on it, to be judged for one agent or for many."""
    return [(slot, _near(tx, slot)) for slot in slots]


def judge(
    tx: Transaction, agent: Agent | Wait | None, found: list[tuple[Slot, list[Lease]]], scope: str
) -> ClaimOutcome:
    outcome = ClaimOutcome(conflicts=[], merge_risks=[], unforeseen=[])
    for slot, near in found:
        for lease in near:
            if lease.expires_at <= tx.now or (agent and f"/{lease.agent_id}/" in agent.lineage):
                continue
            if slot.is_shared and lease.kind != "file":
                continue
            elsewhere = lease.checkout_id != slot.checkout_id
            is_risk = elsewhere and scope != "project"
            overlaps = outcome.merge_risks if is_risk else outcome.conflicts
            overlaps.append(Overlap(path=slot.path, lease=lease, elsewhere=elsewhere))
    return outcome


def _is_on(lease: Lease, slot: Slot) -> bool:
    is_same_path = (lease.kind, lease.path_key) == (slot.kind, slot.path_key)
    return is_same_path and lease.checkout_id == slot.checkout_id


def overlapping(tx: Transaction, slot: Slot) -> list[Lease]:
    """The leases in force on any part of a slot, in any checkout of its project."""
    return [lease for lease in _near(tx, slot) if lease.expires_at > tx.now]


def _near(tx: Transaction, slot: Slot) -> list[Lease]:
    """For a file, with the lapsed leases on its own path."""
    rows = tx.all("leases.near_file" if slot.kind == "file" else "leases.in_project", **vars(slot))
    near = (build(Lease, row) for row in rows)
    return [x for x in near if patterns.overlap(slot.kind, slot.path_key, x.kind, x.path_key)]


def within(tx: Transaction, slot: Slot, *, anywhere: bool = False) -> list[Lease]:
    """The leases that naming a slot refers to, in its own checkout or in any."""
    return [
        lease
        for lease in overlapping(tx, slot)
        if (anywhere or lease.checkout_id == slot.checkout_id)
        and (
            lease.kind == "file"
            or lease.path_key == slot.path_key
            or (
                slot.kind == "folder"
                and lease.path_key.startswith(slot.path_key.removeprefix("./"))
            )
        )
    ]


def in_project(tx: Transaction, project_id: str) -> list[Lease]:
    return [build(Lease, row) for row in tx.all("leases.in_project", project_id=project_id)]


def held_by(tx: Transaction, agent: Agent) -> list[Lease]:
    return [build(Lease, row) for row in tx.all("leases.of_agent", agent_id=agent.id)]


def renew(tx: Transaction, agent: Agent) -> None:
    """Not on each event of a busy agent, unless its parent may have cut its leases short."""
    if agent.parent_id or agent.seen_at // _RENEWED_EVERY != tx.now // _RENEWED_EVERY:
        tx.run("leases.renew", agent_id=agent.id, expires_at=tx.now + SECONDS["turn"])


def release(tx: Transaction, agent: Agent, lease: Lease) -> None:
    tx.run("leases.remove", id=lease.id)
    if lease.agent_id == agent.id:
        log.append(tx, "lease.released", lease.project_id, agent.id, lease.id, lease.path)
    else:
        log.append(tx, "lease.forced", lease.project_id, agent.id, lease.agent_id, lease.path)


def shorten(tx: Transaction, agent: Agent) -> None:
    tx.run("leases.shorten", agent_id=agent.id, expires_at=tx.now + SECONDS["edit"])


def end_turn(tx: Transaction, agent: Agent) -> None:
    _drop(tx, agent, is_end=False)


def end_session(tx: Transaction, agent: Agent) -> None:
    _drop(tx, agent, is_end=True)


def _drop(tx: Transaction, agent: Agent, *, is_end: bool) -> None:
    tx.run("leases.drop_extensions", agent_id=agent.id)
    tx.run("leases.forgive_loans", agent_id=agent.id, end=int(is_end))
    tx.run("leases.give_back", agent_id=agent.id)
    for row in tx.all("leases.end_session" if is_end else "leases.end_turn", agent_id=agent.id):
        if row["expires_at"] > tx.now:
            log.append(tx, "lease.released", row["project_id"], agent.id, detail=row["path"])


def _take(
    tx: Transaction, agent: Agent, slot: Slot, term: str, expires_at: float, old: Lease | None
) -> None:
    """`old` is the lease in force on this very path, which is the agent's or an ancestor's."""
    new: dict[str, Any] = {
        "id": new_id(),
        "lender_id": None,
        "term": term,
        "expires_at": expires_at,
        "ttl_ends_at": expires_at if term == "timed" else None,
    }
    if old and old.agent_id == agent.id:
        new |= {"id": old.id, "lender_id": old.lender_id}
    elif old and old.term != "edit":
        new["lender_id"] = old.lender_id or old.agent_id
    # Editing a file must not cut short a longer claim on it.
    if old and _WEAKEST_FIRST.index(old.term) > _WEAKEST_FIRST.index(term):
        new |= {"term": old.term, "ttl_ends_at": old.ttl_ends_at}
        new["expires_at"] = max(old.expires_at, expires_at)
    if not tx.changes("leases.take", agent_id=agent.id, lineage=agent.lineage, **new, **vars(slot)):
        raise StoreError("A lease was refused and has no holder. Run `apiary doctor`.")
    if not (old and old.id == new["id"]):
        log.append(tx, "lease.taken", slot.project_id, agent.id, new["id"], slot.path)
