"""Tasks: what they say, what they depend on, and their notes. `ownership` says whose they are."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import InputError, RefusedError
from apiary_hooks.formats.records import build
from apiary_hooks.team import ids
from apiary_hooks.team.agents import Agent
from apiary_hooks.text import TextChecker

STATUSES = ("todo", "in_progress", "blocked", "review", "done", "cancelled")
CLOSED = ("done", "cancelled")
PRIORITIES = ("high", "normal", "low")  # the names of 1, 2 and 3
DEFAULT_PRIORITY = 2
MAX_OPEN, MAX_DEPENDENCIES, MAX_PATHS, MAX_NOTE = 5000, 200, 200, 8000


@dataclass
class Task:
    """A piece of work on a project's list."""

    id: str
    seq: int
    project_id: str
    plan_id: str | None
    title: str
    body: str
    status: str
    paths: list[list[str]]  # each a lease's kind, path and path_key
    owner_id: str | None
    owner: str | None
    owner_lineage: str | None
    checkout_id: str | None
    ttl: float | None
    unmet: int  # dependencies that are not closed
    author: str
    created_at: float
    updated_at: float
    branch: str | None
    plain: dict[str, Any]  # the other columns, such as priority, on which no rule here depends
    # What stands in one reader's way, once `ownership.note_obstacles` has looked.
    held_by: str | None = None  # who holds a path that it needs
    unlanded: Sequence["Dependency"] = ()  # done, on another branch


@dataclass
class Dependency:
    """That one task waits for another."""

    task_id: str
    needed_id: str
    status: str  # this and the next are of the task that is needed
    branch: str | None


@dataclass
class Note:
    """A remark that someone left on a task."""

    author: str
    body: str
    created_at: float


@dataclass
class Leftover:
    """An uncommitted change by an earlier owner."""

    agent: str
    agent_id: str
    path: str
    checkout_id: str
    root: str


def add(tx: Transaction, author: Agent, project_id: str, title: str, plan_id: str | None) -> Task:
    if len(in_project(tx, project_id)) >= MAX_OPEN:
        raise RefusedError(f"{MAX_OPEN:,} tasks are open already. Finish or cancel some first.")
    task_id = ids.fresh(tx, "task", project_id)
    tx.run(
        "tasks.add",
        id=task_id,
        seq=log.append_numbered(tx, "task.added", project_id, author.id, task_id),
        project_id=project_id,
        plan_id=plan_id,
        title=title,
        body="",
        status=STATUSES[0],
        priority=DEFAULT_PRIORITY,
        author=author.name,
        created_at=tx.now,
        updated_at=tx.now,
    )
    return get(tx, project_id, task_id)


def get(tx: Transaction, project_id: str, typed: str) -> Task:
    return _task(ids.find(tx, "task", project_id, typed))


def save(tx: Transaction, task: Task) -> None:
    if len(task.paths) > MAX_PATHS:
        raise InputError(f"A task names up to {MAX_PATHS} paths. Name their folder or a glob.")
    tx.run("tasks.save", **task.plain | vars(task) | {"paths": json.dumps(task.paths)})


def in_project(tx: Transaction, project_id: str, *, closed: bool = False) -> list[Task]:
    rows = tx.all("tasks.in_project", project_id=project_id, closed=int(closed))
    return [_task(row) for row in rows]


def is_ready(task: Task) -> bool:
    return task.status == "todo" and not (task.unmet or task.held_by or task.unlanded)


def leased_with(tx: Transaction, project_id: str, owner_id: str) -> set[tuple[str, str]]:
    """The kind and key of each path of an agent's open tasks."""
    own = (task for task in in_project(tx, project_id) if task.owner_id == owner_id)
    return {(kind, key) for task in own for kind, _, key in task.paths}


def dependencies(tx: Transaction, project_id: str) -> dict[str, list[Dependency]]:
    by_task: dict[str, list[Dependency]] = {}
    for row in tx.all("tasks.dependencies", project_id=project_id):
        by_task.setdefault(row["task_id"], []).append(build(Dependency, row))
    return by_task


def depend_on(tx: Transaction, task: Task, needed: Sequence[str]) -> None:
    """Replace a task's dependencies, unless that would close a cycle."""
    if len(needed) > MAX_DEPENDENCIES:
        raise InputError(f"A task depends on up to {MAX_DEPENDENCIES} others. Group them.")
    known = dependencies(tx, task.project_id)
    graph = {task_id: [x.needed_id for x in found] for task_id, found in known.items()}
    graph[task.id] = [get(tx, task.project_id, typed).id for typed in needed]
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        cycle = " needs ".join(map(ids.short, reversed(error.args[1][:12])))
        raise InputError(f"That would make a cycle: {cycle}. Leave one of those out.") from error
    tx.run("tasks.drop_dependencies", task_id=task.id)
    for needed_id in graph[task.id]:
        tx.run("tasks.depend", task_id=task.id, needed_id=needed_id)


def add_note(tx: Transaction, by: Agent, task: Task, text: str, checker: TextChecker) -> None:
    body = checker.accept(text, "note", MAX_NOTE)
    seq = log.append_numbered(tx, "task.noted", task.project_id, by.id, task.id)
    tx.run("tasks.add_note", task_id=task.id, seq=seq, author=by.name, body=body)


def notes(tx: Transaction, task: Task, limit: int) -> list[Note]:
    """The newest, oldest first."""
    return [
        build(Note, row) for row in reversed(tx.all("tasks.notes", task_id=task.id, limit=limit))
    ]


def left_behind(tx: Transaction, task: Task) -> list[Leftover]:
    rows = tx.all("tasks.left_behind", task_id=task.id, owner_id=task.owner_id or "")
    return [build(Leftover, row) for row in rows]


def _task(row: Any) -> Task:
    plain = {name: value for name, value in dict(row).items() if name not in Task.__annotations__}
    return build(Task, row, paths=json.loads(row["paths"]), plain=plain)
