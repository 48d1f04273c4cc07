"""Collections: a project's own, and those named `user:...`, which all projects share."""

import re
from dataclasses import dataclass

from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction, new_id
from apiary_hooks.errors import InputError
from apiary_hooks.redaction import redact

_SHARED = "user:"


@dataclass
class Collection:
    id: str
    project_id: str | None
    name: str
    revision: int
    created_at: float
    private_to: str | None


def is_personal(name: str) -> bool:
    return name.startswith(_SHARED)


def find(tx: Transaction, project_id: str, name: str) -> Collection | None:
    if not re.fullmatch(r"[\w:-]{1,128}", name, re.ASCII) or redact(name)[1]:
        raise InputError(
            f"{redact(name[:200])[0]!r:.60} is not a collection's name. Use up to 128 letters, "
            "digits, _, - and :."
        )
    row = tx.one("library.collection", project_id=project_id, name=name)
    return Collection(**row) if row else None


def get(tx: Transaction, project_id: str, name: str) -> Collection:
    if found := find(tx, project_id, name):
        return found
    raise InputError(missing(tx, project_id, name))


def find_or_blank(tx: Transaction, project_id: str, name: str) -> Collection:
    """A new one is stored with its first change."""
    owner = None if is_personal(name) else project_id
    blank = Collection(new_id(), owner, name, 0, tx.now, tx.access.keeper_of(owner))
    return find(tx, project_id, name) or blank


def missing(tx: Transaction, project_id: str, name: str) -> str:
    others = ", ".join(names(tx, project_id)[:30])
    step = f"There are: {others}." if others else "`apiary library sync-path` fills one."
    return f"This project has no collection {name}. {step}"


def names(tx: Transaction, project_id: str) -> list[str]:
    return [row["name"] for row in tx.all("library.collections", project_id=project_id)]


def advance(tx: Transaction, collection: Collection) -> int:
    """The revision for the changes that this transaction makes."""
    event = ("library.changed", collection.project_id, None, collection.id, collection.name)
    collection.revision = log.append_numbered(tx, *event)
    tx.run("library.put_collection", **vars(collection))
    return collection.revision


def drop(tx: Transaction, collection: Collection) -> None:
    tx.run("library.drop_collection", id=collection.id)
    log.append(tx, "library.dropped", collection.project_id, None, collection.id, collection.name)
