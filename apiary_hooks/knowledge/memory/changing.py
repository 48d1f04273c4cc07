"""Every write to a memory. Agents propose, forget and restore; only the person confirms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from apiary_hooks import names
from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction, new_id
from apiary_hooks.errors import InputError, RefusedError
from apiary_hooks.formats.records import build
from apiary_hooks.knowledge.memory import entries, vault_records
from apiary_hooks.knowledge.memory.entries import Memory, Tie
from apiary_hooks.text import TextChecker, one_line
from apiary_hooks.workspace.targets import MAX_PATH

MAX_CONTENT, MAX_TITLE, MAX_VAULT, MAX_CLIENT_ID = 20_000, 120, 40, 80
MAX_TAGS, MAX_TAG, MAX_TIES = 20, 100, 20
MAX_COMMAND = 200
MAX_PENDING = 1000
NOT_EDITED = "What is in a locked vault is not edited. Add a memory that supersedes it."

CORRECTED = "corrected"  # marks the event by which new words are confirmed

_UNCONFIRMED = "unconfirmed"  # marks an event that changed nothing that agents are told


class Author(Protocol):
    """An agent, or the person."""

    id: str
    name: str
    project_id: str


@dataclass
class Proposal:
    content: str
    project_id: str | None  # None: all of the person's projects
    person: str
    title: str | None = None
    vault: str = entries.DEFAULT_VAULT
    tags: Sequence[str] = ()
    client_id: str | None = None
    supersedes: str | None = None
    ties: Sequence[Tie] = ()
    sealed: str | None = None  # in place of its words
    id: str | None = None  # given ahead to one that waited for a hub
    commands: Sequence[str] = ()
    source: str | None = None


@dataclass
class Correction:
    """What is None stays as it is."""

    content: str | None = None
    title: str | None = None
    tags: Sequence[str] | None = None
    ties: Sequence[Tie] | None = None
    commands: Sequence[str] | None = None
    vault: str | None = None


@dataclass
class Proposed:
    memory: Memory
    duplicate: bool
    redacted: list[str]
    queued: bool = False  # for a hub that cannot be reached


def propose(tx: Transaction, author: Author, proposal: Proposal) -> Proposed:
    checker = TextChecker()
    checked = check(tx, proposal, checker)
    if former := entries.by_id(tx, checked.supersedes):  # it is about the same things
        checked.tags = checked.tags or former.tags
        if checked.vault == entries.DEFAULT_VAULT and not former.sealed:
            checked.vault = former.vault  # or a sync would share what was kept at home
        checked.commands = checked.commands or former.commands
        checked.ties = checked.ties or (entries.ties(tx, former.id) if checked.project_id else [])
    if twin := _twin(tx, author, checked):
        return Proposed(twin, duplicate=True, redacted=checker.redacted)
    return Proposed(add(tx, author, checked), duplicate=False, redacted=checker.redacted)


def add(tx: Transaction, author: Author, checked: Proposal) -> Memory:
    pending = entries.count(tx, author.project_id, "pending")
    if author.name != names.PERSON and pending >= MAX_PENDING:
        raise RefusedError(
            f"{MAX_PENDING:,} proposals already wait, so this one was not stored. Ask the person "
            "to run `apiary memory review`."
        )
    return insert(tx, author, checked, checked.id or new_id(entries.ID_PREFIX), author.name, tx.now)


def check(tx: Transaction, given: Proposal, checker: TextChecker) -> Proposal:
    """The proposal as it would be stored."""
    if len(given.tags) > MAX_TAGS or max(len(given.ties), len(given.commands)) > MAX_TIES:
        limits = f"{MAX_TAGS} tags, {MAX_TIES} paths and {MAX_TIES} commands"
        raise InputError(f"A memory takes {limits}. Give fewer.")

    def line(text: str | None, what: str, limit: int) -> str | None:
        return (
            " ".join(checker.accept(text, what, limit).split()) if text and text.strip() else None
        )

    def lines(texts: Sequence[str], what: str, limit: int) -> list[str]:
        return list(dict.fromkeys(filter(None, (line(text, what, limit) for text in texts))))

    return Proposal(
        content=checker.accept(given.content, "memory", MAX_CONTENT),
        project_id=given.project_id,
        person=given.person,
        title=line(given.title, "title", MAX_TITLE),
        vault=line(given.vault, "vault", MAX_VAULT) or entries.DEFAULT_VAULT,
        tags=lines(given.tags, "tag", MAX_TAG),
        commands=lines(given.commands, "command", MAX_COMMAND),
        source=line(given.source, "source", MAX_PATH),
        client_id=line(given.client_id, "client id", MAX_CLIENT_ID),
        supersedes=given.supersedes and entries.get(tx, given.supersedes, given.project_id).id,
        ties=given.ties,
        id=given.id,
    )


def preview(checked: Proposal, author: str, now: float) -> Memory:
    """The entry that it would be, before any store has it."""
    unset = ("superseded_by", "stale", "forgotten_by", "confirmed_at", "private_to", "edited_at")
    facts = {"state": "pending", "author": author, "created_at": now, "revision": 0, "pinned": 0}
    return build(Memory, vars(checked), **facts, **dict.fromkeys(unset), copied=0)


def insert(
    tx: Transaction, by: Author, proposal: Proposal, memory_id: str, author: str, created_at: float
) -> Memory:
    if not proposal.sealed and (vault := vault_records.find(tx, proposal.vault)):
        raise vault_records.locked(vault)
    revision = log.append_numbered(tx, "memory.proposed", proposal.project_id, by.id, memory_id)
    origin = {"id": memory_id, "author": author, "created_at": created_at, "revision": revision}
    origin["private_to"] = tx.access.keeper_of(proposal.project_id)
    tx.run("memories.add", **entries.as_row(vars(proposal)) | origin)
    _tie(tx, memory_id, proposal.ties)
    return entries.get(tx, memory_id)


def confirm(
    tx: Transaction,
    by: Author,
    memory: Memory,
    *,
    pin: bool = False,
    at: float | None = None,
    replace: bool = False,
) -> Memory:
    """With `replace`, it takes the place of an entry that had replaced it."""
    _require_person(by)
    if memory.state != "confirmed":
        if (rival := entries.successor(tx, memory)) and not replace:
            raise RefusedError(
                f"{rival.id} has replaced {memory.id}, and says: {one_line(rival.text, 200)}\n"
                f"Only one can be in force. For the old one: `apiary memory restore {memory.id} "
                "--yes`."
            )
        memory.state, memory.confirmed_at = "confirmed", at or tx.now
        memory.superseded_by = memory.forgotten_by = memory.stale = None
        _save(tx, by, memory, "memory.confirmed")
        for former in _replaced_by(tx, memory, rival):
            if former.state == "confirmed" and former.pinned and not memory.sealed:
                set_pinned(tx, by, memory, pinned=True)
            how = memory.id if former.state == "confirmed" else _UNCONFIRMED
            former.state, former.superseded_by, former.forgotten_by = "discarded", memory.id, None
            _save(tx, by, former, "memory.discarded", how)
    return set_pinned(tx, by, memory, pinned=True) if pin else memory


def discard(tx: Transaction, by: Author, memory: Memory) -> Memory:
    """What an agent takes out of the confirmed is marked, so that it can be put back as it was."""
    is_person = by.name == names.PERSON
    if memory.state != "discarded" or (is_person and memory.forgotten_by):
        memory.forgotten_by = by.name if memory.state == "confirmed" and not is_person else None
        how = "forgotten" if memory.state == "confirmed" else _UNCONFIRMED
        memory.state = "discarded"
        _save(tx, by, memory, "memory.discarded", how)
    return memory


def reject(tx: Transaction, by: Author, memory: Memory) -> Memory:
    _require_person(by)
    if memory.state == "confirmed":
        raise RefusedError(f"{memory.id} is already confirmed. Use `apiary memory forget`.")
    return discard(tx, by, memory)


def restore(tx: Transaction, by: Author, memory: Memory, *, replace: bool = False) -> Memory:
    if memory.state != "discarded":
        return memory
    if by.name == names.PERSON and memory.confirmed_at:
        return confirm(tx, by, memory, at=memory.confirmed_at, replace=replace)
    memory.state = "confirmed" if memory.forgotten_by else "pending"
    memory.forgotten_by = None
    _save(tx, by, memory, "memory.restored", _UNCONFIRMED if memory.state == "pending" else None)
    return memory


def reopen(tx: Transaction, by: Author, memory: Memory) -> Memory:
    """Take back a decision on a proposal. What its approval replaced is in force again."""
    _require_person(by)
    if memory.state != "pending":
        how = "forgotten" if memory.state == "confirmed" else _UNCONFIRMED
        memory.state, memory.forgotten_by = "pending", None
        _save(tx, by, memory, "memory.discarded", how)
        for former in map(entries.from_row, tx.all("memories.replaced_by", id=memory.id)):
            if former.confirmed_at:
                confirm(tx, by, former, at=former.confirmed_at)
    return memory


def drop(tx: Transaction, by: Author, memory: Memory) -> Memory:
    """Delete one's own proposal for good. Any other is only discarded."""
    if memory.state != "pending":
        raise RefusedError(f"{memory.id} is {memory.state}, and no proposal. Forget it instead.")
    if memory.confirmed_at or memory.author != by.name:
        return discard(tx, by, memory)
    tx.run("memories.remove", id=memory.id)
    log.append(tx, "memory.dropped", memory.project_id, by.id, memory.id)
    memory.state = "dropped"
    return memory


