"""Decides whose work a tool call puts at risk, and records what one did. Operations only."""

from __future__ import annotations

from apiary_hooks.coordination import leases, log, notices, projects
from apiary_hooks.guard import ledger
from apiary_hooks.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from apiary_hooks.coordination.agents import Agent
    from apiary_hooks.coordination.projects import Place
    from apiary_hooks.db.store import Transaction
    from apiary_hooks.guard.ledger import Change, Owner
    from apiary_hooks.guard.work import Sighting, Threat, Work


class Risk(Record):
    kind: str  # a threat's, or overwrite
    victims: list[tuple[Owner, str]]  # each with a path, or with nothing
    root: str
    own_paths: list[str]  # the caller's own changes, to which the command could be confined
    own_stash: int | None = None


def risks(tx: Transaction, agent: Agent, work: Work) -> list[Risk]:
    found = [_judge(tx, agent, threat) for threat in work.threats]
    found += [_judge_overwrite(tx, agent, sighting) for sighting in work.overwrites]
    return [risk for risk in found if risk.victims]


def record_versions(tx: Transaction, agent: Agent, work: Work) -> None:
    places: dict[str, Place] = {}
    for sighting in work.versions:
        checkout = sighting.target.checkout
        places[checkout.root] = places.get(checkout.root) or projects.locate(tx, checkout)
        _record_version(tx, agent, places[checkout.root], sighting)
    for oid in work.objects:
        tx.run("versions.add_object", oid=oid, agent_id=agent.id)


def record_reads(tx: Transaction, agent: Agent, work: Work) -> None:
    for sighting in work.seen:
        checkout_id = projects.locate(tx, sighting.target.checkout).checkout_id
        ledger.note_read(tx, agent, checkout_id, sighting.target.path, sighting.state)


def log_denial(tx: Transaction, agent: Agent, denied: list[Risk]) -> None:
    for risk in denied:
        for owner, path in risk.victims[:20]:
            log.append(
                tx, "work.protected", agent.project_id, agent.id, owner.id, path or risk.kind
            )


def _is_peer(owner: Owner, agent: Agent) -> bool:
    return owner.id != agent.id and owner.status != "ended"


def _is_ancestor(owner: Owner, agent: Agent) -> bool:
    return f"/{owner.id}/" in agent.lineage


def _may_be_predecessor(owner: Owner, agent: Agent) -> bool:
    """Codex and OpenCode keep a cleared session alive for a while, in the same process."""
    shares_host = owner.process is not None and owner.process == agent.process
    return shares_host and owner.status == "idle" and owner.seen_at <= agent.joined_at


def _judge(tx: Transaction, agent: Agent, threat: Threat) -> Risk:
    place = projects.locate(tx, threat.checkout)
    changes = [x for x in ledger.changes(tx, place.checkout_id) if x.grade == "observed"]
    theirs = [change for change in changes if _is_peer(change.owner, agent)]
    shared = {change.path for change in theirs}
    own = [x.path for x in changes if x.owner.id == agent.id and x.path not in shared]
    risk = Risk(kind=threat.kind, victims=[], root=threat.checkout.root, own_paths=own)
    if threat.kind in ("rewrite", "take"):
        makers = {oid: _maker(tx, oid) for oid in (*threat.objects, *threat.stashes)}
        owners = (makers[oid] for oid in threat.objects)
        risk.victims = [
            (x, "") for x in owners if x and _is_peer(x, agent) and not _is_ancestor(x, agent)
        ]
        mine = (
            i for i, oid in enumerate(threat.stashes) if (x := makers[oid]) and x.id == agent.id
        )
        risk.own_stash = next(mine, None)
    elif threat.kind == "move":
        risk.victims = list(_in_the_way(tx, agent, place, theirs))
    else:
        risk.victims = [(x.owner, x.path) for x in theirs if _reaches(threat, x, agent)]
        risk.own_paths = [path for path in own if path in threat.paths]
    return risk


