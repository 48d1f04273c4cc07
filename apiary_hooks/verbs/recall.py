"""Finding memories and showing them, with their words if their vault is open."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, NotRequired

from apiary_hooks.errors import InputError, NotFoundError
from apiary_hooks.knowledge.memory import entries, freshness, index, vault_records
from apiary_hooks.knowledge.memory.entries import Memory, Tie
from apiary_hooks.knowledge.memory.index import MemoryIndex
from apiary_hooks.knowledge.search import model_files
from apiary_hooks.text import counted
from apiary_hooks.verbs import paging, views
from apiary_hooks.verbs.arguments import Arg, Id
from apiary_hooks.verbs.context import Context
from apiary_hooks.verbs.definition import Outage, verb
from apiary_hooks.verbs.paging import DEFAULT_PAGE, Cursor, Limit, Page
from apiary_hooks.verbs.views import (
    MemoryView,
    View,
)

DEFAULT_HITS = 10
MAX_QUERY = 65_536


@dataclass
class Recalled:
    hits: list[tuple[Memory, float]]
    pending: int
    locked: int  # confirmed entries that could not be searched

    @property
    def locked_note(self) -> str:
        unsearched = counted(self.locked, "memory", "memories")
        note = f"Not searched: {unsearched} in a vault that only the person can unlock."
        return note if self.locked else ""

    @property
    def miss(self) -> str:
        pending = (
            f"Not searched: {counted(self.pending, 'pending proposal')}." if self.pending else ""
        )
        return " ".join(filter(None, ["No confirmed memory matches.", pending, self.locked_note]))


class MemoryPage(Page[MemoryView]):
    pending: NotRequired[int]  # these two count what a search could not look at
    locked: NotRequired[int]


@verb("list_memories", route="GET /memories")
def page(
    ctx: Context,
    q: str = "",
    state: Annotated[str, Arg(choices=entries.STATES)] = "confirmed",
    cursor: Cursor = "",
    limit: Limit = DEFAULT_PAGE,
) -> MemoryPage:
    """List the entries in a state, oldest first; or with `q`, the confirmed that match it best."""
    if not q:
        found = paging.paged(in_states(ctx, [state]), lambda x: (x.created_at, x.id), cursor, limit)
        return {"items": shown(ctx, found["items"]), "next": found["next"]}
    if cursor or state != "confirmed":
        raise InputError("A search gives one page of confirmed entries. Give only q and limit.")
    recalled = search(ctx, q, limit)
    items = scored(ctx, recalled)
    return {"items": items, "next": None, "pending": recalled.pending, "locked": recalled.locked}


@verb("get_memory", route="GET /memories/{memory}")
def show(ctx: Context, memory: Id) -> MemoryView:
    """Show one entry."""
    return shown(ctx, [get(ctx, memory)])[0]


@verb("memories.search", Outage.READ_HERE)
def search(ctx: Context, query: str, limit: int, vaults: Sequence[str] = ()) -> Recalled:
    if len(query) > MAX_QUERY:
        raise InputError(f"The query is over {MAX_QUERY:,} characters. Ask with fewer words.")
    project_id = ctx.project_id
    by_meaning = model_files.is_usable()
    hits = MemoryIndex(ctx.store, project_id).search(query, limit, vaults, by_meaning=by_meaning)
    with ctx.store.read() as tx:
        pending = entries.count(tx, project_id, "pending")
        sealed = [
            x
            for x in vault_records.sealed_entries(tx, project_id)
            if x.state == "confirmed"
            and (not vaults or entries.label(x.vault) in map(entries.label, vaults))
        ]
    words = opened(ctx) if sealed else {}
    if readable := [words[x.id] for x in sealed if x.id in words]:
        hits = index.rank([*readable, *(memory for memory, _ in hits)], query, limit)
    return Recalled(hits, pending, locked=len(sealed) - len(readable))


@verb("memories.get", Outage.READ_HERE)
def get(ctx: Context, typed: str, *, anywhere: bool = False) -> Memory:
    with ctx.store.read() as tx:
        return entries.get(tx, typed, None if anywhere else ctx.project_id)


@verb("memories.rival", Outage.READ_HERE)
def rival(ctx: Context, typed: str) -> Memory | None:
    """The entry that has replaced this one, and is in force."""
    with ctx.store.read() as tx:
        return entries.successor(tx, entries.get(tx, typed))


@verb("memories.list", Outage.READ_HERE)
def in_states(ctx: Context, states: Sequence[str]) -> list[Memory]:
    with ctx.store.read() as tx:
        return [x for state in states for x in entries.in_state(tx, ctx.project_id, state)]


@verb("memories.for_review", Outage.READ_HERE)
def for_review(ctx: Context) -> list[Memory]:
    with ctx.store.read() as tx:
        return entries.for_review(tx, ctx.project_id)


@verb("memories.digest", Outage.READ_HERE)
def digest(ctx: Context, limit: int) -> tuple[list[Memory], int, int]:
    """The pinned and the newest, and how many are pending and confirmed."""
    project_id = ctx.project_id
    with ctx.store.read() as tx:
        pending, total = (entries.count(tx, project_id, state) for state in entries.STATES[:2])
        return entries.foremost(tx, project_id, limit), pending, total


@verb("memories.encrypted_vaults", Outage.READ_HERE)
def encrypted_vaults(ctx: Context) -> list[str]:
    with ctx.store.read() as tx:
        return [vault.name for vault in vault_records.everywhere(tx)]


@verb("memories.ties", Outage.READ_HERE)
def ties(ctx: Context, ids: Sequence[str]) -> list[list[Tie]]:
    """Of each entry; none for one that is not found."""
    found: list[list[Tie]] = [[] for _ in ids]
    with ctx.store.read() as tx:
        for typed, tied in zip(ids, found, strict=True):
            with suppress(NotFoundError):
                tied += entries.ties(tx, entries.get(tx, typed).id)
    return found


def in_full(ctx: Context, memories: Sequence[Memory]) -> list[MemoryView]:
    return list(map(views.memory, memories, ties(ctx, [memory.id for memory in memories])))


def shown(ctx: Context, memories: Sequence[Memory]) -> list[MemoryView]:
    return in_full(ctx, revealed(ctx, memories))


def scored(ctx: Context, recalled: Recalled) -> list[MemoryView]:
    found = in_full(ctx, [memory for memory, _ in recalled.hits])
    return [view | {"score": hit[1]} for view, hit in zip(found, recalled.hits, strict=True)]


def revealed(ctx: Context, memories: Sequence[Memory]) -> list[Memory]:
    """With their words, if they are in a vault that is unlocked."""
    words = opened(ctx) if any(memory.sealed for memory in memories) else {}
    return [words.get(memory.id, memory) for memory in memories]


@verb("memories.opened", Outage.READ_HERE)
def opened(ctx: Context) -> dict[str, Memory]:
    words = ctx.keyring.read(ctx.store, ctx.project_id)
    with ctx.store.read() as tx:
        found = [x for x in vault_records.sealed_entries(tx, ctx.project_id) if x.id in words]
    return {x.id: Memory(**vars(x) | json.loads(words[x.id])) for x in found}


def neighbours(ctx: Context, memory: Memory, limit: int) -> tuple[Memory | None, list[Memory]]:
    """For a review: what the entry would replace, and the confirmed ones that are most like it."""
    former = rival(ctx, memory.id)
    with suppress(NotFoundError):
        if memory.supersedes and not former:
            former = get(ctx, memory.supersedes, anywhere=True)
    hits = search(ctx, memory.text, limit + 2).hits
    similar = [other for other, _ in hits if other.id not in (memory.id, memory.supersedes)]
    is_in_force = former and former.state != "discarded"
    return revealed(ctx, [former])[0] if former and is_in_force else None, similar[:limit]


def check_freshness(
    ctx: Context, seconds: float = 30, only: list[str] | None = None
) -> dict[str, str | None]:
    """Flag confirmed memories by the checkout as it is, or clear their flags."""
    if not ctx.checkout.is_present:
        return {}
    tied = _to_check(ctx, only)
    if freshness.are_news(doubts := freshness.judge(ctx.checkout, tied, seconds), tied):
        _flag(ctx, doubts)
    return doubts


@verb("memories.to_check", Outage.READ_HERE)
def _to_check(ctx: Context, only: list[str] | None) -> list[View]:
    with ctx.store.read() as tx:
        return entries.ties_to_check(tx, ctx.project_id, only)


@verb("memories.flag", Outage.WRITE_HERE)
def _flag(ctx: Context, doubts: dict[str, str | None]) -> None:
    with ctx.store.write() as tx:
        freshness.flag(tx, ctx.project_id, doubts)
