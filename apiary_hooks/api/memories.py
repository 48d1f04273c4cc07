"""Proposing, deciding on and searching memories."""

from __future__ import annotations

import getpass
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from apiary_hooks.api import views
from apiary_hooks.api.views import View
from apiary_hooks.api.visit import Visit
from apiary_hooks.coordination import names
from apiary_hooks.coordination.agents import Agent
from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import InputError, StoreError
from apiary_hooks.memory import changing, entries, freshness, index
from apiary_hooks.memory.changing import Proposal, Proposed
from apiary_hooks.memory.entries import Memory, Tie
from apiary_hooks.memory.index import MemoryIndex
from apiary_hooks.text import Intake, counted
from apiary_hooks.vault import keyrings, records
from apiary_hooks.vault.records import Vault

DEFAULT_HITS = 10
MAX_QUERY = 65_536

Deed = Callable[[Transaction, Agent, Memory], Memory]


@dataclass
class Draft:
    content: str
    title: str | None = None
    vault: str = entries.DEFAULT_VAULT
    tags: Sequence[str] = ()
    client_id: str | None = None
    supersedes: str | None = None
    paths: Sequence[str] = ()
    scope: str = "project"


@dataclass
class Recalled:
    hits: list[tuple[Memory, float]]
    pending: int
    locked: int  # confirmed entries that could not be searched

    @property
    def locked_note(self) -> str:
        unsearched = counted(self.locked, "memory", "memories")
        note = f"Not searched: {unsearched} in a vault that only the person can unlock."
        return note * bool(self.locked)

    @property
    def miss(self) -> str:
        pending = f"Not searched: {counted(self.pending, 'pending proposal')}." * bool(self.pending)
        return " ".join(filter(None, ["No confirmed memory matches.", pending, self.locked_note]))


def propose(visit: Visit, draft: Draft, then: Deed | None = None) -> Proposed:
    """`then` is done to the entry in the same transaction."""
    if draft.scope != "project" and draft.paths:
        raise InputError("Paths belong to one project. Leave them out, or keep to this project.")
    proposal = Proposal(
        content=draft.content,
        project_id=visit.place.project_id if draft.scope == "project" else None,
        person=login_name(),
        title=draft.title,
        vault=draft.vault,
        tags=draft.tags,
        client_id=draft.client_id,
        supersedes=draft.supersedes,
    )
    with visit.store.read() as tx:
        vault = records.find(tx, draft.vault)
    if vault:
        return _propose_sealed(visit, vault, draft, proposal, then)
    proposal.ties = _ties(visit, draft) if draft.scope == "project" else ()
    with visit.store.write() as tx:
        author = visit.actor(tx)
        proposed = changing.propose(tx, author, proposal)
        if then:
            proposed.memory = then(tx, author, proposed.memory)
    visit.tell_of_redaction(proposed.redacted)
    known = proposed.memory
    if proposed.duplicate and (draft.paths or draft.supersedes or draft.tags or draft.client_id):
        visit.caller.warn(f"{known.id} stays as it was. To change it, supersede it.")
    index_now(visit)
    return proposed


def _propose_sealed(
    visit: Visit, vault: Vault, draft: Draft, proposal: Proposal, then: Deed | None
) -> Proposed:
    if draft.paths:
        raise InputError("No hook reads a locked vault, so its memories take no paths. Give none.")
    intake = Intake()
    with visit.store.read() as tx:
        new = changing.check(tx, proposal, intake)
    words = keyrings.words_of(new.title, new.content, new.tags, new.client_id)
    if not (sealed := visit.keyring.seal(vault.id, words)):
        raise records.locked(vault)
    stored = Proposal("", new.project_id, new.person, vault=vault.name, sealed=sealed)
    stored.supersedes = new.supersedes
    twins = (
        x
        for x in _opened(visit).values()
        if x.vault == vault.name and x.state != "discarded" and x.id != new.supersedes
        if x.content == new.content or (new.client_id and x.client_id == new.client_id)
    )
    twin = next(twins, None)
    with visit.store.write() as tx:
        author = visit.actor(tx)
        memory = entries.get(tx, twin.id) if twin else changing.add(tx, author, stored)
        memory = then(tx, author, memory) if then else memory
    visit.tell_of_redaction(intake.redacted)
    return Proposed(memory, duplicate=bool(twin), redacted=intake.redacted)


def decide(visit: Visit, ids: Sequence[str], deed: Deed) -> list[Memory]:
    """Do something to the entries named, all or none. Only the person reaches other projects'."""
    with visit.store.write() as tx:
        by = visit.actor(tx)
        project_id = None if by.name == names.PERSON else visit.place.project_id
        decided = [deed(tx, by, entries.get(tx, typed, project_id)) for typed in ids]
    index_now(visit)
    return decided


