"""Lists in pages, for the routes."""

from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any, Generic, NotRequired, TypeVar

from typing_extensions import TypedDict

from apiary_hooks.db import log
from apiary_hooks.errors import InputError
from apiary_hooks.verbs.arguments import Arg

DEFAULT_PAGE, MAX_PAGE = 100, 500

Limit = Annotated[int, Arg("Items on a page.", between=(1, MAX_PAGE))]
Cursor = Annotated[str, Arg("The `next` of the page before.")]
Seq = Annotated[int, Arg(between=(0, log.END))]
Item = TypeVar("Item")


class Page(TypedDict, Generic[Item]):
    items: list[Item]
    next: str | None
    warnings: NotRequired[list[str]]


def paged(
    items: Iterable[Item], key: Callable[[Item], Sequence[Any]], cursor: str, limit: int
) -> Page[Item]:
    """By a key that never changes, so that no write makes a reader skip an item."""
    if cursor and cursor[0] not in "'\"":
        raise InputError("That cursor is not the `next` of a page of this list. Send that.")
    keyed = {" ".join(map(_sortable, key(item))): item for item in items}
    keys = sorted(each for each in keyed if each > cursor)
    return {
        "items": [keyed[each] for each in keys[:limit]],
        "next": keys[limit - 1] if keys[limit:] else None,
    }


def by_seq(found: list[Any], limit: int) -> Page[Any]:
    """`found` has one more than the limit, if there is another page."""
    return {"items": found[:limit], "next": str(found[limit - 1]["seq"]) if found[limit:] else None}


def _sortable(value: object) -> str:
    return ascii(f"{value:020.6f}" if isinstance(value, int | float) else value)
