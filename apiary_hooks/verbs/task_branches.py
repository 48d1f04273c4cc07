"""Ties tasks to the branches that hold their code. The store has the tasks, and git the code."""

from contextlib import suppress
from dataclasses import dataclass

from apiary_hooks.db import log
from apiary_hooks.errors import HubError
from apiary_hooks.team import ids, tasks
from apiary_hooks.verbs.context import Context
from apiary_hooks.verbs.definition import Outage, verb
from apiary_hooks.workspace.git import GitError
from apiary_hooks.worktrees.repository import Repository


@dataclass
class TaskBranch:
    id: str
    title: str
    status: str
    branch: str
    owner: str | None
    root: str  # of the checkout in which it was worked on


def settle(ctx: Context, repository: Repository | None = None) -> list[TaskBranch]:
    """Notices finished tasks whose code has reached main, by any way. Returns the other ties."""
    if not ctx.checkout.is_git or not (tied := unlanded(ctx)):
        return []
    repository = repository or Repository(ctx.checkout)
    here = f"{ctx.hub.machine}:" if ctx.hub and ctx.mode == "remote" else ""

    def has_landed(task: TaskBranch) -> bool:
        if repository.main and task.branch in repository.tips:
            return repository.has_landed(task.branch)
        return task.root.startswith(here)  # it was deleted, and not merely never fetched

    with suppress(GitError, HubError):
        if landed := [x.id for x in tied if x.status in tasks.CLOSED and has_landed(x)]:
            mark_landed(ctx, landed)
            return [task for task in tied if task.id not in landed]
    return tied


@verb("tasks.unlanded", Outage.READ_HERE)
def unlanded(ctx: Context) -> list[TaskBranch]:
    with ctx.store.read() as tx:
        rows = tx.all("tasks.on_branches", project_id=ctx.project_id)
    return [
        TaskBranch(
            ids.short(x["id"]), x["title"], x["status"], x["branch"], x["owner"], x["root"] or ""
        )
        for x in rows
    ]


@verb("tasks.mark_landed", Outage.REFUSE)
def mark_landed(ctx: Context, task_ids: list[str]) -> None:
    with ctx.store.write() as tx:
        for task in (tasks.get(tx, ctx.project_id, typed) for typed in task_ids):
            tx.run("tasks.set_branch", id=task.id, branch=None)
            if task.id in {
                x.needed_id
                for each in tasks.dependencies(tx, ctx.project_id).values()
                for x in each
            }:
                log.append(
                    tx, "task.moved", ctx.project_id, task.owner_id, task.id, "the main branch"
                )


@verb("tasks.taken_here", Outage.READ_HERE)
def taken_here(ctx: Context) -> list[str]:
    """Of the open tasks that were claimed in this checkout: those in review, or the only one."""
    with ctx.store.read() as tx:
        found = [
            x
            for x in tasks.in_project(tx, ctx.project_id)
            if x.checkout_id == ctx.place.checkout_id
        ]
    return [ids.short(task.id) for task in found if task.status == "review" or len(found) == 1]