def approving(visit: Visit, *, pin: bool = False, content: str | None = None) -> Deed:
    """Confirm an entry, as holding for its files as they are now. Even if one is gone."""

    def approve(tx: Transaction, by: Agent, memory: Memory) -> Memory:
        was_doubted = memory.state == "confirmed" and memory.stale
        if content is not None and content.replace("\r\n", "\n") != memory.content:
            changing.edit(tx, by, memory, content, intake := Intake())
            visit.tell_of_redaction(intake.redacted)
        memory = changing.confirm(tx, by, memory, pin=pin)
        if memory.project_id == visit.place.project_id and visit.checkout.is_present:
            ties = []
            for old in entries.ties(tx, memory.id):
                now = freshness.tie(visit.checkout, old.kind, old.path)
                is_gone = old.sketch is not None and now.sketch is None
                ties.append(old if is_gone and not (was_doubted or memory.supersedes) else now)
            changing.vouch_for(tx, by, memory, ties)
        return memory

    return approve


def search(visit: Visit, query: str, limit: int, vaults: Sequence[str] = ()) -> Recalled:
    if len(query) > MAX_QUERY:
        raise InputError(f"The query is over {MAX_QUERY:,} characters. Ask with fewer words.")
    project_id = visit.place.project_id
    hits = MemoryIndex(visit.store, project_id).search(query, limit, vaults)
    with visit.store.read() as tx:
        pending = entries.count(tx, project_id, "pending")
        sealed = [
            x
            for x in records.sealed_entries(tx, project_id)
            if x.state == "confirmed"
            and (not vaults or entries.label(x.vault) in map(entries.label, vaults))
        ]
    opened = _opened(visit) if sealed else {}
    if readable := [opened[x.id] for x in sealed if x.id in opened]:
        hits = index.rank([*readable, *(memory for memory, _ in hits)], query, limit)
    return Recalled(hits, pending, locked=len(sealed) - len(readable))


def revealed(visit: Visit, memories: Sequence[Memory]) -> list[Memory]:
    """With their words, if they are in a vault that is unlocked."""
    opened = _opened(visit) if any(memory.sealed for memory in memories) else {}
    return [opened.get(memory.id, memory) for memory in memories]


def _opened(visit: Visit) -> dict[str, Memory]:
    words = visit.keyring.read(visit.store, visit.place.project_id)
    with visit.store.read() as tx:
        found = [x for x in records.sealed_entries(tx, visit.place.project_id) if x.id in words]
    return {x.id: Memory(**vars(x) | json.loads(words[x.id])) for x in found}


def neighbours(visit: Visit, memory: Memory, limit: int) -> tuple[Memory | None, list[Memory]]:
    """For a review: what the entry would replace, and the confirmed ones that are most like it."""
    with visit.store.read() as tx:
        former = entries.by_id(tx, memory.supersedes)
    hits = search(visit, memory.text, limit + 2).hits
    similar = [other for other, _ in hits if other.id not in (memory.id, memory.supersedes)]
    is_in_force = former and former.state != "discarded"
    return revealed(visit, [former])[0] if former and is_in_force else None, similar[:limit]


def check_freshness(visit: Visit, seconds: float = 30) -> None:
    freshness.check(visit.store, visit.checkout, visit.place.project_id, None, seconds)


def in_full(visit: Visit, memories: Sequence[Memory]) -> list[View]:
    with visit.store.read() as tx:
        return [views.memory(memory, entries.ties(tx, memory.id)) for memory in memories]


def index_now(visit: Visit) -> None:
    """Spares the next hook the work. The write stands even if this fails."""
    with suppress(StoreError):
        MemoryIndex(visit.store, visit.place.project_id, patience=30).catch_up()


def login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


def _ties(visit: Visit, draft: Draft) -> list[Tie]:
    """The paths given or, without any, the files that the text names."""
    paths = [(target.kind, target.path) for target in visit.own_targets(draft.paths)]
    if not paths and visit.checkout.is_present:
        named = freshness.files_named_in(draft.content[: changing.MAX_CONTENT], visit.checkout)
        paths = [("file", path) for path in named[: changing.MAX_TIES]]
    ties = [freshness.tie(visit.checkout, kind, path) for kind, path in paths]
    for tie in (tie for tie in ties if tie.sketch is None and tie.kind != "glob"):
        visit.caller.warn(f"There is no {tie.path} yet. If that is a slip, supersede this memory.")
    return ties
