"""The tools of apiary-memory, with its arguments, defaults and result fields. None can approve."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any

from pydantic import FiniteFloat

from apiary_hooks.errors import InputError
from apiary_hooks.knowledge.memory import changing, entries
from apiary_hooks.knowledge.memory.entries import Memory
from apiary_hooks.redaction import redact
from apiary_hooks.team import board as cards
from apiary_hooks.team import posting
from apiary_hooks.verbs import board as board_verbs
from apiary_hooks.verbs import memory_writes, views
from apiary_hooks.verbs import recall as recalling
from apiary_hooks.verbs.arguments import Arg, refuse_with
from apiary_hooks.verbs.context import Context
from apiary_hooks.verbs.memory_writes import NewMemory
from apiary_hooks.verbs.views import View

READ_ONLY = {"board", "recall", "get_context"}
DEFAULT_DIGEST, DEFAULT_PENDING = 8, 20

_ACTIONS = ("list_pending", "get_by_id", "forget", "restore", "discard_pending")
_VERBS: dict[str, memory_writes.ActionName] = {
    "forget": "forget",
    "restore": "restore",
    "discard_pending": "drop",
}
_TOO_LONG_TO_CUT = 2000
_FOR_THE_PERSON = "Only the person can confirm it, with `apiary memory review`."
_ALWAYS = ("id", "summary", "to", "kind", "stage", "task_id", "refs", "from", "created")
_OF_A_POST = ("id", "created", "ttl", "expires", "queued")
_IF_SET = ("body", "thread_id", "open", "resolved_by", "read_by", "unread_by")
_TIMES = ("created", "expires", "last_seen", "timestamp", "confirmed_at")

Action = Annotated[str, Arg(choices=_ACTIONS)]
Kind = Annotated[str, Arg(choices=cards.KINDS)]
Stage = Annotated[str, Arg(choices=cards.STAGES)]


def say(
    ctx: Context,
    summary: str,
    to: str = "",
    kind: Kind = cards.KINDS[0],
    stage: Stage | None = None,
    task_id: str = "",
    refs: list[str] | None = None,
    ttl: FiniteFloat = posting.DEFAULT_TTL,
    body: str = "",
    reply_to: str = "",
    resolve: bool = False,
) -> View:
    """Post a card to other agents; @NAME mentions. resolve closes the question in reply_to."""
    words = " ".join(summary.split())
    about = (refs or [], ttl, body, task_id, reply_to, resolve)
    card: Mapping[str, Any] = board_verbs.say(ctx, words, to, kind, stage, *about).view
    return _in_local_zone({key: card[key] for key in _OF_A_POST if card[key] is not False})


def board(
    ctx: Context,
    limit: int = cards.DEFAULT_PAGE,
    since: str = "",
    roster: bool = False,
    view: board_verbs.BoardView | None = None,
    thread: str = "",
) -> View:
    """Read other agents' cards, or a card's thread. open: questions. sent: who read yours."""
    reading: board_verbs.Reading[Any]
    if thread:
        asked = limit != cards.DEFAULT_PAGE
        refuse_with("thread", limit=asked, since=since or None, view=view)
        reading = board_verbs.read_thread(ctx, thread)
        found = reading.result.view["thread"]
        page: View = {"reader": reading.reader, "count": len(found), "items": found}
    else:
        limit = _held_between(ctx, "limit", limit, 1, cards.MAX_PAGE)
        reading = board_verbs.read_page(ctx, view or cards.VIEWS[0], since, limit)
        page = reading.result.view
        for note in _notes(page, is_unread=not (since or view)):
            ctx.caller.warn(note)
    if roster:
        page["roster"] = [_member(**row) for row in board_verbs.members(ctx)]
    board_verbs.mark_read(ctx, reading)
    page["items"] = [_item(card) for card in page["items"]]
    return {k: v for k, v in page.items() if k != "note" and (v or k != "since_unknown")}


def _notes(page: View, *, is_unread: bool) -> list[str]:
    notes = [board_verbs.SINCE_UNKNOWN] if page["since_unknown"] else []
    if rest := page["unread"] - page["count"]:
        notes.append(f"{rest:,} more: call again{'' if is_unread else ' with since=cursor'}.")
    if is_unread and not page["count"]:
        notes.append("Nothing unread. view=all also has what your briefings delivered.")
    return notes


def _item(card: View) -> View:
    extras = {key: card[key] for key in _IF_SET if card.get(key)}
    return _in_local_zone({key: card[key] for key in _ALWAYS} | extras)


def _member(name: str, seen_at: float, cards: int) -> View:
    return _in_local_zone({"agent_id": name, "messages": cards, "last_seen": views.iso(seen_at)})


def recall(
    ctx: Context,
    query: str,
    limit: int = recalling.DEFAULT_HITS,
    compact: bool = True,
    vaults: list[str] | None = None,
) -> View:
    """Search the team's confirmed memory: facts, conventions and past lessons."""
    found = recalling.search(ctx, query, _held_between(ctx, "limit", limit, 1, 50), vaults or [])
    doubts = _doubts(ctx, [memory for memory, _ in found.hits])
    ctx.caller.warn(found.locked_note if found.hits else found.miss)
    results = [
        _listed(memory, doubts)
        | {"score": score, "content": _cut(memory, 160 if compact else None)}
        for memory, score in found.hits
    ]
    return {"query": query, "total": len(results), "pending": found.pending, "results": results}


