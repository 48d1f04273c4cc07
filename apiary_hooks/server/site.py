"""What one running server shares between its requests."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Concatenate, ParamSpec, TypeVar

import anyio.to_thread

from apiary_hooks.db.pool import Pool
from apiary_hooks.db.store import Store
from apiary_hooks.vault.keyrings import HeldKeys

Given = ParamSpec("Given")
Found = TypeVar("Found")


@dataclass
class Site:
    hosts: frozenset[str]  # the names that it answers to
    stores: Pool = field(default_factory=Pool)
    keys: HeldKeys = field(default_factory=HeldKeys)
    keyring_key: str = field(default_factory=secrets.token_hex, repr=False)

    async def with_store(
        self,
        work: Callable[Concatenate[Store, Given], Found],
        *arguments: Given.args,
        **options: Given.kwargs,
    ) -> Found:
        """On a thread, since the store may make it wait."""

        def run() -> Any:
            with self.stores.lent() as store:
                return work(store, *arguments, **options)

        found: Found = await anyio.to_thread.run_sync(run)
        return found
