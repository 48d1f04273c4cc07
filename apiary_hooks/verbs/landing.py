"""Landing a branch, and sending one that fails back to its agent."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Annotated

from typing_extensions import TypedDict

from apiary_hooks import names
from apiary_hooks.db import log
from apiary_hooks.errors import ApiaryError, InputError, NotFoundError, RefusedError
from apiary_hooks.team import agents
from apiary_hooks.team.agents import ListedAgent
from apiary_hooks.text import counted, inline, some_paths
from apiary_hooks.verbs import board, starting, task_branches
from apiary_hooks.verbs import tasks as task_verbs
from apiary_hooks.verbs.arguments import Arg
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.definition import verb
from apiary_hooks.verbs.task_branches import TaskBranch
from apiary_hooks.worktrees import commands, folders, landing, merging, workers
from apiary_hooks.worktrees.landing import Landing
from apiary_hooks.worktrees.repository import Repository, uncommitted


class LandingView(TypedDict):
    branch: str
    path: str | None
    landed: bool
    commit: str
    commits: int
    tested: bool
    conflicts: list[str]
    failure: str | None
    tasks: list[str]
    removable: bool


class Removed(TypedDict):
    path: str


@verb("land_branch", route="POST /branches/land", is_idempotent=False)
def land(
    ctx: Context,
    branch: Annotated[str, Arg("A branch, or its agent or task.", "NAME|BRANCH")],
    commit: Annotated[str, Arg("Refuse unless the branch is at this commit.", "ID")] = "",
    *,
    test: str | None = None,
    ask: Callable[[str], bool] = lambda _: False,
) -> Result[LandingView]:
    """Rebase a branch onto the main one, test that, and only then move main. It never pushes."""
    if ctx.caller.is_remote:  # it runs commands on the server's machine
        ctx.require_person("land a branch")
    ctx.git_root()
    ctx.end_absent_agents()
    repository, tied = Repository(ctx.checkout), task_branches.unlanded(ctx)
    branch = _branch_named(ctx, repository, branch, tied)
    if not repository.tips[branch].startswith(commit):
        raise RefusedError(f"Nothing was landed: {branch} has newer commits. Look again.")
    test = commands.approved(ctx.checkout, "test", ask) if test is None else test
    setup = commands.approved(ctx.checkout, "setup", ask) if test else ""
    root, target = repository.worktree_of(branch), repository.worktree_of(repository.require_main())
    if root and merging.is_under_way(root) and not _live_in(ctx, root):
        _finish_merge(starting.elsewhere(ctx, root))
    if target:
        starting.elsewhere(ctx, target).journal()  # so that what is uncommitted there is kept
    repository, done = landing.land(ctx.checkout, branch, setup, test)
    left = uncommitted(root) if root else []
    view = LandingView(
        branch=branch,
        path=root,
        landed=not done.has_failed,
        commit=done.commit,
        commits=done.commits,
        tested=bool(test and done.commits),
        conflicts=done.conflicts,
        failure=done.failure or None,
        tasks=[],
        removable=False,
    )
    if done.has_failed:
        told = _why_not(repository, branch, done)
        _log_failure(ctx, branch, told)
        return Result(
            view, f"{told}\n{_send_back(ctx, repository, branch, done, told, tied)}", False
        )
    if left and not done.commits:
        raise RefusedError(
            f"{branch} has no commit to land that main lacks. {root} has uncommitted changes in "
            f"{some_paths(left)}: commit them there first."
        )
    if Repository(ctx.checkout).tips.get(branch) != repository.tips[branch]:
        landed = _landed(repository, branch, done, is_tested=bool(test))
        return Result(view, f"{landed}\n{branch} has newer commits by now. Land it again.")
    view["tasks"] = _finish_tasks(ctx, branch, root, tied, done)
    view["removable"] = bool(root) and not (kept := reason_to_keep(ctx, repository, root or ""))
    lines = [_landed(repository, branch, done, is_tested=bool(test))]
    lines += [f"{task} is done." for task in view["tasks"]]
    lines += [f"{root} stays, since {kept}."] if root and kept else []
    return Result(view, "\n".join(lines))


@verb("remove_worktree", route="POST /branches/remove", person_only="remove a worktree")
def remove_landed(ctx: Context, branch: str) -> Result[Removed]:
    """Remove a branch that has landed, with its worktree."""
    return remove(ctx, branch)


def remove(ctx: Context, branch: str) -> Result[Removed]:
    repository = Repository(ctx.checkout)
    if not (root := repository.worktree_of(branch)) or branch == repository.main:
        raise NotFoundError(f"{branch!r:.60} has no worktree to remove. See `apiary status`.")
    reason = reason_to_keep(ctx, repository, root)
    if reason or not repository.has_landed(branch):
        raise RefusedError(
            f"{root} stays, since {reason or 'it has commits that have not landed'}."
        )
    starting.elsewhere(ctx, root).journal()  # or committed lines would count as lost with it
    folders.remove(repository, root, branch)
    workers.forget(repository, branch)
    return Result({"path": root}, f"Removed {root} and its branch.")


def reason_to_keep(ctx: Context, repository: Repository, root: str) -> str:
    if root == repository.checkout.main_root:
        return "it is the main checkout"
    live = [agent for agent in _live_in(ctx, root) if agent.host != agents.AWAITED]
    return f"{live[0].name} is still in it" if live else folders.reason_to_keep(repository, root)


def _branch_named(ctx: Context, repository: Repository, typed: str, tied: list[TaskBranch]) -> str:
    found = [typed] if typed in repository.tips else []
    found += [x.branch for x in tied if typed.lower() in (x.id, (x.owner or "").lower())]
    with suppress(ApiaryError), ctx.store.read() as tx:
        found += filter(None, [ctx.agent_named(tx, typed).branch])
    if not (branch := next((x for x in found if x in repository.tips), None)):
        raise NotFoundError(
            f"{typed!r:.60} is no branch, nor an agent or task that has one. See `apiary status`."
        )
    if branch == repository.require_main():
        raise InputError(f"That is {branch} itself. Name another branch, or use `apiary commit`.")
    return branch


def _live_in(ctx: Context, root: str | None) -> list[ListedAgent]:
    with ctx.store.read() as tx:
        return [x for x in agents.roster(tx, ctx.project_id) if x.root == root and not x.parent_id]


def _landed(repository: Repository, branch: str, done: Landing, *, is_tested: bool) -> str:
    if not done.commits:
        return f"{repository.main} has all of {branch} already."
    how = (
        "The tests passed."
        if is_tested
        else "Nothing was tested: `apiary config set test COMMAND`."
    )
    return f"Landed {counted(done.commits, 'commit')} of {branch} on {repository.main}. {how}"


def _finish_tasks(
    ctx: Context, branch: str, root: str | None, tied: list[TaskBranch], done: Landing
) -> list[str]:
    if done.commits:
        with ctx.store.write() as tx:
            log.append(tx, "change.landed", ctx.project_id, ctx.actor(tx).id, detail=inline(branch))
    elif not Repository(ctx.checkout).landed_tip(branch):
        return []  # it has no work, or was merged by hand
    own = [task.id for task in tied if task.branch == branch]
    if root and not own:
        own = task_branches.taken_here(starting.elsewhere(ctx, root))
    for task in own:
        task_verbs.finish_landed(ctx, task)
    return own


def _why_not(repository: Repository, branch: str, done: Landing) -> str:
    if done.conflicts:
        paths = some_paths(done.conflicts)
        return f"{branch} was not landed: it conflicts with {repository.main} in {paths}."
    return f"{branch} was not landed. {done.failure}"


def _log_failure(ctx: Context, branch: str, told: str) -> None:
    """Under the branch's last agent, so that `catchup` has it."""
    with ctx.store.write() as tx:
        known = agents.roster(tx, ctx.project_id, ended=True)
        own = [agent for agent in known if agent.branch == branch and not agent.parent_id]
        author = own[-1] if own else ctx.actor(tx)
        detail = inline(told.partition("\n")[0], 300)
        log.append(tx, "change.sent_back", ctx.project_id, author.id, detail=detail)


