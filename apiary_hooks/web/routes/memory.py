"""Memories. Any token can propose, and only the person's can confirm."""

from itertools import islice
from typing import Annotated

from apiary_hooks.db import log
from apiary_hooks.errors import InputError
from apiary_hooks.knowledge.memory import entries
from apiary_hooks.knowledge.memory.entries import Memory
from apiary_hooks.verbs import memories, memory_history, recall
from apiary_hooks.verbs.checking import one_of
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.memories import MemoryAction, NewMemory
from apiary_hooks.verbs.views import View
from apiary_hooks.web import shapes
from apiary_hooks.web.endpoint import (
    DEFAULT_PAGE,
    IN_PROJECT,
    Cursor,
    HttpCall,
    Limit,
    Seq,
    endpoint,
    paged,
)
from apiary_hooks.web.shapes import Page

_ALL = f"{IN_PROJECT}/memories"
_ONE = f"{_ALL}/{{memory}}"


@endpoint("GET", _ALL, Page[shapes.Memory])
def list_memories(
    call: HttpCall,
    q: str = "",
    state: Annotated[str, one_of(entries.STATES)] = "confirmed",
    cursor: Cursor = "",
    limit: Limit = DEFAULT_PAGE,
) -> View:
    """The entries in a state, oldest first; or with `q`, the confirmed that match it best."""
    ctx = call.ctx()
    if q:
        if cursor or state != "confirmed":
            raise InputError("A search gives one page of confirmed entries. Give only q and limit.")
        recalled = recall.search(ctx, q, limit)
        shown = recall.in_full(ctx, [memory for memory, _ in recalled.hits])
        scored = [x | {"score": hit[1]} for x, hit in zip(shown, recalled.hits, strict=True)]
        return {
            "items": scored,
            "next": None,
            "pending": recalled.pending,
            "locked": recalled.locked,
        }
    found = recall.in_states(ctx, [state])
    keyed = ({"at": x.created_at, "id": x.id, "memory": x} for x in found)
    page = paged(keyed, ["at", "id"], cursor, limit)
    return page | {"items": _shown(ctx, [item["memory"] for item in page["items"]])}


@endpoint("POST", _ALL, shapes.Memory, 201)
def propose(
    call: HttpCall,
    content: str,
    title: str | None = None,
    vault: str = entries.DEFAULT_VAULT,
    tags: list[str] | None = None,
    paths: list[str] | None = None,
    client_id: str | None = None,
    supersedes: str | None = None,
    scope: Annotated[str, one_of(("project", "user"))] = "project",
    confirm: bool = False,
) -> Result:
    """Propose a memory. The person can `confirm` it at once."""
    if confirm:
        call.require_person("confirm a memory")
    ctx = call.ctx()
    draft = NewMemory(content, title, vault, tags or [], client_id, supersedes, paths or [], scope)
    proposed = memories.propose(ctx, draft, MemoryAction("approve") if confirm else None)
    return _result(ctx, proposed.memory, duplicate=proposed.duplicate)


@endpoint("GET", _ONE, shapes.Memory)
def get_memory(call: HttpCall, memory: str) -> View:
    """One entry."""
    ctx = call.ctx()
    return _shown(ctx, [recall.get(ctx, memory)])[0]


@endpoint("POST", f"{_ONE}/approve", shapes.Memory)
def approve(call: HttpCall, memory: str, content: str | None = None, pin: bool = False) -> Result:
    """Confirm an entry, perhaps with other `content`, or vouch for a stale one. For the person."""
    call.require_person("confirm a memory")
    return _decide(call.ctx(), memory, MemoryAction("approve", pin, content))


@endpoint("POST", f"{_ONE}/reject", shapes.Memory)
def reject(call: HttpCall, memory: str) -> Result:
    """Discard a proposal, or agree with an agent that forgot an entry. For the person."""
    call.require_person("reject a memory")
    return _decide(call.ctx(), memory, MemoryAction("reject"))


@endpoint("POST", f"{_ONE}/forget", shapes.Memory)
def forget(call: HttpCall, memory: str) -> Result:
    """Discard an entry. The person reviews what agents forget."""
    return _decide(call.ctx(), memory, MemoryAction("forget"))


@endpoint("POST", f"{_ONE}/restore", shapes.Memory)
def restore_memory(call: HttpCall, memory: str) -> Result:
    """Undo `forget`. What is the person's to confirm again is pending."""
    return _decide(call.ctx(), memory, MemoryAction("restore"))


@endpoint("GET", f"{IN_PROJECT}/journal", Page[shapes.JournalLine])
def read_journal(call: HttpCall, cursor: Seq | None = None, limit: Limit = DEFAULT_PAGE) -> View:
    """What was learned, replaced and forgotten, newest first."""
    found = list(islice(memory_history.lines(call.ctx(), cursor or log.END), limit + 1))
    return {"items": found[:limit], "next": str(found[limit - 1]["seq"]) if found[limit:] else None}


def _decide(ctx: Context, typed: str, action: MemoryAction) -> Result:
    memory = recall.get(ctx, typed)
    return _result(ctx, memories.decide(ctx, [memory.id], action)[0])


def _result(ctx: Context, memory: Memory, **more: object) -> Result:
    return Result(_shown(ctx, [memory])[0] | more, f"That memory is {memory.state}.")


def _shown(ctx: Context, found: list[Memory]) -> list[View]:
    return recall.in_full(ctx, recall.revealed(ctx, found))
