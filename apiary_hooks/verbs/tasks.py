"""Adding, changing, claiming and listing tasks."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Unpack

from apiary_hooks import names, text
from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import InputError, UsageError
from apiary_hooks.team import (
    ids,
    leases,
    notices,
    ownership,
    patterns,
    plans,
    task_wording,
    tasks,
    waking,
    wording,
)
from apiary_hooks.team.agents import Agent
from apiary_hooks.team.ownership import TaskOwnership
from apiary_hooks.team.tasks import Task
from apiary_hooks.text import TextChecker, blockquote, inline
from apiary_hooks.verbs import authors, changes, task_branches, task_model, views
from apiary_hooks.verbs.arguments import Arg, Id, OnlyAgent
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.definition import Outage, verb
from apiary_hooks.verbs.task_model import NewTaskFields, TaskDetail, TaskFields, TaskView
from apiary_hooks.workspace.git import GitError
from apiary_hooks.workspace.targets import Target

# What a list can be narrowed to, beside a status.
FILTERS = ("open", "ready", "all")

_MAX_NOTES = 20


InPlan = Annotated[str, Arg("Only this plan's tasks.", "ID")]
TaskFilter = Annotated[str, Arg(choices=(*FILTERS, *tasks.STATUSES))]
TaskTtl = Annotated[
    int,
    Arg(
        f"How long its paths are leased: {text.duration(ownership.DEFAULT_TTL)} unless given.",
        "TIME",
        between=(1, leases.MAX_TTL),
    ),
]


@verb("add_task", route="POST /tasks")
def add(ctx: Context, title: str, **fields: Unpack[NewTaskFields]) -> Result[TaskDetail]:
    """Add a task."""
    return _add(ctx, *_resolved(ctx, {**fields, "title": title}))


@verb("tasks.add", Outage.REFUSE)
def _add(ctx: Context, fields: TaskFields, found: list[Target] | None) -> Result[TaskDetail]:
    checker = TextChecker()
    title = checker.title(fields.get("title", ""))
    with ctx.store.write() as tx:
        agent, plan = ctx.actor(tx), plans.active(tx, ctx.project_id)
        task = tasks.add(tx, agent, ctx.project_id, title, plan.id if plan else None)
        result = _apply(ctx, tx, agent, task, fields, found, checker, "Added ")
    ctx.tell_of_redaction(checker.redacted)
    return result


@verb("update_task", route="PATCH /tasks/{task}")
def update(ctx: Context, task: Id, **fields: Unpack[TaskFields]) -> Result[TaskDetail]:
    """Change a task or note progress. What is left out stays, and a list replaces the old one."""
    if not fields:
        raise InputError("There is nothing to change. Give a status, a note or another field.")
    result = _update(ctx, task, *_resolved(ctx, fields))
    if fields.get("status") == "done":
        task_branches.settle(ctx)
    return result


@verb("tasks.finish_landed", Outage.REFUSE)
def finish_landed(ctx: Context, task_id: str) -> None:
    """Whoever lands a task's branch may finish it, as anyone may close one that is in review."""
    with ctx.store.write() as tx:
        task = tasks.get(tx, ctx.project_id, task_id)
        if task.status not in tasks.CLOSED:
            task.status = "review"
            _owning(ctx, tx, ctx.actor(tx)).move(task, "done")
        tx.run("tasks.set_branch", id=task.id, branch=None)


@verb("tasks.update", Outage.REFUSE)
def _update(
    ctx: Context, task_id: str, fields: TaskFields, found: list[Target] | None
) -> Result[TaskDetail]:
    checker = TextChecker()
    with ctx.store.write() as tx:
        agent, task = ctx.actor(tx), tasks.get(tx, ctx.project_id, task_id)
        log.append(tx, "task.updated", task.project_id, agent.id, task.id)
        result = _apply(ctx, tx, agent, task, fields, found, checker)
    ctx.tell_of_redaction(checker.redacted)
    return result


def add_paths(
    ctx: Context, task_id: str, paths: Sequence[str], ttl: int | None
) -> Result[TaskDetail]:
    """Lease more paths with a task, which the caller claims if it has not."""
    ctx.warn_of_unborn_folders(found := ctx.own_targets(paths))
    return _add_paths(ctx, task_id, found, ttl)


@verb("tasks.add_paths", Outage.REFUSE)
def _add_paths(
    ctx: Context, task_id: str, found: list[Target], ttl: int | None
) -> Result[TaskDetail]:
    with ctx.store.write() as tx:
        agent = ctx.holder(tx)
        task = tasks.get(tx, ctx.project_id, task_id)
        owning = _owning(ctx, tx, agent)
        if task.owner_id != agent.id or task.status in tasks.CLOSED:
            owning.claim(task)
        more = [path for path in _stored(found) if path not in task.paths]
        owning.set_paths(task, task.paths + more, ttl)
        return _in_full(tx, task, ctx.place.checkout_id)


