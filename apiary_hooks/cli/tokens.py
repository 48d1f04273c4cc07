"""Commands for the server's tokens."""

import re
from typing import Any

import click

from apiary_hooks.cli import output
from apiary_hooks.cli.caller import open_context, require_person, working_checkout
from apiary_hooks.cli.options import json_option, seconds
from apiary_hooks.db import engines
from apiary_hooks.errors import InputError
from apiary_hooks.hub import tokens
from apiary_hooks.team import projects
from apiary_hooks.verbs import tokens as access
from apiary_hooks.verbs import views
from apiary_hooks.verbs.tokens import TokenRequest
from apiary_hooks.verbs.views import View

_LONGEST = 3650 * 86400

_hub_option = click.option(
    "--hub", "on_hub", is_flag=True, help="On this project's hub, and not on this machine."
)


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
@click.option(
    "--ttl",
    type=lambda typed: seconds(typed, (1, _LONGEST)),
    metavar="TIME",
    help="Let it expire, after 8h, 30d...",
)
@click.option(
    "--project",
    "limits",
    multiple=True,
    metavar="ID",
    help="Limit it to a project: the id in `apiary status`, or `.` for this one. Repeatable.",
)
@click.option(
    "--person",
    metavar="NAME",
    help="Whose cross-project memories it has: its own unless given. HUMAN is this server's owner.",
)
@_hub_option
@json_option
def create(
    ttl: int | None, limits: tuple[str, ...], on_hub: bool, as_json: bool, **fields: Any
) -> None:
    """Make a token, and show it this once."""
    require_person("create a token")
    only = [_project_id(typed) for typed in limits] or None
    (made,) = _carry_out(TokenRequest("create", lasts=ttl, projects=only, **fields), on_hub)
    if not as_json:
        output.warn(f"The token {made['name']}, with role {made['role']}. It is shown only now:")
    output.report(as_json, made, made["token"])


@token.command("list")
@_hub_option
@json_option
def list_tokens(on_hub: bool, as_json: bool) -> None:
    """List the tokens in force, without their secrets."""
    found = _carry_out(TokenRequest("list"), on_hub)
    if as_json:
        output.emit(found)
        return
    rows = (
        (
            *(x["id"], x["name"], x["role"], x["person"], ", ".join(x["projects"] or ["all"])),
            views.local_time(views.seconds(x["expires"])) if x["expires"] else "never",
        )
        for x in found
    )
    empty = "No token yet. `apiary token create NAME` makes one."
    output.table(("Id", "Name", "Role", "Person", "Projects", "Expires"), rows, empty)


@token.command()
@click.argument("name")
@_hub_option
@json_option
def revoke(name: str, on_hub: bool, as_json: bool) -> None:
    """End a token, by its name or id. A running server refuses it from then on."""
    require_person("revoke a token", or_script=True)
    (revoked,) = _carry_out(TokenRequest("revoke", name), on_hub)
    output.report(as_json, revoked, f"Revoked {revoked['name']}.")


def _carry_out(order: TokenRequest, on_hub: bool) -> list[View]:
    if not on_hub:
        with engines.served_store() as store:
            return access.carry_out(store, order)
    with open_context() as ctx:
        if not ctx.hub:
            raise InputError("This project has no hub. Run `apiary connect URL` first.")
        return access.on_the_hub(ctx, order)


def _project_id(typed: str) -> str:
    if typed == ".":
        return projects.id_for(working_checkout().identities[0])
    if not re.fullmatch(r"[0-9a-f]{12}|id-[\w.-]{1,64}", given := typed.strip().lower()):
        raise InputError(f"{typed!r:.40} is not a project's id. `apiary status` there prints it.")
    return given
