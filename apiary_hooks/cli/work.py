"""Commands for uncommitted work: whose it is, committing it, taking it over."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click
from filelock import FileLock, Timeout

from apiary_hooks import home
from apiary_hooks.cli import diffs, output
from apiary_hooks.cli.options import json_option
from apiary_hooks.cli.views import View
from apiary_hooks.cli.visit import Visit, transaction, visiting
from apiary_hooks.coordination import agents, log, notices
from apiary_hooks.errors import InputError, RefusedError
from apiary_hooks.guard import (
    committing,
    forecast,
    ledger,
    merging,
    tree,
    wording,
)
from apiary_hooks.guard.ledger import Change
from apiary_hooks.guard.tree import Contents, Entry
from apiary_hooks.text import counted
from apiary_hooks.workspace.caller import UnidentifiedError

_QUEUE_PATIENCE = 600


@click.command()
@click.option("--agent", "name", metavar="NAME", help="Only this agent's changes.")
@click.option("--diff", "with_diff", is_flag=True, help="Show what each owner changed.")
@json_option
def changes(name: str | None, with_diff: bool, as_json: bool) -> None:
    """Show this checkout's uncommitted changes, and whose each is."""
    with transaction() as (visit, tx):
        owner = visit.agent_named(tx, name).id if name else None
        recorded = ledger.changes(tx, visit.place.checkout_id)
    root = visit.checkout.root
    dirty = tree.status(root, patience=None).dirty if visit.checkout.is_git else {}
    by_path: dict[str, list[Change]] = {} if owner else {path: [] for path in dirty}
    for change in recorded:
        if not owner or owner in (change.owner.id, *(v.agent_id for v in change.versions)):
            by_path.setdefault(change.path, []).append(change)
    rows = [_view(root, p, dirty.get(p), by_path[p], with_diff) for p in sorted(by_path)]
    if as_json:
        output.emit(rows)
        return
    cells = sorted((_owners(by_path[row["path"]]), row["status"], row["path"]) for row in rows)
    output.table(("Owner", "Git", "Path"), cells, "No uncommitted changes.")
    for row in rows if with_diff else ():
        output.say(f"\n{row['diff']}")


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(readable=False))
@click.option("-m", "--message", "paragraphs", multiple=True, required=True, help="As for git.")
@click.option(
    "--inferred", is_flag=True, help="Include changes that were only inferred to be yours."
)
@json_option
def commit(
    paths: tuple[str, ...], paragraphs: tuple[str, ...], inferred: bool, as_json: bool
) -> None:
    """Commit your own changes and nobody else's, by hunk where a file is shared."""
    if not (message := "\n\n".join(paragraphs).strip()):
        raise click.UsageError("The message is empty.")
    with visiting() as visit, _turn_to_commit(visit):
        with visit.store.write() as tx:
            agent = visit.holder(tx)
            wanted = visit.selector(paths)
            mine = [
                x for x in ledger.changes(tx, visit.place.checkout_id) if x.owner.id == agent.id
            ]
        versions = {
            x.path: [v for v in x.versions if inferred or v.grade == "observed"]
            for x in mine
            if wanted(x.path)
        }
        left_out = [x.path for x in mine if len(versions.get(x.path, x.versions)) < len(x.versions)]
        note = (
            f" Left out, as only inferred to be yours (--inferred): {', '.join(left_out)}."
            * bool(left_out)
        )
        if not (steps := {path: merging.steps_of(own) for path, own in versions.items() if own}):
            raise RefusedError(f"{agent.name} has nothing to commit. See `apiary changes`.{note}")
        oid, committed = committing.commit(visit.checkout.root, steps, message)
        with visit.store.write() as tx:
            for version in (version for own in versions.values() for version in own):
                ledger.set_status(tx, version, "committed")
            tx.run("versions.add_object", oid=oid, agent_id=agent.id)
            log.append(tx, "change.committed", visit.place.project_id, agent.id, detail=oid[:12])
    view = {"id": oid, "paths": committed, "left_out": left_out}
    output.report(as_json, view, f"Committed {oid[:12]}: {', '.join(committed)}.{note}")


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(readable=False))
@click.option("--agent", "name", metavar="NAME", help="Only this agent's changes, or all of them.")
@json_option
def adopt(paths: tuple[str, ...], name: str | None, as_json: bool) -> None:
    """Take over uncommitted changes on purpose. Their owners are told."""
    if not (paths or name):
        raise click.UsageError("Give paths, or --agent NAME.")
    with visiting() as visit:
        root, wanted = visit.git_root(), visit.selector(paths)
        status = tree.status(root, patience=None)
        states = tree.Keeper(root, seconds=60).states(filter(wanted, status.dirty))
        with visit.store.write() as tx:
            agent = visit.holder(tx)
            former = visit.agent_named(tx, name).id if name else None
            recorded = [x for x in ledger.changes(tx, visit.place.checkout_id) if x.path in states]
            taken = [change for change in recorded if former in (None, change.owner.id)]
            adopted = sorted({change.path for change in taken} if former else states)
            if not adopted:
                raise InputError("There is no such uncommitted change. See `apiary changes`.")
            for version in (v for change in taken for v in change.versions if former):
                tx.run("versions.give", seq=version.seq, agent_id=agent.id)
            for path in adopted:
                log.append(tx, "change.adopted", visit.place.project_id, agent.id, detail=path)
                if not former:  # the whole file, with whatever nobody is known to have written
                    for version in ledger.history(tx, visit.place.checkout_id, path):
                        if version.status == "open":
                            ledger.set_status(tx, version, "adopted")
                    whole = (status.dirty[path].in_head, states[path])
                    ledger.add(tx, visit.place, agent, path, "observed", whole, status.head)
            for owner in {change.owner.id for change in taken} - {agent.id}:
                theirs = [change.path for change in taken if change.owner.id == owner]
                notices.add(tx, owner, f"adopted {theirs[0]}", wording.adopted(agent, theirs))
    text = f"{agent.name} now answers for {', '.join(adopted)}."
    output.report(as_json, [{"path": path} for path in adopted], text)


