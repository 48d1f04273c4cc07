"""The board: expiring cards that a project's agents and its person write to each other."""

from __future__ import annotations

import json
import re

from apiary_hooks.coordination import log, names
from apiary_hooks.db.store import new_id
from apiary_hooks.errors import InputError
from apiary_hooks.record import Record
from apiary_hooks.text import Intake, duration

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

    from apiary_hooks.coordination.agents import Agent
    from apiary_hooks.db.store import Transaction

KINDS = ("data", "handoff", "result")
STAGES = ("start", "handoff", "done", "blocked")
DEFAULT_TTL, MIN_TTL, MAX_TTL = 86400, 60, 30 * 86400
DEFAULT_PAGE, MAX_PAGE = 20, 100
MAX_SUMMARY, MAX_REFS, MAX_REF = 8000, 20, 500

# A card's urgency for one reader.
FOR_ALL, FOR_READER = 1, 2


class Card(Record):
    id: str
    seq: int
    author: str
    recipient: str | None
    kind: str
    stage: str | None
    refs: list[str]
    summary: str
    created_at: float
    expires_at: float
    urgency: int = 0


class Posted(Record):
    card: Card
    redacted: list[str]
    notes: list[str]


class Page(Record):
    items: list[Card]
    unread: int  # waiting before this page was read
    cursor: str | None
    since_unknown: bool


def post(
    tx: Transaction,
    author: Agent,
    summary: str,
    *,
    to: str | None = None,
    kind: str = KINDS[0],
    stage: str | None = None,
    refs: Sequence[str] = (),
    ttl: float = DEFAULT_TTL,
) -> Posted:
    if len(refs) > MAX_REFS:
        raise InputError(f"A card takes up to {MAX_REFS} refs. Nothing was stored: give fewer.")
    intake = Intake()
    summary = intake.accept(summary, "card", MAX_SUMMARY)
    recipient = names.check(intake.accept(to, "recipient", MAX_REF)) if to else None
    lifetime = min(max(ttl, MIN_TTL), MAX_TTL)
    project_id = _project_of(tx, recipient, author.project_id) or author.project_id
    card_id = new_id("card_")
    tx.run(
        "cards.add",
        id=card_id,
        seq=log.append(tx, "card.posted", project_id, author.id, card_id, recipient),
        project_id=project_id,
        author_id=author.id,
        recipient=recipient,
        kind=kind,
        stage=stage,
        refs=json.dumps([intake.accept(ref, "ref", MAX_REF) for ref in refs]),
        summary=summary,
        expires_at=tx.now + lifetime,
    )
    called = mentions(summary) | set(filter(None, [recipient]))
    for name in called:
        tx.run("cards.mention", card_id=card_id, name=name)

    notes = []
    if lifetime != ttl:
        notes.append(f"The lifetime was held to {duration(lifetime)}.")
    if absent := sorted(name for name in called if _project_of(tx, name, project_id) != project_id):
        notes.append(f"No live agent is called {', '.join(absent[:5])}; see `apiary agents`.")
    return Posted(card=get(tx, project_id, card_id), redacted=intake.redacted, notes=notes)


def mentions(text: str) -> set[str]:
    """The names after an @ that starts a word, so that an e-mail address calls on nobody."""
    found = re.findall(r"(?<![\w.@/])@([A-Za-z][\w-]*)", text, re.ASCII)
    return {name.upper().rstrip("-_") for name in found}


def get(tx: Transaction, project_id: str, card_id: str) -> Card:
    if row := tx.one("cards.one", project_id=project_id, id=card_id):
        return _card(row)
    raise InputError(f"No card {card_id:.40} is on this board; see `apiary board --all`.")


def read(
    tx: Transaction,
    reader: Agent,
    *,
    since: str | None = None,
    everything: bool = False,
    limit: int = DEFAULT_PAGE,
) -> Page:
    """The reader's unread cards, oldest first; or all after the card `since`; or `everything`.

    They stay unread until the caller has delivered them and calls `mark_read`.
    """
    board = {"project_id": reader.project_id, "reader_id": reader.id}
    start = tx.one("cards.one", id=since, **board) if since else None
    rows = tx.all(
        "cards.live",
        after=start["seq"] if start else 0,
        unread_only=int(not (since or everything)),
        limit=min(limit, MAX_PAGE),
        **board,
    )
    cards = [_card(row) for row in rows]
    last = rows[-1] if rows else start or tx.one("cards.cursor", **board)
    return Page(
        items=cards,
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


def mark_read(tx: Transaction, reader: Agent, cards: Iterable[Card]) -> None:
    for card in cards:
        tx.run("cards.mark_read", card_id=card.id, reader_id=reader.id)


def _project_of(tx: Transaction, recipient: str | None, own: str) -> str | None:
    """The board that a live recipient reads. An agent of another project can hold a file here."""
    if recipient in (None, names.PERSON, names.EVERYONE):
        return own
    row = tx.one("agents.project_of", name=recipient, project_id=own)
    return row["project_id"] if row and row["status"] != "ended" else None


def _card(row: Any) -> Card:
    return Card(**{**row, "refs": json.loads(row["refs"])})
