"""Brings plans, tasks, decisions and messages over from succubus's database."""

import os
from pathlib import Path
from typing import Any

from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import InputError
from apiary_hooks.importers import sqlite_file
from apiary_hooks.importers.succubus_rows import Importer
from apiary_hooks.team import projects
from apiary_hooks.team.projects import Place
from apiary_hooks.text import counted, one_line
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.workspace import checkout, remotes

_TABLES = {  # each with columns that must be there
    "projects": "id, display_name, root_path",
    "agents": "id, name",
    "task_deps": "task_id, depends_on_id",
} | dict.fromkeys(("plans", "tasks", "decisions", "messages"), "id, project_id, created_at")


def import_file(ctx: Context, file: Path, only: str | None) -> Result[list[dict[str, Any]]]:
    """Each project goes to its own repository; the one named by `only` goes to this one."""
    if ctx.hub:
        raise InputError("This project is on a hub. Import with APIARY_MODE=local, then push.")
    tables = sqlite_file.read_tables(file, _TABLES, "succubus's database")
    sources = [x for x in tables["projects"] if only in (None, x["id"], x["display_name"])]
    if only and len(sources) != 1:
        known = ", ".join(f"{x['id']} ({x['display_name']})" for x in tables["projects"][:20])
        raise InputError(f"No single project there is called {only}. Give an id of: {known}.")
    rows, lines = [], []
    for source in sources:
        name = one_line(str(source["display_name"] or source["id"]), 60)
        with ctx.store.write() as tx:
            if not (place := ctx.place if only else _place_of(ctx, tx, source)):
                ctx.caller.warn(
                    f"{name} was left out, since {source['root_path']} is not there. In its "
                    f"repository, run this again with --project {source['id']}."
                )
                continue
            importer = Importer(tx, ctx.actor(tx), place, tables, source["id"])
            importer.run()
        for problem in importer.problems:
            ctx.caller.warn(problem)
        ctx.tell_of_redaction(importer.checker.redacted)
        added = {f"{noun}s": count for noun, count in importer.added.items()}
        rows.append({"id": place.project_id, "name": name, **added, "skipped": importer.problems})
        new = ", ".join(counted(count, noun) for noun, count in importer.added.items())
        lines.append(f"{name}: {new} added; {importer.known:,} were here already.")
    is_whole = len(rows) == len(sources) and not any(row["skipped"] for row in rows)
    return Result(rows, "\n".join(lines) or "Nothing was imported.", ok=is_whole)


def _place_of(ctx: Context, tx: Transaction, source: dict[str, Any]) -> Place | None:
    remote, root = source.get("git_remote"), source["root_path"]
    if remote and remotes.normalise(remote, ctx.checkout.root) in ctx.checkout.identities:
        return ctx.place
    return projects.locate(tx, checkout.around(root)) if root and os.path.isdir(root) else None
