"""Jinja, set up so that whatever an agent wrote stays text."""

import os
import time
import zlib
from contextvars import ContextVar
from datetime import UTC, datetime, tzinfo
from functools import cache
from itertools import groupby
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from apiary_hooks import home
from apiary_hooks.hosts import catalog
from apiary_hooks.team import plans, tasks
from apiary_hooks.text import counted, duration, one_line, printable, storable
from apiary_hooks.verbs import views
from apiary_hooks.verbs.views import View

_HUES = 8
_MAX_DIFF_LINES, _MAX_DIFF_LINE = 1500, 1000
_LINE_KINDS = (("--- a/", "meta"), ("+++ b/", "meta"), ("@@", "hunk"), ("+", "add"), ("-", "del"))


_zone: ContextVar[tzinfo] = ContextVar("zone")
# No HTML, and no image, whose address would be fetched.
_MARKDOWN = MarkdownIt("js-default").disable("image")


def render(template: str, zone: str, /, **values: Any) -> str:
    """`zone` is the name of the browser's time zone."""
    _zone.set(ZoneInfo(zone) if zone in _zones() else UTC)
    return _environment().get_template(template).render(**values)


_zones = cache(available_timezones)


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
        "clock": _clock,
        "priority": lambda number: tasks.PRIORITIES[number - 1].capitalize(),
        "counted": counted,
        "one_line": one_line,
        "hue": lambda name: zlib.crc32(name.encode()) % _HUES,
        "host": lambda name: titles.get(
            name, {"cli": "Shell or API", "mcp": "MCP"}.get(name, name)
        ),
        "folder": os.path.basename,
        "markdown": lambda text: Markup(_MARKDOWN.render(printable(text.expandtabs(4)))),
        "verbatim": escape,  # for a field, whose text must come back as it was
        "storable": storable,
        "by_day": _by_day,
        "diff_lines": _diff_lines,
    }
    environment.globals |= {"zip": zip, "plan_statuses": lambda: plans.STATUSES}
    return environment


def _as_text(value: Any) -> Any:
    """Escaping stops markup, and this stops what would reorder or hide the text around it."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value.expandtabs(4))
    return "" if value is None else value


def _seconds(when: str | float) -> float:
    return views.seconds(when) if isinstance(when, str) else when


def _clock(when: str | float, form: str = "%H:%M") -> str:
    return datetime.fromtimestamp(_seconds(when), _zone.get()).strftime(form)


def _ago(when: str | float) -> str:
    age = time.time() - _seconds(when)
    return "just now" if age < 10 else f"{duration(age)} ago"


def _by_day(items: list[View]) -> list[tuple[str, list[View]]]:
    def day(seconds: float) -> str:
        return _clock(seconds, "%A %d %B %Y").replace(" 0", " ")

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
