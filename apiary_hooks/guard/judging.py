"""Decides whose work a tool call puts at risk. No file is read here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction
from apiary_hooks.guard.work import FileState, Threat, Work
from apiary_hooks.journal import changes, snapshots
from apiary_hooks.journal.changes import Change, Owner
from apiary_hooks.journal.snapshots import ABSENT
from apiary_hooks.team import leases, projects
from apiary_hooks.team.agents import Agent
from apiary_hooks.team.projects import Place
from apiary_hooks.text import real_path
from apiary_hooks.workspace import build_folders, git_files, targets

Victims = Sequence[tuple[Owner, str]]  # each with a path, or with nothing

LONG_SILENCE = leases.SECONDS["turn"]


@dataclass
class Risk:
    """A threat, with whose work it would take."""

    threat: Threat
    peers: Victims = ()  # live agents that were seen to do the work
    others: Victims = ()  # the person, and live agents that only seem to have done it
    unkept: Sequence[str] = ()  # paths that could not be brought back
    persons_commits: Sequence[str] = ()  # that no branch would have any more, newest first
    own_paths: Sequence[str] = ()  # the caller's changes, to which the command could be confined
    has_own_lines: bool = False  # if only in files that it shares
    own_stash: int | None = None

    @property
    def is_for_good(self) -> bool:
        return bool(self.unkept or (self.threat.doubt and self.threat.destroys))

    @property
    def concerns_person(self) -> bool:
        return bool(self.others or self.persons_commits or self.is_for_good)


def risks(tx: Transaction, agent: Agent, work: Work) -> list[Risk]:
    found = [_judge(tx, agent, threat) for threat in work.threats]
    found += [_judge_overwrite(tx, agent, file) for file in work.overwrites]
    return [risk for risk in found if risk.peers or risk.concerns_person]


def record_reads(tx: Transaction, agent: Agent, work: Work) -> None:
    for file in work.seen:
        where = {"checkout_id": projects.locate(tx, file.checkout).checkout_id, "path": file.path}
        tx.run("files.note_read", agent_id=agent.id, state=file.state, **where)


def log_denial(tx: Transaction, agent: Agent, denied: list[Risk]) -> None:
    """In the project of the files, which may not be the agent's, nor on its hub."""
    for risk in denied:
        project_id = projects.locate(tx, risk.threat.checkout).project_id
        for owner, path in risk.peers[:20]:
            detail = targets.recorded(real_path(path)) or risk.threat.kind
            log.append(tx, "work.protected", project_id, agent.id, owner.id, detail)


def _is_peer(owner: Owner, agent: Agent) -> bool:
    return owner.id not in ("", agent.id) and owner.status != "ended"


def _is_ancestor(owner: Owner, agent: Agent) -> bool:
    return f"/{owner.id}/" in agent.lineage


def _may_be_predecessor(owner: Owner, agent: Agent) -> bool:
    """Codex and OpenCode keep a cleared session alive for a while, in the same process."""
    shares_host = owner.process is not None and owner.process == agent.process
    return shares_host and owner.status == "idle" and owner.seen_at <= agent.joined_at


def _judge(tx: Transaction, agent: Agent, threat: Threat) -> Risk:
    place = projects.locate(tx, threat.checkout)
    if threat.kind in ("rewrite", "take"):
        return _judge_objects(tx, agent, threat, place)
    if threat.kind == "drop":
        has_persons = any(_maker(tx, oid) is None for oid in threat.objects)
        is_at_stake = has_persons and not _is_scratch(threat, place, agent)
        return Risk(threat=threat, persons_commits=threat.objects if is_at_stake else ())
    if threat.kind == "move":
        return Risk(threat=threat, peers=list(_in_the_way(tx, agent, place)))
    return _judge_files(tx, agent, threat, place)


def _judge_objects(tx: Transaction, agent: Agent, threat: Threat, place: Place) -> Risk:
    makers = {oid: _maker(tx, oid) for oid in (*threat.objects, *threat.stashes)}
    busy = {change.owner.id for change in changes.observed(tx, place.checkout_id)}
    peers = [
        (owner, "")
        for owner in filter(None, map(makers.get, threat.objects))
        if _is_peer(owner, agent) and not _is_ancestor(owner, agent)
        if threat.kind == "take" or owner.id in busy or tx.now - owner.seen_at < LONG_SILENCE
    ]
    mine = (at for at, oid in enumerate(threat.stashes) if (x := makers[oid]) and x.id == agent.id)
    is_persons = any(makers[oid] is None for oid in threat.objects)
    others = [(changes.owner_of(tx, None), path) for path in threat.paths if is_persons]
    return Risk(
        threat=threat, peers=peers, others=others, unkept=threat.unkept, own_stash=next(mine, None)
    )


def _in_the_way(tx: Transaction, agent: Agent, place: Place) -> Iterator[tuple[Owner, str]]:
    for change in changes.observed(tx, place.checkout_id):
        if _is_peer(change.owner, agent) and not _is_ancestor(change.owner, agent):
            yield change.owner, change.path
    since = tx.now - LONG_SILENCE
    for row in tx.all("changes.mid_turn", checkout_id=place.checkout_id, since=since):
        if not _is_ancestor(owner := changes.owner_of(tx, row["id"]), agent):
            yield owner, ""


def _maker(tx: Transaction, oid: str) -> Owner | None:
    row = tx.one("changes.maker", oid=oid)
    return changes.owner_of(tx, row["agent_id"]) if row else None


