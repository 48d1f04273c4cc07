"""Commands for leases."""

from __future__ import annotations

import sys

import click

from apiary_hooks.cli import changes, output
from apiary_hooks.cli.caller import open_context, require_person
from apiary_hooks.cli.options import json_option, lease_time, seconds
from apiary_hooks.text import duration
from apiary_hooks.verbs import leases as api

_PATH = click.Path(readable=False)


@click.command()
@click.argument("paths", nargs=-1, required=True, type=_PATH)
@click.option(
    "--ttl", type=lease_time, metavar="TIME", help="Hold them across turns, for 90s, 15m, 2h..."
)
@click.option(
    "--wait",
    type=seconds,
    default=0,
    metavar="SECONDS",
    help="Queue for them, for up to this long.",
)
@json_option
def claim(paths: tuple[str, ...], ttl: int | None, wait: int, as_json: bool) -> None:
    """Lease files, folders or quoted globs: all of them, or none."""
    if wait > api.MAX_WAIT:
        raise click.BadParameter(f"give up to {duration(api.MAX_WAIT)}.", param_hint="--wait")
    with open_context() as ctx:
        output.finish(as_json, api.claim(ctx, paths, ttl, wait))


@click.command()
@click.argument("paths", nargs=-1, type=_PATH)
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
        output.finish(as_json, api.check(ctx, paths))


@click.command()
@click.argument("paths", nargs=-1, type=_PATH)
@click.option("--all", "everything", is_flag=True, help="Release every lease of yours.")
@click.option("--force", is_flag=True, help="Release others' leases too. For the person only.")
@click.option("--agent", "name", metavar="NAME", help="With --force: release all that NAME holds.")
@json_option
def release(
    paths: tuple[str, ...], everything: bool, force: bool, name: str | None, as_json: bool
) -> None:
    """Give leases up before they lapse."""
    if sum(map(bool, (paths, everything, name))) != 1 or (name and not force):
        raise click.UsageError("Give paths, or --all, or --force --agent NAME.")
    if force:
        require_person("force a release", "Ask the holder with `apiary say --to NAME`.")
    with open_context() as ctx:
        output.finish(as_json, api.release(ctx, paths, force=force, name=name))