def propose(
    ctx: Context,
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
        title=_shortened(ctx, "title", title, changing.MAX_TITLE),
        vault=_shortened(ctx, "vault", vault, changing.MAX_VAULT),
        tags=_shortened(ctx, "tags", tags or [], changing.MAX_TAGS),
        client_id=_shortened(ctx, "client_id", client_id, changing.MAX_CLIENT_ID),
        supersedes=supersedes or None,
        paths=paths or [],
    )
    proposed = memory_writes.propose(ctx, draft)
    memory = proposed.memory
    result = {"id": memory.id, "state": memory.state, "duplicate": proposed.duplicate}
    if proposed.queued:
        result["queued"] = True
    if proposed.duplicate:
        same = "text" if memory.content == content.strip() else "text or client_id"
        known = f"Nothing new was stored: an entry with this {same} is {memory.state}."
        return result | {"message": known}
    return result | {"vault": memory.vault, "message": f"Proposed. {_FOR_THE_PERSON}"}


def get_context(ctx: Context, limit: int = DEFAULT_DIGEST) -> View:
    """The pinned and newest confirmed memories."""
    limit = _held_between(ctx, "limit", limit, 1, 30)
    found, pending, total = recalling.digest(ctx, limit)
    doubts = _doubts(ctx, found)
    if not found:
        ctx.caller.warn(f"Nothing is confirmed yet; {pending:,} pending.")
    digest = [_listed(memory, doubts) | {"excerpt": _cut(memory, 200)} for memory in found]
    return {"total": total, "pending": pending, "digest": digest}


def manage(
    ctx: Context, action: Action = _ACTIONS[0], id: str = "", limit: int | None = None
) -> View:
    """List proposals, or read, forget, restore or withdraw one memory by id. Cannot confirm."""
    if action == "list_pending":
        refuse_with(action, id=id or None)
        asked = DEFAULT_PENDING if limit is None else limit
        return _pending(ctx, _held_between(ctx, "limit", asked, 1, 100))
    refuse_with(action, limit=limit)
    if not id:
        raise InputError(f"{action} needs an id. recall and list_pending give them.")
    before = recalling.get(ctx, id)
    if action == "get_by_id":
        (before,) = recalling.revealed(ctx, [before])
        return _in_local_zone({**recalling.in_full(ctx, [before])[0], "title": _title(before)})
    (after,) = memory_writes.decide(ctx, [before.id], memory_writes.MemoryAction(_VERBS[action]))
    result: View = {"id": after.id, "state": after.state}
    if action == "forget":
        result["already" if before.state == "discarded" else "reversible"] = True
    if after.state == "pending":
        ctx.caller.warn(_FOR_THE_PERSON)
    return result


def _pending(ctx: Context, limit: int) -> View:
    found = [x for x in recalling.for_review(ctx) if x.state == "pending"]
    listed = [
        {"id": x.id, "title": _title(x), "excerpt": _cut(x, 200), "vault": x.vault}
        | _in_local_zone({"created": views.iso(x.created_at)})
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
    return view | _in_local_zone({"timestamp": views.iso_or_none(memory.confirmed_at)}) | doubt


def _title(memory: Memory) -> str:
    return memory.title or " ".join(memory.content.split())[:60]


def _cut(memory: Memory, limit: int | None) -> str:
    is_whole = limit is None or len(memory.content) <= limit
    return memory.content if is_whole else memory.content[: (limit or 1) - 1] + "…"


def _shortened(ctx: Context, name: str, value: Any, limit: int) -> Any:
    """apiary-memory cuts these. What is far too long is left as it is, to be refused."""
    if not limit < len(value) <= _TOO_LONG_TO_CUT:
        return value
    ctx.caller.warn(f"{name} was cut to {limit}.")
    # Redacted first, since half a secret has no shape to be known by.
    return (redact(value)[0] if isinstance(value, str) else value)[:limit]


def _held_between(ctx: Context, name: str, value: int, low: int, high: int) -> int:
    if not low <= value <= high:
        ctx.caller.warn(f"{name} was held between {low} and {high}.")
    return min(max(value, low), high)


def _in_local_zone(view: dict[str, Any]) -> dict[str, Any]:
    times = (key for key in _TIMES if view.get(key))
    return view | {key: datetime.fromisoformat(view[key]).astimezone().isoformat() for key in times}
