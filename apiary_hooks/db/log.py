"""The event log. Every write appends to it in the same transaction."""

from dataclasses import dataclass

from apiary_hooks.db.store import Transaction
from apiary_hooks.formats.records import build

END = 2**62  # after every event


@dataclass
class LoggedEvent:
    """One row of the log, with names for its ids."""

    seq: int
    project_id: str | None  # None: it concerns every project
    kind: str
    agent_id: str | None
    agent: str | None
    subject_id: str | None
    other: str | None  # the subject's name, if it is an agent
    detail: str | None
    created_at: float
    private_to: str | None


def append(
    tx: Transaction,
    kind: str,
    project_id: str | None,
    agent_id: str | None,
    subject_id: str | None = None,
    detail: str | None = None,
) -> None:
    tx.run(
        "events.add",
        kind=kind,
        project_id=project_id,
        agent_id=agent_id,
        subject_id=subject_id,
        detail=detail,
        private_to=tx.access.keeper_of(project_id),
    )


def append_numbered(tx: Transaction, kind: str, *facts: str | None, **more: str | None) -> int:
    """As `append`. Writers take turns, so the newest event is this one."""
    append(tx, kind, *facts, **more)
    return newest(tx)


def newest(tx: Transaction) -> int:
    return int(tx.one("events.newest")["seq"])


def before(
    tx: Transaction,
    project_id: str,
    seq: int,
    limit: int,
    agent_id: str | None = None,
    since: float = 0,
) -> list[LoggedEvent]:
    """Newest first."""
    if last := since and tx.one("events.last_before", at=since):
        limit = min(limit, newest(tx) - last["seq"])
    query = "events.of_agent_before" if agent_id else "events.before"
    found = _found(tx, query, project_id=project_id, agent_id=agent_id, seq=seq, limit=limit)
    return [event for event in found if event.created_at >= since]


def after(tx: Transaction, project_id: str | None, seq: int, limit: int) -> list[LoggedEvent]:
    """Oldest first, of one project or of all."""
    query = "events.after" if project_id else "events.anywhere_after"
    return _found(tx, query, project_id=project_id, seq=seq, limit=limit)


def trouble(tx: Transaction, project_id: str, limit: int) -> list[LoggedEvent]:
    return _found(tx, "events.trouble", project_id=project_id, limit=limit)


def of_memory(tx: Transaction, project_id: str, seq: int, limit: int) -> list[LoggedEvent]:
    return _found(tx, "events.of_memory", project_id=project_id, seq=seq, limit=limit)


def can_resume(tx: Transaction, seq: int) -> bool:
    """Whether all that came after an event is here. A restored store has lost its newest."""
    return bool(tx.one("events.pruned")["seq"] <= seq <= newest(tx))


def _found(tx: Transaction, query: str, **values: object) -> list[LoggedEvent]:
    return [build(LoggedEvent, row) for row in tx.all(query, **values)]
