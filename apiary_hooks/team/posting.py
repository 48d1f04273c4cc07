"""Writing to the board: cards, replies, and closing questions."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from apiary_hooks import names
from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction, new_id
from apiary_hooks.errors import InputError, RefusedError
from apiary_hooks.team import agents, board, ids, notices, waking
from apiary_hooks.team.agents import Agent
from apiary_hooks.team.board import Card
from apiary_hooks.text import TextChecker, duration

DEFAULT_TTL, MIN_TTL, MAX_TTL = 86400, 60, 30 * 86400
MAX_SUMMARY, MAX_REFS, MAX_REF = 8000, 20, 500
MAX_OPEN_QUESTIONS = 500
NOT_A_REPLY = "A question begins a thread of its own. Post it without a card to answer."


@dataclass
class NewCard:
    summary: str
    to: str | None = None
    kind: str = board.KINDS[0]
    stage: str | None = None
    refs: Sequence[str] = ()
    ttl: float = DEFAULT_TTL
    body: str = ""
    task_id: str | None = None
    reply_to: str | None = None
    id: str = field(default_factory=lambda: new_id(board.ID_PREFIX))


@dataclass
class Posted:
    card: Card
    notes: list[str] = field(default_factory=list)


def check(draft: NewCard, checker: TextChecker) -> NewCard:
    """The draft as it would be stored."""
    if len(draft.refs) > MAX_REFS:
        raise InputError(f"A card takes up to {MAX_REFS} refs. Nothing was stored: give fewer.")
    is_known = draft.kind in board.KINDS and draft.stage in (None, *board.STAGES)
    if not (is_known and re.fullmatch(board.ID_PREFIX + "[0-9a-f]{16}", draft.id)):
        raise InputError("The card's kind, stage or id is of no known form. Upgrade the hub.")
    return replace(
        draft,
        summary=checker.accept(draft.summary, "card", MAX_SUMMARY),
        to=names.check(checker.accept(draft.to, "recipient", MAX_REF)) if draft.to else None,
        refs=[checker.accept(ref, "ref", MAX_REF) for ref in draft.refs],
        body=checker.body(draft.body),
        task_id=checker.accept(draft.task_id, "task id", MAX_REF) if draft.task_id else None,
    )


def preview(tx: Transaction, author: Agent, checked: NewCard) -> Card:
    """The card, as far as it can be made without looking at the board."""
    lifetime = min(max(checked.ttl, MIN_TTL), MAX_TTL)
    return Card(
        id=checked.id,
        seq=0,
        project_id=author.project_id,
        author=author.name,
        author_id=author.id,
        recipient=checked.to,
        kind=checked.kind,
        stage=checked.stage,
        refs=list(checked.refs),
        summary=checked.summary,
        body=checked.body or None,
        task_id=checked.task_id,
        thread_id=checked.reply_to,
        ttl=lifetime,
        resolved_by=None,
        created_at=tx.now,
        expires_at=board.NEVER if checked.kind == "question" else tx.now + lifetime,
    )


def post(tx: Transaction, author: Agent, draft: NewCard) -> Posted:
    draft = check(draft, TextChecker())
    summary, recipient = draft.summary, draft.to
    answered = board.get(tx, author.project_id, draft.reply_to) if draft.reply_to else None
    first = board.thread(tx, answered)[0] if answered else None
    elsewhere = None if first else _project_of(tx, recipient, author.project_id)
    project_id = elsewhere or author.project_id
    if draft.kind == "question":
        _check_question(tx, author, first)
    card = preview(tx, author, draft)
    card.project_id, card.task_id = project_id, _task_named(tx, project_id, draft.task_id)
    card.thread_id = first.id if first else None
    if first and board.is_open(first):
        card.expires_at = board.NEVER
    card.seq = log.append_numbered(tx, "card.posted", project_id, author.id, card.id, recipient)
    tx.run("cards.add", archived=0, **vars(card) | {"refs": json.dumps(card.refs)})
    posted = Posted(card)
    called = mentions(summary) | set(filter(None, [recipient]))
    if answered and first:
        tx.run("cards.prolong", id=first.id, expires_at=posted.card.expires_at)
        called |= _taking_part(tx, first) - {author.name, names.SCRIPT}
    if card.ttl != draft.ttl:
        posted.notes.append(f"The lifetime was held to {duration(card.ttl)}.")
    if absent := _call_on(tx, posted.card, called):
        posted.notes.append(
            f"No live agent is called {', '.join(absent[:5])}; see `apiary agents`."
        )
    recipients = filter(None, (agents.by_name(tx, project_id, name) for name in sorted(called)))
    posted.notes += filter(None, (waking.warn_sender(tx, author, x) for x in recipients))
    return posted


def resolve(tx: Transaction, by: Agent, card: Card, *, quietly: bool = False) -> Card:
    """Close the question of a card's thread."""
    question = board.thread(tx, card)[0]
    if question.kind != "question":
        raise InputError(f"{question.id} is not a question. `apiary board --open` lists those.")
    if board.is_open(question) and not may_resolve(tx, by, question):
        raise RefusedError(f"{question.id} was put to the person, and only they can close it.")
    if board.is_open(question):
        tx.run("cards.resolve", id=question.id, name=by.name)
        tx.run("cards.start_clocks", id=question.id)
        last = max(each.expires_at for each in board.thread(tx, question))
        tx.run("cards.prolong", id=question.id, expires_at=last)
        log.append(tx, "card.resolved", question.project_id, by.id, question.id)
        if not (quietly or question.author_id == by.id):
            told = f"{by.name} resolved your question: `apiary board {question.id}`."
            notices.add(tx, question.author_id, f"resolved {question.id}", told)
    return board.get(tx, question.project_id, question.id)


