"""Adding, changing, claiming and listing tasks."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from apiary_hooks import names, text
from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import InputError
from apiary_hooks.team import ids, patterns, plans, task_wording, tasks, wording
from apiary_hooks.team.agents import Agent
from apiary_hooks.team.ownership import TaskOwnership
from apiary_hooks.team.tasks import Task
from apiary_hooks.text import TextChecker, blockquote, inline
from apiary_hooks.verbs import authors, changes, views
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.definition import Outage, operation
from apiary_hooks.verbs.views import View
from apiary_hooks.workspace.git import GitError
from apiary_hooks.workspace.targets import Target

# What a list can be narrowed to, beside a status.
FILTERS = ("open", "ready", "all")

_MAX_NOTES = 20


@dataclass
class Edit:
    """What is None stays as it is. A list replaces the one before."""

    title: str | None = None
    body: str | None = None
    priority: int | None = None
    plan: str | None = None  # empty for none
    depends_on: Sequence[str] | None = None
    paths: Sequence[str] | None = None
    note: str | None = None
    assignee: str | None = None
    status: str | None = None


def add(ctx: Context, edit: Edit) -> Result:
    """It joins the active plan unless the edit names another."""
    return _add(ctx, *_resolved(ctx, edit))


@operation("tasks.add", Outage.REFUSE)
def _add(ctx: Context, edit: Edit, found: list[Target] | None) -> Result:
    checker, project_id = TextChecker(), ctx.place.project_id
    title = checker.title(edit.title or "")
    with ctx.store.write() as tx:
        agent = ctx.actor(tx)
        plan = plans.active(tx, project_id)
        task = tasks.add(tx, agent, project_id, title, plan.id if plan else None)
        result = _apply(ctx, tx, agent, task, edit, found, checker, "Added ")
    ctx.tell_of_redaction(checker.redacted)
    return result


def update(ctx: Context, task_id: str, edit: Edit) -> Result:
    if edit == Edit():
        raise InputError("There is nothing to change. Give a status, a note or another field.")
    return _update(ctx, task_id, *_resolved(ctx, edit))


@operation("tasks.update", Outage.REFUSE)
def _update(ctx: Context, task_id: str, edit: Edit, found: list[Target] | None) -> Result:
    checker = TextChecker()
    with ctx.store.write() as tx:
        agent = ctx.actor(tx)
        task = tasks.get(tx, ctx.place.project_id, task_id)
        log.append(tx, "task.updated", task.project_id, agent.id, task.id)
        result = _apply(ctx, tx, agent, task, edit, found, checker)
    ctx.tell_of_redaction(checker.redacted)
    return result


def add_paths(ctx: Context, task_id: str, paths: Sequence[str], ttl: int | None) -> Result:
    """Lease more paths with a task, which the caller claims if it has not."""
    ctx.warn_of_unborn_folders(found := ctx.own_targets(paths))
    return _add_paths(ctx, task_id, found, ttl)


@operation("tasks.add_paths", Outage.REFUSE)
def _add_paths(ctx: Context, task_id: str, found: list[Target], ttl: int | None) -> Result:
    with ctx.store.write() as tx:
        agent = ctx.holder(tx)
        task = tasks.get(tx, ctx.place.project_id, task_id)
        owning = _owning(ctx, tx, agent)
        if task.owner_id != agent.id or task.status in tasks.CLOSED:
            owning.claim(task)
        more = [path for path in _stored(found) if path not in task.paths]
        owning.set_paths(task, task.paths + more, ttl)
        return _in_full(tx, task, ctx.place.checkout_id)


def claim(
    ctx: Context, task_id: str | None, plan: str | None = None, ttl: int | None = None
) -> Result:
    """The task named, or else the next ready one."""
    result, inherited = _claim(ctx, task_id, plan, ttl)
    if inherited:
        _tell_of_other_changes(ctx, inherited, result.view["owner"])
    return result


@operation("tasks.claim", Outage.REFUSE)
def _claim(
    ctx: Context, task_id: str | None, plan: str | None, ttl: int | None
) -> tuple[Result, list[list[str]]]:
    """With the task's paths, if someone else has had it."""
    with ctx.store.write() as tx:
        owning = _owning(ctx, tx, ctx.holder(tx))
        if task_id:
            owning.claim(task := tasks.get(tx, ctx.place.project_id, task_id), ttl)
        else:
            task = owning.claim_next(_in_plan(ctx, tx, plan, closed=False), ttl)
        result = _in_full(tx, task, ctx.place.checkout_id)
        had_others = tx.one("tasks.had_others", task_id=task.id, owner_id=task.owner_id)
    return result, task.paths if had_others else []


