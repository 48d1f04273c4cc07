"""`apiary restore` and `apiary undo`."""

from datetime import datetime
from typing import Any

import click

from apiary_hooks.cli import output
from apiary_hooks.cli.caller import open_context, require_person
from apiary_hooks.cli.from_verb import flags_of, given
from apiary_hooks.cli.options import json_option
from apiary_hooks.journal import pruning
from apiary_hooks.verbs import recovery as api
from apiary_hooks.verbs import versions, views
from apiary_hooks.verbs.undo import Undoing
from apiary_hooks.verbs.versions import VersionView


@click.command()
@flags_of(api.restore, "paths", dry_run="--diff")
@click.option("--list", "lists", is_flag=True, help="Show the versions, and who removed what.")
@click.option("--discard", is_flag=True, help="Undo your own uncommitted changes and no others.")
@click.option("--dismiss", is_flag=True, help="Stop listing this work as lost.")
@click.option("--purge", is_flag=True, help="Delete every snapshot. For the person only.")
def restore(
    lists: bool, discard: bool, dismiss: bool, purge: bool, as_json: bool, **values: Any
) -> None:
    """Merge lost uncommitted work back into the files. What it replaces is kept first."""
    paths, name, previews = values["paths"], values["agent"] or "", values["dry_run"]
    number = values["version"] or values["loss"]
    if not (paths or name or number or lists or discard or purge):
        raise click.UsageError("Give paths or --agent NAME. --list shows what there is.")
    if (
        lists + discard + dismiss + purge > 1
        or ((discard or purge) and (name or number))
        or ((dismiss or purge) and previews)
        or (purge and paths)
    ):
        raise click.UsageError("Those options do not go together.")
    if purge:
        _purge(as_json)
        return
    with open_context(even_if_unwritable=not dismiss) as ctx:
        if lists:
            _list(versions.listing(ctx, paths, name, number, with_diff=previews), as_json)
        elif dismiss:
            output.finish(as_json, api.dismiss(ctx, paths, name, number))
        elif discard:
            output.finish(as_json, api.discard(ctx, paths, previews=previews))
        else:
            output.finish(as_json, api.restore(ctx, **given(values)))


@click.command()
@click.argument("name", required=False)
@click.option(
    "--turns",
    type=click.IntRange(1, 1000),
    default=1,
    metavar="N",
    help="The last N; 1 unless given.",
)
@click.option(
    "--diff", "previews", is_flag=True, help="Show what would change, and change nothing."
)
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@json_option
def undo(name: str | None, turns: int, previews: bool, yes: bool, as_json: bool) -> None:
    """Take back an agent's last turn, and spare everyone else's lines. Commits are left alone."""
    with open_context() as ctx:
        undoing = Undoing(ctx, name, turns)
        if previews:
            output.finish(as_json, undoing.preview(with_diff=True))
            return
        if not (yes and as_json):
            shown = undoing.preview(with_diff=False)
            if any(file["diff"] for file in shown.view["files"]):
                output.say(shown.text, to_errors=as_json)
                output.confirm("Undo it?", is_given=yes)
        output.finish(as_json, undoing.carry_out())


def _purge(as_json: bool) -> None:
    require_person("delete the snapshots")
    with open_context() as ctx:
        freed = pruning.purge(ctx.store)
    output.report(as_json, {"freed_bytes": freed}, f"Deleted {freed:,} bytes of snapshots.")


def _list(rows: list[VersionView], as_json: bool) -> None:
    if as_json:
        output.emit(rows)
        return
    cells = (
        (
            str(row["version"]),
            views.local_time(datetime.fromisoformat(row["at"]).timestamp()),
            _maker(row),
            str(row["turn"] or ""),
            row["status"] if row["kept"] else f"{row['status']}, not kept",
            row["path"],
            _remover(row),
        )
        for row in rows
    )
    headings = ("Version", "When", "By", "Turn", "Status", "Path", "Removed by")
    output.table(headings, cells, "No versions are recorded.")
    for row in rows:
        if "diff" in row:
            output.say(f"\nVersion {row['version']}:\n{row['diff']}")


def _maker(row: VersionView) -> str:
    by_apiary = (row["made_with"] or "").startswith("apiary ")
    how = "inferred" if row["grade"] == "inferred" else row["made_with"] if by_apiary else ""
    return f"{row['agent']} ({how})" if how else str(row["agent"])


def _remover(row: VersionView) -> str:
    if not row["removed_by"]:
        return ""
    return f"{row['removed_by']}: {row['removed_with'] or 'outside any tool call'}"
