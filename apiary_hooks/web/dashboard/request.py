"""What a page is asked for, and how it shortens its lists."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar
from urllib.parse import urlencode

from apiary_hooks.db import log
from apiary_hooks.team.leases import Wait
from apiary_hooks.web.caller import HttpCall

Item = TypeVar("Item")


class ListPart(list[Item]):
    """The start of a list. `more` is the address of the same page with more of it, if any is."""

    def __init__(self, items: Iterable[Item], total: int, more: str) -> None:
        super().__init__(items)
        self.total, self.more = total, more if len(self) < total else ""


@dataclass
class PageRequest:
    call: HttpCall
    query: Mapping[str, str]
    id: str  # from its address
    queue: list[Wait]

    def number(self, name: str, default: int) -> int:
        typed = self.query.get(name, "")
        return int(typed) if typed.isascii() and typed.isdecimal() and len(typed) < 16 else default

    def position(self, name: str) -> int:
        """In the event log; without one, its end."""
        return self.number(name, log.END)

    def tab(self, *names: str) -> str:
        """The one that is asked for, or else the first."""
        return self.query["tab"] if self.query.get("tab") in names else names[0]

    def cut(self, name: str, items: Sequence[Item], size: int, total: int = 0) -> ListPart[Item]:
        """`size` items, or as many as the address asks for. With `total`, `items` are the first."""
        size = self.number(name, size) or size
        more = f"?{urlencode({**self.query, name: 3 * size})}"
        return ListPart(items[:size], total or len(items), more)
