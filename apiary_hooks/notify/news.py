"""Picks out of the event log what a webhook is to be told."""

from apiary_hooks import names
from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction
from apiary_hooks.notify.webhooks import Webhook
from apiary_hooks.text import one_line
from apiary_hooks.verbs import activity
from apiary_hooks.verbs.views import View

TOO_OLD = 3600  # seconds; a server that was off does not ring for all that it missed

_BATCH = 1000
_TEXT = 500
_TOPICS = {
    "card.posted": "questions",
    "memory.proposed": "proposals",
    **dict.fromkeys(
        ("edit.denied", "edit.trespassed", "work.protected", "change.lost"), "conflicts"
    ),
}


def due(tx: Transaction, hook: Webhook) -> tuple[list[View], int]:
    """The items, without repeats, and the event up to which they go."""
    events = log.after(tx, hook.project_id, hook.told_seq, _BATCH)
    wanted = (
        event
        for event in events
        if _TOPICS.get(event.kind) in hook.topics and event.agent != names.PERSON
        if tx.now - event.created_at < TOO_OLD and event.private_to in (None, names.PERSON)
    )
    items: dict[tuple[str | None, str], View] = {}
    for event in activity.told(tx, wanted):
        if text := _text(event):
            project = tx.one("projects.name", id=event["project"])
            about = {"topic": _TOPICS[event["kind"]], "project_name": project and project["name"]}
            items.setdefault((event["project"], text), {**event, **about, "text": text})
    return list(items.values()), events[-1].seq if events else hook.told_seq


def _text(event: activity.EventView) -> str | None:
    """None for what no longer needs the person."""
    thing = event["thing"] or {}
    if event["kind"] == "card.posted":
        to = f" {thing['to']}" if thing.get("to") else ""
        return (
            f"{event['agent']} asks{to}: {one_line(thing['summary'], _TEXT)}"
            if thing.get("open")
            else None
        )
    if event["kind"] == "memory.proposed":
        is_waiting = thing.get("state") == "pending"
        return (
            f"{event['agent']} proposes: {one_line(thing['content'], _TEXT)}"
            if is_waiting
            else None
        )
    return one_line(event["sentence"], _TEXT)
