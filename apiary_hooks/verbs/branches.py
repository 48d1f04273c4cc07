"""One view of all checkouts: each branch's distance from main, and what would not merge."""

import os
from dataclasses import dataclass
from itertools import combinations

from typing_extensions import TypedDict

from apiary_hooks.team import agents
from apiary_hooks.verbs import task_branches
from apiary_hooks.verbs.context import Context
from apiary_hooks.verbs.definition import verb
from apiary_hooks.verbs.views import View
from apiary_hooks.workspace import git_files
from apiary_hooks.worktrees import forecast, landing
from apiary_hooks.worktrees.repository import Repository


class BranchView(TypedDict):
    name: str
    path: str | None  # of its worktree
    commit: str
    ahead: int
    behind: int
    conflicts: list[str]  # with the main branch
    agents: list[str]
    task: str | None
    task_title: str | None


@dataclass
class Forecast:
    checkouts: int
    conflicts: list[View]


@verb("list_branches", route="GET /branches", order=("name",))
def listing(ctx: Context) -> list[BranchView]:
    """List the branches that have a worktree, or an agent's work that has not landed."""
    if not (ctx.checkout.is_git and (repository := Repository(ctx.checkout)).main):
        return []
    landing.clear_up(repository)
    for_tasks = {x.branch: x for x in task_branches.settle(ctx, repository)}
    with ctx.store.read() as tx:
        everyone = agents.roster(tx, ctx.project_id, ended=True)
    in_use = {*repository.worktrees.values(), *for_tasks, *(agent.branch for agent in everyone)}
    names = sorted(x for x in repository.tips if x in in_use and x != repository.main)
    found = []
    for name, distance in repository.distances(names).items():
        task, path = for_tasks.get(name), repository.worktree_of(name)
        live = [x.name for x in everyone if x.root == path and x.status != "ended"]
        if path or task or distance.ahead:
            view = BranchView(
                name=name,
                path=path,
                commit=repository.tips[name],
                ahead=distance.ahead,
                behind=distance.behind,
                conflicts=distance.conflicts,
                agents=live,
                task=task.id if task else None,
                task_title=task.title if task else None,
            )
            found.append(view)
    return found


def roots(ctx: Context) -> list[str]:
    """This checkout, the repository's other worktrees, and the clones in which agents work."""
    with ctx.store.read() as tx:
        sitting = [agent.root for agent in agents.roster(tx, ctx.project_id)]
        writing = [row["root"] for row in tx.all("changes.busy_roots", project_id=ctx.project_id)]
    found = [ctx.git_root(), *Repository(ctx.checkout).worktrees, *sitting, *writing]
    return [x for x in dict.fromkeys(found) if os.path.isabs(x) and git_files.git_folder(x)]


def conflicts(ctx: Context) -> Forecast:
    """A side is a checkout, by its root, or a branch that has none, by its name."""
    checkouts, repository = roots(ctx), Repository(ctx.checkout)
    listed = listing(ctx)
    landed = [x["path"] for x in listed if x["behind"] and repository.has_landed(x["name"])]
    main = repository.main and (repository.worktree_of(repository.main) or repository.main)
    loose = [x["name"] for x in listed if x["ahead"] and not x["path"]]
    loose += [repository.main] if repository.main and main == repository.main else []
    rows: list[View] = []
    with forecast.trial(ctx.checkout.root, checkouts) as trial:
        sides = {root: trial.commit_of(root) for root in checkouts if root not in landed}
        sides |= {name: repository.tips[name] for name in loose}
        base = repository.tips[repository.main] if repository.main else None
        own = {x: trial.changed_by(sides[x], base) if base and x != main else None for x in sides}
        for one, other in combinations(sides, 2):
            # What one of them only took over from main is main's conflict, and is listed as that.
            known = [paths for paths in (own[one], own[other]) if paths is not None]
            shared = set.intersection(*known) - {""} if known[1:] else None
            paths = trial.merge(sides[one], sides[other])[1] if shared != set() else []
            for path in (path for path in paths if shared is None or path in shared):
                names = _who_touched(ctx, path, [one, other])
                rows.append({"path": path, "checkouts": [one, other], "agents": names})
    return Forecast(len(sides), rows)


def _who_touched(ctx: Context, path: str, sides: list[str]) -> list[str]:
    with ctx.store.read() as tx:
        key = {"project_id": ctx.project_id, "path": path}
        rows = [row for side in sides for row in tx.all("steps.writers", side=side, **key)]
    return list(dict.fromkeys(row["name"] for row in rows))
