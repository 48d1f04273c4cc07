"""What was learned, replaced and forgotten, day by day. It is read from the event log."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date, timedelta
from itertools import groupby, takewhile

from apiary_hooks.db import log
from apiary_hooks.db.log import LoggedEvent
from apiary_hooks.db.store import Transaction
from apiary_hooks.knowledge.memory import entries
from apiary_hooks.text import counted, one_line
from apiary_hooks.verbs import views
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.definition import Outage, operation
from apiary_hooks.verbs.views import View

_BATCH = 200


def lines(ctx: Context, before: int = log.END) -> Iterator[View]:
    """Newest first."""
    while True:
        with ctx.store.read() as tx:
            events = log.of_memory(tx, ctx.place.project_id, before, _BATCH)
            found = [line for event in events if (line := _line(tx, event))]
        yield from found
        if len(events) < _BATCH:
            return
        before = events[-1].seq


@operation("memories.journal", Outage.READ_HERE)
def of_last(ctx: Context, days: int) -> Result:
    first_day = (date.today() - timedelta(days - 1)).isoformat()
    found = list(takewhile(lambda line: line["day"] >= first_day, lines(ctx)))
    text = []
    for day, of_day in groupby(found, lambda line: line["day"]):
        text += [f"\n{day}", *map(_text, of_day)]
    nothing = f"Nothing was learned or forgotten in the last {counted(days, 'day')}."
    return Result(found, "\n".join(text).strip() or nothing)


def _line(tx: Transaction, event: LoggedEvent) -> View | None:
    memory = entries.by_id(tx, event.subject_id)
    if not (memory and memory.confirmed_at):
        return None
    successor = None
    what = "learned" if event.kind == "memory.confirmed" else "restored"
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
        "replaced_by": successor and successor.id,
    }


def _text(line: View) -> str:
    by = f" by {line['replaced_by']}" if line["replaced_by"] else ""
    return f"  {line['what'].capitalize():<9}  {line['id']}{by}: {one_line(line['text'], 200)}"
