"""Commands for the board."""

from __future__ import annotations

import textwrap

import click

from apiary_hooks.api import views
from apiary_hooks.cli import output
from apiary_hooks.cli.options import json_option, seconds, text_or_stdin
from apiary_hooks.cli.shell import transaction, visiting
from apiary_hooks.coordination import board
from apiary_hooks.coordination.board import Card, Page
from apiary_hooks.text import counted, duration, one_line


@click.command()
@click.argument("text")
@click.option(
    "--to", metavar="NAME", multiple=True, help="Who it is for. Everyone can still read it."
)
@click.option(
    "--kind",
    type=click.Choice(board.KINDS, case_sensitive=False),
    default=board.KINDS[0],
    show_default=True,
    help="What it is.",
)
@click.option(
    "--stage", type=click.Choice(board.STAGES, case_sensitive=False), help="Where the work stands."
)
@click.option("--ref", "refs", multiple=True, help="A file, commit or address. Repeatable.")
@click.option(
    "--ttl",
    type=seconds,
    default=board.DEFAULT_TTL,
    metavar="TIME",
    help="Its lifetime: 24h unless given, held between 60s and 30d.",
)
@json_option
def say(
    text: str,
    to: tuple[str, ...],
    kind: str,
    stage: str | None,
    refs: tuple[str, ...],
    ttl: int,
    as_json: bool,
) -> None:
    """Post a card. @NAME and @ALL in TEXT are mentions; `-` reads standard input."""
    if len(to) > 1:
        raise click.UsageError("A card has one --to. Call on others with @NAME in its text.")
    text = text_or_stdin(text, board.MAX_SUMMARY)
    with transaction() as (visit, tx):
        author = visit.actor(tx)
        posted = board.post(
            tx, author, text, to=next(iter(to), None), kind=kind, stage=stage, refs=refs, ttl=ttl
        )
    card = posted.card
    output.report(
        as_json,
        views.card(card) | {"redacted": posted.redacted, "notes": posted.notes},
        f"Posted {card.id} as {card.author}, for {duration(card.expires_at - card.created_at)}.",
    )
    visit.tell_of_redaction(posted.redacted)
    for note in posted.notes:
        output.warn(note)


@click.command("board")
@click.argument("card_id", required=False)
@click.option("--since", metavar="CARD", help="Show the cards after this one, read or not.")
@click.option("--all", "everything", is_flag=True, help="Start from the oldest card, read or not.")
@click.option(
    "--limit",
    type=click.IntRange(1, board.MAX_PAGE),
    default=board.DEFAULT_PAGE,
    show_default=True,
    help="Cards on a page.",
)
@json_option
def read_board(
    card_id: str | None, since: str | None, everything: bool, limit: int, as_json: bool
) -> None:
    """Read your unread cards, oldest first, or one card in full."""
    if sum(map(bool, (card_id, since, everything))) > 1:
        raise click.UsageError("Give a card, --since or --all, and not two of them.")
    with visiting() as visit:
        with visit.store.write() as tx:
            reader = visit.actor(tx)
            if card_id:
                cards = [board.get(tx, reader.project_id, card_id)]
                view, text = views.card(cards[0]), _card_text(cards[0])
            else:
                page = board.read(tx, reader, since=since, everything=everything, limit=limit)
                cards = page.items
                view, text = _page(page, reader.name, by_cursor=bool(since or everything))
        # Between transactions: a pager may keep this waiting, and hooks need the write lock.
        output.report(as_json, view, text)
        with visit.store.write() as tx:
            board.mark_read(tx, reader, cards)


def _page(page: Page, reader: str, by_cursor: bool) -> tuple[views.View, str]:
    note = _note(page, by_cursor)
    view = {
        "reader": reader,
        "cursor": page.cursor,
        "unread": page.unread,
        "count": len(page.items),
        "since_unknown": page.since_unknown,
        "note": note or None,
        "items": [views.card(card) for card in page.items],
    }
    empty = "No cards." if by_cursor else "No unread cards. --all shows the board."
    parts = [_card_text(card) for card in page.items] or [empty]
    return view, "\n\n".join(filter(None, [*parts, note]))


def _note(page: Page, by_cursor: bool) -> str:
    notes = []
    if page.since_unknown:
        notes.append("That card is not on this board any more, so this starts from the oldest.")
    if rest := page.unread - len(page.items):
        command = f"apiary board --since {page.cursor}" if by_cursor else "apiary board"
        notes.append(f"{counted(rest, 'more card')}: run `{command}`.")
    return " ".join(notes)


def _card_text(card: Card) -> str:
    facts = (
        card.author + (f" to {card.recipient}" if card.recipient else ""),
        views.local_time(card.created_at),
        card.kind if card.kind != board.KINDS[0] else None,
        card.stage,
        card.id,
    )
    # The bar keeps a card's own lines from passing for another card's heading.
    body = [card.summary, *(f"ref: {one_line(ref, board.MAX_REF)}" for ref in card.refs)]
    quoted = textwrap.indent("\n".join(body), "  | ", lambda line: True)
    return f"{'  '.join(filter(None, facts))}\n{quoted}"
