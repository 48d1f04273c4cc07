"""Options that several commands share."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import reduce
from typing import Any

import click

from apiary_hooks.errors import InputError
from apiary_hooks.team import leases
from apiary_hooks.text import MAX_BODY, duration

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


def lease_time(text: str | int) -> int:
    if not 0 < (ttl := seconds(text)) <= leases.MAX_TTL:
        raise click.BadParameter(f"give 1 s to {duration(leases.MAX_TTL)}.")
    return ttl


def several(*options: Callable[..., Any]) -> Callable[..., Any]:
    """One decorator that stands for these, in this order."""
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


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


body_option = click.option(
    "--body",
    callback=lambda _, __, text: text and text_or_stdin(text, MAX_BODY),
    help="Longer text, in Markdown. `-` reads standard input.",
)
