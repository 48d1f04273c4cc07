"""Options that several commands share."""

from __future__ import annotations

import re

import click

from apiary_hooks.errors import InputError

JSON_REQUESTED = "apiary.json"

_UNITS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def _note_json(context: click.Context, _: click.Parameter, value: bool) -> bool:
    context.meta[JSON_REQUESTED] = value  # so that an error can be JSON too
    return value


json_option = click.option(
    "--json", "as_json", is_flag=True, callback=_note_json, help="Print JSON."
)


def seconds(text: str | int) -> int:
    """A duration such as 90, 90s, 15m, 2h or 7d."""
    typed = re.fullmatch(r"(\d{1,12}) ?([a-z]*)", str(text).strip().lower())
    if not typed or typed[2] not in _UNITS:
        raise click.BadParameter(f"{text!r:.40} is not a duration. Try 90, 15m, 2h or 7d.")
    return int(typed[1]) * _UNITS[typed[2]]


def text_or_stdin(text: str, limit: int) -> str:
    """`-` stands for standard input, which is read only far enough to see that it is too long."""
    if text != "-":
        return text
    try:
        piped = str(click.open_file("-", encoding="utf-8-sig").read(limit + 1))
    except UnicodeDecodeError as error:
        raise InputError("The input is not UTF-8, and nothing was stored. Convert it.") from error
    if len(piped) > limit:
        raise InputError(f"The input is too long: the limit is {limit:,} characters. Shorten it.")
    return piped
