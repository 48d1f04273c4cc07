"""The JSON form of each thing. Fields are public: add to them, and never change one."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any

from apiary_hooks.db.log import LoggedEvent
from apiary_hooks.knowledge.memory.entries import Memory, Tie
from apiary_hooks.team import board, ids, tasks
from apiary_hooks.team.agents import ListedAgent
from apiary_hooks.team.board import Card
from apiary_hooks.team.leases import Lease, Overlap, Wait
from apiary_hooks.team.plans import Decision, Plan
from apiary_hooks.team.tasks import Dependency, Task

View = dict[str, Any]


def iso(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def seconds(iso_time: str) -> float:
    return datetime.fromisoformat(iso_time).timestamp()


def local_time(seconds: float, form: str = "%Y-%m-%d %H:%M") -> str:
    return datetime.fromtimestamp(seconds).strftime(form)


def agent(agent: ListedAgent) -> View:
    return {
        "id": agent.id,
        "name": agent.name,
        "host": agent.host,
        "status": agent.status,
        "parent": agent.parent,
        "checkout": agent.root,
        "branch": agent.branch,
        "joined_at": iso(agent.joined_at),
        "seen_at": iso(agent.seen_at),
    }


def lease(lease: Lease) -> View:
    return {
        "id": lease.id,
        "path": lease.path,
        "kind": lease.kind,
        "holder": lease.holder,
        "host": lease.host,
        "checkout": lease.root,
        "term": lease.term,
        "expires_at": iso(lease.expires_at),
    }


def overlap(overlap: Overlap) -> View:
    return lease(overlap.lease) | {"path": overlap.path, "leased_path": overlap.lease.path}


def card(card: Card) -> View:
    return {
        "id": card.id,
        "from": card.author,
        "to": card.recipient,
        "summary": card.summary,
        "kind": card.kind,
        "stage": card.stage,
        "refs": card.refs,
        "created": iso(card.created_at),
        "expires": None if board.stays(card) else iso(card.expires_at),
        "ttl": round(card.ttl),
        "body": card.body,
        "task_id": card.task_id,
        "thread_id": card.thread_id,
        "open": board.is_open(card),
        "resolved_by": card.resolved_by,
    }


def task(task: Task, needs: list[Dependency]) -> View:
    return {
        "id": ids.short(task.id),
        "title": task.title,
        "body": task.body,
        "status": task.status,
        "priority": task.priority,
        "owner": task.owner,
        "ready": tasks.is_ready(task),
        "plan": task.plan_id and ids.short(task.plan_id),
        "depends_on": [ids.short(need.needed_id) for need in needs],
        "waiting_for": [ids.short(x.needed_id) for x in needs if x.status not in tasks.CLOSED],
        "paths": [path for _, path, _ in task.paths],
        "author": task.author,
        "created": iso(task.created_at),
        "updated": iso(task.updated_at),
    }


def plan(plan: Plan) -> View:
    return decision(plan) | {"status": plan.status, "updated": iso(plan.updated_at)}


def decision(decision: Decision | Plan) -> View:
    return {
        "id": ids.short(decision.id),
        "title": decision.title,
        "body": decision.body,
        "author": decision.author,
        "created": iso(decision.created_at),
    }


def wait(wait: Wait) -> View:
    return {
        "agent": wait.name,
        "paths": [slot.path for slot in wait.slots],
        "behind": list(dict.fromkeys(blocker.lease.holder for blocker in wait.blockers)),
    }


def memory(memory: Memory, ties: list[Tie]) -> View:
    return {
        "id": memory.id,
        "state": memory.state,
        "scope": "project" if memory.project_id else "user",
        "title": memory.title,
        "content": memory.content,
        "pinned": bool(memory.pinned),
        "author": memory.author,
        "created": iso(memory.created_at),
        "confirmed_at": None if memory.state == "pending" else iso(memory.confirmed_at),
        "vault": memory.vault,
        "encrypted": bool(memory.sealed),
        "tags": memory.tags,
        "paths": [tie.path for tie in ties],
        "stale": memory.stale if memory.state == "confirmed" else None,
        "supersedes": memory.supersedes,
        "superseded_by": memory.superseded_by,
        "forgotten_by": memory.forgotten_by,
    }


def event(event: LoggedEvent) -> View:
    return {
        "seq": event.seq,
        "at": iso(event.created_at),
        "project": event.project_id,
        "kind": event.kind,
        "agent": event.agent,
        "other": event.other,
        "subject": event.subject_id,
        "detail": event.detail,
    }