@click.command()
@json_option
def conflicts(as_json: bool) -> None:
    """Forecast merge conflicts between live checkouts. Exits 1 if there are any."""
    with transaction() as (visit, tx):
        working: dict[str, list[str]] = {visit.git_root(): []}
        sitting = [(x.root, x.name) for x in agents.roster(tx, visit.place.project_id)]
        writing = map(tuple, tx.all("versions.busy_roots", project_id=visit.place.project_id))
        for root, name in dict.fromkeys([*sitting, *writing]):
            working.setdefault(root, []).append(name)
    rows: list[View] = [
        {"path": path, "checkouts": [one, other], "agents": working[one] + working[other]}
        for one, other, paths in forecast.conflicts(list(working))
        for path in paths
    ]
    if as_json:
        output.emit(rows)
    else:
        cells = ((x["path"], ", ".join(x["agents"]), " and ".join(x["checkouts"])) for x in rows)
        empty = f"No conflicts among {counted(len(working), 'live checkout')}."
        output.table(("Path", "Agents", "Between"), cells, empty)
    sys.exit(1 if rows else 0)


def check_staged(as_json: bool) -> int:
    """For a pre-commit hook. `apiary commit` stages only the caller's hunks, and so passes."""
    with transaction() as (visit, tx):
        try:
            lineage = visit.actor(tx).lineage
        except UnidentifiedError:
            lineage = ""
        recorded = ledger.changes(tx, visit.place.checkout_id)
    dirty = tree.status(visit.git_root(), patience=None).dirty
    theirs = [
        change
        for change in ([] if os.environ.get(committing.INSIDE_COMMIT) else recorded)
        if change.grade == "observed"
        and change.owner.status != "ended"
        and f"/{change.owner.id}/" not in lineage
        and change.path in dirty
        and dirty[change.path].is_staged
    ]
    lines = [
        f"{change.path} is staged, and holds work of {change.owner.name}." for change in theirs
    ]
    step = "Use `apiary commit`, unstage it, or take it over with `apiary adopt PATH`."
    text = "\n".join([*lines, step]) if theirs else "Nothing staged is another agent's."
    output.report(as_json, [{"path": x.path, "agents": [x.owner.name]} for x in theirs], text)
    return 1 if theirs else 0


@contextmanager
def _turn_to_commit(visit: Visit) -> Iterator[None]:
    visit.git_root()
    try:
        with FileLock(
            home.path(f"commit.{visit.place.checkout_id}.lock"), _QUEUE_PATIENCE, mode=0o600
        ):
            yield
    except Timeout as error:
        raise RefusedError("Another `apiary commit` is still running here. Try again.") from error


def _owners(found: list[Change]) -> str:
    marks = (
        (
            x.owner.name,
            *["inferred"] * (x.grade == "inferred"),
            *["ended"] * (x.owner.status == "ended"),
        )
        for x in found
    )
    return (
        ", ".join(name + (f" ({', '.join(rest)})" if rest else "") for name, *rest in marks) or "-"
    )


def _view(root: str, path: str, entry: Entry | None, found: list[Change], with_diff: bool) -> View:
    view: View = {
        "path": path,
        "status": entry.code.replace(".", " ") if entry else "",
        "agents": [change.owner.name for change in found],
        "inferred": [change.owner.name for change in found if change.grade == "inferred"],
    }
    if with_diff:
        contents = Contents(root, path)
        steps = [(x.owner.name, *step) for x in found for step in merging.steps_of(x.versions)]
        unowned = [("nobody known", entry.in_head, contents.current)] if entry else []
        parts = (
            f"By {who}:\n{diffs.between(path, contents, *step)}" for who, *step in steps or unowned
        )
        view["diff"] = "\n".join(parts)
    return view
