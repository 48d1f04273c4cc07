"""Decides whose work a tool call puts at risk. Operations only."""

from __future__ import annotations

from apiary_hooks.coordination import log, projects
from apiary_hooks.journal import changes
from apiary_hooks.journal.snapshots import ABSENT
from apiary_hooks.record import Record
from apiary_hooks.text import real_path
from apiary_hooks.workspace import targets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from apiary_hooks.coordination.agents import Agent
    from apiary_hooks.coordination.projects import Place
    from apiary_hooks.db.store import Transaction
    from apiary_hooks.guard.work import FileState, Threat, Work
    from apiary_hooks.journal.changes import Change, Owner


class Risk(Record):
    kind: str  # a threat's, or overwrite
    victims: list[tuple[Owner, str]]  # each with a path, or with nothing
    root: str
    own_paths: list[str]  # the caller's own changes, to which the command could be confined
    own_stash: int | None = None


def risks(tx: Transaction, agent: Agent, work: Work) -> list[Risk]:
    found = [_judge(tx, agent, threat) for threat in work.threats]
    found += [_judge_overwrite(tx, agent, file) for file in work.overwrites]
    return [risk for risk in found if risk.victims]


def record_reads(tx: Transaction, agent: Agent, work: Work) -> None:
    for file in work.seen:
        where = {"checkout_id": projects.locate(tx, file.checkout).checkout_id, "path": file.path}
        tx.run("files.note_read", agent_id=agent.id, state=file.state, **where)


def log_denial(tx: Transaction, agent: Agent, denied: list[Risk]) -> None:
    for risk in denied:
        for owner, path in risk.victims[:20]:
            detail = targets.recorded(real_path(path)) or risk.kind
            log.append(tx, "work.protected", agent.project_id, agent.id, owner.id, detail)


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
    found = changes.observed(tx, place.checkout_id)
    theirs = [change for change in found if _is_peer(change.owner, agent)]
    shared = {change.path for change in theirs}
    own = [x.path for x in found if x.owner.id == agent.id and x.path not in shared]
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
        risk.victims = [(x.owner, x.path) for x in theirs if _reaches(tx, threat, x, agent)]
        risk.own_paths = [path for path in own if path in threat.paths]
    return risk


def _reaches(tx: Transaction, threat: Threat, change: Change, agent: Agent) -> bool:
    owner = change.owner
    if threat.kind == "sweep" and (_is_ancestor(owner, agent) or _may_be_predecessor(owner, agent)):
        return False
    if threat.kind != "remove":
        return change.path in threat.paths
    (path,) = threat.paths
    is_inside = path.endswith("/") and change.path.startswith(path.removeprefix("./"))
    if not (is_inside or change.path == path) or _is_ancestor(owner, agent):
        return False
    file = tx.one("files.dirty_one", checkout_id=change.checkout_id, path=change.path)
    return not file or file["state"] != ABSENT


def _in_the_way(
    tx: Transaction, agent: Agent, place: Place, theirs: list[Change]
) -> Iterator[tuple[Owner, str]]:
    yield from ((x.owner, x.path) for x in theirs if not _is_ancestor(x.owner, agent))
    for row in tx.all("changes.mid_turn", checkout_id=place.checkout_id):
        owner = changes.owner_of(tx, row["id"])
        if not _is_ancestor(owner, agent):
            yield owner, ""


def _maker(tx: Transaction, oid: str) -> Owner | None:
    row = tx.one("changes.maker", oid=oid)
    return changes.owner_of(tx, row["agent_id"]) if row else None


def _judge_overwrite(tx: Transaction, agent: Agent, file: FileState) -> Risk:
    """A peer wrote it since the agent read it, or has lines in it that the agent never read."""
    where = {"checkout_id": projects.locate(tx, file.checkout).checkout_id, "path": file.path}
    if not (read := tx.one("files.last_read", agent_id=agent.id, **where)):
        found = (change.owner for change in changes.observed(tx, **where))
        owners = [x for x in found if _is_peer(x, agent) and not _is_ancestor(x, agent)]
    elif read["state"].partition(":")[2] != file.state.partition(":")[2]:
        rows = tx.all("steps.by_others_since", after=read["seq"], lineage=agent.lineage, **where)
        owners = [changes.owner_of(tx, row["agent_id"]) for row in rows]
    else:
        owners = []
    victims = [(owner, file.path) for owner in owners if owner.id != agent.id][:1]
    return Risk(kind="overwrite", victims=victims, root=file.checkout.root, own_paths=[])
