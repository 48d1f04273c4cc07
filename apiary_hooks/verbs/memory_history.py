"""What was learned, replaced and forgotten, day by day. It is read from the event log."""

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import groupby, islice, takewhile
from typing import Annotated

from typing_extensions import TypedDict

from apiary_hooks.db import log
from apiary_hooks.db.log import LoggedEvent
from apiary_hooks.db.store import Transaction
from apiary_hooks.knowledge.memory import changing, entries
from apiary_hooks.text import counted, one_line
from apiary_hooks.verbs import paging, views
from apiary_hooks.verbs.arguments import Arg
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.definition import Outage, verb
from apiary_hooks.verbs.paging import DEFAULT_PAGE, Limit, Page, Seq

_BATCH = 200


class HistoryLine(TypedDict):
    seq: int
    day: str
    at: str
    what: str
    by: str | None
    id: str
    text: str
    author: str
    replaced_by: str | None


@verb("read_journal", route="GET /journal")
def page(ctx: Context, cursor: Seq | None = None, limit: Limit = DEFAULT_PAGE) -> Page[HistoryLine]:
    """List what was learned, replaced and forgotten, newest first."""
    return paging.by_seq(list(islice(lines(ctx, cursor or log.END), limit + 1)), limit)


def lines(ctx: Context, before: int = log.END) -> Iterator[HistoryLine]:
    """Newest first."""
    while True:
        with ctx.store.read() as tx:
            events = log.of_memory(tx, ctx.project_id, before, _BATCH)
            found = [line for event in events if (line := _line(tx, event))]
        yield from found
        if len(events) < _BATCH:
            return
        before = events[-1].seq


@verb("memories.journal", Outage.READ_HERE)
def of_last(
    ctx: Context, days: Annotated[int, Arg("How far back.", between=(1, 36_500))] = 7
) -> Result[list[HistoryLine]]:
    """Show what was learned, replaced and forgotten, day by day."""
    first_day = (date.today() - timedelta(days - 1)).isoformat()
    found = list(takewhile(lambda line: line["day"] >= first_day, lines(ctx)))
    text = []
    for day, of_day in groupby(found, lambda line: line["day"]):
        text += [f"\n{day}", *map(_text, of_day)]
    nothing = f"Nothing was learned or forgotten in the last {counted(days, 'day')}."
    return Result(found, "\n".join(text).strip() or nothing)


def _line(tx: Transaction, event: LoggedEvent) -> HistoryLine | None:
    memory = entries.by_id(tx, event.subject_id)
    if not (memory and memory.confirmed_at):
        return None
    successor = None
    what = "learned" if event.kind == "memory.confirmed" else "restored"
    if event.detail == changing.CORRECTED:
        what = "corrected"
    if event.kind == "memory.discarded":
        successor = entries.by_id(tx, event.detail or memory.superseded_by)
        what = "replaced" if successor else "forgotten"
    return {
        "seq": event.seq,
        "day": views.local_time(event.created_at, "%Y-%m-%d"),
        "at": views.iso(event.created_at),
        "what": what,
        "by": event.agent,
        "id": memory.id,
        "text": memory.text,
        "author": memory.author,
        "replaced_by": successor.id if successor else None,
    }


def _text(line: HistoryLine) -> str:
    by = f" by {line['replaced_by']}" if line["replaced_by"] else ""
    return f"  {line['what'].capitalize():<9}  {line['id']}{by}: {one_line(line['text'], 200)}"