def take_as_it_was(tx: Transaction, by: Author, memory: Memory) -> None:
    """Give an imported entry the state that it had, without announcing it as newly learned."""
    _require_person(by)
    _save(tx, by, memory, "memory.imported")
    former = entries.by_id(tx, memory.supersedes)
    if memory.state == "confirmed" and former and former.state == "confirmed":
        former.state, former.superseded_by = "discarded", memory.id
        _save(tx, by, former, "memory.discarded", memory.id)


def set_pinned(tx: Transaction, by: Author, memory: Memory, *, pinned: bool) -> Memory:
    _require_person(by)
    if memory.state != "confirmed":
        raise RefusedError(f"{memory.id} is {memory.state}. Approve it first.")
    if pinned and memory.sealed:
        raise RefusedError("No briefing shows an encrypted memory, so it takes no pin. Give none.")
    memory.pinned = int(pinned)
    _save(tx, by, memory, "memory.pinned" if pinned else "memory.unpinned")
    return memory


def edit(
    tx: Transaction, by: Author, memory: Memory, correction: Correction, checker: TextChecker
) -> Memory:
    _require_person(by)
    if memory.sealed:
        raise RefusedError(NOT_EDITED)
    old_ties = entries.ties(tx, memory.id)
    old = build(Proposal, vars(memory), ties=old_ties, supersedes=None)
    if correction.content is not None and memory.text == memory.content:
        old.title = None  # it only repeated the old beginning
    given = {name: value for name, value in vars(correction).items() if value is not None}
    new = check(tx, build(Proposal, vars(old) | given), checker)
    if vault := vault_records.find(tx, new.vault):
        raise RefusedError(f"{vault.name} is encrypted. Add a memory there that supersedes this.")
    if new.ties and not memory.project_id:
        raise InputError("Paths belong to one project, and this memory is for all. Give none.")
    fields = {name: getattr(new, name) for name in vars(correction) if name != "ties"}
    corrected = build(Memory, vars(memory) | fields)
    is_moved = {x.path for x in new.ties} != {x.path for x in old_ties}
    if corrected == memory and not is_moved:
        return memory
    if is_moved:
        _tie(tx, memory.id, new.ties)
        corrected.stale = None
    is_news = is_moved or (corrected.text, corrected.commands) != (memory.text, memory.commands)
    if memory.state == "confirmed" and is_news:
        corrected.confirmed_at = corrected.edited_at = tx.now
        tx.run("recollections.outdate", memory_id=memory.id)
        _save(tx, by, corrected, "memory.confirmed", CORRECTED)
    else:
        _save(tx, by, corrected, "memory.edited")
    return corrected


