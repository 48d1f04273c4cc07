"""Vaults in the store. Nothing here has a key."""

from dataclasses import dataclass

from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import NotFoundError, RefusedError
from apiary_hooks.formats.records import build
from apiary_hooks.knowledge.memory import entries
from apiary_hooks.knowledge.memory.entries import Memory


@dataclass
class Vault:
    id: str
    name: str
    wrapped_key: str
    scrubbed: int


def everywhere(tx: Transaction) -> list[Vault]:
    return [build(Vault, row) for row in tx.all("vaults.all")]


def find(tx: Transaction, name: str) -> Vault | None:
    """None for a vault that is only a label."""
    return next((x for x in everywhere(tx) if entries.label(x.name) == entries.label(name)), None)


def get(tx: Transaction, name: str) -> Vault:
    if vault := find(tx, name):
        return vault
    raise NotFoundError(f"No vault {name!r:.40} has a passphrase. See `apiary vault list`.")


def locked(vault: Vault) -> RefusedError:
    return RefusedError(
        f"The vault {vault.name} is locked, and nothing was changed. Have the "
        f"person run `apiary vault unlock {vault.name}`."
    )


def plain_entries(tx: Transaction, name: str) -> list[Memory]:
    """Of every project, since a passphrase is the person's."""
    spellings = [row["vault"] for row in tx.all("vaults.labels")]
    same = (each for each in spellings if entries.label(each) == entries.label(name))
    return [
        entries.from_row(x) for each in same for x in tx.all("vaults.plain_entries", vault=each)
    ]


def sealed_entries(tx: Transaction, project_id: str) -> list[Memory]:
    return [entries.from_row(x) for x in tx.all("vaults.sealed_entries", project_id=project_id)]