def may_resolve(tx: Transaction, by: Agent, card: Card) -> bool:
    called = tx.all("cards.called", id=card.thread_id or card.id)
    return by.host == "person" or names.PERSON not in (row["name"] for row in called)


def _taking_part(tx: Transaction, first: Card) -> set[str]:
    """Whoever has written in a thread, and the agents on whom its first card called."""
    called = (row["name"] for row in tx.all("cards.called", id=first.id))
    known = (agents.by_name(tx, first.project_id, name) for name in called)
    listening = {x.name for x in known if x and x.status != "ended" and x.host != "person"}
    return listening | {card.author for card in board.thread(tx, first)}


def mentions(text: str) -> set[str]:
    """The names after an @ that starts a word, so that an e-mail address calls on nobody."""
    found = re.findall(r"(?<![\w.@/])@([A-Za-z][\w-]*)", text, re.ASCII)
    return {name.upper().rstrip("-_") for name in found}


def _check_question(tx: Transaction, author: Agent, first: Card | None) -> None:
    if first:
        raise InputError(NOT_A_REPLY)
    if board.read(tx, author, "open", limit=1).unread >= MAX_OPEN_QUESTIONS:
        raise RefusedError(f"{MAX_OPEN_QUESTIONS} questions are open already. Resolve some first.")


def _task_named(tx: Transaction, project_id: str, typed: str | None) -> str | None:
    """The id of a task as it is printed. Anything else may name a task that is kept elsewhere."""
    if not typed:
        return None
    rows = ids.matches(tx, "task", project_id, typed) if typed[:2].lower() == "t-" else []
    return ids.short(rows[0]["id"]) if len(rows) == 1 else typed


def _call_on(tx: Transaction, card: Card, called: set[str]) -> list[str]:
    """Record the mentions, and return the names that no live agent answers to."""
    absent = []
    for typed in sorted(called):
        renamed = tx.one("agents.by_former_name", project_id=card.project_id, name=typed)
        name = renamed["name"] if renamed else typed
        tx.run("cards.mention", card_id=card.id, name=name)
        if _project_of(tx, name, card.project_id) != card.project_id:
            absent.append(name)
    return absent


def _project_of(tx: Transaction, recipient: str | None, own: str) -> str | None:
    """The board that a live recipient reads. An agent of another project can hold a file here."""
    if recipient in (None, names.PERSON, names.EVERYONE):
        return own
    row = tx.one("agents.project_of", name=recipient, project_id=own)
    is_near = row and (row["project_id"] == own or not tx.access.token)
    return row["project_id"] if is_near and row["status"] != "ended" else None