def _reaches(threat: Threat, change: Change, agent: Agent) -> bool:
    owner = change.owner
    if threat.kind == "sweep" and (_is_ancestor(owner, agent) or _may_be_predecessor(owner, agent)):
        return False
    if threat.kind != "remove":
        return change.path in threat.paths
    (path,) = threat.paths
    is_inside = path.endswith("/") and change.path.startswith(path.removeprefix("./"))
    is_there = change.versions[-1].after_state != "absent"
    return is_there and (is_inside or change.path == path) and not _is_ancestor(owner, agent)


def _in_the_way(
    tx: Transaction, agent: Agent, place: Place, theirs: list[Change]
) -> Iterator[tuple[Owner, str]]:
    yield from ((x.owner, x.path) for x in theirs if not _is_ancestor(x.owner, agent))
    for row in tx.all("versions.mid_turn", checkout_id=place.checkout_id):
        owner = ledger.owner_of(tx, row["id"])
        if not _is_ancestor(owner, agent):
            yield owner, ""


def _maker(tx: Transaction, oid: str) -> Owner | None:
    row = tx.one("versions.maker", oid=oid)
    return ledger.owner_of(tx, row["agent_id"]) if row else None


def _judge_overwrite(tx: Transaction, agent: Agent, sighting: Sighting) -> Risk:
    target = sighting.target
    where = {"checkout_id": projects.locate(tx, target.checkout).checkout_id, "path": target.path}
    risk = Risk(kind="overwrite", victims=[], root=target.checkout.root, own_paths=[])
    versions = ledger.by_others(tx, agent, **where)
    read = tx.one("versions.last_read", agent_id=agent.id, **where) if versions else None
    for version in versions if not (read and read["state"] == sighting.state) else ():
        owner = ledger.owner_of(tx, str(version.agent_id))
        if read:
            is_unseen = version.seq > read["seq"]
        else:
            is_unseen = version.status == "open" and _is_peer(owner, agent)
        if is_unseen and owner.id != agent.id:
            risk.victims = [(owner, target.path)]
            break
    return risk


def _record_version(tx: Transaction, agent: Agent, place: Place, sighting: Sighting) -> None:
    path, grade = sighting.target.path, sighting.grade
    recent = ledger.history(tx, place.checkout_id, path, limit=20)
    same = next((version for version in recent if version.after_state == sighting.state), None)
    if grade != "observed" and same:
        if same.status == "lost":  # it is back, as from a stash
            ledger.reopen(tx, same)
        if same.status in ("open", "lost"):
            return
    if grade == "observed" and same and same is recent[0] and same.grade != "observed":
        tx.run("versions.remove", seq=same.seq)  # another hook saw it first, and had to infer
    source = (
        ledger.history(tx, place.checkout_id, sighting.moved_from) if sighting.moved_from else []
    )
    if source and not any(
        (v.agent_id, v.after_state) == (agent.id, sighting.state) for v in source
    ):
        grade = "inferred"  # moving someone's unfinished file does not make it the mover's work
    if grade == "inferred":
        _tell_of_intrusion(tx, agent, sighting, recent)
    author = None if grade == "found" else agent
    ledger.add(tx, place, author, path, grade, (sighting.before, sighting.state), sighting.head)


def _tell_of_intrusion(
    tx: Transaction, agent: Agent, sighting: Sighting, recent: list[ledger.Version]
) -> None:
    from apiary_hooks.guard import wording

    (slot,) = leases.slots_for(tx, [sighting.target])
    ids = {x.lease.agent_id for x in leases.check(tx, agent, [slot], "checkout").conflicts}
    ids |= {
        v.agent_id for v in recent if v.agent_id and v.status == "open" and v.grade == "observed"
    }
    for owner in (ledger.owner_of(tx, agent_id) for agent_id in sorted(ids)):
        if _is_peer(owner, agent):
            notices.add(
                tx, owner.id, f"intruded {slot.path}", wording.intruded_on(agent, slot.path)
            )
            notices.add(tx, agent.id, f"intruder {slot.path}", wording.intruded(owner, slot.path))
