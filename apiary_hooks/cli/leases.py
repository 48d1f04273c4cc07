"""Commands for leases."""

import sys
from typing import Any

import click

from apiary_hooks.cli import changes, output
from apiary_hooks.cli.caller import open_context
from apiary_hooks.cli.from_verb import command, flags_of, given
from apiary_hooks.cli.options import json_option, seconds
from apiary_hooks.verbs import leases

release = command("release", leases.release, "paths")


@click.command()
@click.option(
    "--wait",
    type=lambda typed: seconds(typed, (0, leases.MAX_WAIT)),
    metavar="TIME",
    help="Queue for them, for up to this long.",
)
@flags_of(leases.claim)
def claim(as_json: bool, **values: Any) -> None:
    """Lease files, folders or quoted globs: all of them, or none."""
    with open_context() as ctx:
        output.finish(as_json, leases.claim(ctx, **given(values)))


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(readable=False))
@click.option(
    "--staged", is_flag=True, help="Look for others' work in what git is about to commit."
)
@json_option
def check(paths: tuple[str, ...], staged: bool, as_json: bool) -> None:
    """Say who else holds these paths, taking nothing. Exits 1 if anyone does."""
    if bool(paths) == staged:
        raise click.UsageError("Give paths, or --staged.")
    if staged:
        sys.exit(changes.check_staged(as_json))
    with open_context() as ctx:
        output.finish(as_json, leases.check(ctx, list(paths)))
