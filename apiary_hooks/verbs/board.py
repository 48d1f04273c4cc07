"""Posting to the board and reading it."""

from __future__ import annotations

from dataclasses import dataclass, replace

from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import InputError
from apiary_hooks.team import board, posting
from apiary_hooks.team.agents import Agent
from apiary_hooks.team.board import Card, CardPage, Delivery
from apiary_hooks.team.posting import NewCard
from apiary_hooks.text import TextChecker, blockquote, counted, duration, one_line
from apiary_hooks.verbs import views
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.definition import Outage, operation
from apiary_hooks.verbs.views import View

SINCE_UNKNOWN = "That card is not on this board any more, so this starts from the oldest."

_EMPTY = {
    "unread": "No unread cards. --all shows the board.",
    "all": "No cards.",
    "open": "No question is open.",
    "sent": "You have no card on the board.",
}


@dataclass
class Reading:
    """Cards stay unread until the interface has delivered them and calls `mark_read`."""

    reader: str
    card_ids: list[str]
    result: Result


def say(ctx: Context, draft: NewCard, *, resolves: bool) -> Result:
    if resolves and not draft.reply_to:
        raise InputError("Only a reply can resolve a question. Name the card that it answers.")
    draft = posting.check(draft, checker := TextChecker())  # so that no secret is queued or sent
    result = _post(ctx, draft, resolves)
    ctx.tell_of_redaction(checker.redacted)
    return replace(result, view=result.view | {"redacted": checker.redacted})


def _queued(ctx: Context, draft: NewCard, resolves: bool) -> tuple[View, Result]:
    if draft.kind == "question" and draft.reply_to:
        raise InputError(posting.NOT_A_REPLY)
    with ctx.store.write() as tx:
        view = views.card(posting.preview(tx, ctx.actor(tx), draft))
    told = f"Queued {draft.id}. It reaches the board when the hub is back."
    return {"draft": draft, "resolves": resolves}, Result(
        view | {"notes": [], "queued": True}, told
    )


@operation("cards.post", _queued)
def _post(ctx: Context, draft: NewCard, resolves: bool) -> Result:
    with ctx.store.write() as tx:
        author = ctx.actor(tx)
        posted = posting.post(tx, author, draft)
        if resolves:
            posting.resolve(tx, author, posted.card, quietly=True)
        card = board.get(tx, posted.card.project_id, posted.card.id)
    for note in posted.notes:
        ctx.caller.warn(note)
    lasting = "until the question is resolved" if board.stays(card) else f"for {duration(card.ttl)}"
    return Result(
        views.card(card) | {"notes": posted.notes},
        f"Posted {card.id} as {card.author}, {lasting}." + " The question is resolved." * resolves,
    )


@operation("cards.resolve", Outage.REFUSE)
def resolve(ctx: Context, card_id: str) -> Result:
    with ctx.store.write() as tx:
        agent = ctx.actor(tx)
        question = posting.resolve(tx, agent, board.get(tx, agent.project_id, card_id))
    return Result(views.card(question), f"{question.id} is resolved, by {question.resolved_by}.")


@operation("cards.thread", Outage.READ_HERE)
def read_thread(ctx: Context, card_id: str) -> Reading:
    """The view is that of the card named, with all of its thread under `thread`."""
    with ctx.store.write() as tx:
        reader = ctx.actor(tx)
        named = board.get(tx, reader.project_id, card_id)
        cards = board.thread(tx, named)
        items, texts = _shown(tx, reader, cards)
    view = items[cards.index(named)] | {"thread": items}
    return Reading(reader.name, [card.id for card in cards], Result(view, "\n\n".join(texts)))


@operation("cards.page", Outage.READ_HERE)
def read_page(ctx: Context, view: str, since: str | None, limit: int) -> Reading:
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


def mark_read(ctx: Context, reading: Reading) -> None:
    if reading.card_ids:
        _mark_read(ctx, reading.card_ids)


@operation("cards.mark_read", Outage.WRITE_HERE)
def _mark_read(ctx: Context, card_ids: list[str]) -> None:
    with ctx.store.write() as tx:
        reader = ctx.actor(tx)
        found = (board.find(tx, reader.project_id, card_id) for card_id in card_ids)
        board.mark_read(tx, reader, filter(None, found))


@operation("cards.members", Outage.READ_HERE)
def members(ctx: Context) -> list[View]:
    """Who is here or has a card on the board."""
    with ctx.store.read() as tx:
        return list(map(dict, tx.all("cards.roster", project_id=ctx.place.project_id)))


def _shown(tx: Transaction, reader: Agent, cards: list[Card]) -> tuple[list[View], list[str]]:
    own = {card.id: board.delivery(tx, card) for card in cards if card.author_id == reader.id}
    items = [views.card(card) | (vars(own[card.id]) if card.id in own else {}) for card in cards]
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
        "open question" if board.is_open(card) else card.kind * (card.kind != board.KINDS[0]),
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
