"""Commands for uncommitted work: whose it is, committing it, taking it over."""

import os
import signal
import sys
from collections.abc import Mapping
from typing import Any

import click

from apiary_hooks.cli import output
from apiary_hooks.cli.caller import open_context
from apiary_hooks.cli.from_verb import command, flags_of, given
from apiary_hooks.cli.options import json_option
from apiary_hooks.hosts.caller import UnidentifiedError
from apiary_hooks.journal import changes as owned
from apiary_hooks.journal import git_hooks
from apiary_hooks.text import printable
from apiary_hooks.verbs import branches, commits, starting
from apiary_hooks.verbs import changes as api


def _changes_text(rows: list[api.ChangeView]) -> str:
    cells = sorted((_owners(row), row["status"], row["path"]) for row in rows)
    table = output.drawn(("Owner", "Git", "Path"), cells, "No uncommitted changes.")
    return output.Styled("\n\n".join([table, *(printable(x["diff"]) for x in rows if "diff" in x)]))


def _blame_text(rows: list[api.LineView]) -> str:
    cells = (
        (
            str(row["line"] or ""),
            f"{row['agent']} (inferred)" if row["inferred"] else row["agent"],
            str(row["turn"] or ""),
            f"{'+' if row['change'] == 'added' else '-'} {row['text'].expandtabs(4)}",
        )
        for row in rows
    )
    return output.drawn(("Line", "By", "Turn", "Text"), cells, "It has no uncommitted lines.")


@click.command("changes", help=api.listing.__doc__)
@flags_of(api.listing)
@click.option("--all", "everywhere", is_flag=True, help="Of every checkout of the project.")
def list_changes(everywhere: bool, as_json: bool, **values: Any) -> None:
    with open_context(even_if_unwritable=True) as ctx:
        if not everywhere:
            output.draw(as_json, api.listing(ctx, **given(values)), _changes_text)
            return
        places = [starting.elsewhere(ctx, root) for root in branches.roots(ctx)]
        found = [(x.checkout, api.listing(x, **given(values))) for x in places]
    rows = [{**row, "checkout": x.root, "branch": x.branch} for x, each in found for row in each]
    texts = [
        f"{printable(x.root)} ({printable(x.branch or 'detached')})\n{_changes_text(each)}"
        for x, each in found
        if each
    ]
    output.draw(as_json, rows, lambda _: output.Styled("\n\n".join(texts) or _changes_text([])))


blame = command("blame", api.blame, show=_blame_text, even_if_unwritable=True)
adopt = command("adopt", api.adopt, "paths")


@click.command(help=commits.commit.__doc__)
@click.option("-m", "--message", "paragraphs", multiple=True, required=True, help="As for git.")
@flags_of(commits.commit, "paths", message=None)
def commit(paragraphs: tuple[str, ...], as_json: bool, **values: Any) -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that it tidies up
    with open_context() as ctx:
        message = "\n\n".join(paragraphs).strip()
        output.finish(as_json, commits.commit(ctx, message, **given(values)))


@click.command()
@json_option
def conflicts(as_json: bool) -> None:
    """Forecast conflicts between checkouts and unmerged branches. Exits 1 if there are any."""
    with open_context() as ctx:
        forecast = branches.conflicts(ctx)
    rows = forecast.conflicts
    if as_json:
        output.emit(rows)
    else:
        cells = ((x["path"], ", ".join(x["agents"]), " and ".join(x["checkouts"])) for x in rows)
        empty = f"No conflicts among {forecast.checkouts:,} checkouts and branches."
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


def _owners(row: Mapping[str, Any]) -> str:
    marks = {name: [x for x in ("inferred", "ended") if name in row[x]] for name in row["agents"]}
    return ", ".join(f"{x} ({', '.join(marks[x])})" if marks[x] else x for x in marks) or "-"
