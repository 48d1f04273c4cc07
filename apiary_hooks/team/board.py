"""Reading the board: expiring cards that a project's agents and its person write to each other."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import NotFoundError
from apiary_hooks.formats.records import build
from apiary_hooks.team.agents import Agent

KINDS = ("data", "handoff", "result", "question")
STAGES = ("start", "handoff", "done", "blocked")
VIEWS = ("unread", "all", "open", "sent")
DEFAULT_PAGE, MAX_PAGE = 20, 100
ID_PREFIX = "card_"
NEVER = 2e11  # when the cards of an open question expire

# A card's urgency for one reader.
FOR_ALL, FOR_READER = 1, 2


@dataclass
class Card:
    """A message on the board, for everyone or for one recipient."""

    id: str
    seq: int
    project_id: str
    author: str
    author_id: str
    recipient: str | None
    kind: str
    stage: str | None
    refs: list[str]
    summary: str
    body: str | None
    task_id: str | None
    thread_id: str | None
    ttl: float
    resolved_by: str | None
    created_at: float
    expires_at: float
    urgency: int = 0


class CardPage(NamedTuple):
    items: list[Card]
    unread: int  # waiting before this page was read
    cursor: str | None
    since_unknown: bool


class Delivery(NamedTuple):
    read_by: list[str]
    unread_by: list[str]  # of those that it calls on by name


def is_open(card: Card) -> bool:
    return card.kind == "question" and not card.resolved_by


def stays(card: Card) -> bool:
    return card.expires_at > NEVER / 2


def get(tx: Transaction, project_id: str, typed: str) -> Card:
    if card := find(tx, project_id, typed):
        return card
    raise NotFoundError(f"No single card {typed!r:.40} is on this board; see `apiary board --all`.")


def thread(tx: Transaction, card: Card) -> list[Card]:
    return [_card(row) for row in tx.all("cards.thread", id=card.thread_id or card.id)]


def open_questions(tx: Transaction, project_id: str, limit: int) -> list[Card]:
    view = {"view": "open", "reader_id": "", "after": 0}
    return [_card(x) for x in tx.all("cards.live", project_id=project_id, limit=limit, **view)]


def threads(tx: Transaction, project_id: str, skipped: int, limit: int) -> list[list[Card]]:
    rows = tx.all("cards.threads", project_id=project_id, skipped=skipped, limit=limit)
    return [thread(tx, _card(row)) for row in rows]


def delivery(tx: Transaction, card: Card) -> Delivery:
    readers = tx.all("cards.readers", id=card.id)
    reached = {card.author, *(name for x in readers for name in (x["name"], x["former_name"]))}
    return Delivery(
        read_by=[row["name"] for row in readers],
        unread_by=[
            x["name"] for x in tx.all("cards.called", id=card.id) if x["name"] not in reached
        ],
    )


def read(
    tx: Transaction,
    reader: Agent,
    view: str = VIEWS[0],
    *,
    since: str | None = None,
    limit: int = DEFAULT_PAGE,
) -> CardPage:
    """A page of one view, oldest first. After the card `since`, read cards are shown too.

    They stay unread until the caller has delivered them and calls `mark_read`.
    """
    board = {"project_id": reader.project_id, "reader_id": reader.id}
    start = find(tx, reader.project_id, since) if since else None
    rows = tx.all(
        "cards.live",
        after=start.seq if start else 0,
        view="all" if since and view == "unread" else view,
        limit=min(limit, MAX_PAGE),
        **board,
    )
    last = rows[-1] if rows else vars(start) if start else tx.one("cards.cursor", **board)
    return CardPage(
        items=[_card(row) for row in rows],
        unread=rows[0]["total"] if rows else 0,
        cursor=last["id"] if last else None,
        since_unknown=bool(since and not start),
    )


def unread(
    tx: Transaction, reader: Agent, limit: int, *, mentions_only: bool = False
) -> tuple[list[Card], int]:
    """The most urgent cards that the reader has not seen, and how many there are in all."""
    rows = tx.all(
        "cards.unread",
        project_id=reader.project_id,
        reader_id=reader.id,
        name=reader.name,
        mentions_only=int(mentions_only),
        limit=limit,
    )
    return [_card(row) for row in rows], rows[0]["total"] if rows else 0


def mentioning(
    tx: Transaction, project_id: str, name: str, reader_id: str, limit: int
) -> list[Card]:
    reader = {"project_id": project_id, "reader_id": reader_id, "name": name}
    return [_card(row) for row in tx.all("cards.unread", mentions_only=1, limit=limit, **reader)]


def mark_read(tx: Transaction, reader: Agent, cards: Iterable[Card]) -> None:
    for card in cards:
        tx.run("cards.mark_read", card_id=card.id, reader_id=reader.id)


def find(tx: Transaction, project_id: str, typed: str) -> Card | None:
    digits = typed.strip().lower().removeprefix(ID_PREFIX)
    if not (digits.isascii() and digits.isalnum() and len(digits) >= 4):
        return None
    rows = tx.all("cards.by_prefix", project_id=project_id, prefix=ID_PREFIX + digits)
    return _card(rows[0]) if len(rows) == 1 else None


def _card(row: Any) -> Card:
    return build(Card, row, refs=json.loads(row["refs"]))
