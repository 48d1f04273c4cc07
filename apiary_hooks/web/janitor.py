"""Notes what lapsed and prunes what is old, while a server happens to run."""

import logging
from itertools import count

import anyio

from apiary_hooks.db import log
from apiary_hooks.db.store import Store
from apiary_hooks.errors import ApiaryError
from apiary_hooks.knowledge.memory import vault_records
from apiary_hooks.session import housekeeping, liveness
from apiary_hooks.web import idempotency
from apiary_hooks.web.background import DATABASE
from apiary_hooks.web.site import ServerState

_EVERY, _STUCK_AFTER = 5, 30  # seconds
_PRUNES_EVERY = 720  # rounds


async def run(site: ServerState) -> None:
    for round_number in count():
        site.health.note_failure(DATABASE, after=_STUCK_AFTER)
        try:
            await site.with_store(
                _sweep, site.keys.lapsed(), prunes=round_number % _PRUNES_EVERY == 0
            )
        except (ApiaryError, OSError) as error:
            logging.getLogger(__name__).warning("The janitor skipped a round: %s", error)
            site.health.note_failure(DATABASE)
        else:
            site.health.note_success(DATABASE)
        await anyio.sleep(_EVERY)


def _sweep(store: Store, locked_ids: list[str], *, prunes: bool) -> None:
    with store.write() as tx:
        tx.run("requests.forget_answers", before=tx.now - idempotency.ANSWER_KEPT_FOR)
        for vault in (x for x in vault_records.everywhere(tx) if x.id in locked_ids):
            log.append(tx, "vault.locked", None, None, vault.id, vault.name)
    liveness.end_absent_agents(store)
    housekeeping.note_lapses(store)
    if prunes:
        housekeeping.prune(store)
