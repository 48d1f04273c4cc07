"""Keeps snapshots within their limits of age and size."""

from __future__ import annotations

import os
import time

from apiary_hooks import home
from apiary_hooks.guard import snapshots

TYPE_CHECKING = False
if TYPE_CHECKING:
    from apiary_hooks.db.store import Store

MAX_AGE = 14 * 86400
MAX_BYTES = 1024**3

_EVERY = 3600
_GRACE = 600  # a hook keeps a content a moment before it records the version


def prune_if_due(store: Store) -> None:
    stamp = home.path("snapshots.pruned")
    if os.path.isdir(snapshots.folder()) and not (
        os.path.exists(stamp) and time.time() - os.path.getmtime(stamp) < _EVERY
    ):
        home.publish(stamp, b"")
        prune(store)


def prune(store: Store, *, max_bytes: int = MAX_BYTES, grace: float = _GRACE) -> int:
    """Delete what is too old, then the oldest of the rest until it fits. Returns bytes freed."""
    with store.write() as tx:
        for query in ("versions.prune", "versions.prune_reads", "versions.prune_objects"):
            tx.run(query, before=tx.now - MAX_AGE)
        newest_first = [snapshots.file_of(row["state"]) for row in tx.all("versions.states")]
    files = (os.path.join(at, x) for at, _, names in os.walk(snapshots.folder()) for x in names)
    doomed = {file: os.stat(file) for file in files}
    for file in newest_first:
        if file in doomed and (max_bytes := max_bytes - doomed[file].st_size) >= 0:
            del doomed[file]
    freed = 0
    for file, info in doomed.items():
        if time.time() - info.st_mtime >= grace:
            home.discard(file)
            freed += info.st_size
    return freed
