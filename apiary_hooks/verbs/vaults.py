"""Giving a vault a passphrase, changing that, and saying which vaults are locked."""

from typing_extensions import TypedDict

from apiary_hooks.db import log
from apiary_hooks.db.store import Store, new_id
from apiary_hooks.errors import InputError, RefusedError
from apiary_hooks.knowledge.memory import changing, cipher, entries, index, keyrings, vault_records
from apiary_hooks.knowledge.memory.keyrings import HeldKeys, Keyring
from apiary_hooks.text import TextChecker
from apiary_hooks.verbs import views

DEFAULT_UNLOCK, MAX_UNLOCK = 900, 86400


class VaultView(TypedDict):
    id: str
    name: str
    entries: int
    locked: bool
    unlocked_until: str | None


def check_new(store: Store, name: str) -> tuple[str, int]:
    """The name as it would be stored, and how many entries it labels already."""
    name = " ".join(TextChecker().accept(name, "vault", changing.MAX_VAULT).split())
    if "/" in name or not name.strip("."):
        raise InputError("A vault's name is part of an address, so it has no / and is not a dot.")
    if entries.label(name) == entries.DEFAULT_VAULT:
        raise InputError(f"Every memory goes into {name} by default. Choose another name.")
    with store.read() as tx:
        if vault_records.find(tx, name):
            raise RefusedError(f"{name} has a passphrase. `apiary vault passphrase` changes it.")
        return name, len(vault_records.plain_entries(tx, name))


def create(store: Store, name: str, passphrase: str) -> int:
    """Returns how many entries, which had it as their label, were encrypted."""
    vault_id, key = new_id("vault_"), cipher.new_key()
    wrapped = cipher.wrap(key, passphrase, vault_id)
    with store.write() as tx:
        if vault_records.find(tx, name):
            raise RefusedError(f"{name} got a passphrase just now. See `apiary vault list`.")
        # Even with no entry: a withdrawn proposal may have left its text in a free page.
        tx.run("vaults.add", id=vault_id, name=name, wrapped_key=wrapped, scrubbed=0)
        revision = log.append_numbered(tx, "vault.created", None, None, vault_id, name)
        tx.run("requests.forget_answers", before=tx.now)
        found = vault_records.plain_entries(tx, name)
        for x in found:
            words = keyrings.words_of(x.title, x.content, x.tags, x.client_id)
            sealed = cipher.seal(key, words, vault_id)
            tx.run("vaults.seal", id=x.id, vault=name, sealed=sealed, revision=revision)
            tx.run("memories.untie", id=x.id)
    scrub(store)
    return len(found)


def change_passphrase(store: Store, name: str, old: str, new: str) -> None:
    with store.read() as tx:
        vault = vault_records.get(tx, name)
    wrapped = cipher.wrap(cipher.unwrap(vault.wrapped_key, old, vault.id), new, vault.id)
    with store.write() as tx:
        if not tx.changes("vaults.rewrap", id=vault.id, old=vault.wrapped_key, new=wrapped):
            raise RefusedError("The passphrase was changed meanwhile. Try again with that one.")
        log.append(tx, "vault.rekeyed", None, None, vault.id, vault.name)
    scrub(store)


def scrub(store: Store) -> None:
    """Remove what free pages, the write-ahead log and the indexes still have of replaced rows."""
    with store.read() as tx:
        waiting = [vault for vault in vault_records.everywhere(tx) if not vault.scrubbed]
    if not waiting:
        return
    index.remove_all(store)
    if not store.rewrite():
        raise RefusedError(
            "That is done, but another program is reading the store, so its files still have "
            "what was replaced. Close that program, and run `apiary vault lock`."
        )
    with store.write() as tx:
        for vault in waiting:
            tx.run("vaults.note_scrubbed", **vars(vault))


def unlock(store: Store, keys: HeldKeys, name: str, passphrase: str, seconds: float) -> VaultView:
    with store.read() as tx:
        vault = vault_records.get(tx, name)
    keys.unlock(vault, passphrase, seconds)
    with store.write() as tx:
        log.append(tx, "vault.unlocked", None, None, vault.id, vault.name)
    return next(view for view in listing(store, keys) if view["id"] == vault.id)


def lock(store: Store, keys: Keyring, name: str | None) -> list[VaultView]:
    """The vault named, or else all."""
    with store.read() as tx:
        chosen = [vault_records.get(tx, name)] if name else vault_records.everywhere(tx)
    unlocked = keys.unlocked()
    for vault in (vault for vault in chosen if vault.id in unlocked):
        keys.lock(vault.id)
        with store.write() as tx:
            log.append(tx, "vault.locked", None, None, vault.id, vault.name)
    return [view for view in listing(store, keys) if view["id"] in {x.id for x in chosen}]


def listing(store: Store, keys: Keyring) -> list[VaultView]:
    with store.read() as tx:
        found = vault_records.everywhere(tx)
        sizes = {row["vault"]: row["total"] for row in tx.all("vaults.sizes")}
    until = keys.unlocked() if found else {}
    return [
        {
            "id": vault.id,
            "name": vault.name,
            "entries": sizes.get(vault.name, 0),
            "locked": vault.id not in until,
            "unlocked_until": views.iso_or_none(until.get(vault.id)),
        }
        for vault in found
    ]
