"""Asks the person for a vault's passphrase, which no flag or variable can give."""

from collections.abc import Iterable

import click

from apiary_hooks.hosts import caller
from apiary_hooks.knowledge.memory import vault_records
from apiary_hooks.knowledge.memory.keyrings import HeldKeys
from apiary_hooks.text import printable
from apiary_hooks.verbs.context import Context

_WHILE_IT_RUNS = 86400


def ask(vault_name: str) -> str:
    return str(click.prompt(f"Passphrase of {printable(vault_name)}", hide_input=True, err=True))


def ask_new() -> str:
    return str(click.prompt("New passphrase", hide_input=True, confirmation_prompt=True, err=True))


def open_here(ctx: Context, names: Iterable[str]) -> None:
    """If the person is there, open those of the vaults that are locked, for this command alone."""
    with ctx.store.read() as tx:
        wanted = {x.id: x for x in (vault_records.find(tx, name) for name in names) if x}
    if ctx.hub or not wanted or caller.sign_of_an_agent() or not caller.has_terminal():
        return
    if wanted.keys() <= ctx.keyring.unlocked().keys():
        return
    keys = ctx.keyring if isinstance(ctx.keyring, HeldKeys) else HeldKeys()
    for vault in (vault for vault in wanted.values() if vault.id not in keys.unlocked()):
        keys.unlock(vault, ask(vault.name), _WHILE_IT_RUNS)
    ctx.keyring = keys
