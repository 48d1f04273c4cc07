"""Notices what no event announces: the person's own work with git, dialogs, and vaults."""

import hashlib
import os
import time

from apiary_hooks.db.store import Store
from apiary_hooks.journal import recording
from apiary_hooks.journal.on_disk import stat_of
from apiary_hooks.text import real_path
from apiary_hooks.web.caller import HttpCall
from apiary_hooks.workspace import checkout, git_files

_TO_LOOK = 1.0  # seconds

_looked_at: dict[str, object] = {}  # how each checkout stood then, by its root


def of(call: HttpCall) -> str:
    """It changes when a page may have. It starts no process, since a page asks all day."""
    with call.store.read() as tx:
        asking = [row["id"] for row in tx.all("agents.asking")]
    state = asking, _standing(call.store), sorted(call.site.keys.unlocked())
    return hashlib.sha256(ascii(state).encode()).hexdigest()[:16]


def catch_up(store: Store) -> None:
    """Bring the journal up to date wherever agents' uncommitted files have changed."""
    for root, now in _standing(store).items():
        if _looked_at.get(root) != now and (found := checkout.holding(root)):
            recording.quick_look(store, found, time.monotonic() + _TO_LOOK)
            _looked_at[root] = now


def _standing(store: Store) -> dict[str, list[object]]:
    with store.read() as tx:
        rows = tx.all("changes.of_agents_here") if store.is_local else []
    found: dict[str, list[object]] = {}
    for row in (row for row in rows if store.access.allows(row["project_id"])):
        root = row["root"]
        if root not in found:
            found[root] = [git_files.head(root) if git_files.git_folder(root) else None]
        found[root].append(stat_of(os.path.join(root, real_path(row["path"]))).signature)
    return found
