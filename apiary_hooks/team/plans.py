"""Plans, of which a project has one active, and the log of its decisions."""

from dataclasses import dataclass

from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction
from apiary_hooks.formats.records import build
from apiary_hooks.team import ids
from apiary_hooks.team.agents import Agent
from apiary_hooks.text import TextChecker

STATUSES = ("draft", "active", "done", "archived")
DEFAULT_STATUS = "active"
DEFAULT_DECISIONS = 30


@dataclass
class Plan:
    """A text that tasks can belong to."""

    id: str
    project_id: str
    title: str
    body: str
    status: str
    author: str
    created_at: float
    updated_at: float


@dataclass
class Decision:
    """A choice that the team made, with its reasons."""

    id: str
    project_id: str
    title: str
    body: str
    author: str
    created_at: float


def get(tx: Transaction, project_id: str, typed: str) -> Plan:
    return build(Plan, ids.find(tx, "plan", project_id, typed))


def active(tx: Transaction, project_id: str) -> Plan | None:
    row = tx.one("plans.active", project_id=project_id)
    return build(Plan, row) if row else None


def in_project(tx: Transaction, project_id: str) -> list[Plan]:
    return [build(Plan, row) for row in tx.all("plans.in_project", project_id=project_id)]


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
    set_aside = [build(Plan, row, status="draft") for row in rivals if row["id"] != plan.id]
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
    return build(Decision, ids.find(tx, "decision", project_id, typed))


def decisions(tx: Transaction, project_id: str, limit: int) -> tuple[list[Decision], int]:
    """The newest, and how many there are in all."""
    rows = tx.all("decisions.newest", project_id=project_id, limit=limit)
    return [build(Decision, row) for row in rows], rows[0]["total"] if rows else 0
