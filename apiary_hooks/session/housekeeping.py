"""Keeps the home small. Expiry is judged wherever something is read, so nothing depends on this."""

import os
import time
from contextlib import suppress

from apiary_hooks import home
from apiary_hooks.db import log
from apiary_hooks.db.store import Store
from apiary_hooks.journal import pruning
from apiary_hooks.session import clock

KEPT_FOR = 30 * 86400
MAX_EVENTS = 500_000

_EVERY, _IN_PASSING = 3600, 0.3  # seconds
_EVENTS_AT_ONCE, _AGENTS_AT_ONCE = 2000, 50  # in a transaction, so that hooks get their turn
_EXPIRED = (
    "housekeeping.drop_cards",
    "housekeeping.drop_leases",
    "housekeeping.drop_notices",
    "housekeeping.drop_refusals",
    "housekeeping.drop_requests",
    "housekeeping.drop_tokens",
)
_OF_AN_AGENT = (
    "card_reads",
    "file_reads",
    "git_objects",
    "leases",
    "notices",
    "recollections",
    "task_owners",
    "waits",
)
_PASSING_FILES = ("badges", "cache", "outages", "tickets", "watches")


def note_lapses(store: Store) -> None:
    with store.write() as tx:
        for row in tx.all("housekeeping.note_lapses"):
            log.append(
                tx, "lease.lapsed", row["project_id"], row["agent_id"], row["id"], row["path"]
            )


def tidy_if_due(store: Store) -> None:
    """For a hook or a command, which has a moment to spare. What is left is due at once."""
    stamp = home.path("tidied")
    if not os.path.exists(stamp) or abs(time.time() - os.path.getmtime(stamp)) > _EVERY:
        home.publish(stamp, b"")
        if not prune(store, _IN_PASSING):
            home.discard(stamp)


def prune(store: Store, seconds: float = float("inf")) -> bool:
    """Whether it got through all that is old."""
    if clock.are_ages_in_doubt():
        return True
    deadline = time.monotonic() + seconds
    with store.write() as tx:
        for query in _EXPIRED:
            tx.run(query, before=tx.now - KEPT_FOR)
    if store.is_local:
        pruning.prune_if_due(store)
        _prune_files()
    while _prune_events(store) or _prune_agents(store):
        if time.monotonic() > deadline:
            return False
    return True


def _prune_events(store: Store) -> bool:
    with store.write() as tx:
        limits = {"before": tx.now - KEPT_FOR, "most": MAX_EVENTS, "limit": _EVENTS_AT_ONCE}
        if last := tx.one("housekeeping.last_old_event", **limits)["seq"]:
            tx.run("housekeeping.drop_events", seq=last)
            tx.run("housekeeping.note_pruned", seq=last)
    return bool(last)


def _prune_agents(store: Store) -> bool:
    with store.write() as tx:
        limits = {"before": tx.now - KEPT_FOR, "limit": _AGENTS_AT_ONCE}
        for agent in (found := tx.all("housekeeping.forgotten_agents", **limits)):
            for table in _OF_AN_AGENT:
                tx.run(f"housekeeping.of_agent_{table}", id=agent["id"])
            tx.run("housekeeping.drop_agent", id=agent["id"])
    return bool(found)


def _prune_files() -> None:
    for name in _PASSING_FILES:
        for folder, _, files in os.walk(home.path(name), topdown=False):
            with suppress(OSError):  # a hook came or went meanwhile
                for file in (os.path.join(folder, file) for file in files):
                    if time.time() - os.path.getmtime(file) > KEPT_FOR:
                        os.unlink(file)
                if not files and time.time() - os.path.getmtime(folder) > KEPT_FOR:
                    os.rmdir(folder)
