"""Commands for the server's tokens."""

from __future__ import annotations

import click

from apiary_hooks import tokens
from apiary_hooks.api import views
from apiary_hooks.api.views import View
from apiary_hooks.cli import output
from apiary_hooks.cli.options import json_option, seconds
from apiary_hooks.cli.shell import ASK_THEM, require_person
from apiary_hooks.db.store import Store
from apiary_hooks.text import duration
from apiary_hooks.tokens import Token

_LONGEST = 3650 * 86400


@click.group()
def token() -> None:
    """Who may use `apiary serve`."""


@token.command()
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(tokens.ROLES, case_sensitive=False),
    default=tokens.ROLES[0],
    show_default=True,
    help="An agent acts as NAME. The person can also confirm memory, force a release and unlock.",
)
@click.option("--ttl", type=seconds, metavar="TIME", help="Let it expire, after 8h, 30d...")
@json_option
def create(name: str, role: str, ttl: int | None, as_json: bool) -> None:
    """Make a token, and show it this once."""
    if ttl is not None and not 0 < ttl <= _LONGEST:
        raise click.BadParameter(f"give 1 s to {duration(_LONGEST)}.", param_hint="--ttl")
    require_person("create a token", ASK_THEM)
    with Store() as store, store.write() as tx:
        made, secret = tokens.create(tx, name, role, ttl)
    if not as_json:
        output.warn(f"The token {made.name}, with role {made.role}. It cannot be shown again:")
    output.report(as_json, _view(made) | {"token": secret}, secret)


@token.command("list")
@json_option
def list_tokens(as_json: bool) -> None:
    """List the tokens in force, without their secrets."""
    with Store() as store, store.read() as tx:
        found = tokens.in_force(tx)
    if as_json:
        output.emit([_view(each) for each in found])
        return
    rows = (
        (
            *(x.id, x.name, x.role, views.local_time(x.created_at)),
            views.local_time(x.expires_at) if x.expires_at else "never",
        )
        for x in found
    )
    empty = "No token yet. `apiary token create NAME` makes one."
    output.table(("Id", "Name", "Role", "Created", "Expires"), rows, empty)


@token.command()
@click.argument("name")
@json_option
def revoke(name: str, as_json: bool) -> None:
    """End a token, by its name or id. A running server refuses it from then on."""
    require_person("revoke a token", ASK_THEM, or_script=True)
    with Store() as store, store.write() as tx:
        revoked = tokens.revoke(tx, name)
    output.report(as_json, _view(revoked), f"Revoked {revoked.name}.")


def _view(shown: Token) -> View:
    times = {"created": views.iso(shown.created_at), "expires": views.iso(shown.expires_at)}
    return {"id": shown.id, "name": shown.name, "role": shown.role} | times