def vouch_for(tx: Transaction, by: Author, memory: Memory, ties: Sequence[Tie]) -> None:
    """The memory holds for these paths as they are now."""
    _require_person(by)
    as_they_were = [(x.path, x.sketch) for x in entries.ties(tx, memory.id)]
    if not memory.stale and as_they_were == [(x.path, x.sketch) for x in ties]:
        return
    _tie(tx, memory.id, ties)
    memory.stale = None
    _save(tx, by, memory, "memory.vouched")


def _tie(tx: Transaction, memory_id: str, ties: Sequence[Tie]) -> None:
    tx.run("memories.untie", id=memory_id)
    for tie in ties:
        tx.run("memories.tie", **vars(tie) | {"memory_id": memory_id})


def _replaced_by(tx: Transaction, memory: Memory, rival: Memory | None) -> list[Memory]:
    """What it supersedes, what a proposal in that line would have, and other copies of its text."""
    found = {each.id: each for each in (memory, rival) if each}
    former = entries.by_id(tx, memory.supersedes)
    while former and former.id not in found:
        found[former.id] = former
        former = None if former.confirmed_at else entries.by_id(tx, former.supersedes)
    copies = map(entries.from_row, tx.all("memories.copies", **vars(memory)))
    found |= {copy.id: copy for copy in copies if copy.state == "confirmed" or copy.forgotten_by}
    return [other for other in found.values() if other.id != memory.id]


def _twin(tx: Transaction, author: Author, proposal: Proposal) -> Memory | None:
    """The person confirms what this finds, so a proposal must then be the same in every part."""
    scope = {**vars(proposal), "project_id": proposal.project_id or ""}
    for twin in map(entries.from_row, tx.all("memories.twins", **scope)):
        parts = ("content", "project_id", "title", "vault", "tags", "commands", "supersedes")
        is_same = all(getattr(twin, part) == getattr(proposal, part) for part in parts)
        is_same &= {x.path for x in entries.ties(tx, twin.id)} == {x.path for x in proposal.ties}
        if twin.id == proposal.supersedes:
            continue  # the same words, with other paths or tags
        if author.name != names.PERSON or twin.state == "confirmed" or is_same:
            return twin
    return None


def _require_person(by: Author) -> None:
    if by.name != names.PERSON:
        raise RefusedError("Only the person decides what is remembered. Propose it instead.")


def _save(tx: Transaction, by: Author, memory: Memory, event: str, how: str | None = None) -> None:
    memory.revision = log.append_numbered(tx, event, memory.project_id, by.id, memory.id, how)
    tx.run("memories.save", **entries.as_row(vars(memory)))
