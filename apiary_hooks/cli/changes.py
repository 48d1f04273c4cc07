"""Commands for uncommitted work: whose it is, committing it, taking it over."""

from __future__ import annotations

import os
import signal
import sys

import click

from apiary_hooks.cli import output
from apiary_hooks.cli.caller import open_context
from apiary_hooks.cli.options import json_option
from apiary_hooks.hosts.caller import UnidentifiedError
from apiary_hooks.journal import changes as owned
from apiary_hooks.journal import git_hooks
from apiary_hooks.text import counted
from apiary_hooks.verbs import changes as api
from apiary_hooks.verbs import commits
from apiary_hooks.verbs.views import View


@click.command()
@click.option("--agent", "name", metavar="NAME", help="Only this agent's changes.")
@click.option("--diff", "with_diff", is_flag=True, help="Show what each owner changed.")
@json_option
def changes(name: str | None, with_diff: bool, as_json: bool) -> None:
    """Show this checkout's uncommitted changes, and whose each is."""
    with open_context(even_if_unwritable=True) as ctx:
        rows = api.listing(ctx, name, with_diff=with_diff)
    if as_json:
        output.emit(rows)
        return
    cells = sorted((_owners(row), row["status"], row["path"]) for row in rows)
    output.table(("Owner", "Git", "Path"), cells, "No uncommitted changes.")
    for row in rows if with_diff else ():
        output.say(f"\n{row['diff']}")


@click.command()
@click.argument("file", type=click.Path(readable=False))
@json_option
def blame(file: str, as_json: bool) -> None:
    """Show who wrote each uncommitted line of a file, and in which turn."""
    with open_context(even_if_unwritable=True) as ctx:
        rows = api.blame(ctx, file)
    if as_json:
        output.emit(rows)
        return
    cells = (
        (
            str(row["line"] or ""),
            f"{row['agent']} (inferred)" if row["inferred"] else row["agent"],
            str(row["turn"] or ""),
            f"{'+' if row['change'] == 'added' else '-'} {row['text'].expandtabs(4)}",
        )
        for row in rows
    )
    output.table(("Line", "By", "Turn", "Text"), cells, "It has no uncommitted lines.")


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(readable=False))
@click.option("-m", "--message", "paragraphs", multiple=True, required=True, help="As for git.")
@click.option(
    "--inferred", is_flag=True, help="Include changes that were only inferred to be yours."
)
@click.option("--agent", "name", metavar="NAME", help="For the person: this agent's lines instead.")
@json_option
def commit(
    paths: tuple[str, ...],
    paragraphs: tuple[str, ...],
    inferred: bool,
    name: str | None,
    as_json: bool,
) -> None:
    """Commit your own lines as they stand in the files, and nobody else's."""
    if not (message := "\n\n".join(paragraphs).strip()):
        raise click.UsageError("The message is empty.")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that it tidies up
    with open_context() as ctx:
        output.finish(as_json, commits.commit(ctx, message, paths, inferred=inferred, name=name))


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(readable=False))
@click.option("--agent", "name", metavar="NAME", help="Only this agent's changes, or all of them.")
@json_option
def adopt(paths: tuple[str, ...], name: str | None, as_json: bool) -> None:
    """Take over uncommitted changes on purpose. Their owners are told."""
    if not (paths or name):
        raise click.UsageError("Give paths, or --agent NAME.")
    with open_context() as ctx:
        output.finish(as_json, api.adopt(ctx, paths, name))


@click.command()
@json_option
def conflicts(as_json: bool) -> None:
    """Forecast merge conflicts between live checkouts. Exits 1 if there are any."""
    with open_context() as ctx:
        forecast = api.conflicts(ctx)
    rows = forecast.conflicts
    if as_json:
        output.emit(rows)
    else:
        cells = ((x["path"], ", ".join(x["agents"]), " and ".join(x["checkouts"])) for x in rows)
        empty = f"No conflicts among {counted(forecast.checkouts, 'live checkout')}."
        output.table(("Path", "Agents", "Between"), cells, empty)
    sys.exit(1 if rows else 0)


def check_staged(as_json: bool) -> int:
    """For a pre-commit hook. `apiary commit` stages only the caller's hunks, and so passes."""
    theirs = [] if os.environ.get(git_hooks.INSIDE_COMMIT) else _staged_of_peers()
    lines = [
        f"{change.path} is staged, and holds work of {change.owner.name}." for change in theirs
    ]
    step = "Use `apiary commit`, unstage it, or take it over with `apiary adopt PATH`."
    text = "\n".join([*lines, step]) if theirs else "Nothing staged is another agent's."
    output.report(as_json, [{"path": x.path, "agents": [x.owner.name]} for x in theirs], text)
    return 1 if theirs else 0


def _staged_of_peers() -> list[owned.Change]:
    with open_context() as ctx:
        ctx.git_root()
        dirty = ctx.journal().status.dirty
        with ctx.store.write() as tx:
            try:
                lineage = ctx.actor(tx).lineage
            except UnidentifiedError:
                lineage = ""
            found = owned.observed(tx, ctx.place.checkout_id)
    return [
        change
        for change in found
        if change.owner.status != "ended"
        and f"/{change.owner.id}/" not in lineage
        and change.path in dirty
        and dirty[change.path].is_staged
    ]


def _owners(row: View) -> str:
    marks = {name: [x for x in ("inferred", "ended") if name in row[x]] for name in row["agents"]}
    return ", ".join(f"{x} ({', '.join(marks[x])})" if marks[x] else x for x in marks) or "-"
