"""Memories: agents propose them, and only the person confirms."""

from __future__ import annotations

from apiary_hooks.coordination import log, names
from apiary_hooks.db.store import new_id
from apiary_hooks.errors import InputError, RefusedError
from apiary_hooks.record import Record
from apiary_hooks.text import Intake

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from apiary_hooks.coordination.agents import Agent
    from apiary_hooks.db.store import Transaction

STATES = ("pending", "confirmed", "discarded")
MAX_CONTENT, MAX_TITLE = 20_000, 120
MAX_PENDING = 1000

_ID_PREFIX = "mem_"
_NO_LIMIT = 2**31


class Memory(Record):
    id: str
    project_id: str | None  # None: all of the person's projects
    person: str
    state: str
    title: str | None
    content: str
    pinned: int
    author: str
    created_at: float
    confirmed_at: float | None
    revision: int

    @property
    def text(self) -> str:
        return f"{self.title}: {self.content}" if self.title else self.content


class Proposed(Record):
    memory: Memory
    duplicate: bool
    redacted: list[str]


def propose(
    tx: Transaction,
    author: Agent,
    content: str,
    *,
    project_id: str | None,
    person: str,
    title: str | None = None,
) -> Proposed:
    """Without a `project_id`, the memory is for all of the person's projects."""
    intake = Intake()
    title = intake.accept(title, "title", MAX_TITLE) if title else None
    content = intake.accept(content, "memory", MAX_CONTENT)
    same = {"content": content, "title": title or "", "project_id": project_id or ""}
    if row := tx.one("memories.same_content", **same):
        return Proposed(memory=Memory(**row), duplicate=True, redacted=intake.redacted)
    if author.name != names.PERSON and count(tx, author.project_id, "pending") >= MAX_PENDING:
        raise RefusedError(
            f"{MAX_PENDING:,} proposals already wait, so this one was not stored. Ask the person "
            "to go through `apiary memory list --state pending`."
        )
    memory_id = new_id(_ID_PREFIX)
    tx.run(
        "memories.add",
        id=memory_id,
        project_id=project_id,
        person=person,
        title=title,
        content=content,
        author=author.name,
        revision=log.append(tx, "memory.proposed", project_id, author.id, memory_id),
    )
    return Proposed(memory=get(tx, memory_id), duplicate=False, redacted=intake.redacted)


def confirm(tx: Transaction, by: Agent, memory: Memory, *, pin: bool = False) -> Memory:
    if memory.state != "confirmed":
        memory.state, memory.confirmed_at = "confirmed", tx.now
        _save(tx, by, memory, "memory.confirmed")
    return set_pinned(tx, by, memory, pinned=True) if pin else memory


def discard(tx: Transaction, by: Agent, memory: Memory) -> Memory:
    if memory.state != "discarded":
        memory.state = "discarded"
        _save(tx, by, memory, "memory.discarded")
    return memory


def set_pinned(tx: Transaction, by: Agent, memory: Memory, *, pinned: bool) -> Memory:
    if memory.state != "confirmed":
        raise RefusedError(f"{memory.id} is {memory.state}. Approve it first.")
    memory.pinned = int(pinned)
    _save(tx, by, memory, "memory.pinned" if pinned else "memory.unpinned")
    return memory


def get(tx: Transaction, id_or_prefix: str) -> Memory:
    digits = id_or_prefix.strip().lower().removeprefix(_ID_PREFIX)
    is_plain = digits.isascii() and digits.isalnum()
    rows = tx.all("memories.by_prefix", prefix=_ID_PREFIX + digits) if is_plain else []
    if len(rows) != 1:
        problem = "More than one memory" if rows else "No memory"
        raise InputError(f"{problem} has the id {id_or_prefix:.40}. See `apiary memory list`.")
    return Memory(**rows[0])


def in_state(tx: Transaction, project_id: str, state: str, limit: int = _NO_LIMIT) -> list[Memory]:
    rows = tx.all("memories.in_state", project_id=project_id, state=state, limit=limit)
    return [Memory(**row) for row in rows]


def count(tx: Transaction, project_id: str, state: str) -> int:
    return int(tx.one("memories.count", project_id=project_id, state=state)["total"])


def confirmed_among(tx: Transaction, project_id: str, ids: Sequence[str]) -> list[Memory]:
    rows = (tx.one("memories.confirmed", id=id_, project_id=project_id) for id_ in ids)
    return [Memory(**row) for row in rows if row]


def recall(
    tx: Transaction, project_id: str, relevant: Sequence[str], limit: int
) -> tuple[list[Memory], int]:
    """Pinned memories, then the relevant, then the recent; and how many there are in all."""
    listed = in_state(tx, project_id, "confirmed", limit)
    pinned = [memory for memory in listed if memory.pinned]
    ranked = [*pinned, *confirmed_among(tx, project_id, relevant), *listed]
    by_text: dict[str, Memory] = {}
    for memory in ranked:
        by_text.setdefault(memory.text, memory)
    repeats = len({memory.id for memory in ranked}) - len(by_text)
    return list(by_text.values()), count(tx, project_id, "confirmed") - repeats


def _save(tx: Transaction, by: Agent, memory: Memory, event: str) -> None:
    if by.name != names.PERSON:
        raise RefusedError("Only the person decides what is remembered. Propose it instead.")
    memory.revision = log.append(tx, event, memory.project_id, by.id, memory.id)
    tx.run("memories.set_state", **vars(memory))
