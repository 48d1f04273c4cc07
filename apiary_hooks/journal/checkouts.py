"""Follows checkouts that were moved, and keeps the work of those that were removed."""

import os
from typing import Any

from apiary_hooks.db.store import Store, Transaction
from apiary_hooks.journal import calls, causes, removals, reversal, upgrade
from apiary_hooks.journal.attribution import Attributor
from apiary_hooks.journal.causes import Cause
from apiary_hooks.journal.tracked_file import TrackedFile
from apiary_hooks.team.projects import Place
from apiary_hooks.workspace import git_files
from apiary_hooks.workspace.checkout import Checkout

_REMOVED = Cause(causes.OUTSIDE, text="the checkout was removed")
_FILES_AT_ONCE = 250


def catch_up(store: Store, checkout: Checkout, place: Place) -> list[str]:
    """Returns the ids of the project's checkouts that are gone."""
    with store.read() as tx:
        rows = tx.all("projects.on_this_machine", project_id=place.project_id)
    own = next((row for row in rows if row["id"] == place.checkout_id), None)
    gone = [x for x in rows if x is not own and checkout.is_git and x["repository"] and _is_gone(x)]
    if own and (own["worktree"] is None or own["is_gone"]):
        with store.write() as tx:
            _take_up(tx, checkout, own, gone)
    for row in (own, *gone):
        if row and row["has_work"] and (row is not own or own["worktree"] is None):
            upgrade.replay(store, checkout, _at(place, row["id"]))
    for row in gone:
        if row["has_work"] or not row["is_gone"]:
            _lose_work(store, _at(place, row["id"]), row["root"])
    return [row["id"] for row in gone]


def _is_gone(row: Any) -> bool:
    return not os.path.lexists(os.path.join(row["root"], ".git"))


def _take_up(tx: Transaction, checkout: Checkout, own: Any, gone: list[Any]) -> None:
    """A checkout that is new to the journal may be a known one in another place."""
    name = os.path.basename(git_files.git_folder(checkout.root) or "")
    moved = [x for x in gone if (x["repository"], x["worktree"]) == (checkout.repository, name)]
    is_new = own["worktree"] is None and not tx.one("steps.of_checkout", checkout_id=own["id"])
    for old in moved if is_new else ():
        if tx.one("steps.of_checkout", checkout_id=old["id"]):
            for query in ("steps.move", "files.move", "changes.move", "removals.move"):
                tx.run(query, old=old["id"], new=own["id"])
            break
    tx.run("projects.mark_present", id=own["id"], worktree=name)


def _lose_work(store: Store, place: Place, root: str) -> None:
    pending = [call for call in calls.in_checkout(root) if call.is_shell]
    while True:
        with store.write() as tx:
            cause = Attributor(tx, pending, None).discarding(pending[-1]) if pending else _REMOVED
            rows = tx.all("files.dirty", checkout_id=place.checkout_id)[:_FILES_AT_ONCE]
            for row in rows:
                file = TrackedFile(tx, place, row["path"])
                step = file.insert_step(cause._replace(turn=None), file.state, file.base)
                edits = reversal.of_wipe(file.blame, cause.mark(step))
                file.note_removals(removals.LOST, edits, step, file.state, file.base)
                file.state = file.base
                file.save(is_dirty=False, signature="", seen_at=tx.now)
            if not rows:
                tx.run("projects.mark_gone", id=place.checkout_id)
                return


def _at(place: Place, checkout_id: str) -> Place:
    return Place(**vars(place) | {"checkout_id": checkout_id})
