"""Commands for the board."""

from __future__ import annotations

from typing import Any

import click

from apiary_hooks.cli import output
from apiary_hooks.cli.caller import open_context
from apiary_hooks.cli.options import body_option, json_option, seconds, text_or_stdin
from apiary_hooks.team import board, posting
from apiary_hooks.team.posting import NewCard
from apiary_hooks.verbs import board as api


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
    help="What it is. A question stays until it is resolved.",
)
@click.option(
    "--stage", type=click.Choice(board.STAGES, case_sensitive=False), help="Where the work stands."
)
@click.option("--ref", "refs", multiple=True, help="A file, commit or address. Repeatable.")
@click.option(
    "--ttl",
    type=seconds,
    default=posting.DEFAULT_TTL,
    metavar="TIME",
    help="Its lifetime: 24h unless given, held between 60s and 30d.",
)
@body_option
@click.option("--task", "task_id", metavar="ID", help="The task that it is about.")
@click.option(
    "--reply-to", metavar="CARD", help="Add it to this card's thread, and call its author."
)
@click.option("--resolve", "resolves", is_flag=True, help="With --reply-to: close the question.")
@json_option
def say(
    text: str, to: tuple[str, ...], body: str | None, resolves: bool, as_json: bool, **fields: Any
) -> None:
    """Post a card. @NAME and @ALL in TEXT are mentions; `-` reads standard input."""
    if len(to) > 1:
        raise click.UsageError("A card has one --to. Call on others with @NAME in its text.")
    text = text_or_stdin(text, posting.MAX_SUMMARY)
    draft = NewCard(text, to=next(iter(to), None), body=body or "", **fields)
    with open_context() as ctx:
        output.finish(as_json, api.say(ctx, draft, resolves=resolves))


@click.command()
@click.argument("card_id", metavar="CARD")
@json_option
def resolve(card_id: str, as_json: bool) -> None:
    """Close a question."""
    with open_context() as ctx:
        output.finish(as_json, api.resolve(ctx, card_id))


@click.command("board")
@click.argument("card_id", required=False)
@click.option("--since", metavar="CARD", help="Show the cards after this one, read or not.")
@click.option("--all", "all_", is_flag=True, help="Start from the oldest card, read or not.")
@click.option("--open", "open_", is_flag=True, help="Show the questions that are not resolved.")
@click.option("--sent", is_flag=True, help="Show your own cards, and who has read each.")
@click.option(
    "--limit",
    type=click.IntRange(1, board.MAX_PAGE),
    default=board.DEFAULT_PAGE,
    show_default=True,
    help="Cards on a page.",
)
@json_option
def read_board(
    card_id: str | None, since: str | None, limit: int, as_json: bool, **flags: bool
) -> None:
    """Read your unread cards, oldest first, or one card with its thread."""
    asked = [name.rstrip("_") for name, is_set in flags.items() if is_set]
    if len(asked) + bool(card_id) > 1 or (since and (card_id or flags["all_"])):
        raise click.UsageError(
            "Give a card, --since, --all, --open or --sent, and not two of them."
        )
    with open_context() as ctx:
        if card_id:
            reading = api.read_thread(ctx, card_id)
        else:
            reading = api.read_page(ctx, next(iter(asked), board.VIEWS[0]), since, limit)
        # Between transactions: a pager may keep this waiting, and hooks need the write lock.
        output.finish(as_json, reading.result)
        api.mark_read(ctx, reading)
