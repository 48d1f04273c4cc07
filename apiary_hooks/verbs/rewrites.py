"""What the commands that write to a working tree share: leases, notices and their report."""

from collections.abc import Collection, Sequence

from typing_extensions import TypedDict

from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import RefusedError
from apiary_hooks.journal import changes
from apiary_hooks.journal import wording as journal_wording
from apiary_hooks.journal.journal import Journal
from apiary_hooks.journal.writing import Written
from apiary_hooks.team import leases, notices, wording
from apiary_hooks.team.agents import Agent
from apiary_hooks.text import real_path
from apiary_hooks.verbs import authors
from apiary_hooks.workspace import targets
from apiary_hooks.workspace.targets import Target


class RewrittenFile(TypedDict):
    path: str
    diff: str
    conflict: str | None


def refuse_if_held(
    tx: Transaction, journal: Journal, caller: Agent, paths: Collection[str]
) -> None:
    """A lease binds agents, and not the person."""
    if not authors.is_agent(caller):
        return
    found = [Target(checkout=journal.checkout, kind="file", path=logged(path)) for path in paths]
    slots = leases.slots_for(tx, found, journal.place)
    if conflicts := leases.check(tx, caller, slots, "checkout").conflicts:
        held = wording.held(conflicts[0], tx.now)
        raise RefusedError(f"{held} Try again then, or {wording.ask_holder(conflicts)}.")


def announce(
    journal: Journal,
    caller: Agent,
    results: Sequence[Written],
    event: str,
    skip: Collection[str] = (),
) -> None:
    """Log what was written, and tell the agents whose lines came or went, but those to `skip`."""
    with journal.store.write() as tx:
        paths: dict[str, list[str]] = {}
        for result in (result for result in results if result.diff):
            log.append(tx, event, journal.place.project_id, caller.id, detail=logged(result.path))
            for owner in {changes.owner_of(tx, author).id for author in result.affected}:
                paths.setdefault(owner, []).append(result.path)
        for owner in paths.keys() - {caller.id, *skip}:
            told = journal_wording.rewritten(caller.name, paths[owner])
            notices.add(tx, owner, f"rewritten {logged(paths[owner][0])}", told)


def view(result: Written) -> RewrittenFile:
    return {"path": result.path, "diff": result.diff, "conflict": result.problem or None}


def left_alone(results: Sequence[Written]) -> list[str]:
    return [f"{x.path} was left alone: {x.problem}." for x in results if x.problem]


def logged(path: str) -> str:
    return targets.recorded(real_path(path))
