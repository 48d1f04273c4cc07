"""The record of who wrote which version of which file. Operations only: no file is read here."""

from __future__ import annotations

from apiary_hooks.coordination import log
from apiary_hooks.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from apiary_hooks.coordination.agents import Agent
    from apiary_hooks.coordination.projects import Place
    from apiary_hooks.db.store import Transaction

_RETURNS_WITHIN = 86400


class Version(Record):
    seq: int
    checkout_id: str
    path: str
    agent_id: str | None
    author: str | None
    grade: str  # observed, inferred, or found: it was there, and nobody is known to have made it
    before_state: str
    after_state: str
    head: str
    status: str  # open, committed, lost, or adopted: a later version of the whole file replaces it
    checked: str
    created_at: float


class Owner(Record):
    """Who answers for a change: its author, or once that has ended, its nearest live ancestor."""

    id: str
    name: str
    host: str
    status: str
    lineage: str
    process: str | None
    seen_at: float


class Change(Record):
    path: str
    owner: Owner
    grade: str  # observed if any of its versions was
    versions: list[Version]


def add(
    tx: Transaction,
    place: Place,
    agent: Agent | None,
    path: str,
    grade: str,
    states: tuple[str, str],
    head: str,
) -> None:
    row = tx.one(
        "versions.add",
        checkout_id=place.checkout_id,
        path=path,
        agent_id=agent.id if agent else None,
        grade=grade,
        before_state=states[0],
        after_state=states[1],
        head=head,
        checked=f"{head} {states[1]}",
    )
    if agent:
        log.append(tx, f"change.{grade}", place.project_id, agent.id, str(row["seq"]), path)


def latest(tx: Transaction, checkout_id: str, path: str) -> Version | None:
    return next(iter(history(tx, checkout_id, path, limit=1)), None)


def history(tx: Transaction, checkout_id: str, path: str, limit: int = 100) -> list[Version]:
    """Newest first."""
    rows = tx.all("versions.of_path", checkout_id=checkout_id, path=path, limit=limit)
    return [Version(**row) for row in rows]


def by_others(tx: Transaction, agent: Agent, checkout_id: str, path: str) -> list[Version]:
    rows = tx.all("versions.by_others", checkout_id=checkout_id, path=path, lineage=agent.lineage)
    return [Version(**row) for row in rows]


def everything(tx: Transaction, checkout_id: str) -> list[Version]:
    """Newest first."""
    return [Version(**row) for row in tx.all("versions.all", checkout_id=checkout_id)]


def open_versions(tx: Transaction, checkout_id: str) -> list[Version]:
    """Oldest first."""
    return [Version(**row) for row in tx.all("versions.open", checkout_id=checkout_id)]


def open_of_path(tx: Transaction, checkout_id: str, path: str) -> list[Version]:
    """Oldest first."""
    rows = tx.all("versions.open_of_path", checkout_id=checkout_id, path=path)
    return [Version(**row) for row in rows]


def changes(tx: Transaction, checkout_id: str) -> list[Change]:
    """The uncommitted changes that agents made in a checkout, by path and owner."""
    owners: dict[str, Owner] = {}
    found: dict[tuple[str, str], Change] = {}
    for version in open_versions(tx, checkout_id):
        if not version.agent_id:
            continue
        if version.agent_id not in owners:
            owners[version.agent_id] = owner_of(tx, version.agent_id)
        owner = owners[version.agent_id]
        blank = Change(path=version.path, owner=owner, grade="inferred", versions=[])
        change = found.setdefault((version.path, owner.id), blank)
        change.versions.append(version)
        if version.grade == "observed":
            change.grade = "observed"
    return [found[key] for key in sorted(found)]


def unfinished(tx: Transaction, checkout_id: str) -> dict[str, list[str]]:
    """The paths that each live agent was seen to change, by its name."""
    by_owner: dict[str, list[str]] = {}
    for change in changes(tx, checkout_id):
        if change.grade == "observed" and change.owner.status != "ended":
            by_owner.setdefault(change.owner.name, []).append(change.path)
    return by_owner


def owner_of(tx: Transaction, agent_id: str) -> Owner:
    row = tx.one("versions.owner", id=agent_id)
    while row["status"] == "ended" and row["parent_id"]:
        row = tx.one("versions.owner", id=row["parent_id"])
    return Owner(**row)


def set_status(tx: Transaction, version: Version, status: str, checked: str = "") -> None:
    tx.run("versions.set_status", seq=version.seq, status=status, checked=checked)


def last_closed(tx: Transaction, checkout_id: str) -> list[Version]:
    """Each author's last version of each file, where that is recent, and committed or lost."""
    rows = tx.all("versions.last_closed", checkout_id=checkout_id, since=tx.now - _RETURNS_WITHIN)
    return [Version(**row) for row in rows]


def run_ending_in(versions: list[Version], last: Version) -> list[Version]:
    """Of versions given newest first, `last` and those of its status that it was built on."""
    run = [last]
    for version in versions:
        is_next = version.seq < run[-1].seq and version.after_state == run[-1].before_state
        if is_next and version.status == last.status:
            run.append(version)
    return run


def reopen(tx: Transaction, last: Version) -> None:
    """A version is in the tree again. If it was lost, so are those that it was built on."""
    earlier = history(tx, last.checkout_id, last.path) if last.status == "lost" else []
    for version in run_ending_in(earlier, last):
        set_status(tx, version, "open")


def note_read(tx: Transaction, agent: Agent, checkout_id: str, path: str, state: str) -> None:
    tx.run("versions.note_read", agent_id=agent.id, checkout_id=checkout_id, path=path, state=state)