@verb("claim_task", route="POST /tasks/{task}/claim")
def claim(
    ctx: Context, task: Id = "", plan: InPlan = "", ttl: TaskTtl | None = None
) -> Result[TaskDetail]:
    """Take a task and lease its paths. With `next` or no id, the next ready one."""
    task = "" if task == "next" else task
    if task and plan:
        raise UsageError("Give an id or a plan, and not both.")
    task_branches.settle(ctx)
    result, inherited = _claim(ctx, task, plan, ttl)
    if inherited:
        _tell_of_other_changes(ctx, inherited, result.view["owner"])
    return result


@verb("tasks.claim", Outage.REFUSE)
def _claim(
    ctx: Context, task_id: str | None, plan: str | None, ttl: int | None
) -> tuple[Result[TaskDetail], list[list[str]]]:
    """With the task's paths, if someone else has had it."""
    with ctx.store.write() as tx:
        owning = _owning(ctx, tx, ctx.holder(tx))
        if task_id:
            owning.claim(task := tasks.get(tx, ctx.project_id, task_id), ttl)
        else:
            task = owning.claim_next(_in_plan(ctx, tx, plan, closed=False), ttl)
        result = _in_full(tx, task, ctx.place.checkout_id)
        had_others = tx.one("tasks.had_others", task_id=task.id, owner_id=task.owner_id)
    return result, task.paths if had_others else []


@verb("get_task", route="GET /tasks/{task}")
def show(ctx: Context, task: Id) -> Result[TaskDetail]:
    """Show a task, its notes, and what earlier owners left uncommitted."""
    task_branches.settle(ctx)
    return _show(ctx, task)


@verb("tasks.show", Outage.READ_HERE)
def _show(ctx: Context, task: str) -> Result[TaskDetail]:
    with ctx.store.read() as tx:
        _note_obstacles(ctx, tx, [found := tasks.get(tx, ctx.project_id, task)])
        return _in_full(tx, found, ctx.place.checkout_id)


@verb("list_tasks", route="GET /tasks", order=("created", "id"))
def listing(
    ctx: Context, status: TaskFilter = FILTERS[0], owner: OnlyAgent = "", plan: InPlan = ""
) -> list[TaskView]:
    """List tasks."""
    task_branches.settle(ctx)
    return _listing(ctx, status, owner, plan)


@verb("tasks.list", Outage.READ_HERE)
def _listing(ctx: Context, status: str, owner: str, plan: str) -> list[TaskView]:
    with ctx.store.read() as tx:
        found = _in_plan(ctx, tx, plan, closed=status in ("all", *tasks.CLOSED))
        _note_obstacles(ctx, tx, found)
        owner_id = ctx.agent_named(tx, owner).id if owner else None
        needs = tasks.dependencies(tx, ctx.project_id)
    return [
        task_model.view_of(task, needs.get(task.id, []))
        for task in found
        if (tasks.is_ready(task) if status == "ready" else status in (*FILTERS, task.status))
        and owner_id in (None, task.owner_id)
    ]


def _resolved(ctx: Context, fields: TaskFields) -> tuple[TaskFields, list[Target] | None]:
    """Typed paths mean something only on this machine."""
    if "paths" not in fields:
        return fields, None
    ctx.warn_of_unborn_folders(found := ctx.own_targets(fields.pop("paths")))
    return fields, found


def _outlook(ctx: Context, viewer: Agent | None) -> ownership.Outlook:
    place = ctx.place.checkout_id, ctx.checkout.branch
    return ownership.Outlook(viewer, *place, ctx.lease_scope(), ctx.shared_files())


def _owning(ctx: Context, tx: Transaction, agent: Agent) -> TaskOwnership:
    return TaskOwnership(tx, agent, _outlook(ctx, agent))


def _note_obstacles(ctx: Context, tx: Transaction, found: Sequence[Task]) -> None:
    ownership.note_obstacles(tx, found, _outlook(ctx, ctx.viewer(tx)))


def _tell_of_other_changes(ctx: Context, paths: list[list[str]], owner: str | None) -> None:
    """No hook recorded the edits of an earlier owner that had none, and a hub knows of no edits."""
    by_owner: dict[str, list[str]] = {}
    with suppress(GitError):
        for change in changes.listing(ctx):
            if any(patterns.overlap(kind, path, "file", change["path"]) for kind, path, _ in paths):
                for name in change["agents"]:
                    if name != owner and (ctx.hub or name == names.PERSON):
                        by_owner.setdefault(name, []).append(inline(change["path"]))
    for name, found in by_owner.items():
        ctx.caller.warn(
            f"Also uncommitted under its paths, by {name}: {text.listing(found, 2000)}. "
            "If that is an earlier owner's work, `apiary adopt PATH` takes it over."
        )


def _in_plan(ctx: Context, tx: Transaction, plan: str | None, *, closed: bool) -> list[Task]:
    plan_id = plans.get(tx, ctx.project_id, plan).id if plan else None
    found = tasks.in_project(tx, ctx.project_id, closed=closed)
    return [task for task in found if plan_id in (None, task.plan_id)]


