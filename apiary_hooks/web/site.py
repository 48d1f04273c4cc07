"""What one running server shares between its requests."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Concatenate, ParamSpec, TypeVar

import anyio.to_thread

from apiary_hooks.db.access import Access
from apiary_hooks.db.pool import Pool
from apiary_hooks.db.store import Store
from apiary_hooks.knowledge.memory.keyrings import HeldKeys
from apiary_hooks.web.background import Health

THREADS = 16  # each may hold a connection to the database

Given = ParamSpec("Given")
Found = TypeVar("Found")


@dataclass
class ServerState:
    hosts: frozenset[str]  # the names that it answers to
    stores: Pool
    store_id: str
    health: Health = field(default_factory=Health)
    keys: HeldKeys = field(default_factory=HeldKeys)
    keyring_key: str = field(default_factory=secrets.token_hex, repr=False)

    async def with_store(
        self,
        work: Callable[Concatenate[Store, Given], Found],
        *arguments: Given.args,
        **options: Given.kwargs,
    ) -> Found:
        """For the server's own work, and not a caller's."""
        return await self.with_store_as(Access(), work, *arguments, **options)

    async def with_store_as(
        self,
        access: Access,
        work: Callable[Concatenate[Store, Given], Found],
        *arguments: Given.args,
        **options: Given.kwargs,
    ) -> Found:
        """On a thread, since the store may make it wait. That finishes even if nobody waits."""

        def run() -> Any:
            with self.stores.lent(access) as store:
                return work(store, *arguments, **options)

        found: Found = await anyio.to_thread.run_sync(run, abandon_on_cancel=True)
        return found
