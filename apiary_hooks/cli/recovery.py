"""`apiary restore`."""

from __future__ import annotations

from datetime import datetime

import click

from apiary_hooks.api import recovery as api
from apiary_hooks.api import views
from apiary_hooks.api.views import View
from apiary_hooks.cli import output
from apiary_hooks.cli.options import json_option
from apiary_hooks.cli.shell import ASK_THEM, require_person, visiting
from apiary_hooks.guard import pruning


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(readable=False))
@click.option("--agent", "name", metavar="NAME", help="Only what this agent wrote.")
@click.option(
    "--version", "number", type=int, metavar="N", help="This version, as --list numbers it."
)
@click.option("--list", "lists", is_flag=True, help="Show the versions that there are.")
@click.option(
    "--diff", "previews", is_flag=True, help="Show what would change, and change nothing."
)
@click.option("--discard", is_flag=True, help="Undo your own uncommitted changes and no others.")
@click.option("--purge", is_flag=True, help="Delete every snapshot. For the person only.")
@json_option
def restore(
    paths: tuple[str, ...],
    name: str | None,
    number: int | None,
    lists: bool,
    previews: bool,
    discard: bool,
    purge: bool,
    as_json: bool,
) -> None:
    """Bring back uncommitted work that was lost. What it replaces is kept first."""
    if not (paths or name or number or lists or discard or purge):
        raise click.UsageError("Give paths or --agent NAME. --list shows what there is.")
    if (discard and (name or number or lists)) or (
        purge and (paths or name or number or lists or previews or discard)
    ):
        raise click.UsageError("Those options do not go together.")
    if purge:
        _purge(as_json)
        return
    with visiting() as visit:
        if lists:
            _list(api.listing(visit, paths, name, number, with_diff=previews), as_json)
        elif discard:
            output.finish(as_json, api.discard(visit, paths, previews=previews))
        else:
            output.finish(as_json, api.restore(visit, paths, name, number, previews=previews))


def _purge(as_json: bool) -> None:
    require_person("delete the snapshots", ASK_THEM)
    with visiting() as visit:
        freed = pruning.prune(visit.store, max_bytes=0, grace=0)
    output.report(as_json, {"freed_bytes": freed}, f"Deleted {freed:,} bytes of snapshots.")


def _list(rows: list[View], as_json: bool) -> None:
    if as_json:
        output.emit(rows)
        return
    cells = (
        (
            str(row["version"]),
            views.local_time(datetime.fromisoformat(row["at"]).timestamp()),
            (row["agent"] or "-") + " (inferred)" * (row["grade"] == "inferred"),
            row["status"] + ", not kept" * (not row["kept"]),
            row["path"],
        )
        for row in rows
    )
    output.table(("Version", "When", "By", "Status", "Path"), cells, "No versions are recorded.")
    for row in rows:
        if "diff" in row:
            output.say(f"\nVersion {row['version']}:\n{row['diff']}")
