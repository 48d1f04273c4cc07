"""Listing kept versions, restoring them, and undoing one's own changes."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass

from apiary_hooks.api import diffs, views
from apiary_hooks.api.views import View
from apiary_hooks.api.visit import Result, Visit
from apiary_hooks.coordination import leases, log, names, wording
from apiary_hooks.coordination.agents import Agent
from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import InputError, NotFoundError, RefusedError
from apiary_hooks.guard import ledger, merging, restoring, review, tree
from apiary_hooks.guard.ledger import Version
from apiary_hooks.guard.tree import Contents
from apiary_hooks.workspace.targets import Target


@dataclass
class _Put:
    """One file that is about to get another content."""

    path: str
    contents: Contents
    state: str
    version: Version | None = None
    undone: Sequence[Version] = ()


def listing(
    visit: Visit, paths: Sequence[str], name: str | None, number: int | None, *, with_diff: bool
) -> list[View]:
    found = _versions(visit, paths, name, number)
    return [_version_view(visit, version, with_diff=with_diff) for version in found]


def history(visit: Visit, path: str, limit: int) -> list[View]:
    """The newest versions of a path, exactly as it is recorded."""
    visit.git_root()
    with visit.store.read() as tx:
        found = ledger.history(tx, visit.place.checkout_id, path, limit)
    return [_version_view(visit, version, with_diff=True) for version in found]


def restore(
    visit: Visit, paths: Sequence[str], name: str | None, number: int | None, *, previews: bool
) -> Result:
    puts = _restoring(visit, _versions(visit, paths, name, number), paths, name, number)
    return _settle(visit, puts, "Restored", previews)


def dismiss(visit: Visit, number: int) -> Result:
    """Stop asking the person about a version that was lost. It can still be restored."""
    with visit.store.write() as tx:
        found = [x for x in ledger.last_closed(tx, visit.place.checkout_id) if x.seq == number]
        if not found:
            raise NotFoundError(f"Version {number} is no recent loss. See `apiary restore --list`.")
        path, by = found[0].path, visit.actor(tx)
        log.append(tx, "change.dismissed", visit.place.project_id, by.id, str(number), path)
    return Result({}, f"Dismissed. `apiary restore --list` still has that version of {path}.")


def discard(visit: Visit, paths: Sequence[str], *, previews: bool) -> Result:
    visit.git_root()
    return _settle(visit, _undoing(visit, paths), "Discarded your change to", previews)


def _settle(visit: Visit, puts: list[_Put], done: str, previews: bool) -> Result:
    if not puts:
        raise InputError("There is nothing to change. See `apiary restore --list`.")
    rows = [_put_view(put) for put in puts]
    if not previews:
        _carry_out(visit, puts)
    lines = [row["diff"] if previews else f"{done} {row['path']}." for row in rows]
    return Result(rows, "\n".join(lines))


def _versions(
    visit: Visit, paths: Sequence[str], name: str | None, number: int | None
) -> list[Version]:
    visit.git_root()
    wanted = visit.selector(paths)
    with visit.store.read() as tx:
        author = visit.agent_named(tx, name).id if name else None
        versions = ledger.everything(tx, visit.place.checkout_id)
        writers = {version.agent_id for version in versions if version.agent_id}
        # A parent answers for its finished subagents.
        authors = {x for x in writers if author in (x, ledger.owner_of(tx, x).id)}
    return [
        version
        for version in versions
        if wanted(version.path)
        and (not author or version.agent_id in authors)
        and number in (None, version.seq)
    ]


def _restoring(
    visit: Visit,
    versions: list[Version],
    paths: Sequence[str],
    name: str | None,
    number: int | None,
) -> list[_Put]:
    root = visit.checkout.root
    named = {target.path for target in visit.targets(paths)}
    chosen = versions if number else restoring.choose(root, versions, named, of_agent=bool(name))
    for version in chosen:
        if not restoring.is_kept(version.after_state):
            visit.caller.warn(f"{version.path} was not kept: it was too large, secret, or purged.")
    kept = (version for version in chosen if restoring.is_kept(version.after_state))
    puts = [_Put(v.path, Contents(root, v.path), v.after_state, v) for v in kept]
    status = tree.status(root, patience=None)
    for put in puts:
        if put.version and not number and (name or put.path not in named):
            history = [version for version in versions if version.path == put.path]
            put.state = restoring.on_top_of_later_work(put.version, history, put.contents, status)
    return [put for put in puts if number or put.state != put.contents.current]


def _undoing(visit: Visit, paths: Sequence[str]) -> list[_Put]:
    wanted = visit.selector(paths)
    with visit.store.write() as tx:
        agent = visit.holder(tx)
        recorded = ledger.changes(tx, visit.place.checkout_id)
    puts = []
    for change in (x for x in recorded if x.owner.id == agent.id and wanted(x.path)):
        steps = merging.steps_of([v for v in change.versions if v.grade == "observed"])
        contents = Contents(visit.checkout.root, change.path)
        backwards = [(after, before) for before, after in reversed(steps)]
        if not (state := merging.replay(contents, contents.current, backwards)):
            raise RefusedError(f"Your change to {change.path} overlaps another's. Undo it by hand.")
        puts += [_Put(change.path, contents, state, undone=change.versions)] if steps else []
    return puts


def _carry_out(visit: Visit, puts: list[_Put]) -> None:
    root, place = visit.checkout.root, visit.place
    paths = [put.path for put in puts]
    status = tree.status_of(root, paths, patience=None)
    replaced = tree.Keeper(root, seconds=60).states(path for path in paths if path in status.dirty)
    if unkept := [path for path, state in replaced.items() if not restoring.is_kept(state)]:
        raise RefusedError(f"What {unkept[0]} holds now cannot be kept. Move it aside and retry.")
    if damaged := [put.path for put in puts if put.contents.of(put.state) is None]:
        raise RefusedError(f"The snapshot of {damaged[0]} is damaged. Pick another from --list.")
    with visit.store.write() as tx:
        agent = visit.actor(tx)
        _refuse_if_held(visit, tx, agent, paths)
        for path, state in replaced.items():
            last = ledger.latest(tx, place.checkout_id, path)
            if not last or last.after_state != state:
                states = (status.dirty[path].in_head, state)
                ledger.add(tx, place, None, path, "found", states, status.head)
    for put in puts:
        restoring.put(root, put.path, put.state, put.contents.of(put.state) or b"")
    with visit.store.write() as tx:
        for put in puts:
            log.append(tx, "change.restored", place.project_id, agent.id, detail=put.path)
            if put.version and put.version.status == "lost":
                ledger.reopen(tx, put.version)
            for version in put.undone:
                ledger.set_status(tx, version, "lost")
    asked_at = time.time()
    status = tree.status_of(root, paths, patience=None)
    cause = review.Cause(
        host=agent.host, session=agent.session, paths=set(paths), status=status, asked_at=asked_at
    )
    review.review(visit.store, visit.checkout, cause, seconds=30)


def _refuse_if_held(visit: Visit, tx: Transaction, agent: Agent, paths: list[str]) -> None:
    targets = [Target(checkout=visit.checkout, kind="file", path=path) for path in paths]
    conflicts = leases.check(tx, agent, leases.slots_for(tx, targets), "checkout").conflicts
    if conflicts and agent.name not in (names.PERSON, names.SCRIPT):
        held = wording.held(conflicts[0], tx.now)
        raise RefusedError(f"{held} Try again then, or {wording.ask_holder(conflicts)}.")


def _put_view(put: _Put) -> View:
    return {
        "path": put.path,
        "version": put.version.seq if put.version else None,
        "agent": put.version.author if put.version else None,
        "diff": diffs.between(put.path, put.contents, put.contents.current, put.state),
    }


def _version_view(visit: Visit, version: Version, *, with_diff: bool) -> View:
    view: View = {
        "version": version.seq,
        "path": version.path,
        "agent": version.author,
        "grade": version.grade,
        "status": version.status,
        "kept": restoring.is_kept(version.after_state),
        "at": views.iso(version.created_at),
    }
    if with_diff:
        contents = Contents(visit.checkout.root, version.path)
        view["diff"] = diffs.between(
            version.path, contents, version.before_state, version.after_state
        )
    return view
