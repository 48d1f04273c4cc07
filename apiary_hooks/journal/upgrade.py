"""Completes migration 0009: replays the versions of an older store into blames and losses."""

from typing import Any

from apiary_hooks.db.store import Store
from apiary_hooks.journal import authorship, bases, removals, reversal, snapshots
from apiary_hooks.journal.blame import Blame, Mark
from apiary_hooks.journal.tracked_file import TrackedFile
from apiary_hooks.team.projects import Place
from apiary_hooks.workspace.checkout import Checkout
from apiary_hooks.workspace.secret_files import is_secret

_FILES_AT_ONCE = 100


def replay(store: Store, checkout: Checkout, place: Place) -> None:
    """Contents that the old versions left to git are read in `checkout`."""
    with store.read() as tx:
        by_path: dict[str, list[dict[str, Any]]] = {}
        for row in tx.all("steps.to_upgrade", checkout_id=place.checkout_id):
            by_path.setdefault(row["path"], []).append(dict(row))
    paths = list(by_path)
    for start in range(0, len(paths), _FILES_AT_ONCE):
        batch = {path: by_path[path] for path in paths[start : start + _FILES_AT_ONCE]}
        _resolve(checkout, batch, may_keep=not store.is_copy)
        with store.write() as tx:
            for path, versions in batch.items():
                if all(tx.changes("steps.mark_upgraded", seq=x["seq"]) for x in versions):
                    file = TrackedFile(tx, place, path)
                    _replay_lost(file, [x for x in versions if x["status"] == "lost"])
                    _replay_open(file, [x for x in versions if x["status"] == "open"])


def _resolve(checkout: Checkout, batch: dict[str, list[dict[str, Any]]], *, may_keep: bool) -> None:
    """Put each state in the form that a look would give it."""
    versions = [version for each in batch.values() for version in each]
    while blobs := {x["path"]: x for x in versions if ":@" in x["before_state"]}:
        wanted = {path: version["before_state"] for path, version in blobs.items()}
        like = {x: (y["after_state"], snapshots.load(y["after_state"])) for x, y in blobs.items()}
        for path, base in bases.read(checkout.root, wanted, like, None).items():
            blobs[path]["before_state"] = base.state
            if base.content and may_keep:
                snapshots.keep(base.state, base.content)
    for version in (x for x in versions if is_secret(x["path"]) or not checkout.is_git):
        for side in ("before_state", "after_state"):
            version[side] = version[side].replace(":~", ":").replace(":", ":~")


def _replay_open(file: TrackedFile, versions: list[dict[str, Any]]) -> None:
    if versions:
        file.head, file.base = "", versions[0]["before_state"]  # the next look asks git
        file.state, file.step = versions[-1]["after_state"], versions[-1]["seq"]
        file.blame = _folded(file, versions)
        file.save(is_dirty=True, signature="", seen_at=0)


def _replay_lost(file: TrackedFile, versions: list[dict[str, Any]]) -> None:
    runs: list[list[dict[str, Any]]] = []
    for version in versions:
        if runs and runs[-1][-1]["after_state"] == version["before_state"]:
            runs[-1].append(version)
        else:
            runs.append([version])
    for run in runs:
        blame, states = _folded(file, run), (run[-1]["after_state"], run[0]["before_state"])
        edits = reversal.of_wipe(blame, Mark(0, ""))
        for version in {version["agent_id"]: version for version in run}.values():
            own = [edit for edit in edits if edit.mark and edit.mark.author == version["agent_id"]]
            status = removals.REJECTED if version["agent_id"] else removals.REPLACED
            status = removals.LOST if file.tx.one("steps.was_told_as_lost", **version) else status
            file.note_removals(status, own, 0, *states)
    for removal in file.removed:
        file.tx.run("removals.set_notice", seq=removal.seq, notice=removal.seq)


def _folded(file: TrackedFile, versions: list[dict[str, Any]]) -> Blame:
    blame = Blame.unchanged(file.lines(versions[0]["before_state"]))
    for version in versions:
        own = Mark(version["seq"], version["agent_id"], None, version["grade"] == "inferred")
        sides = [(version["before_state"], Mark(own.step, None)), (version["after_state"], own)]
        # A version that nobody was known to have made is measured from the commit.
        for state, mark in sides if version["agent_id"] else sides[1:]:
            blame = authorship.fold(blame, file.lines(state), mark, is_exact=False)[0]
    return blame
