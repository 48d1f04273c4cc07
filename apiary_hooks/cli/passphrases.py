"""Asks the person for a vault's passphrase, which no flag or variable can give."""

from __future__ import annotations

from collections.abc import Iterable

import click

from apiary_hooks.api.visit import Visit
from apiary_hooks.text import printable
from apiary_hooks.vault import records
from apiary_hooks.vault.keyrings import HeldKeys
from apiary_hooks.workspace import caller

_WHILE_IT_RUNS = 86400


def ask(vault_name: str) -> str:
    return str(click.prompt(f"Passphrase of {printable(vault_name)}", hide_input=True, err=True))


def ask_new() -> str:
    return str(click.prompt("New passphrase", hide_input=True, confirmation_prompt=True, err=True))


def open_here(visit: Visit, names: Iterable[str]) -> None:
    """If the person is there, open those of the vaults that are locked, for this command alone."""
    with visit.store.read() as tx:
        wanted = {x.id: x for x in (records.find(tx, name) for name in names) if x}
    if visit.hub or not wanted or caller.sign_of_an_agent() or not caller.has_terminal():
        return
    if wanted.keys() <= visit.keyring.unlocked().keys():
        return
    keys = visit.keyring if isinstance(visit.keyring, HeldKeys) else HeldKeys()
    for vault in (vault for vault in wanted.values() if vault.id not in keys.unlocked()):
        keys.unlock(vault, ask(vault.name), _WHILE_IT_RUNS)
    visit.keyring = keys
