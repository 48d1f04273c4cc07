"""Plans, of which a project has one active, and the log of its decisions."""

from __future__ import annotations

from apiary_hooks.db import log
from apiary_hooks.record import Record
from apiary_hooks.team import ids

TYPE_CHECKING = False
if TYPE_CHECKING:
    from apiary_hooks.db.store import Transaction
    from apiary_hooks.team.agents import Agent
    from apiary_hooks.text import TextChecker

STATUSES = ("draft", "active", "done", "archived")
DEFAULT_STATUS = "active"
DEFAULT_DECISIONS = 30


class Plan(Record):
    id: str
    project_id: str
    title: str
    body: str
    status: str
    author: str
    created_at: float
    updated_at: float


class Decision(Record):
    id: str
    project_id: str
    title: str
    body: str
    author: str
    created_at: float


def get(tx: Transaction, project_id: str, typed: str) -> Plan:
    return Plan(**ids.find(tx, "plan", project_id, typed))


def active(tx: Transaction, project_id: str) -> Plan | None:
    row = tx.one("plans.active", project_id=project_id)
    return Plan(**row) if row else None


def in_project(tx: Transaction, project_id: str) -> list[Plan]:
    return [Plan(**row) for row in tx.all("plans.in_project", project_id=project_id)]


def blank(tx: Transaction, author: Agent, project_id: str) -> Plan:
    """A plan that exists once it is saved."""
    return Plan(
        id=ids.fresh(tx, "plan", project_id),
        project_id=project_id,
        title="",
        body="",
        status=DEFAULT_STATUS,
        author=author.name,
        created_at=tx.now,
        updated_at=tx.now,
    )


def save(tx: Transaction, by: Agent, plan: Plan) -> list[Plan]:
    """Store a plan. If it is active, return those that it made drafts again."""
    rivals = tx.all("plans.active", project_id=plan.project_id) if plan.status == "active" else []
    set_aside = [Plan(**{**row, "status": "draft"}) for row in rivals if row["id"] != plan.id]
    for each in (*set_aside, plan):
        each.updated_at = tx.now
        tx.run("plans.put", **vars(each))
        log.append(tx, "plan.saved", each.project_id, by.id, each.id, each.status)
    return set_aside


def decide(
    tx: Transaction, by: Agent, project_id: str, title: str, body: str, checker: TextChecker
) -> Decision:
    decision = Decision(
        id=ids.fresh(tx, "decision", project_id),
        project_id=project_id,
        title=checker.title(title),
        body=checker.body(body),
        author=by.name,
        created_at=tx.now,
    )
    tx.run("decisions.add", **vars(decision))
    log.append(tx, "decision.added", project_id, by.id, decision.id)
    return decision


def decision(tx: Transaction, project_id: str, typed: str) -> Decision:
    return Decision(**ids.find(tx, "decision", project_id, typed))


def decisions(tx: Transaction, project_id: str, limit: int) -> tuple[list[Decision], int]:
    """The newest, and how many there are in all."""
    rows = tx.all("decisions.newest", project_id=project_id, limit=limit)
    return [Decision(**row) for row in rows], rows[0]["total"] if rows else 0
