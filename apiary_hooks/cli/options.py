"""Options that several commands share."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import reduce
from typing import Any

import click

from apiary_hooks.errors import InputError
from apiary_hooks.text import duration

JSON_REQUESTED = "apiary.json"

_UNITS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def _note_json(context: click.Context, _: click.Parameter, value: bool) -> bool:
    context.meta[JSON_REQUESTED] = value  # so that an error can be JSON too
    return value


json_option = click.option(
    "--json", "as_json", is_flag=True, is_eager=True, callback=_note_json, help="Print JSON."
)


def seconds(text: str | int, between: tuple[float, float] | None = None) -> int:
    """A duration such as 90, 90s, 15m, 2h or 7d."""
    typed = re.fullmatch(r"(\d{1,12}) ?([a-z]*)", str(text).strip().lower())
    if not typed or typed[2] not in _UNITS:
        raise click.BadParameter(f"{text!r:.40} is not a duration. Try 90, 15m, 2h or 7d.")
    total = int(typed[1]) * _UNITS[typed[2]]
    if between and not between[0] <= total <= between[1]:
        raise click.BadParameter(f"give {duration(between[0])} to {duration(between[1])}.")
    return total


def moment(text: str) -> float:
    """A duration ago, a time of day that has passed, `today`, `yesterday`, or a date."""
    typed, now = text.strip().lower().removesuffix("ago").strip(), datetime.now()
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    if typed in ("today", "yesterday"):
        return (midnight - timedelta(days=typed == "yesterday")).timestamp()
    with suppress(click.BadParameter):
        return max(now.timestamp() - seconds(typed), 1)
    with suppress(ValueError):
        today = datetime.combine(now, datetime.strptime(typed, "%H:%M").time())
        return (today - timedelta(days=today > now)).timestamp()
    with suppress(ValueError, OverflowError, OSError):
        return max(datetime.fromisoformat(typed.upper()).timestamp(), 1)
    raise click.BadParameter(f"{text!r:.40} is no time. Try 2h, 9:30, yesterday or 2026-12-24.")


def number_or_word(text: str, words: Sequence[str]) -> int:
    """1 for the first word, 2 for the second, and so on."""
    known = {name: number for number, word in enumerate(words, 1) for name in (word, str(number))}
    if text.lower() not in known:
        raise click.BadParameter(f"use one of {', '.join(known)}.")
    return known[text.lower()]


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
