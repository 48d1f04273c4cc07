"""Proposing, deciding on and searching memories."""

from __future__ import annotations

import getpass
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
from apiary_hooks.memory import changing, entries, freshness
from apiary_hooks.memory.changing import Proposal, Proposed
from apiary_hooks.memory.entries import Memory, Tie
from apiary_hooks.memory.index import MemoryIndex
from apiary_hooks.text import counted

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

    @property
    def miss(self) -> str:
        unsearched = f" Not searched: {counted(self.pending, 'pending proposal')}."
        return "No confirmed memory matches." + unsearched * bool(self.pending)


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
        ties=_ties(visit, draft) if draft.scope == "project" else (),
    )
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


def decide(visit: Visit, ids: Sequence[str], deed: Deed) -> list[Memory]:
    """Do something to the entries named, all or none. Only the person reaches other projects'."""
    with visit.store.write() as tx:
        by = visit.actor(tx)
        project_id = None if by.name == names.PERSON else visit.place.project_id
        decided = [deed(tx, by, entries.get(tx, typed, project_id)) for typed in ids]
    index_now(visit)
    return decided


def approving(visit: Visit, *, pin: bool = False) -> Deed:
    """Confirm an entry, as holding for its files as they are now. Even if one is gone."""

    def approve(tx: Transaction, by: Agent, memory: Memory) -> Memory:
        was_doubted = memory.state == "confirmed" and memory.stale
        memory = changing.confirm(tx, by, memory, pin=pin)
        if memory.project_id == visit.place.project_id:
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
        return Recalled(hits, entries.count(tx, project_id, "pending"))


def check_freshness(visit: Visit) -> None:
    freshness.check(visit.store, visit.checkout, visit.place.project_id)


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
    if not paths:
        named = freshness.files_named_in(draft.content[: changing.MAX_CONTENT], visit.checkout)
        paths = [("file", path) for path in named[: changing.MAX_TIES]]
    ties = [freshness.tie(visit.checkout, kind, path) for kind, path in paths]
    for tie in (tie for tie in ties if tie.sketch is None and tie.kind != "glob"):
        visit.caller.warn(f"There is no {tie.path} yet. If that is a slip, supersede this memory.")
    return ties