def _apply(
    ctx: Context,
    tx: Transaction,
    agent: Agent,
    task: Task,
    fields: TaskFields,
    found: list[Target] | None,
    checker: TextChecker,
    prefix: str = "",
) -> Result[TaskDetail]:
    before = replace(task)
    _warn_of_emptying(ctx, task, fields, found)
    _rewrite(tx, agent, task, fields, checker)
    if "note" in fields:
        tasks.add_note(tx, agent, task, fields["note"], checker)
    task = tasks.get(tx, task.project_id, task.id)
    owning = _owning(ctx, tx, agent)
    if found is not None:
        owning.set_paths(task, _stored(found))
    if "assignee" in fields:
        if fields.get("status") not in (None, "in_progress"):
            raise InputError("A task that is handed over is in progress. Leave the status out.")
        owning.hand_over(task, recipient := ctx.agent_named(tx, fields["assignee"]))
        if asleep := waking.warn_sender(tx, agent, recipient):
            ctx.caller.warn(asleep)
    elif fields.get("status"):
        if fields.get("status") == "in_progress":
            ctx.holder(tx)
        owning.move(task, fields["status"])
    for conflict in owning.renew(task) if fields.get("note") else ():
        ctx.caller.warn(f"A lease of this task was not renewed. {wording.held(conflict, tx.now)}")
    task = tasks.get(tx, task.project_id, task.id)
    _tell_owner(tx, agent, before, task, has_note="note" in fields)
    _note_obstacles(ctx, tx, [task])
    result = _in_full(tx, task, ctx.place.checkout_id)
    if task.owner_id == agent.id != before.owner_id:
        return result
    return Result(
        result.view, f"{prefix}{task_model.heading(result.view)}{_now_ready(tx, task, fields)}"
    )


def _tell_owner(tx: Transaction, by: Agent, before: Task, task: Task, *, has_note: bool) -> None:
    if task.owner_id and task.owner_id == before.owner_id != by.id:
        for topic, told in task_wording.changes(tx, by, before, task, has_note):
            notices.add(tx, task.owner_id, f"{topic} {task.id}", told)


def _stored(named: list[Target]) -> list[list[str]]:
    found = {(x.kind, x.path, x.checkout.key(x.path)) for x in named}
    return [list(path) for path in sorted(found)]


def _warn_of_emptying(
    ctx: Context, task: Task, fields: TaskFields, found: list[Target] | None
) -> None:
    """A model that fills every argument may empty a field without meaning to."""
    emptied = {
        "body": (fields.get("body"), task.body),
        "paths": (found, [path for _, path, _ in task.paths]),
        "dependencies": (fields.get("depends_on"), task.unmet and f"{task.unmet} unfinished"),
    }
    for name, (new, old) in emptied.items():
        if old and new is not None and not new:
            ctx.caller.warn(f"Emptied its {name}, which had: {text.one_line(str(old), 2000)}")


def _rewrite(
    tx: Transaction, agent: Agent, task: Task, fields: TaskFields, checker: TextChecker
) -> None:
    before = task.title, task.body
    if "title" in fields:
        task.title = checker.title(fields["title"])
    if "body" in fields:
        task.body = checker.body(fields["body"])
    if (task.title, task.body) != before:
        writer = authors.after_rewriting(tx, agent, task.author, "task", "Add a note instead.")
        task.author = task.author if task.body and task.body == before[1] else writer
    if "plan" in fields:
        task.plan_id = plans.get(tx, task.project_id, fields["plan"]).id if fields["plan"] else None
    task_model.set_plain_fields(task, fields, checker)
    tasks.save(tx, task)
    if "depends_on" in fields:
        tasks.depend_on(tx, task, fields["depends_on"])


def _now_ready(tx: Transaction, task: Task, fields: TaskFields) -> str:
    if fields.get("status") not in tasks.CLOSED:
        return ""
    needs = tasks.dependencies(tx, task.project_id)
    ready = [
        ids.short(other.id)
        for other in filter(tasks.is_ready, tasks.in_project(tx, task.project_id))
        if any(need.needed_id == task.id for need in needs.get(other.id, []))
    ]
    return f"\nNow ready: {', '.join(ready)}." if ready else ""


def _in_full(tx: Transaction, task: Task, checkout_id: str) -> Result[TaskDetail]:
    notes, left = tasks.notes(tx, task, _MAX_NOTES), tasks.left_behind(tx, task)
    view: TaskDetail = {
        **task_model.view_of(task, tasks.dependencies(tx, task.project_id).get(task.id, [])),
        "notes": [{"by": x.author, "at": views.iso(x.created_at), "text": x.body} for x in notes],
        "left_uncommitted": [{"agent": x.agent, "path": x.path, "checkout": x.root} for x in left],
    }
    listed: dict[str, list[str]] = {
        "Plan": list(filter(None, [view["plan"]])),
        "Depends on": view["depends_on"],
        "Paths, leased with it": view["paths"],
    }
    lines = [
        task_model.heading(view),
        *(f"{key}: {', '.join(x)}" for key, x in listed.items() if x),
    ]
    lines += [f"By {task.author}:", blockquote(task.body)] if task.body else []
    for note in notes:
        lines += [
            f"Note by {note.author}, {views.local_time(note.created_at)}:",
            blockquote(note.body),
        ]
    lines += task_wording.leftovers(left, checkout_id, 2000)
    return Result(view, "\n".join(lines))
