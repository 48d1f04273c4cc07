"""Gives a task a worktree, and an agent who is yet to open a session there."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from filelock import FileLock
from typing_extensions import TypedDict

from apiary_hooks import home
from apiary_hooks.db.store import new_id
from apiary_hooks.errors import ApiaryError, RefusedError
from apiary_hooks.team import (
    agents,
    ids,
    notices,
    ownership,
    presence,
    projects,
    task_wording,
    tasks,
)
from apiary_hooks.team.ownership import TaskOwnership
from apiary_hooks.verbs import commits, task_branches
from apiary_hooks.verbs import tasks as task_verbs
from apiary_hooks.verbs.context import Context
from apiary_hooks.verbs.definition import Outage, verb
from apiary_hooks.workspace import checkout
from apiary_hooks.worktrees import commands, folders, landing, workers
from apiary_hooks.worktrees.repository import Repository, uncommitted
from apiary_hooks.worktrees.workers import Worker


class Started(TypedDict):
    task: str
    title: str
    agent: str
    path: str
    branch: str


def prepare(ctx: Context, task_id: str, ask: Callable[[str], bool]) -> Started:
    """A task that has a worktree already goes on in that. On a failure nothing is left."""
    ctx.git_root()
    setup, repository = commands.approved(ctx.checkout, "setup", ask), Repository(ctx.checkout)
    landing.clear_up(repository)
    home.make_folder(str(repository.folder))
    with FileLock(repository.folder / "starting.lock", mode=0o600):
        main = (repository := Repository(ctx.checkout)).require_main()
        task_branches.settle(ctx, repository)
        task, title, branch = _choose(ctx, task_id, main)
        branch = branch or folders.branch_for(task, title)
        root = (known := repository.worktree_of(branch)) or folders.add(repository, branch)
        try:
            name = _reserve(there := elsewhere(ctx, root), task, branch)
        except BaseException:
            if not known:
                folders.take_back(repository, root, branch)
            raise
    try:
        log = repository.folder / "logs" / f"{home.file_name(branch)}.setup.log"
        if not known and (failure := folders.prepare(repository, root, setup, log)):
            raise RefusedError(f"Nothing was started: the setup command {failure}")
    except BaseException:
        with ctx.store.read() as tx:
            live = agents.roster(tx, ctx.project_id)
        if not any(x.root == root and x.host != agents.AWAITED for x in live):  # came meanwhile
            give_up(there, name, task, keeps_branch=branch in repository.tips)
            folders.take_back(repository, root, branch)
        raise
    workers.forget(repository, branch)
    return {"task": task, "title": title, "agent": name, "path": root, "branch": branch}


def work(ctx: Context, started: Started, worker: Worker) -> str:
    """Runs a worker, and commits what it leaves. Returns what went wrong, if anything did."""
    repository, there = Repository(ctx.checkout), elsewhere(ctx, started["path"])
    worker.save(repository, started["branch"])
    failure = "was interrupted"
    try:
        failure = worker.run(
            started["path"], workers.log_of(repository, started["branch"]), workers.BEGIN
        )
        if not session_of(there, worker):
            failure = f"{failure or 'ended'}, and no hook of apiary ran in it. See `apiary doctor`"
        failure = failure or commit_leftovers(there, worker.agent, started["title"])
        has_commits = not Repository(ctx.checkout).has_landed(started["branch"])
        failure = failure or ("" if has_commits else "changed nothing")
    finally:
        there.end_absent_agents()
        if failure:
            give_up(there, worker.agent, started["task"], keeps_branch=True, reason=failure)
    return failure


def session_of(ctx: Context, worker: Worker) -> str | None:
    with ctx.store.read() as tx:
        agent = agents.by_name(tx, ctx.project_id, worker.agent)
    return agent.session if agent and agent.host == worker.host else None


def commit_leftovers(there: Context, agent: str, message: str) -> str:
    """A worker's permissions seldom let it commit. Only its own lines go in."""
    if uncommitted(there.checkout.root):
        there.journal()
        with there.store.read() as tx:
            owner = there.agent_named(tx, agent)
            rows = tx.all("changes.all", checkout_id=there.place.checkout_id)
        if any(row["agent_id"] and row["grade"] == "observed" for row in rows):
            try:
                commits.commit(there, message, agent=owner.name)
            except ApiaryError as error:
                return f"left work that could not be committed. {error}"
    return ""


def elsewhere(ctx: Context, root: str) -> Context:
    """The same caller, in another checkout of the project."""
    here = checkout.around(root)
    caller = replace(ctx.caller, cwd=root, checkout=here)
    return replace(ctx, caller=caller, place=projects.find(ctx.store, here))


@verb("tasks.choose", Outage.REFUSE)
def _choose(ctx: Context, task_id: str, main: str) -> tuple[str, str, str | None]:
    """Its id and title, and the branch that it has already."""
    with ctx.store.read() as tx:
        found = (
            [tasks.get(tx, ctx.project_id, task_id)]
            if task_id
            else tasks.in_project(tx, ctx.project_id)
        )
        rules = ownership.Outlook(None, "", main, ctx.lease_scope(), ctx.shared_files())
        ownership.note_obstacles(tx, found, rules)
    for task in (x for x in found if task_id or tasks.is_ready(x)):
        if task.unlanded:
            raise RefusedError(f"Nothing was started: {task_wording.waits_to_land(task)}")
        return ids.short(task.id), task.title, task.branch
    raise RefusedError(
        f"No task is ready, of {len(found):,} that are open. "
        "`apiary task list` shows who has each, or what it waits for."
    )


@verb("tasks.reserve", Outage.REFUSE)
def _reserve(ctx: Context, task_id: str, branch: str) -> str:
    """The first session that begins in this checkout goes on as the agent whose name this gives."""
    with ctx.store.write() as tx:
        ctx.actor(tx)
        task = tasks.get(tx, ctx.project_id, task_id)
        agent = agents.awaited_in(tx, ctx.place.checkout_id)
        agent = agent or agents.register(tx, ctx.place, agents.AWAITED, new_id())
        agent.branch = branch
        presence.hear_from(tx, agent)
        rules = ownership.Outlook(
            agent, ctx.place.checkout_id, branch, ctx.lease_scope(), ctx.shared_files()
        )
        TaskOwnership(tx, agent, rules).claim(task)
        tx.run("tasks.set_branch", id=task.id, branch=branch)
        notices.add(tx, agent.id, notices.OWN_TASK, task_wording.in_full(tx, task))
    return agent.name


@verb("tasks.give_up", Outage.REFUSE)
def _end_agent(ctx: Context, name: str, task_id: str, keeps_branch: bool) -> bool:
    """Whether the task is still unfinished."""
    with ctx.store.write() as tx:
        agent, task = (
            agents.own(tx, ctx.agent_named(tx, name)),
            tasks.get(tx, ctx.project_id, task_id),
        )
        presence.end(tx, agent, agents.SAID_SO)
        if not keeps_branch:
            tx.run("tasks.set_branch", id=task.id, branch=None)
    return task.status not in tasks.CLOSED


def give_up(there: Context, name: str, task: str, *, keeps_branch: bool, reason: str = "") -> None:
    with suppress(ApiaryError):  # the failure that led here matters more
        if _end_agent(there, name, task, keeps_branch) and reason:
            task_verbs.update(there, task, status="todo", note=f"Its worker, {name}, {reason}.")
