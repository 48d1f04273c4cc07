"""`say` and `board`, with the arguments, defaults and result fields of apiary-memory."""

from typing import Annotated

from pydantic import FiniteFloat

from apiary_hooks.mcp.tool import ToolSession, held_between, in_local_zone, refuse_with, tool
from apiary_hooks.team import board as cards
from apiary_hooks.team import posting
from apiary_hooks.team.posting import NewCard
from apiary_hooks.verbs import board as api
from apiary_hooks.verbs import views
from apiary_hooks.verbs.checking import one_of
from apiary_hooks.verbs.views import View

Kind = Annotated[str, one_of(cards.KINDS)]
Stage = Annotated[str, one_of(cards.STAGES)]
BoardView = Annotated[str, one_of(cards.VIEWS)]

_ALWAYS = ("id", "summary", "to", "kind", "stage", "task_id", "refs", "from", "created")
_OF_A_POST = ("id", "created", "ttl", "expires", "queued")
_IF_SET = ("body", "thread_id", "open", "resolved_by", "read_by", "unread_by")


@tool(manner="memory")
def say(
    call: ToolSession,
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
    draft = NewCard(words, to, kind, stage, refs or [], ttl, body, task_id, reply_to)
    with call.ctx() as ctx:
        card = api.say(ctx, draft, resolves=resolve).view
    return in_local_zone({key: card[key] for key in _OF_A_POST if key in card})


@tool(read_only=True, manner="memory")
def board(
    call: ToolSession,
    limit: int = cards.DEFAULT_PAGE,
    since: str = "",
    roster: bool = False,
    view: BoardView | None = None,
    thread: str = "",
) -> View:
    """Read other agents' cards, or a card's thread. open: questions. sent: who read yours."""
    with call.ctx() as ctx:
        if thread:
            asked = limit != cards.DEFAULT_PAGE
            refuse_with("thread", limit=asked, since=since or None, view=view)
            reading = api.read_thread(ctx, thread)
            found = reading.result.view["thread"]
            page = {"reader": reading.reader, "count": len(found), "items": found}
        else:
            limit = held_between(call, "limit", limit, 1, cards.MAX_PAGE)
            reading = api.read_page(ctx, view or cards.VIEWS[0], since, limit)
            page = reading.result.view
            call.warnings += _notes(page, is_unread=not (since or view))
        if roster:
            page["roster"] = [_member(**row) for row in api.members(ctx)]
        api.mark_read(ctx, reading)
    page["items"] = [_item(card) for card in page["items"]]
    return {k: v for k, v in page.items() if k != "note" and (v or k != "since_unknown")}


def _notes(page: View, *, is_unread: bool) -> list[str]:
    notes = [api.SINCE_UNKNOWN] if page["since_unknown"] else []
    if rest := page["unread"] - page["count"]:
        notes.append(f"{rest:,} more: call again{'' if is_unread else ' with since=cursor'}.")
    if is_unread and not page["count"]:
        notes.append("Nothing unread. view=all also has what your briefings delivered.")
    return notes


def _item(card: View) -> View:
    extras = {key: card[key] for key in _IF_SET if card.get(key)}
    return in_local_zone({key: card[key] for key in _ALWAYS} | extras)


def _member(name: str, seen_at: float, cards: int) -> View:
    return in_local_zone({"agent_id": name, "messages": cards, "last_seen": views.iso(seen_at)})
