"""The work that was lost on this machine and is not back, as the person sees it."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from apiary_hooks.api import views
from apiary_hooks.api.views import View
from apiary_hooks.api.visit import Visit
from apiary_hooks.journal import snapshots, wording
from apiary_hooks.text import shell_words


def listing(visit: Visit) -> list[View]:
    """One for each author and deed, newest first."""
    groups: dict[tuple[str, int], list[Any]] = defaultdict(list)
    with visit.store.read() as tx:
        for checkout in tx.all("projects.on_this_machine", project_id=visit.place.project_id):
            root = visit.checkout.root if checkout["is_gone"] else checkout["root"]
            for row in tx.all("removals.told", checkout_id=checkout["id"]):
                groups[root, row["notice"]].append(row)
    newest_first = sorted(groups.items(), key=lambda group: -group[0][1])
    return [_view(rows, root, visit.checkout.root) for (root, _), rows in newest_first]


def _view(rows: list[Any], root: str, here: str) -> View:
    first, paths = rows[0], sorted({row["path"] for row in rows})
    go_there = f"cd {shell_words([root])} && " * (root != here)
    is_kept = any(snapshots.has(row["before_state"]) for row in rows)
    return {
        "agent": first["author"],
        "paths": paths,
        "checkout": root,
        "removed_by": first["culprit"],
        "removed_with": first["cause"] or None,
        "removed_at": views.iso(first["created_at"]),
        "restore_with": go_there + wording.restore_command(first["author"], paths)
        if is_kept
        else None,
    }
