"""Uncommitted work: whose it is, committing it, taking it over."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from filelock import FileLock, Timeout

from apiary_hooks import home
from apiary_hooks.api import diffs
from apiary_hooks.api.views import View
from apiary_hooks.api.visit import Result, Visit
from apiary_hooks.coordination import agents, log, notices
from apiary_hooks.errors import InputError, RefusedError
from apiary_hooks.guard import committing, forecast, ledger, merging, tree, wording
from apiary_hooks.guard.ledger import Change
from apiary_hooks.guard.tree import Contents, Entry

_QUEUE_PATIENCE = 600


@dataclass
class Forecast:
    checkouts: int
    conflicts: list[View]


def listing(
    visit: Visit, name: str | None, *, with_diff: bool, only: Collection[str] | None = None
) -> list[View]:
    with visit.store.read() as tx:
        owner = visit.agent_named(tx, name).id if name else None
        recorded = ledger.changes(tx, visit.place.checkout_id)
    root = visit.checkout.root
    dirty = tree.status(root, patience=None).dirty if visit.checkout.is_git else {}
    by_path: dict[str, list[Change]] = {} if owner else {path: [] for path in dirty}
    for change in recorded:
        if not owner or owner in (change.owner.id, *(v.agent_id for v in change.versions)):
            by_path.setdefault(change.path, []).append(change)
    paths = sorted(path for path in by_path if only is None or path in only)
    with_diff &= visit.checkout.is_present
    return [_view(root, path, dirty.get(path), by_path[path], with_diff) for path in paths]


def commit(visit: Visit, message: str, paths: Sequence[str], *, inferred: bool) -> Result:
    if not message.strip():
        raise InputError("The message is empty. Say what the commit does.")
    with _turn_to_commit(visit):
        with visit.store.write() as tx:
            agent = visit.holder(tx)
            wanted = visit.selector(paths)
            recorded = ledger.changes(tx, visit.place.checkout_id)
        mine = [change for change in recorded if change.owner.id == agent.id]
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
            step = "See `apiary changes`."
            if not agent.hooked_at:
                step = "No hook records your edits, so `apiary adopt PATH` your files first."
            raise RefusedError(f"{agent.name} has nothing to commit. {step}{note}")
        oid, committed = committing.commit(visit.checkout.root, steps, message.strip())
        with visit.store.write() as tx:
            for version in (version for own in versions.values() for version in own):
                ledger.set_status(tx, version, "committed")
            tx.run("versions.add_object", oid=oid, agent_id=agent.id)
            log.append(tx, "change.committed", visit.place.project_id, agent.id, detail=oid[:12])
    view = {"id": oid, "paths": committed, "left_out": left_out}
    return Result(view, f"Committed {oid[:12]}: {', '.join(committed)}.{note}")


def adopt(visit: Visit, paths: Sequence[str], name: str | None) -> Result:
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
    return Result([{"path": path} for path in adopted], text)


def conflicts(visit: Visit) -> Forecast:
    working: dict[str, list[str]] = {visit.git_root(): []}
    with visit.store.read() as tx:
        everyone = agents.roster(tx, visit.place.project_id)
        sitting = [(x.root, x.name) for x in everyone if os.path.isabs(x.root)]  # not HOST:PATH
        busy = tx.all("versions.busy_roots", project_id=visit.place.project_id)
        writing = [(row["root"], row["name"]) for row in busy]
    for root, name in dict.fromkeys([*sitting, *writing]):
        working.setdefault(root, []).append(name)
    rows: list[View] = [
        {"path": path, "checkouts": [one, other], "agents": working[one] + working[other]}
        for one, other, paths in forecast.conflicts(list(working))
        for path in paths
    ]
    return Forecast(len(working), rows)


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


def _view(root: str, path: str, entry: Entry | None, found: list[Change], with_diff: bool) -> View:
    view: View = {
        "path": path,
        "status": entry.code.replace(".", " ") if entry else "",
        "agents": [change.owner.name for change in found],
        "inferred": [change.owner.name for change in found if change.grade == "inferred"],
        "ended": [change.owner.name for change in found if change.owner.status == "ended"],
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
