"""Holds the record against the tree: which changes were committed, and which are gone."""

from __future__ import annotations

import time
from functools import lru_cache, partial

from apiary_hooks.coordination import log, notices, projects
from apiary_hooks.guard import ledger, snapshots, survival, tree, wording
from apiary_hooks.guard.snapshots import ABSENT
from apiary_hooks.guard.tree import Contents
from apiary_hooks.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from typing import Any

    from apiary_hooks.coordination.projects import Place
    from apiary_hooks.db.store import Store, Transaction
    from apiary_hooks.guard.ledger import Version
    from apiary_hooks.guard.tree import Status
    from apiary_hooks.workspace.checkout import Checkout


class Cause(Record):
    """The tool call or command that has just changed some files."""

    host: str
    session: str
    paths: set[str]
    status: Status
    asked_at: float  # versions recorded since then are newer than the status
    replaced: Collection[str] = ()  # written whole, and so not built upon
    returned: Collection[str] = ()  # brought by git, perhaps from a stash or an undone commit


def review(
    store: Store, checkout: Checkout, cause: Cause | None = None, seconds: float = 0.5
) -> None:
    """Close what is no longer uncommitted, reopen what is back, and tell those who lost work.

    What time does not allow waits for the next review.
    """
    if not checkout.is_git:
        return
    place = projects.find(store, checkout)
    with store.read() as tx:
        actor = (
            tx.one("agents.by_session", host=cause.host, session=cause.session) if cause else None
        )
        groups = _open_groups(tx, place, cause)
        closed = _may_be_back(tx, place, cause)
    if not (groups or closed):
        return
    paths = {path for path, _ in groups} | {version.path for version in closed}
    seen = cause.status if cause else tree.status_of(checkout.root, sorted(paths), seconds * 2)
    deadline = time.monotonic() + seconds
    contents_of, verdicts = lru_cache(1)(partial(Contents, checkout.root)), []
    for (path, author), group in groups.items():
        # An author's next version is about to be recorded, and carries the earlier ones with it.
        carries_on = actor and actor["id"] == author and path in seen.dirty
        if time.monotonic() < deadline and not carries_on:
            exact = bool(cause and path in cause.replaced)
            verdicts += _judge(group, contents_of(path), seen, exact=exact)
    looked = [
        (version, *_is_back(version, contents_of(version.path), seen))
        for version in sorted(closed, key=lambda version: version.path)
        if version.path in seen.dirty and time.monotonic() < deadline
    ]
    news = [
        (version, back, checked) for version, back, checked in looked if checked != version.checked
    ]
    if verdicts or news:
        with store.write() as tx:
            _settle(tx, place, verdicts, actor)
            for version, is_back, checked in news:
                if is_back:
                    ledger.reopen(tx, version)
                else:  # or every later review would compare it again
                    tx.run("versions.still_lost", seq=version.seq, checked=checked)


def _open_groups(
    tx: Transaction, place: Place, cause: Cause | None
) -> dict[tuple[str, str | None], list[Version]]:
    if cause:  # an edit must not pay for all that is uncommitted
        versions = [
            version
            for path in sorted(filter(tree.is_recordable, cause.paths))
            for version in ledger.open_of_path(tx, place.checkout_id, path)
            if version.created_at < cause.asked_at
        ]
    else:
        versions = ledger.open_versions(tx, place.checkout_id)
    groups: dict[tuple[str, str | None], list[Version]] = {}
    for version in versions:
        groups.setdefault((version.path, version.agent_id), []).append(version)
    return groups


def _may_be_back(tx: Transaction, place: Place, cause: Cause | None) -> list[Version]:
    if cause and not cause.returned:
        return []
    closed = ledger.last_closed(tx, place.checkout_id)
    if cause:
        return [version for version in closed if version.path in cause.returned]
    return [version for version in closed if version.status == "lost"]


def _is_back(version: Version, contents: Contents, seen: Status) -> tuple[bool, str]:
    """With the state for which that was judged."""
    checked = f"{seen.head} {contents.current}"
    return (
        version.checked != checked
        and survival.share_in(version, contents, contents.current) == 1
        and survival.share_in(version, contents, seen.dirty[version.path].in_head) < 1
    ), checked


def _judge(
    group: list[Version], contents: Contents, seen: Status, *, exact: bool
) -> list[tuple[Version, str, str]]:
    """The new status of one author's versions of one file."""
    last, entry = group[-1], seen.dirty.get(group[-1].path)
    checked = f"{seen.head} {contents.current}"
    if entry and last.checked == checked:
        return []
    done = 0
    if not entry and contents.current == last.after_state:
        done = len(group)
    elif any(version.head != seen.head for version in group):
        in_head = entry.in_head if entry else contents.current
        shares = [survival.share_in(version, contents, in_head) for version in group]
        enough = [share == 1 if entry else share > 0 for share in shares]
        done = max((index + 1 for index, is_in in enumerate(enough) if is_in), default=0)
    present = (survival.share_in(v, contents, contents.current, exact=exact) for v in group[done:])
    rest = "open" if entry and any(present) else "lost"
    return [(v, "committed" if i < done else rest, checked) for i, v in enumerate(group)]


def _settle(
    tx: Transaction,
    place: Place,
    verdicts: list[tuple[Version, str, str]],
    culprit: Any,
) -> None:
    lost: dict[str, dict[str, Version]] = {}
    for version, status, checked in verdicts:
        is_new = tx.changes("versions.close", seq=version.seq, status=status, checked=checked)
        if is_new and status == "lost" and version.agent_id and version.grade == "observed":
            lost.setdefault(version.agent_id, {})[version.path] = version
    for agent_id, versions in lost.items():
        owner = ledger.owner_of(tx, agent_id)
        if culprit and culprit["id"] == owner.id:
            continue
        for path in versions:
            log.append(tx, "change.lost", place.project_id, agent_id, detail=path)
        gone = list(versions.values())
        kept = all(snapshots.has(v.after_state) or v.after_state == ABSENT for v in gone)
        cause = culprit["name"] if culprit else None
        notices.add(tx, owner.id, f"lost {gone[0].seq}", wording.vanished(gone, cause, kept))
        if culprit and owner.status != "ended":
            notices.add(tx, culprit["id"], f"undid {gone[0].seq}", wording.undid(gone, kept))