def _judge_files(tx: Transaction, agent: Agent, threat: Threat, place: Place) -> Risk:
    files = {row["path"]: row for row in tx.all("files.dirty", checkout_id=place.checkout_id)}
    found = changes.everyones(tx, place.checkout_id)
    reached = threat.reached(change.path for change in found)
    if threat.kind in ("remove", "rename"):
        reached -= {path for path, file in files.items() if file["state"] == ABSENT}
    found = [change for change in found if change.path in reached]
    theirs = [x for x in found if x.owner.id != agent.id and not _may_take(threat, x.owner, agent)]
    own = sorted({x.path for x in found if x.owner.id == agent.id} - {x.path for x in theirs})
    peers = [(x.owner, x.path) for x in theirs if _is_seen_peer(x, agent)]
    risk = Risk(threat=threat, peers=peers, own_paths=own)
    risk.has_own_lines = any(change.owner.id == agent.id for change in found)
    if threat.destroys and threat.checkout.is_git and not _is_scratch(threat, place, agent):
        is_built = {x for x in reached & files.keys() if build_folders.holds(x)}
        is_built = {path for path in is_built if files[path]["head"] == ABSENT}
        theirs = [x for x in theirs if x.path not in is_built]
        risk.others = [(x.owner, x.path) for x in theirs if x.owner.status != "ended"]
        states = {x.path: files[x.path]["state"] for x in theirs if x.path in files}
        withheld = [path for path, state in states.items() if snapshots.is_withheld(state)]
        withheld += (path for path in threat.moved_secrets if path in files)
        withheld += (path for path, written in threat.unexplained if written < agent.joined_at)
        if threat.kind != "stash":  # where git keeps them
            risk.unkept = [*threat.unkept, *withheld, *_held(tx, agent, threat, place, set(files))]
    return risk


def _may_take(threat: Threat, owner: Owner, agent: Agent) -> bool:
    """A subagent may commit, move or delete its parent's files, as it may edit them."""
    if threat.kind == "sweep":
        return _is_ancestor(owner, agent) or _may_be_predecessor(owner, agent)
    return threat.kind in ("remove", "rename") and _is_ancestor(owner, agent)


def _is_seen_peer(change: Change, agent: Agent) -> bool:
    return _is_peer(change.owner, agent) and change.grade == "observed"


def _is_scratch(threat: Threat, place: Place, agent: Agent) -> bool:
    """Another repository, made since the agent came: a clone or an experiment of its own."""
    made_at = git_files.made_at(threat.checkout.repository)
    return place.checkout_id != agent.checkout_id and made_at > agent.joined_at


def _held(
    tx: Transaction, agent: Agent, threat: Threat, place: Place, dirty: set[str]
) -> list[str]:
    """The leases of others on what is reached, where no change speaks for them: ignored files."""
    found = (
        x for x in leases.in_project(tx, place.project_id) if x.checkout_id == place.checkout_id
    )
    held = {x.path for x in found if f"/{x.agent_id}/" not in agent.lineage and x.kind != "glob"}
    folders = tuple(path for path in held if path.endswith("/"))
    inside = {x for x in threat.paths if x.startswith(folders) and not build_folders.holds(x)}
    paths = (threat.reached(held) | inside) - dirty
    is_explained = {x for x in paths if x.endswith("/") and any(y.startswith(x) for y in dirty)}
    return sorted(paths - is_explained) if threat.kind == "discard" and not threat.doubt else []


def _judge_overwrite(tx: Transaction, agent: Agent, file: FileState) -> Risk:
    """Someone wrote it since the agent read it, or has lines in it that the agent never read."""
    where = {"checkout_id": projects.locate(tx, file.checkout).checkout_id, "path": file.path}
    risk = Risk(threat=Threat(kind="overwrite", checkout=file.checkout, paths=[file.path]))
    read = tx.one("files.last_read", agent_id=agent.id, **where)
    is_current = read and _is_same(read["state"], file.state)
    if is_current and not file.is_blind:
        return risk
    found = [x for x in changes.in_file(tx, **where) if not _is_ancestor(x.owner, agent)]
    is_guarded = file.checkout.is_git and not build_folders.holds(file.path)
    if is_guarded and (file.is_ignored_secret or (found and snapshots.is_withheld(file.state))):
        risk.unkept = [file.path]
    if is_current:
        return risk
    known = tx.one("files.dirty_one", **where)
    if read:
        rows = tx.all("steps.by_others_since", after=read["seq"], lineage=agent.lineage, **where)
        writers = [changes.owner_of(tx, row["agent_id"]) for row in rows]
    else:
        writers = [x.owner for x in found if _is_seen_peer(x, agent)]
    risk.peers = [(owner, file.path) for owner in writers if owner.id not in ("", agent.id)][:1]
    if is_guarded:
        is_unread = not read or tx.one("steps.by_person_since", after=read["seq"], **where)
        is_unrecorded = (known or read) and not (known and _is_same(known["state"], file.state))
        # A save that no look has seen yet. Judging it brings on a look, and a second judgement.
        is_persons = is_unread and any(not x.owner.id for x in found)
        if is_persons or (is_unrecorded and not file.was_looked_at):
            risk.others = [(changes.owner_of(tx, None), file.path)]
    return risk


def _is_same(one: str, other: str) -> bool:
    """Whatever their modes."""
    return one.partition(":")[2] == other.partition(":")[2]
