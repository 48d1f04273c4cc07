"""Keeps the journal within its limits of age and size."""

import os
import time
from collections import Counter
from contextlib import suppress
from typing import Any

from apiary_hooks import home
from apiary_hooks.db.store import Store
from apiary_hooks.journal import calls, snapshots

MAX_AGE = 14 * 86400
MAX_BYTES = 1024**3

_EVERY = 3600
_GRACE = 600  # a look keeps a content a moment before it records the step
_UNCOMMITTED = 0
_BY_AGE = (
    "removals.prune",
    "steps.prune",
    "files.prune",
    "files.prune_reads",
    "changes.prune_objects",
)


def prune_if_due(store: Store) -> None:
    stamp = home.path("snapshots.pruned")
    if os.path.isdir(snapshots.folder()) and not (
        os.path.exists(stamp) and time.time() - os.path.getmtime(stamp) < _EVERY
    ):
        home.publish(stamp, b"")
        prune(store)


def prune(store: Store, *, max_bytes: int = MAX_BYTES, grace: float = _GRACE) -> None:
    """Delete what is too old, and thin out the rest until it fits. Uncommitted work stays."""
    with store.write() as tx:
        for query in _BY_AGE:
            tx.run(query, before=tx.now - MAX_AGE)
    with store.read() as tx:
        named = tx.all("steps.states")
    doomed = _on_disk()
    for need, _, file in _by_worth(named, doomed):
        max_bytes -= doomed[file].st_size
        if need == _UNCOMMITTED or max_bytes >= 0:
            del doomed[file]
    for file in doomed.keys() - _being_watched():
        with suppress(FileNotFoundError):
            if time.time() - os.path.getmtime(file) >= grace:  # it may have been kept again
                os.unlink(file)


def purge(store: Store) -> int:
    """Delete every snapshot, and return the bytes freed. Uncommitted files are kept afresh."""
    found = _on_disk()
    for file in found:
        home.discard(file)
    with store.write() as tx:
        tx.run("files.read_all_again")
    return sum(info.st_size for info in found.values())


def _by_worth(named: list[Any], sizes: dict[str, os.stat_result]) -> list[tuple[int, int, str]]:
    """Within each need, a version is worth less the more room its file's newer ones take."""
    taken: Counter[tuple[str, str]] = Counter()
    ranked = {}
    for row in named:
        if (file := snapshots.file_of(row["state"])) in sizes and file not in ranked:
            taken[key := (row["checkout_id"], row["path"])] += sizes[file].st_size
            ranked[file] = (row["need"], taken[key], file)
    return sorted(ranked.values(), key=lambda item: item[:2])


def _being_watched() -> set[str]:
    seen = (observation for call in calls.everywhere() for observation in calls.observations(call))
    return {snapshots.file_of(state) for _, _, state in seen}


def _on_disk() -> dict[str, os.stat_result]:
    found = {}
    for folder, _, names in os.walk(snapshots.folder()):
        for file in (os.path.join(folder, name) for name in names):
            with suppress(FileNotFoundError):  # a draft that has just been renamed
                found[file] = os.stat(file)
    return found
