"""The event log as it is shown: each event in a sentence, with the thing that it changed."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, NotRequired

from typing_extensions import TypedDict

from apiary_hooks.db import log
from apiary_hooks.db.log import LoggedEvent
from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import InputError, NotFoundError
from apiary_hooks.formats.records import build
from apiary_hooks.knowledge.memory import entries
from apiary_hooks.team import board, ids, plans, tasks
from apiary_hooks.team.agents import ListedAgent
from apiary_hooks.team.leases import Lease
from apiary_hooks.text import one_line
from apiary_hooks.verbs import paging, task_model, views
from apiary_hooks.verbs.arguments import Arg, OnlyAgent
from apiary_hooks.verbs.context import Context
from apiary_hooks.verbs.definition import Outage, verb
from apiary_hooks.verbs.paging import DEFAULT_PAGE, Limit, Page, Seq
from apiary_hooks.verbs.plans import decision_view, plan_view
from apiary_hooks.verbs.views import (
    View,
)

_QUOTED = 90
_MOST = 100_000
_OF_NO_FILE = ("change.committed", "change.landed", "change.sent_back")
_SENTENCES = {
    "agent.joined": "{agent} joined ({detail})",
    "agent.ended": "{agent} left: {detail}",
    "agent.renamed": "{detail} took the name {agent}",
    "agent.woken": "{agent} was woken",
    "turn.began": "{agent} began a turn",
    "turn.ended": "{agent} finished its turn",
    "lease.taken": "{agent} took {detail}",
    "lease.released": "{agent} released {detail}",
    "lease.forced": "{agent} released {other}'s lease on {detail}",
    "lease.lapsed": "{agent}'s lease on {detail} lapsed",
    "edit.denied": "{agent} was denied {detail}, held by {other}",
    "edit.trespassed": "{agent} wrote {detail}, held by {other}",
    "change.observed": "{agent} changed {detail}",
    "change.inferred": "{detail} changed while {agent}'s command ran",
    "change.lost": "{agent}'s uncommitted work in {detail} vanished",
    "change.adopted": "{agent} adopted the change to {detail}",
    "change.restored": "{agent} restored {detail}",
    "change.rejected": "{agent} rejected a change to {detail}",
    "change.undone": "{agent} undid a turn's change to {detail}",
    "change.dismissed": "{agent} let the lost work in {detail} go",
    "change.committed": "{agent} committed {detail}",
    "change.landed": "{agent} landed {detail}",
    "change.sent_back": "{detail}",
    "work.protected": "{agent} was stopped from harming {other}'s work ({detail})",
    "card.posted": "{agent} posted {it}",
    "card.imported": "{agent}'s {it} was imported",
    "card.resolved": "{agent} resolved {it}",
    "wait.joined": "{agent} began to wait for {detail}",
    "task.added": "{agent} added {it}",
    "task.updated": "{agent} updated {it}",
    "task.noted": "{agent} added a note to {it}",
    "task.claimed": "{agent} took on {it}",
    "task.moved": "{agent} moved {it} to {detail}",
    "task.freed": "{it} was freed when {agent} left",
    "plan.saved": "{agent} saved the plan {it} ({detail})",
    "decision.added": "{agent} recorded the decision {it}",
    "project.imported": "{agent} imported from {detail}",
    "project.merged": "The project took over the history of {detail}",
    "memory.proposed": "{agent} proposed {it}",
    "memory.confirmed": "{agent} confirmed {it}",
    "memory.discarded": "{agent} discarded {it}",
    "memory.restored": "{agent} restored {it}",
    "memory.dropped": "{agent} withdrew {it}",
    "memory.edited": "{agent} edited {it}",
    "memory.imported": "{agent} imported {it}",
    "memory.doubted": "{it} may be stale: {detail}",
    "memory.vouched": "{agent} vouched for {it}",
    "memory.copied": "The copy of the hub's memory was brought up to date",
    "memory.pinned": "{agent} pinned {it}",
    "memory.unpinned": "{agent} unpinned {it}",
    "library.changed": "The collection {detail} changed",
    "library.dropped": "The collection {detail} was dropped",
    "store.repaired": "The store was rebuilt from a damaged one",
    "vault.created": "The vault {detail} got a passphrase",
    "vault.rekeyed": "The vault {detail} got a new passphrase",
    "vault.unlocked": "The vault {detail} was unlocked for agents",
    "vault.locked": "The vault {detail} was locked",
}


class EventView(TypedDict):
    seq: int
    at: str
    project: str | None
    kind: str
    agent: str | None
    other: str | None
    subject: str | None
    detail: str | None
    sentence: str
    thing: NotRequired[View | None]  # as it is now, or None if it is gone


@verb("events.recent", Outage.READ_HERE)
def recent(
    ctx: Context,
    limit: Annotated[int, Arg("How many events: 50, or with --since all.", between=(1, _MOST))]
    | None = None,
    agent: OnlyAgent = "",
    since: Annotated[float, Arg("Only what came after this.", "WHEN")] = 0,
) -> list[EventView]:
    """Show what has happened in the project, oldest first."""
    with ctx.store.read() as tx:
        found = _before(ctx, tx, log.END, limit or (_MOST if since else 50), agent, since)
    return list(map(_event_view, reversed(found)))


@verb("list_events", route="GET /events")
def page(
    ctx: Context,
    agent: OnlyAgent = "",
    after: Seq | None = None,
    cursor: Seq | None = None,
    limit: Limit = DEFAULT_PAGE,
) -> Page[EventView]:
    """List the event log, newest first; or oldest first, from just `after` an event."""
    if after is None:
        found = before(ctx, log.END if cursor is None else cursor, limit + 1, agent)
    elif agent:
        raise InputError("agent does not go with after. Leave one out.")
    else:
        with ctx.store.read() as tx:
            found = told(tx, log.after(tx, ctx.project_id, cursor or after, limit + 1))
    return paging.by_seq(found, limit)


@verb("events.before", Outage.READ_HERE)
def before(ctx: Context, seq: int, limit: int, name: str | None = None) -> list[EventView]:
    """Newest first."""
    with ctx.store.read() as tx:
        return told(tx, _before(ctx, tx, seq, limit, name))


def told(tx: Transaction, events: Iterable[LoggedEvent]) -> list[EventView]:
    """Each with its `thing`."""
    look_up = cache(_thing)
    found: list[EventView] = []
    for event in events:
        topic = event.kind.partition(".")[0]
        if topic in ("agent", "turn", "wait"):
            thing = look_up(tx, "agent", event.project_id, event.agent_id)
        elif topic in ("change", "edit", "work") and event.kind not in _OF_NO_FILE:
            thing = {"type": "file", "path": event.detail}
        else:
            thing = look_up(tx, topic, event.project_id, event.subject_id)
        found.append(_event_view(event, thing) | {"thing": thing})
    return found


def _event_view(event: LoggedEvent, thing: View | None = None) -> EventView:
    return {
        "seq": event.seq,
        "at": views.iso(event.created_at),
        "project": event.project_id,
        "kind": event.kind,
        "agent": event.agent,
        "other": event.other,
        "subject": event.subject_id,
        "detail": event.detail,
        "sentence": sentence(event, thing),
    }


def _before(
    ctx: Context, tx: Transaction, seq: int, limit: int, name: str | None, since: float = 0
) -> list[LoggedEvent]:
    agent_id = ctx.agent_named(tx, name).id if name else None
    return log.before(tx, ctx.project_id, seq, limit, agent_id, since)


def _thing(tx: Transaction, topic: str, project_id: str | None, key: str | None) -> View | None:
    with suppress(NotFoundError):
        if key and (view := _view(tx, topic, project_id or "", key)):
            return {"type": topic, **view}
    return None


def _view(tx: Transaction, topic: str, project_id: str, key: str) -> Mapping[str, Any] | None:
    match topic:
        case "agent":
            return (
                views.agent(tx, build(ListedAgent, row))
                if (row := tx.one("agents.listed", id=key))
                else None
            )
        case "lease":
            return (
                views.lease(build(Lease, row)) if (row := tx.one("leases.by_id", id=key)) else None
            )
        case "card":
            return views.card(board.get(tx, project_id, key))
        case "task":
            needs = tasks.dependencies(tx, project_id).get(key, [])
            return task_model.view_of(tasks.get(tx, project_id, key), needs)
        case "plan":
            return plan_view(plans.get(tx, project_id, key))
        case "decision":
            return decision_view(plans.decision(tx, project_id, key))
        case "memory":
            memory = entries.by_id(tx, key)
            return views.memory(memory, entries.ties(tx, key)) if memory else None
    return None


def sentence(event: LoggedEvent, thing: View | None = None) -> str:
    words = next(filter(None, map((thing or {}).get, ("title", "summary", "content"))), None)
    is_short = event.kind.startswith(("task.", "plan.", "decision."))
    named = ids.short(event.subject_id or "") if is_short else event.subject_id
    it = f"“{one_line(words[: 4 * _QUOTED], _QUOTED)}”" if words else named
    return _SENTENCES.get(event.kind, "{agent}: {kind}").format(it=it, **vars(event))
