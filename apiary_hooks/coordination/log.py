"""The event log. Every write appends to it in the same transaction."""

from __future__ import annotations

from apiary_hooks.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from apiary_hooks.db.store import Transaction


class LoggedEvent(Record):
    seq: int
    kind: str
    agent: str | None
    subject_id: str | None
    other: str | None  # the subject's name, if it is an agent
    detail: str | None
    created_at: float


def append(
    tx: Transaction,
    kind: str,
    project_id: str | None,
    agent_id: str | None,
    subject_id: str | None = None,
    detail: str | None = None,
) -> int:
    row = tx.one(
        "events.add",
        kind=kind,
        project_id=project_id,
        agent_id=agent_id,
        subject_id=subject_id,
        detail=detail,
    )
    return int(row["seq"])


def recent(tx: Transaction, project_id: str, limit: int, agent: str = "") -> list[LoggedEvent]:
    """The newest events, oldest first."""
    rows = tx.all("events.recent", project_id=project_id, agent=agent, limit=limit)
    return [LoggedEvent(**row) for row in reversed(rows)]
