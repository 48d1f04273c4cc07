"""Who has uncommitted lines in which file. No file is read here."""

from dataclasses import dataclass
from typing import Any

from apiary_hooks.db.store import Transaction
from apiary_hooks.formats.records import build
from apiary_hooks.names import PERSON


@dataclass
class Owner:
    """Who answers for a change: its author, or once that has ended, its nearest live ancestor."""

    id: str  # empty for the person
    name: str
    host: str
    status: str
    lineage: str
    process: str | None
    seen_at: float


@dataclass
class Change:
    """One owner's uncommitted work in one file."""

    checkout_id: str
    path: str
    owner: Owner
    grade: str  # observed if any of its lines was
    authors: set[str | None]  # the ids of the owner, and of the subagents that it answers for


_PERSON = Owner(
    id="", name=PERSON, host="person", status="idle", lineage="", process=None, seen_at=0
)


def everyones(tx: Transaction, checkout_id: str) -> list[Change]:
    return _grouped(tx, checkout_id, tx.all("changes.all", checkout_id=checkout_id))


def of_agents(tx: Transaction, checkout_id: str) -> list[Change]:
    return _grouped(tx, checkout_id, tx.all("changes.of_agents", checkout_id=checkout_id))


def in_file(tx: Transaction, checkout_id: str, path: str) -> list[Change]:
    return _grouped(tx, checkout_id, tx.all("changes.of_path", checkout_id=checkout_id, path=path))


def observed(tx: Transaction, checkout_id: str) -> list[Change]:
    """What agents were seen to write."""
    return _grouped(tx, checkout_id, tx.all("changes.observed", checkout_id=checkout_id))


def unfinished(tx: Transaction, checkout_id: str) -> dict[str, list[str]]:
    """The paths that each live agent was seen to change, by its name."""
    by_owner: dict[str, list[str]] = {}
    for change in observed(tx, checkout_id):
        if change.owner.status != "ended":
            by_owner.setdefault(change.owner.name, []).append(change.path)
    return by_owner


def owner_of(tx: Transaction, agent_id: str | None) -> Owner:
    if not agent_id:
        return _PERSON
    row = tx.one("changes.owner", id=agent_id)
    while row["status"] == "ended" and row["parent_id"]:
        row = tx.one("changes.owner", id=row["parent_id"])
    return build(Owner, row)


def name_of(tx: Transaction, agent_id: str | None) -> str:
    return str(tx.one("changes.owner", id=agent_id)["name"]) if agent_id else PERSON


def _grouped(tx: Transaction, checkout_id: str, rows: list[Any]) -> list[Change]:
    owners = {author: owner_of(tx, author) for author in {row["agent_id"] for row in rows}}
    found: dict[tuple[str, str], Change] = {}
    for row in rows:
        path, owner = row["path"], owners[row["agent_id"]]
        blank = Change(
            checkout_id=checkout_id, path=path, owner=owner, grade="inferred", authors=set()
        )
        change = found.setdefault((path, owner.name), blank)
        change.authors.add(row["agent_id"])
        if row["grade"] == "observed":
            change.grade = "observed"
    return [found[key] for key in sorted(found)]
