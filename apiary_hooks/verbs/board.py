"""Posting to the board and reading it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic

from apiary_hooks import names
from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import InputError
from apiary_hooks.team import board, posting
from apiary_hooks.team.agents import Agent
from apiary_hooks.team.board import Card, CardPage, Delivery
from apiary_hooks.team.posting import NewCard
from apiary_hooks.text import TextChecker, blockquote, counted, duration, one_line
from apiary_hooks.verbs import views
from apiary_hooks.verbs.arguments import Arg, Body
from apiary_hooks.verbs.context import Context, Result, Shown
from apiary_hooks.verbs.definition import Outage, verb
from apiary_hooks.verbs.paging import Cursor, Page
from apiary_hooks.verbs.views import (
    CardView,
    View,
)

SINCE_UNKNOWN = "That card is not on this board any more, so this starts from the oldest."

_EMPTY = {
    "unread": "No unread cards. --all shows the board.",
    "all": "No cards.",
    "open": "No question is open.",
    "sent": "You have no card on the board.",
}


BoardView = Annotated[str, Arg(choices=board.VIEWS)]


class PostedCard(CardView):
    notes: list[str]
    redacted: list[str]
    queued: bool


class ThreadView(CardView):
    thread: list[CardView]


class BoardPage(Page[CardView]):
    since_unknown: bool


@dataclass
class Reading(Generic[Shown]):
    """Cards stay unread until the interface has delivered them and calls `mark_read`."""

    reader: str
    card_ids: list[str]
    result: Result[Shown]


@verb("post_card", route="POST /board")
def say(
    ctx: Context,
    summary: Annotated[str, Arg(metavar="TEXT", stdin_limit=posting.MAX_SUMMARY)],
    to: Annotated[str, Arg("Who it is for. Others are not told, and can look it up.", "NAME")]
    | None = None,
    kind: Annotated[
        str, Arg("What it is. A question stays until it is resolved.", choices=board.KINDS)
    ] = board.KINDS[0],
    stage: Annotated[str, Arg("Where the work stands.", choices=board.STAGES)] | None = None,
    refs: Annotated[Sequence[str], Arg("Files, commits or addresses.")] = (),
    ttl: Annotated[
        float, Arg("Its lifetime: 24h unless given, held between 60s and 30d.", "TIME")
    ] = posting.DEFAULT_TTL,
    body: Body = "",
    task_id: Annotated[str, Arg("The task that it is about.", "ID")] = "",
    reply_to: Annotated[
        str, Arg("Add it to this card's thread, and call its author.", "CARD")
    ] = "",
    resolve: Annotated[bool, Arg("In a reply: close the question.")] = False,
) -> Result[PostedCard]:
    """Post a card. @NAME and @ALL in its text are mentions."""
    if resolve and not reply_to:
        raise InputError("Only a reply can resolve a question. Name the card that it answers.")
    draft = NewCard(summary, to, kind, stage, refs, ttl, body, task_id, reply_to or None)
    draft = posting.check(draft, checker := TextChecker())  # so that no secret is queued or sent
    result = _post(ctx, draft, resolve)
    ctx.tell_of_redaction(checker.redacted)
    result.view["redacted"] = checker.redacted
    return result


def _queued(ctx: Context, draft: NewCard, resolves: bool) -> tuple[View, Result[PostedCard]]:
    if draft.kind == "question" and draft.reply_to:
        raise InputError(posting.NOT_A_REPLY)
    with ctx.store.write() as tx:
        view = views.card(posting.preview(tx, ctx.actor(tx), draft))
    told = f"Queued {draft.id}. It reaches the board when the hub is back."
    queued: PostedCard = {**view, "notes": [], "redacted": [], "queued": True}
    return {"draft": draft, "resolves": resolves}, Result(queued, told)


@verb("cards.post", _queued)
def _post(ctx: Context, draft: NewCard, resolves: bool) -> Result[PostedCard]:
    with ctx.store.write() as tx:
        author = ctx.actor(tx)
        posted = posting.post(tx, author, draft)
        if resolves and not posting.may_resolve(tx, author, posted.card):
            resolves = False
            posted.notes.append("The question stays open, since it was put to the person.")
        if resolves:
            posting.resolve(tx, author, posted.card, quietly=True)
        card = board.get(tx, posted.card.project_id, posted.card.id)
        if draft.reply_to:
            _note_seen(tx, author, board.get(tx, card.project_id, draft.reply_to))
    for note in posted.notes:
        ctx.caller.warn(note)
    lasting = "until the question is resolved" if board.stays(card) else f"for {duration(card.ttl)}"
    return Result(
        {**views.card(card), "notes": posted.notes, "redacted": [], "queued": False},
        f"Posted {card.id} as {card.author}, {lasting}."
        + (" The question is resolved." if resolves else ""),
    )


@verb("resolve_question", Outage.REFUSE, "POST /board/{card}/resolve")
def resolve(ctx: Context, card: str) -> Result[CardView]:
    """Close a question."""
    with ctx.store.write() as tx:
        agent = ctx.actor(tx)
        question = posting.resolve(tx, agent, board.get(tx, agent.project_id, card))
        _note_seen(tx, agent, question)
    return Result(views.card(question), f"{question.id} is resolved, by {question.resolved_by}.")


def _note_seen(tx: Transaction, by: Agent, card: Card) -> None:
    """What the person has answered needs them no more."""
    if by.name == names.PERSON:
        board.mark_read(tx, by, [card])


@verb("get_thread", route="GET /board/{card}")
def thread(ctx: Context, card: str) -> ThreadView:
    """Show a card with its whole thread, which is marked read."""
    mark_read(ctx, reading := read_thread(ctx, card))
    return reading.result.view


@verb("list_cards", route="GET /board")
def listing(
    ctx: Context,
    view: BoardView = "all",
    cursor: Cursor = "",
    limit: Annotated[int, Arg(between=(1, board.MAX_PAGE))] = board.MAX_PAGE,
) -> BoardPage:
    """List cards, oldest first. Only the view `unread` marks them read."""
    reading = read_page(ctx, view, cursor, limit)
    if view == "unread":
        mark_read(ctx, reading)
    page = reading.result.view
    further = page["cursor"] if page["unread"] > page["count"] else None
    return {"items": page["items"], "next": further, "since_unknown": page["since_unknown"]}


@verb("cards.thread", Outage.READ_HERE)
def read_thread(ctx: Context, card_id: str) -> Reading[ThreadView]:
    """The view is that of the card named, with all of its thread under `thread`."""
    with ctx.store.write() as tx:
        reader = ctx.actor(tx)
        named = board.get(tx, reader.project_id, card_id)
        cards = board.thread(tx, named)
        items, texts = _shown(tx, reader, cards)
    view: ThreadView = {**items[cards.index(named)], "thread": items}
    return Reading(reader.name, [card.id for card in cards], Result(view, "\n\n".join(texts)))


@verb("cards.page", Outage.READ_HERE)
def read_page(ctx: Context, view: str, since: str | None, limit: int) -> Reading[View]:
    with ctx.store.write() as tx:
        reader = ctx.actor(tx)
        page = board.read(tx, reader, view, since=since, limit=limit)
        items, texts = _shown(tx, reader, page.items)
    view = "all" if since and view == "unread" else view
    note = _note(page, view)
    fields = {
        "reader": reader.name,
        "cursor": page.cursor,
        "unread": page.unread,
        "count": len(page.items),
        "since_unknown": page.since_unknown,
        "note": note or None,
        "items": items,
    }
    text = "\n\n".join(filter(None, [*(texts or [_EMPTY[view]]), note]))
    return Reading(reader.name, [card.id for card in page.items], Result(fields, text))


def mark_read(ctx: Context, reading: Reading[Any]) -> None:
    if reading.card_ids:
        _mark_read(ctx, reading.card_ids)


@verb("cards.mark_read", Outage.WRITE_HERE)
def _mark_read(ctx: Context, card_ids: list[str]) -> None:
    with ctx.store.write() as tx:
        reader = ctx.actor(tx)
        found = (board.find(tx, reader.project_id, card_id) for card_id in card_ids)
        board.mark_read(tx, reader, filter(None, found))


@verb("cards.members", Outage.READ_HERE)
def members(ctx: Context) -> list[View]:
    """Who is here or has a card on the board."""
    with ctx.store.read() as tx:
        return list(map(dict, tx.all("cards.roster", project_id=ctx.project_id)))


def _shown(tx: Transaction, reader: Agent, cards: list[Card]) -> tuple[list[CardView], list[str]]:
    own = {card.id: board.delivery(tx, card) for card in cards if card.author_id == reader.id}
    items = list(map(views.card, cards))
    for item in (item for item in items if item["id"] in own):
        item["read_by"], item["unread_by"] = own[item["id"]].read_by, own[item["id"]].unread_by
    return items, [_card_text(card, own.get(card.id)) for card in cards]


def _note(page: CardPage, view: str) -> str:
    notes = [SINCE_UNKNOWN] if page.since_unknown else []
    if rest := page.unread - len(page.items):
        flag = f" --{view}" if view in ("open", "sent") else ""
        further = "" if view == "unread" else f"{flag} --since {page.cursor}"
        notes.append(f"{counted(rest, 'more card')}: run `apiary board{further}`.")
    return " ".join(notes)


def _card_text(card: Card, delivery: Delivery | None) -> str:
    facts = (
        card.author + (f" to {card.recipient}" if card.recipient else ""),
        views.local_time(card.created_at),
        "open question"
        if board.is_open(card)
        else (card.kind if card.kind != board.KINDS[0] else ""),
        card.resolved_by and f"resolved by {card.resolved_by}",
        card.stage,
        card.id,
        card.thread_id and f"in reply to {card.thread_id}",
    )
    words = [
        card.summary + (f"\n\n{card.body}" if card.body else ""),
        *([f"task: {one_line(card.task_id, posting.MAX_REF)}"] if card.task_id else []),
        *(f"ref: {one_line(ref, posting.MAX_REF)}" for ref in card.refs),
    ]
    lines = ["  ".join(filter(None, facts)), blockquote("\n".join(words))]
    if delivery:
        pending = f"; not yet by {', '.join(delivery.unread_by)}" if delivery.unread_by else ""
        lines.append(f"  Read by {', '.join(delivery.read_by) or 'nobody'}{pending}.")
    return "\n".join(lines)
