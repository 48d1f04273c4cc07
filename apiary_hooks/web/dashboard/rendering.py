"""Jinja, set up so that whatever an agent wrote stays text."""

import os
import time
import zlib
from functools import cache
from itertools import groupby
from typing import Any

import jinja2
from markupsafe import Markup

from apiary_hooks import home
from apiary_hooks.hosts import catalog
from apiary_hooks.team import tasks
from apiary_hooks.text import counted, duration, one_line, printable, storable
from apiary_hooks.verbs import views
from apiary_hooks.verbs.views import View

_HUES = 8
_MAX_DIFF_LINES, _MAX_DIFF_LINE = 1500, 1000
_LINE_KINDS = (("--- a/", "meta"), ("+++ b/", "meta"), ("@@", "hunk"), ("+", "add"), ("-", "del"))


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


@cache
def _environment() -> jinja2.Environment:
    titles = {dialect.name: dialect.title for dialect in catalog.usable()}
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(home.data("assets", "dashboard")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "ago": _ago,
        "left": lambda when: duration(_seconds(when) - time.time()),
        "clock": lambda when, form="%H:%M": views.local_time(_seconds(when), form),
        "priority": lambda number: tasks.PRIORITIES[number - 1].capitalize(),
        "counted": counted,
        "one_line": one_line,
        "hue": lambda name: zlib.crc32(name.encode()) % _HUES,
        "host": lambda name: titles.get(
            name, {"cli": "Shell or API", "mcp": "MCP"}.get(name, name)
        ),
        "folder": os.path.basename,
        "storable": storable,
        "by_day": _by_day,
        "diff_lines": _diff_lines,
    }
    return environment


def _as_text(value: Any) -> Any:
    """Escaping stops markup, and this stops what would reorder or hide the text around it."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value.expandtabs(4))
    return "" if value is None else value


def _seconds(when: str | float) -> float:
    return views.seconds(when) if isinstance(when, str) else when


def _ago(when: str | float) -> str:
    age = time.time() - _seconds(when)
    return "just now" if age < 10 else f"{duration(age)} ago"


def _by_day(items: list[View]) -> list[tuple[str, list[View]]]:
    def day(seconds: float) -> str:
        return views.local_time(seconds, "%A %d %B %Y").replace(" 0", " ")

    near = {day(time.time()): "Today", day(time.time() - 86400): "Yesterday"}
    days = groupby(items, lambda item: day(_seconds(item["at"])))
    return [(near.get(name, name), list(of_day)) for name, of_day in days]


def _diff_lines(diff: str) -> list[tuple[str, str]]:
    lines = diff.split("\n")
    shown = [
        (
            next((kind for start, kind in _LINE_KINDS if line.startswith(start)), "same"),
            line[:_MAX_DIFF_LINE],
        )
        for line in lines[:_MAX_DIFF_LINES]
    ]
    rest = f"… and {counted(len(lines) - len(shown), 'more line')}: `apiary changes --diff`"
    return [line for line in shown if line[0] != "meta"] + (
        [("hunk", rest)] if len(lines) > len(shown) else []
    )
