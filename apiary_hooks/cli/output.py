"""What commands print. Text from agents is never read as markup or as terminal escapes."""

import json
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click

from apiary_hooks.errors import RefusedError
from apiary_hooks.hub import links
from apiary_hooks.text import printable
from apiary_hooks.verbs.context import Result

CONTEXT = "apiary.context"

_DIFF_COLOURS = {"+": "green", "-": "red"}
_NARROWEST = 80
_UNWRAPPED = 10_000


class Styled(str):
    """Text that is safe to print already, with styles of our own."""


def say(text: str, colour: str | None = None, *, to_errors: bool = False) -> None:
    click.secho(printable(text), fg=colour, err=to_errors)


def diff(text: str, *, to_errors: bool = False) -> None:
    for line in text.split("\n"):
        say(line.expandtabs(4), _DIFF_COLOURS.get(line[:1]), to_errors=to_errors)


def asks(question: str) -> bool:
    """No answer at all is no."""
    try:
        return click.confirm(printable(question), err=True)
    except click.Abort:
        click.echo(err=True)
        return False


def choice(question: str, words: Sequence[str]) -> str:
    """The first letter of the word that is typed, in full or by that letter. Enter skips."""
    keys = click.Choice([*words, *(word[0] for word in words)], case_sensitive=False)
    return str(click.prompt(question, type=keys, default="s", show_choices=False)[0])


def confirm(question: str, *, is_given: bool, kept: str = "Nothing was changed.") -> None:
    if not (is_given or asks(question)):
        raise RefusedError(f"{kept} Answer y, or pass --yes.")


def warn(text: str) -> None:
    click.secho(printable(text), fg="yellow", err=True)


def emit(value: object) -> None:
    """Where there are two stores, each object of an answer says which gave it."""
    if (ctx := click.get_current_context().meta.get(CONTEXT)) and links.is_in_question():
        mode = {"mode": ctx.mode}
        if isinstance(value, list):
            value = [item | mode if isinstance(item, dict) else item for item in value]
        elif isinstance(value, dict) and "error" not in value:
            value |= mode
    click.echo(json.dumps(value, indent=2))


def report(as_json: bool, value: object, text: str) -> None:
    if as_json:
        emit(value)
    else:
        say(text)


def draw(as_json: bool, value: Any, drawing: Callable[[Any], str]) -> None:
    if as_json:
        emit(value)
    else:
        text = drawing(value)
        click.echo(text if isinstance(text, Styled) else printable(text))


def finish(as_json: bool, result: Result[Any]) -> None:
    report(as_json, result.view, result.text)
    if not result.ok:
        sys.exit(1)


def table(headings: Sequence[str], rows: Iterable[Sequence[str | None]], empty: str) -> None:
    click.echo(drawn(headings, rows, empty))


def drawn(headings: Sequence[str], rows: Iterable[Sequence[str | None]], empty: str) -> Styled:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=None, pad_edge=False, header_style="bold")
    for heading in headings:  # an id is there to be copied
        grid.add_column(heading, overflow="fold", no_wrap=heading == "Id")
    for row in rows:
        grid.add_row(*(Text(printable(cell or "")) for cell in row))
    if not grid.rows:
        return Styled(printable(empty))
    width = max(shutil.get_terminal_size().columns, _NARROWEST)
    console = Console(width=width if sys.stdout.isatty() else _UNWRAPPED)
    with console.capture() as capture:
        console.print(grid)
    return Styled("\n".join(line.rstrip() for line in capture.get().splitlines()))


def with_progress(items: Sequence[Any]) -> Iterable[Any]:
    with click.progressbar(
        items, label="Reading", show_pos=True, file=sys.stderr, hidden=not items
    ) as bar:
        yield from bar
