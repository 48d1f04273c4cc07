"""Tidies the store. Expiry is judged wherever something is read, so nothing depends on this."""

from __future__ import annotations

from apiary_hooks.coordination import log
from apiary_hooks.guard import pruning

TYPE_CHECKING = False
if TYPE_CHECKING:
    from apiary_hooks.db.store import Store

KEPT_FOR = 30 * 86400

_BATCH = 2000  # events in a transaction, so that hooks get their turn
_EXPIRED = (
    "housekeeping.drop_cards",
    "housekeeping.drop_leases",
    "housekeeping.drop_notices",
    "housekeeping.drop_refusals",
    "housekeeping.drop_requests",
    "housekeeping.drop_tokens",
)


def note_lapses(store: Store) -> None:
    with store.write() as tx:
        for row in tx.all("housekeeping.note_lapses"):
            log.append(
                tx, "lease.lapsed", row["project_id"], row["agent_id"], row["id"], row["path"]
            )


def prune(store: Store) -> None:
    with store.write() as tx:
        for query in _EXPIRED:
            tx.run(query, before=tx.now - KEPT_FOR)
    while _prune_events(store):
        pass
    if store.is_local:
        pruning.prune_if_due(store)


def _prune_events(store: Store) -> bool:
    with store.write() as tx:
        last = tx.one("housekeeping.last_old_event", before=tx.now - KEPT_FOR, limit=_BATCH)["seq"]
        if last:
            tx.run("housekeeping.drop_events", seq=last)
            tx.run("housekeeping.note_pruned", seq=last)
    return bool(last)
