"""Lists a checkout's steps as versions that can be restored, with what became of each."""

from collections.abc import Sequence
from typing import Any, NotRequired

from typing_extensions import TypedDict

from apiary_hooks import names
from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction
from apiary_hooks.journal import bases, causes, diff_text, removals, snapshots
from apiary_hooks.journal.journal import Journal
from apiary_hooks.journal.removals import Removal
from apiary_hooks.verbs import authors, views
from apiary_hooks.verbs.arguments import OnlyAgent
from apiary_hooks.verbs.context import Context
from apiary_hooks.verbs.definition import verb


class VersionView(TypedDict):
    version: int
    path: str
    agent: str
    turn: int | None
    made_with: str | None
    grade: str
    status: str
    kept: bool
    at: str
    removed_by: str | None
    removed_with: str | None
    removed_at: str | None
    diff: NotRequired[str]


@verb("list_versions", route="GET /changes/versions", order=("at", "version"))
def of_path(ctx: Context, path: str = "", agent: OnlyAgent = "") -> list[VersionView]:
    """List the versions of files that can be restored, oldest first."""
    return listing(ctx, [path] if path else [], agent, None, with_diff=False)


def listing(
    ctx: Context, paths: Sequence[str], name: str, number: int | None, *, with_diff: bool
) -> list[VersionView]:
    """Newest first, with those of the project's removed checkouts."""
    ctx.git_root()
    journal, wanted = ctx.journal(), ctx.selector(paths)
    with ctx.store.read() as tx:
        writers = authors.ids_of(ctx, tx, name)
        steps = [
            step
            for step in _everywhere(tx, journal, "steps.all")
            if (step["seq"] == number if number else _is_worth_listing(step))
            and (writers is None or step["agent_id"] in writers)
            and wanted(step["path"])
        ]
        return _views(tx, journal, steps, with_diff=with_diff)


def history(ctx: Context, path: str, limit: int) -> tuple[list[VersionView], int]:
    """The newest versions of a path, exactly as it is recorded, and how many there are."""
    ctx.git_root()
    journal = ctx.journal([path])
    with ctx.store.read() as tx:
        steps = _everywhere(tx, journal, "steps.of_path", path=path, limit=log.END)
        listed = list(filter(_is_worth_listing, steps))
        return _views(tx, journal, listed[:limit], with_diff=True), len(listed)


def _everywhere(tx: Transaction, journal: Journal, query: str, **values: object) -> list[Any]:
    places = (journal.place.checkout_id, *journal.former)
    found = [row for each in places for row in tx.all(query, checkout_id=each, **values)]
    return sorted(found, key=lambda step: -step["seq"])


def _is_worth_listing(step: Any) -> bool:
    """A step that only discards leaves a text that git has. It shows as the cause of its losses."""
    return bool(step["kind"] != causes.DISCARD)


def _views(
    tx: Transaction, journal: Journal, steps: list[Any], *, with_diff: bool
) -> list[VersionView]:
    by_path: dict[str, list[Any]] = {}
    for step in steps:
        by_path.setdefault(step["path"], []).append(step)
    fates = _fates(tx, journal)
    found = []
    for path, own in by_path.items():
        file = journal.file(tx, path)
        present = {mark.step for mark in file.marks}
        for step in own:
            found.append(view := _view(tx, step, fates.get(step["seq"]), step["seq"] in present))
            if with_diff:
                before = step["before_state"]
                if ":@" in before:  # from before the journal
                    base = bases.read(journal.root, {path: before}, {}, None)[path]
                    before = file.contents.add(base.state, base.content)
                view["diff"] = diff_text.between(path, file.contents, before, step["after_state"])
    return sorted(found, key=lambda view: -view["version"])


def _fates(tx: Transaction, journal: Journal) -> dict[int, Removal]:
    """For each step: the open loss of its lines, or else what last took some away."""
    places = (journal.place.checkout_id, *journal.former)
    found = (x for each in places for x in removals.find(tx, "removals.all", checkout_id=each))
    out = [removal for removal in found if removal.is_work and not removal.returned_by]
    out.sort(key=lambda removal: (removal.is_open_loss, removal.seq))
    return {version: removal for removal in out for version in removal.versions}


def _view(tx: Transaction, step: Any, fate: Removal | None, is_present: bool) -> VersionView:
    is_lost = fate is not None and fate.is_open_loss
    status = "open" if is_present and not is_lost else fate.status if fate else step["status"]
    removing = tx.one("steps.by_seq", seq=fate.step) if fate and is_lost else None
    return {
        "version": step["seq"],
        "path": step["path"],
        "agent": step["author"] or names.PERSON,
        "turn": step["turn"],
        "made_with": step["cause"] or None,
        "grade": step["grade"],
        "status": status
        or (removals.COMMITTED if step["kind"] == causes.CHECKOUT else removals.REPLACED),
        "kept": snapshots.has(step["after_state"]),
        "at": views.iso(step["created_at"]),
        "removed_by": (removing["author"] or names.PERSON) if removing else None,
        "removed_with": (removing["cause"] or None) if removing else None,
        "removed_at": views.iso(fate.created_at) if fate and is_lost else None,
    }
