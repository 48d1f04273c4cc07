"""Memories, and finding them in the store. `changing` holds the rules for who may alter one."""

import json
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import NotFoundError
from apiary_hooks.formats.records import build

STATES = ("pending", "confirmed", "discarded")
DEFAULT_VAULT = "current"
ID_PREFIX = "mem_"

_NO_LIMIT = 2**31
_LISTS = ("tags", "commands")


@dataclass
class Memory:
    """Something to remember. Agents are told of it once it is confirmed."""

    id: str
    project_id: str | None  # None: all of the person's projects
    person: str
    state: str
    title: str | None
    content: str
    vault: str
    tags: list[str]
    client_id: str | None
    supersedes: str | None
    superseded_by: str | None
    stale: str | None
    forgotten_by: str | None
    pinned: int
    author: str
    created_at: float
    confirmed_at: float | None  # the last time, if it ever was
    revision: int
    sealed: str | None  # its words, encrypted, if it is in a vault with a passphrase
    private_to: str | None
    copied: int
    commands: list[str]  # it is told before one of these runs
    source: str | None
    edited_at: float | None

    @property
    def text(self) -> str:
        """apiary-memory makes a title of the content's first 60 characters, which adds nothing."""
        title = " ".join((self.title or "").split())
        opening = " ".join(self.content[:200].split())
        is_echo = title == opening or (len(title) >= 50 and opening.startswith(title))
        return f"{title}: {self.content}" if title and not is_echo else self.content


@dataclass
class Tie:
    """A path that a memory is about."""

    kind: str
    path: str
    path_key: str
    sketch: str | None


def from_row(row: Any) -> Memory:
    memory = build(Memory, row, **{name: json.loads(row[name]) for name in _LISTS})
    if memory.sealed:
        memory.content = f"(encrypted in the vault {memory.vault})"
    return memory


def as_row(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | {name: json.dumps(fields[name]) for name in _LISTS}


def label(vault: str) -> str:
    """The form in which the names of vaults are compared."""
    return " ".join(unicodedata.normalize("NFKC", vault).casefold().split())


def get(tx: Transaction, typed: str, project_id: str | None = None) -> Memory:
    """By its id or the start of that; with `project_id`, only if it applies to that project."""
    prefix = ID_PREFIX + typed.strip().lower().removeprefix(ID_PREFIX)
    is_plain = prefix != ID_PREFIX and prefix.isascii() and prefix.replace("_", "").isalnum()
    rows = tx.all("memories.by_prefix", prefix=prefix) if is_plain else []
    rows = [row for row in rows if tx.access.allows(row["project_id"], row["private_to"])]
    rows = [row for row in rows if row["id"] == prefix] or rows
    if len(rows) != 1 or (project_id and rows[0]["project_id"] not in (None, project_id)):
        problem = "More than one memory" if rows[1:] else "No memory"
        raise NotFoundError(f"{problem} has the id {typed:.40}. See `apiary memory list`.")
    return from_row(rows[0])


def by_id(tx: Transaction, memory_id: str | None) -> Memory | None:
    row = tx.one("memories.by_id", id=memory_id)
    return from_row(row) if row else None


def ids_with_text(tx: Transaction, project_id: str, content: str) -> list[str]:
    rows = tx.all("memories.twins", content=content, project_id=project_id, client_id=None)
    return [row["id"] for row in rows]


def successor(tx: Transaction, memory: Memory) -> Memory | None:
    """The entry that is in force in its place, however often that was replaced in turn."""
    seen, later = {memory.id}, by_id(tx, memory.superseded_by)
    while later and later.id not in seen and later.state != "confirmed":
        seen.add(later.id)
        later = by_id(tx, later.superseded_by)
    return later if later and later.state == "confirmed" else None


def in_state(tx: Transaction, project_id: str, state: str) -> list[Memory]:
    return _in_state(tx, project_id=project_id, state=state, limit=_NO_LIMIT, with_sealed=1)


def foremost(tx: Transaction, project_id: str, limit: int) -> list[Memory]:
    """The pinned and the newest of those that an agent may be told unasked."""
    return _in_state(tx, project_id=project_id, state="confirmed", limit=limit, with_sealed=0)


def _in_state(tx: Transaction, **values: object) -> list[Memory]:
    return [from_row(row) for row in tx.all("memories.in_state", **values)]


def for_review(tx: Transaction, project_id: str) -> list[Memory]:
    return [from_row(row) for row in tx.all("memories.for_review", project_id=project_id)]


def count(tx: Transaction, project_id: str, state: str) -> int:
    return int(tx.one("memories.count", project_id=project_id, state=state)["total"])


def count_readable(tx: Transaction, project_id: str) -> int:
    """The confirmed entries that no passphrase protects."""
    sealed = tx.one("memories.count_sealed", project_id=project_id)["total"]
    return count(tx, project_id, "confirmed") - int(sealed)


def confirmed_among(tx: Transaction, project_id: str, ids: Sequence[str]) -> list[Memory]:
    found = (x for x in (by_id(tx, memory_id) for memory_id in ids) if x and not x.sealed)
    here = (x for x in found if x.project_id == project_id or x.private_to == tx.access.person)
    return [memory for memory in here if memory.state == "confirmed"]


def ties(tx: Transaction, memory_id: str) -> list[Tie]:
    return [build(Tie, row) for row in tx.all("memories.ties", id=memory_id)]


def ties_to_check(
    tx: Transaction, project_id: str, only: Collection[str] | None
) -> list[dict[str, Any]]:
    """The ties of the project's confirmed memories, each with how its memory is flagged."""
    if only is None:
        return list(map(dict, tx.all("memories.confirmed_ties", project_id=project_id)))
    rows = (row for memory_id in only for row in tx.all("memories.ties", id=memory_id))
    return [dict(row) for row in rows if row["project_id"] == project_id]


def for_a_start(
    tx: Transaction, project_id: str, relevant: Sequence[str], limit: int, known: Collection[str]
) -> tuple[list[Memory], int]:
    """Pinned memories, then the relevant, then the recent; and how many there are in all.

    The `known` are left out of both.
    """
    listed = foremost(tx, project_id, limit + len(known))
    pinned = [memory for memory in listed if memory.pinned]
    # One that is tied to a path or a command comes when that is used, and so can give way here.
    listed.sort(key=lambda memory: bool(memory.commands or ties(tx, memory.id)))
    ranked = [*pinned, *confirmed_among(tx, project_id, relevant), *listed]
    ranked = [memory for memory in ranked if memory.id not in known]
    by_text: dict[str, Memory] = {}
    for memory in ranked:
        by_text.setdefault(memory.text, memory)
    repeats = len({memory.id for memory in ranked}) - len(by_text)
    left_out = len(confirmed_among(tx, project_id, list(known)))
    return list(by_text.values()), count_readable(tx, project_id) - repeats - left_out
