"""The tools of apiary-memory, with its arguments, defaults and result fields. None can approve."""

from typing import Annotated, Any

from apiary_hooks.errors import InputError
from apiary_hooks.knowledge.memory import changing, entries
from apiary_hooks.knowledge.memory.entries import Memory
from apiary_hooks.mcp.tool import ToolSession, held_between, in_local_zone, refuse_with, tool
from apiary_hooks.redaction import redact
from apiary_hooks.verbs import memories as api
from apiary_hooks.verbs import recall as recalling
from apiary_hooks.verbs import views
from apiary_hooks.verbs.checking import one_of
from apiary_hooks.verbs.context import Context
from apiary_hooks.verbs.memories import NewMemory
from apiary_hooks.verbs.views import View

DEFAULT_DIGEST, DEFAULT_PENDING = 8, 20

_ACTIONS = ("list_pending", "get_by_id", "forget", "restore", "discard_pending")
_VERBS: dict[str, api.Verb] = {"forget": "forget", "restore": "restore", "discard_pending": "drop"}
_TOO_LONG_TO_CUT = 2000
_FOR_THE_PERSON = "Only the person can confirm it, with `apiary memory review`."

Action = Annotated[str, one_of(_ACTIONS)]


@tool(read_only=True, manner="memory")
def recall(
    call: ToolSession,
    query: str,
    limit: int = recalling.DEFAULT_HITS,
    compact: bool = True,
    vaults: list[str] | None = None,
) -> View:
    """Search the team's confirmed memory: facts, conventions and past lessons."""
    with call.quick_look() as ctx:
        found = recalling.search(
            ctx, query, held_between(call, "limit", limit, 1, 50), vaults or []
        )
        doubts = _doubts(ctx, [memory for memory, _ in found.hits])
    call.warnings.append(found.locked_note if found.hits else found.miss)
    results = [
        _listed(memory, doubts)
        | {"score": score, "content": _cut(memory, 160 if compact else None)}
        for memory, score in found.hits
    ]
    return {"query": query, "total": len(results), "pending": found.pending, "results": results}


@tool(manner="memory")
def propose(
    call: ToolSession,
    content: str,
    title: str = "",
    vault: str = entries.DEFAULT_VAULT,
    tags: list[str] | None = None,
    client_id: str = "",
    paths: list[str] | None = None,
    supersedes: str = "",
) -> View:
    """Propose a lasting fact for the person to confirm. paths: the files that it is about."""
    draft = NewMemory(
        content,
        title=_shortened(call, "title", title, changing.MAX_TITLE),
        vault=_shortened(call, "vault", vault, changing.MAX_VAULT),
        tags=_shortened(call, "tags", tags or [], changing.MAX_TAGS),
        client_id=_shortened(call, "client_id", client_id, changing.MAX_CLIENT_ID),
        supersedes=supersedes or None,
        paths=paths or [],
    )
    with call.ctx() as ctx:
        proposed = api.propose(ctx, draft)
    memory = proposed.memory
    result = {"id": memory.id, "state": memory.state, "duplicate": proposed.duplicate}
    if proposed.queued:
        result["queued"] = True
    if proposed.duplicate:
        same = "text" if memory.content == content.strip() else "text or client_id"
        known = f"Nothing new was stored: an entry with this {same} is {memory.state}."
        return result | {"message": known}
    return result | {"vault": memory.vault, "message": f"Proposed. {_FOR_THE_PERSON}"}


@tool(read_only=True, manner="memory")
def get_context(call: ToolSession, limit: int = DEFAULT_DIGEST) -> View:
    """The pinned and newest confirmed memories."""
    limit = held_between(call, "limit", limit, 1, 30)
    with call.quick_look() as ctx:
        found, pending, total = recalling.digest(ctx, limit)
        doubts = _doubts(ctx, found)
    if not found:
        call.warnings.append(f"Nothing is confirmed yet; {pending:,} pending.")
    digest = [_listed(memory, doubts) | {"excerpt": _cut(memory, 200)} for memory in found]
    return {"total": total, "pending": pending, "digest": digest}


@tool(manner="memory")
def manage(
    call: ToolSession, action: Action = _ACTIONS[0], id: str = "", limit: int | None = None
) -> View:
    """List proposals, or read, forget, restore or withdraw one memory by id. Cannot confirm."""
    if action == "list_pending":
        refuse_with(action, id=id or None)
        asked = DEFAULT_PENDING if limit is None else limit
        return _pending(call, held_between(call, "limit", asked, 1, 100))
    refuse_with(action, limit=limit)
    if not id:
        raise InputError(f"{action} needs an id. recall and list_pending give them.")
    with call.ctx() as ctx:
        before = recalling.get(ctx, id)
        if action == "get_by_id":
            (before,) = recalling.revealed(ctx, [before])
            (view,) = recalling.in_full(ctx, [before])
            return in_local_zone(view | {"title": _title(before)})
        (after,) = api.decide(ctx, [before.id], api.MemoryAction(_VERBS[action]))
    result: View = {"id": after.id, "state": after.state}
    if action == "forget":
        result["already" if before.state == "discarded" else "reversible"] = True
    if after.state == "pending":
        call.warnings.append(_FOR_THE_PERSON)
    return result


def _pending(call: ToolSession, limit: int) -> View:
    with call.quick_look() as ctx:
        found = [x for x in recalling.for_review(ctx) if x.state == "pending"]
    listed = [
        {"id": x.id, "title": _title(x), "excerpt": _cut(x, 200), "vault": x.vault}
        | in_local_zone({"created": views.iso(x.created_at)})
        for x in found[:limit]
    ]
    return {
        "total": len(found),
        "returned": len(listed),
        "next": _FOR_THE_PERSON,
        "pending": listed,
    }


def _doubts(ctx: Context, found: list[Memory]) -> dict[str, str | None]:
    return recalling.check_freshness(ctx, only=[memory.id for memory in found])


def _listed(memory: Memory, doubts: dict[str, str | None]) -> View:
    view = {"id": memory.id, "title": _title(memory), "vault": memory.vault, "tags": memory.tags}
    doubt = {"possibly_stale": doubts[memory.id]} if doubts.get(memory.id) else {}
    return view | in_local_zone({"timestamp": views.iso(memory.confirmed_at)}) | doubt


def _title(memory: Memory) -> str:
    return memory.title or " ".join(memory.content.split())[:60]


def _cut(memory: Memory, limit: int | None) -> str:
    is_whole = limit is None or len(memory.content) <= limit
    return memory.content if is_whole else memory.content[: (limit or 1) - 1] + "…"


def _shortened(call: ToolSession, name: str, value: Any, limit: int) -> Any:
    """apiary-memory cuts these. What is far too long is left as it is, to be refused."""
    if not limit < len(value) <= _TOO_LONG_TO_CUT:
        return value
    call.warnings.append(f"{name} was cut to {limit}.")
    # Redacted first, since half a secret has no shape to be known by.
    return (redact(value)[0] if isinstance(value, str) else value)[:limit]
