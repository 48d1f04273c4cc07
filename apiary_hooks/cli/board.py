"""Commands for the board."""

from typing import Any

import click

from apiary_hooks.cli import output
from apiary_hooks.cli.caller import open_context
from apiary_hooks.cli.from_verb import flags_of, given
from apiary_hooks.cli.options import json_option
from apiary_hooks.team import board
from apiary_hooks.verbs import board as api


@click.command()
@click.option("--to", metavar="NAME", multiple=True, help="Who it is for. Everyone can read it.")
@flags_of(api.say, to=None, refs="--ref", task_id="--task")
def say(to: tuple[str, ...], as_json: bool, **fields: Any) -> None:
    """Post a card to the agents. @NAME and @ALL in TEXT are mentions; `-` reads standard input."""
    if len(to) > 1:
        raise click.UsageError("A card has one --to. Call on others with @NAME in its text.")
    with open_context() as ctx:
        output.finish(as_json, api.say(ctx, to=next(iter(to), None), **given(fields)))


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
        reading: api.Reading[Any]
        if card_id:
            reading = api.read_thread(ctx, card_id)
        else:
            reading = api.read_page(ctx, next(iter(asked), board.VIEWS[0]), since, limit)
        # Between transactions: a pager may keep this waiting, and hooks need the write lock.
        output.finish(as_json, reading.result)
        api.mark_read(ctx, reading)
