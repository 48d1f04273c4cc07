"""Cards and their threads."""

from typing import Annotated

from pydantic import Field

from apiary_hooks.team import board, posting
from apiary_hooks.team.posting import NewCard
from apiary_hooks.verbs import board as cards
from apiary_hooks.verbs.checking import one_of
from apiary_hooks.verbs.context import Result
from apiary_hooks.verbs.views import View
from apiary_hooks.web import shapes
from apiary_hooks.web.endpoint import IN_PROJECT, Cursor, HttpCall, endpoint
from apiary_hooks.web.shapes import Page


@endpoint("GET", f"{IN_PROJECT}/board", Page[shapes.Card])
def list_cards(
    call: HttpCall,
    view: Annotated[str, one_of(board.VIEWS)] = "all",
    cursor: Cursor = "",
    limit: Annotated[int, Field(ge=1, le=board.MAX_PAGE)] = board.MAX_PAGE,
) -> View:
    """Cards, oldest first. Only the view `unread` marks them read."""
    reading = cards.read_page(ctx := call.ctx(), view, cursor, limit)
    if view == "unread":
        cards.mark_read(ctx, reading)
    page = reading.result.view
    further = page["cursor"] if page["unread"] > page["count"] else None
    return {"items": page["items"], "next": further, "since_unknown": page["since_unknown"]}


@endpoint("POST", f"{IN_PROJECT}/board", shapes.Card, 201)
def post_card(
    call: HttpCall,
    summary: str,
    body: str = "",
    to: str | None = None,
    kind: Annotated[str, one_of(board.KINDS)] = board.KINDS[0],
    stage: Annotated[str, one_of(board.STAGES)] | None = None,
    refs: list[str] | None = None,
    ttl: Annotated[int, Field(ge=posting.MIN_TTL, le=posting.MAX_TTL)] = posting.DEFAULT_TTL,
    task_id: str | None = None,
    reply_to: str | None = None,
    resolve: bool = False,
) -> Result:
    """Post a card. With `reply_to` it joins that thread, and `resolve` closes its question."""
    draft = NewCard(summary, to, kind, stage, refs or [], ttl, body, task_id, reply_to)
    return cards.say(call.ctx(), draft, resolves=resolve)


@endpoint("GET", f"{IN_PROJECT}/board/{{card}}", shapes.Thread)
def get_thread(call: HttpCall, card: str) -> Result:
    """A card with its whole thread, which is marked read."""
    reading = cards.read_thread(ctx := call.ctx(), card)
    cards.mark_read(ctx, reading)
    return reading.result


@endpoint("POST", f"{IN_PROJECT}/board/{{card}}/resolve", shapes.Card)
def resolve_question(call: HttpCall, card: str) -> Result:
    """Close a question."""
    return cards.resolve(call.ctx(), card)
