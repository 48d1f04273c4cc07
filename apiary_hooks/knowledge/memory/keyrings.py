"""Who holds a vault's key: this process, or the server. A key is never written or sent."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from apiary_hooks.db.store import Store
from apiary_hooks.knowledge.memory import vault_records
from apiary_hooks.knowledge.memory.vault_records import Vault
from apiary_hooks.workspace import local_server
from apiary_hooks.workspace.local_server import NotRunningError


class Keyring(Protocol):
    def unlocked(self) -> dict[str, float]:
        """The ids of the vaults that it can open, and until when."""

    def seal(self, vault_id: str, words: str) -> str | None:
        """None while the vault is locked."""

    def read(self, store: Store, project_id: str) -> dict[str, str]:
        """The words of each of a project's entries that it can open, by id."""

    def lock(self, vault_id: str) -> None: ...


def words_of(title: str | None, content: str, tags: Sequence[str], client_id: str | None) -> str:
    """What is encrypted of an entry."""
    words = {"title": title, "content": content, "tags": list(tags), "client_id": client_id}
    return json.dumps(words, ensure_ascii=False)


@dataclass(repr=False)
class _Held:
    key: bytes
    until: float
    # The wall clock can be set back, and the other stops while a laptop sleeps.
    until_monotonic: float


class HeldKeys:
    def __init__(self) -> None:
        self._held: dict[str, _Held] = {}
        self._lapsed: list[str] = []

    def lapsed(self) -> list[str]:
        """The vaults whose time has run out since this was last asked."""
        self._in_force()
        found, self._lapsed = self._lapsed, []
        return found

    def unlock(self, vault: Vault, passphrase: str, seconds: float) -> None:
        from apiary_hooks.knowledge.memory import cipher

        key = cipher.unwrap(vault.wrapped_key, passphrase, vault.id)
        self._held[vault.id] = _Held(key, time.time() + seconds, time.monotonic() + seconds)

    def lock(self, vault_id: str) -> None:
        self._held.pop(vault_id, None)

    def unlocked(self) -> dict[str, float]:
        return {vault_id: held.until for vault_id, held in self._in_force().items()}

    def seal(self, vault_id: str, words: str) -> str | None:
        from apiary_hooks.knowledge.memory import cipher

        held = self._in_force().get(vault_id)
        return cipher.seal(held.key, words, vault_id) if held else None

    def read(self, store: Store, project_id: str) -> dict[str, str]:
        if not (keys := self._in_force()):
            return {}

        from apiary_hooks.knowledge.memory import cipher

        with store.read() as tx:
            ids = {
                vault.name: vault.id for vault in vault_records.everywhere(tx) if vault.id in keys
            }
            found = [x for x in vault_records.sealed_entries(tx, project_id) if x.vault in ids]
        opened = {
            x.id: cipher.unseal(keys[ids[x.vault]].key, x.sealed or "", ids[x.vault]) for x in found
        }
        return {memory_id: words for memory_id, words in opened.items() if words}

    def _in_force(self) -> dict[str, _Held]:
        for vault_id, held in list(self._held.items()):
            if time.time() >= held.until or time.monotonic() >= held.until_monotonic:
                self.lock(vault_id)
                self._lapsed.append(vault_id)
        return dict(self._held)


class ServerKeys:
    """Asks this machine's `apiary serve`. Without one, every vault is locked."""

    def unlocked(self) -> dict[str, float]:
        return self._ask("unlocked")

    def seal(self, vault_id: str, words: str) -> str | None:
        sealed: str | None = self._ask("seal", vault_id=vault_id, words=words).get("sealed")
        return sealed

    def read(self, store: Store, project_id: str) -> dict[str, str]:
        return self._ask("read", project_id=project_id)

    def lock(self, vault_id: str) -> None:
        self._ask("lock", vault_id=vault_id)

    def _ask(self, action: str, **fields: str) -> dict[str, Any]:
        with suppress(NotRunningError):
            return dict(local_server.post(f"/keyring/{action}", fields))
        return {}
