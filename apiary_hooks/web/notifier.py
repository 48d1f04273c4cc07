"""Sends the webhooks. Each goes at its own pace, so that a dead one holds up no other."""

import logging
from contextlib import suppress

import anyio

from apiary_hooks.db.store import Store
from apiary_hooks.errors import StoreError
from apiary_hooks.notify import news, webhooks
from apiary_hooks.notify.webhooks import Webhook
from apiary_hooks.verbs.views import View
from apiary_hooks.web.background import Health
from apiary_hooks.web.site import ServerState

NAME = "notifier"

_EVERY = 2  # seconds; what comes within them is one message

_log = logging.getLogger(__name__)


async def run(site: ServerState) -> None:
    sending: set[str] = set()

    async def tell(hook: Webhook, items: list[View]) -> None:
        with suppress(StoreError):
            await site.with_store(_note, hook, await _deliver(hook, items, site.health))
        sending.remove(hook.id)

    async with anyio.create_task_group() as group:
        while True:
            try:
                for hook, items in await site.with_store(_due, frozenset(sending)):
                    sending.add(hook.id)
                    group.start_soon(tell, hook, items)
            except StoreError as error:
                _log.warning("Webhooks are waiting: %s", error)
            await anyio.sleep(_EVERY)


def _due(store: Store, busy: frozenset[str]) -> list[tuple[Webhook, list[View]]]:
    with store.read() as tx:
        found = [(x, *news.due(tx, x)) for x in webhooks.everywhere(tx) if x.id not in busy]
    if not (moved := [(hook, items, seq) for hook, items, seq in found if seq != hook.told_seq]):
        return []
    with store.write() as tx:
        return [
            (hook, items)
            for hook, items, seq in moved
            if tx.changes("webhooks.advance", id=hook.id, told_seq=hook.told_seq, seq=seq) and items
        ]


async def _deliver(hook: Webhook, items: list[View], health: Health) -> str:
    from apiary_hooks.notify import sending

    if (outcome := await sending.deliver(hook, items)) != sending.DELIVERED:
        _log.warning("%s %s", hook.id, outcome)
    (health.note_failure if outcome.startswith(sending.UNABLE) else health.note_success)(NAME)
    return outcome


def _note(store: Store, hook: Webhook, outcome: str) -> None:
    with store.write() as tx:
        tx.run("webhooks.note_outcome", id=hook.id, outcome=outcome)