@operation("tasks.show", Outage.READ_HERE)
def show(ctx: Context, task_id: str) -> Result:
    with ctx.store.read() as tx:
        return _in_full(tx, tasks.get(tx, ctx.place.project_id, task_id), ctx.place.checkout_id)


@operation("tasks.list", Outage.READ_HERE)
def listing(
    ctx: Context, only: str = FILTERS[0], owner: str | None = None, plan: str | None = None
) -> list[View]:
    """`only` is a status or one of FILTERS."""
    with ctx.store.read() as tx:
        found = _in_plan(ctx, tx, plan, closed=only in ("all", *tasks.CLOSED))
        owner_id = ctx.agent_named(tx, owner).id if owner else None
        needs = tasks.dependencies(tx, ctx.place.project_id)
    return [
        views.task(task, needs.get(task.id, []))
        for task in found
        if (tasks.is_ready(task) if only == "ready" else only in (*FILTERS, task.status))
        and owner_id in (None, task.owner_id)
    ]


def _owning(ctx: Context, tx: Transaction, agent: Agent) -> TaskOwnership:
    return TaskOwnership(tx, agent, ctx.place.checkout_id, ctx.lease_scope())


def _tell_of_other_changes(ctx: Context, paths: list[list[str]], owner: str) -> None:
    """No hook recorded the edits of an earlier owner that had none, and a hub knows of no edits."""
    by_owner: dict[str, list[str]] = {}
    with suppress(GitError):
        for change in changes.listing(ctx, None, with_diff=False):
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
    plan_id = plans.get(tx, ctx.place.project_id, plan).id if plan else None
    found = tasks.in_project(tx, ctx.place.project_id, closed=closed)
    return [task for task in found if plan_id in (None, task.plan_id)]


def _apply(
    ctx: Context,
    tx: Transaction,
    agent: Agent,
    task: Task,
    edit: Edit,
    found: list[Target] | None,
    checker: TextChecker,
    verb: str = "",
) -> Result:
    owner_before = task.owner_id
    _warn_of_emptying(ctx, task, edit, found)
    _rewrite(tx, agent, task, edit, checker)
    if edit.note is not None:
        tasks.add_note(tx, agent, task, edit.note, checker)
    task = tasks.get(tx, task.project_id, task.id)
    owning = _owning(ctx, tx, agent)
    if found is not None:
        owning.set_paths(task, _stored(found))
    if edit.assignee is not None:
        if edit.status not in (None, "in_progress"):
            raise InputError("A task that is handed over is in progress. Leave the status out.")
        owning.hand_over(task, ctx.agent_named(tx, edit.assignee))
    elif edit.status:
        if edit.status == "in_progress":
            ctx.holder(tx)
        owning.move(task, edit.status)
    for conflict in owning.renew(task) if edit.note else ():
        ctx.caller.warn(f"A lease of this task was not renewed. {wording.held(conflict, tx.now)}")
    task = tasks.get(tx, task.project_id, task.id)
    result = _in_full(tx, task, ctx.place.checkout_id)
    if task.owner_id == agent.id != owner_before:
        return result
    return Result(result.view, f"{verb}{heading(result.view)}{_now_ready(tx, task, edit)}")