def _send_back(
    ctx: Context,
    repository: Repository,
    branch: str,
    done: Landing,
    told: str,
    tied: list[TaskBranch],
) -> str:
    """Returns what became of that."""
    root, worker = repository.worktree_of(branch), workers.of_branch(repository, branch)
    as_script = replace(
        ctx, caller=replace(ctx.caller, identify=lambda: names.SCRIPT, warn=lambda _: None)
    )
    if live := [agent for agent in _live_in(ctx, root) if agent.host != agents.AWAITED]:
        step = f" Rebase it onto {repository.main}, and resolve that." if done.conflicts else ""
        notes = board.say(as_script, told + step, live[0].name).view["notes"]
        return " ".join([f"{live[0].name} has been told.", *notes])
    if root and worker and (session := starting.session_of(ctx, worker)):
        board.say(as_script, told, worker.agent)
        ctx.caller.warn(f"Resuming {worker.agent}, to put right what stops {branch} from landing.")
        there, main = starting.elsewhere(ctx, root), repository.tips[repository.require_main()]
        is_merging = (
            merging.begin(root, main) if repository.distances([branch])[branch].behind else False
        )
        there.journal()  # or the merge would count as the worker's doing
        prompt = workers.GO_ON + (workers.MERGING if is_merging and landing.unmerged(root) else "")
        log_file = workers.log_of(repository, branch)
        try:
            failure = worker.run(root, log_file, prompt, session)
        finally:
            there.end_absent_agents()
            is_resolved = _finish_merge(there)
        failure = failure or ("" if is_resolved else "left the conflict unresolved")
        failure = failure or starting.commit_leftovers(
            there, worker.agent, f"Make {branch} ready to land"
        )
        if failure:
            return f"{worker.agent} was resumed, and {failure}. Its log: {log_file}"
        return f"{worker.agent} has worked on that. Land it again."
    for task in (task for task in tied if task.branch == branch):
        task_verbs.update(as_script, task.id, note=told)
        return (
            f"No agent is on that branch. `apiary start {task.id}` opens one, which is told this."
        )
    return "No agent is on that branch. Put that right there, and land again."


def _finish_merge(there: Context) -> bool:
    """False if it had to be given up. The journal then has what the worker wrote."""
    root = there.checkout.root
    if not merging.is_under_way(root):
        return True
    there.journal()
    if not (is_resolved := merging.finish(root)):
        merging.abort(root)
    return is_resolved
