"""Memories. Any token can propose, and only the person's can confirm."""

from itertools import islice
from typing import Annotated

from apiary_hooks.api import journal, memories, recalling
from apiary_hooks.api.checking import one_of
from apiary_hooks.api.memories import Deed, Draft
from apiary_hooks.api.views import View
from apiary_hooks.api.visit import Result, Visit
from apiary_hooks.coordination import log
from apiary_hooks.errors import InputError
from apiary_hooks.memory import entries
from apiary_hooks.memory.entries import Memory
from apiary_hooks.server import shapes
from apiary_hooks.server.endpoint import (
    DEFAULT_PAGE,
    IN_PROJECT,
    Call,
    Cursor,
    Limit,
    Seq,
    endpoint,
    paged,
)
from apiary_hooks.server.shapes import Page

_ALL = f"{IN_PROJECT}/memories"
_ONE = f"{_ALL}/{{memory}}"


@endpoint("GET", _ALL, Page[shapes.Memory])
def list_memories(
    call: Call,
    q: str = "",
    state: Annotated[str, one_of(entries.STATES)] = "confirmed",
    cursor: Cursor = "",
    limit: Limit = DEFAULT_PAGE,
) -> View:
    """The entries in a state, oldest first; or with `q`, the confirmed that match it best."""
    visit = call.visit()
    if q:
        if cursor or state != "confirmed":
            raise InputError("A search gives one page of confirmed entries. Give only q and limit.")
        recalled = recalling.search(visit, q, limit)
        shown = recalling.in_full(visit, [memory for memory, _ in recalled.hits])
        scored = [x | {"score": hit[1]} for x, hit in zip(shown, recalled.hits, strict=True)]
        return {
            "items": scored,
            "next": None,
            "pending": recalled.pending,
            "locked": recalled.locked,
        }
    found = recalling.in_states(visit, [state])
    keyed = ({"at": x.created_at, "id": x.id, "memory": x} for x in found)
    page = paged(keyed, ["at", "id"], cursor, limit)
    return page | {"items": _shown(visit, [item["memory"] for item in page["items"]])}


@endpoint("POST", _ALL, shapes.Memory, 201)
def propose(
    call: Call,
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
    visit = call.visit()
    draft = Draft(content, title, vault, tags or [], client_id, supersedes, paths or [], scope)
    proposed = memories.propose(visit, draft, Deed("approve") if confirm else None)
    return _result(visit, proposed.memory, duplicate=proposed.duplicate)


@endpoint("GET", _ONE, shapes.Memory)
def get_memory(call: Call, memory: str) -> View:
    """One entry."""
    visit = call.visit()
    return _shown(visit, [recalling.get(visit, memory)])[0]


@endpoint("POST", f"{_ONE}/approve", shapes.Memory)
def approve(call: Call, memory: str, content: str | None = None, pin: bool = False) -> Result:
    """Confirm an entry, perhaps with other `content`, or vouch for a stale one. For the person."""
    call.require_person("confirm a memory")
    return _decide(call.visit(), memory, Deed("approve", pin, content))


@endpoint("POST", f"{_ONE}/reject", shapes.Memory)
def reject(call: Call, memory: str) -> Result:
    """Discard a proposal, or agree with an agent that forgot an entry. For the person."""
    call.require_person("reject a memory")
    return _decide(call.visit(), memory, Deed("reject"))


@endpoint("POST", f"{_ONE}/forget", shapes.Memory)
def forget(call: Call, memory: str) -> Result:
    """Discard an entry. The person reviews what agents forget."""
    return _decide(call.visit(), memory, Deed("forget"))


@endpoint("POST", f"{_ONE}/restore", shapes.Memory)
def restore_memory(call: Call, memory: str) -> Result:
    """Undo `forget`. What is the person's to confirm again is pending."""
    return _decide(call.visit(), memory, Deed("restore"))


@endpoint("GET", f"{IN_PROJECT}/journal", Page[shapes.JournalLine])
def read_journal(call: Call, cursor: Seq | None = None, limit: Limit = DEFAULT_PAGE) -> View:
    """What was learned, replaced and forgotten, newest first."""
    found = list(islice(journal.lines(call.visit(), cursor or log.END), limit + 1))
    return {"items": found[:limit], "next": str(found[limit - 1]["seq"]) if found[limit:] else None}


def _decide(visit: Visit, typed: str, deed: Deed) -> Result:
    memory = recalling.get(visit, typed)
    return _result(visit, memories.decide(visit, [memory.id], deed)[0])


def _result(visit: Visit, memory: Memory, **more: object) -> Result:
    return Result(_shown(visit, [memory])[0] | more, f"That memory is {memory.state}.")


def _shown(visit: Visit, found: list[Memory]) -> list[View]:
    return recalling.in_full(visit, recalling.revealed(visit, found))
