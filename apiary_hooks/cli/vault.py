"""Commands for vaults that have a passphrase."""

from urllib.parse import quote

import click

from apiary_hooks.cli import memory_review, output, passphrases
from apiary_hooks.cli.caller import open_context, require_person
from apiary_hooks.cli.options import json_option, seconds
from apiary_hooks.db.store import Store
from apiary_hooks.hub import tokens
from apiary_hooks.knowledge.memory import entries, vault_records
from apiary_hooks.knowledge.memory.keyrings import HeldKeys, ServerKeys
from apiary_hooks.text import counted
from apiary_hooks.verbs import recall, views
from apiary_hooks.verbs import vaults as api
from apiary_hooks.workspace import local_server

_name = click.argument("name")


@click.group()
def vault() -> None:
    """Keep memories under a passphrase. `memory add --vault NAME` puts one in."""


@vault.command()
@_name
@json_option
def create(name: str, as_json: bool) -> None:
    """Give a vault a passphrase. Memories that have its name as their label are encrypted."""
    require_person("create a vault")
    with Store() as store:
        name, labelled = api.check_new(store, name)
        if labelled:
            output.warn(
                f"This encrypts the {counted(labelled, 'memory', 'memories')} in {name}, of all "
                "projects, and unties them from their paths. Earlier backups keep their text."
            )
        output.warn("A passphrase that is lost cannot be recovered.")
        api.create(store, name, passphrases.ask_new())
        (view,) = api.lock(store, ServerKeys(), name)
    step = f"`apiary memory add --vault {name} -` adds to it."
    output.report(as_json, view, f"{_standing(view)} {step}")


@vault.command("list")
@json_option
def list_vaults(as_json: bool) -> None:
    """List the vaults that have a passphrase."""
    with Store() as store:
        _report(api.listing(store, ServerKeys()), as_json)


@vault.command()
@_name
@json_option
def read(name: str, as_json: bool) -> None:
    """Print this project's memories in a vault. It stays locked for agents."""
    require_person("read a vault", "Ask them to unlock it, and then search your memory.")
    with open_context() as ctx:
        ctx.hub = None  # a vault stays on its machine
        with ctx.store.read() as tx:
            name = vault_records.get(tx, name).name
            found = [x for x in vault_records.sealed_entries(tx, ctx.project_id) if x.vault == name]
        passphrases.open_here(ctx, [name])
        found = recall.revealed(ctx, [x for x in found if x.state in entries.STATES[:2]])
        shown = recall.in_full(ctx, found)
    text = "\n\n".join(map(memory_review.described, found, shown))
    output.report(as_json, shown, text or f"{name} holds nothing for this project.")


@vault.command()
@_name
@click.option(
    "--for",
    "lasts",
    type=lambda typed: seconds(typed, (1, api.MAX_UNLOCK)),
    default=api.DEFAULT_UNLOCK,
    metavar="TIME",
    help="How long: 15m unless given, and 24h at most.",
)
@json_option
def unlock(name: str, lasts: int, as_json: bool) -> None:
    """Let agents recall from a vault for a while. The running server holds its key."""
    require_person("unlock a vault")
    with Store() as store:
        with store.read() as tx:
            found = vault_records.get(tx, name)
        if not local_server.find():
            raise local_server.NotRunningError
        fields = {"passphrase": passphrases.ask(found.name), "seconds": lasts}
        with store.write() as tx:
            single_use = tokens.create_pass(tx)
    view = local_server.post(f"/api/vaults/{quote(found.name)}/unlock", fields, single_use)
    output.report(as_json, view, _standing(view))


@vault.command()
@click.argument("name", required=False)
@json_option
def lock(name: str | None, as_json: bool) -> None:
    """Lock a vault now, or all of them. Anyone may."""
    with Store() as store:
        locked = api.lock(store, ServerKeys(), name)
        api.scrub(store)
    _report(locked, as_json)


@vault.command()
@_name
@json_option
def passphrase(name: str, as_json: bool) -> None:
    """Change a vault's passphrase, and lock it. Earlier backups still open with the old one."""
    require_person("change a passphrase")
    with Store() as store:
        with store.read() as tx:
            found = vault_records.get(tx, name)
        old = passphrases.ask(found.name)
        HeldKeys().unlock(found, old, 0)  # before a new one is typed twice in vain
        api.change_passphrase(store, name, old, passphrases.ask_new())
        (view,) = api.lock(store, ServerKeys(), name)
    output.report(as_json, view, f"The passphrase is changed. {_standing(view)}")


def _report(found: list[api.VaultView], as_json: bool) -> None:
    none = "No vault has a passphrase. `apiary vault create NAME` gives one."
    output.report(as_json, found, "\n".join(map(_standing, found)) or none)


def _standing(view: api.VaultView) -> str:
    until = view["unlocked_until"] and views.local_time(views.seconds(view["unlocked_until"]))
    state = f"unlocked until {until}" if until else "locked"
    return f"{view['name']} ({counted(view['entries'], 'memory', 'memories')}) is {state}."