def _resolved(ctx: Context, edit: Edit) -> tuple[Edit, list[Target] | None]:
    if edit.paths is None:
        return edit, None
    ctx.warn_of_unborn_folders(found := ctx.own_targets(edit.paths))
    return replace(edit, paths=None), found


def _stored(named: list[Target]) -> list[list[str]]:
    found = {(x.kind, x.path, x.checkout.key(x.path)) for x in named}
    return [list(path) for path in sorted(found)]


def _warn_of_emptying(ctx: Context, task: Task, edit: Edit, found: list[Target] | None) -> None:
    """A model that fills every argument may empty a field without meaning to."""
    fields = {
        "body": (edit.body, task.body),
        "paths": (found, [path for _, path, _ in task.paths]),
        "dependencies": (edit.depends_on, task.unmet and f"{task.unmet} unfinished"),
    }
    for name, (new, old) in fields.items():
        if old and new is not None and not new:
            ctx.caller.warn(f"Emptied its {name}, which had: {text.one_line(str(old), 2000)}")


def _rewrite(tx: Transaction, agent: Agent, task: Task, edit: Edit, checker: TextChecker) -> None:
    before = task.title, task.body
    if edit.title is not None:
        task.title = checker.title(edit.title)
    if edit.body is not None:
        task.body = checker.body(edit.body)
    if (task.title, task.body) != before:
        writer = authors.after_rewriting(tx, agent, task.author, "task", "Add a note instead.")
        task.author = task.author if task.body and task.body == before[1] else writer
    if edit.plan is not None:
        task.plan_id = plans.get(tx, task.project_id, edit.plan).id if edit.plan else None
    task.priority = edit.priority or task.priority
    tasks.save(tx, task)
    if edit.depends_on is not None:
        tasks.depend_on(tx, task, edit.depends_on)


def _now_ready(tx: Transaction, task: Task, edit: Edit) -> str:
    if edit.status not in tasks.CLOSED:
        return ""
    needs = tasks.dependencies(tx, task.project_id)
    ready = [
        ids.short(other.id)
        for other in filter(tasks.is_ready, tasks.in_project(tx, task.project_id))
        if any(need.needed_id == task.id for need in needs.get(other.id, []))
    ]
    return f"\nNow ready: {', '.join(ready)}." if ready else ""


def state_of(view: View) -> str:
    waits = view["status"] == "todo" and view["waiting_for"]
    return f"waits for {', '.join(waits)}" if waits else str(view["status"])


def heading(view: View) -> str:
    facts = filter(None, (state_of(view), view["owner"], f"priority {view['priority']}"))
    return f"{view['id']} ({', '.join(facts)}): {view['title']}"


def _in_full(tx: Transaction, task: Task, checkout_id: str) -> Result:
    notes, left = tasks.notes(tx, task, _MAX_NOTES), tasks.left_behind(tx, task)
    view: View = views.task(task, tasks.dependencies(tx, task.project_id).get(task.id, [])) | {
        "notes": [{"by": x.author, "at": views.iso(x.created_at), "text": x.body} for x in notes],
        "left_uncommitted": [{"agent": x.agent, "path": x.path, "checkout": x.root} for x in left],
    }
    listed: dict[str, list[str]] = {
        "Plan": list(filter(None, [view["plan"]])),
        "Depends on": view["depends_on"],
        "Paths, leased with it": view["paths"],
    }
    lines = [heading(view), *(f"{key}: {', '.join(x)}" for key, x in listed.items() if x)]
    lines += [f"By {task.author}:", blockquote(task.body)] if task.body else []
    for note in notes:
        lines += [
            f"Note by {note.author}, {views.local_time(note.created_at)}:",
            blockquote(note.body),
        ]
    lines += task_wording.leftovers(left, checkout_id, 2000)
    return Result(view, "\n".join(lines))
