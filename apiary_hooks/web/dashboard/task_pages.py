"""The pages about tasks, plans and decisions."""

from apiary_hooks.db import log
from apiary_hooks.team import tasks as stored
from apiary_hooks.verbs import overview, plans, tasks
from apiary_hooks.verbs.context import Context
from apiary_hooks.verbs.task_model import TaskView
from apiary_hooks.verbs.views import View
from apiary_hooks.web.dashboard import task_graph
from apiary_hooks.web.dashboard.request import PageRequest

_COLUMNS = ("Waiting", "Ready", "In progress", "In review", "Done")
_COLUMN_OF = {"in_progress": "In progress", "review": "In review", "done": "Done"}


def tasks_page(page: PageRequest) -> View:
    ctx = page.call.context()
    everything = tasks.listing(ctx, "all")
    finished = [task for task in everything if task["status"] in stored.CLOSED]
    finished.sort(key=lambda task: task["updated"], reverse=True)
    columns: dict[str, list[TaskView]] = {name: [] for name in _COLUMNS}
    for task in (*(x for x in everything if x["status"] not in stored.CLOSED), *finished):
        if task["status"] != "cancelled":
            waits = "Ready" if task["ready"] else "Waiting"
            columns[_COLUMN_OF.get(task["status"], waits)].append(task)
    tab = page.tab("board", "graph", "finished", "plans", "decisions", "new")
    return {
        "tab": tab,
        "columns": columns,
        "finished": finished,
        "by_id": {task["id"]: task for task in everything},
        "graph": task_graph.of(everything) if tab == "graph" else None,
        "choices": _choices(ctx, everything, None) if tab == "new" else None,
        "plan": plans.show(ctx).view,
        "plans": sorted(plans.listing(ctx), key=lambda plan: plan["status"] != "active"),
        "decisions": plans.all_decisions(ctx) if tab == "decisions" else [],
    }


def task_page(page: PageRequest) -> View:
    ctx = page.call.context()
    shown, everything = tasks.show(ctx, page.id).view, tasks.listing(ctx, "all")
    with ctx.store.read() as tx:
        notes = stored.notes(tx, stored.get(tx, ctx.project_id, page.id), log.END)
    choices = _choices(ctx, everything, shown)
    return {
        "task": shown,
        "notes": notes[::-1],
        "choices": choices,
        "way_back": _way_back(shown, choices["agents"]),
        "needed": [each for each in everything if each["id"] in shown["depends_on"]],
        "needing": [each for each in everything if shown["id"] in each["depends_on"]],
    }


def _choices(ctx: Context, everything: list[TaskView], own: TaskView | None) -> View:
    needed = own["depends_on"] if own else []
    others = (x for x in everything if not own or x["id"] != own["id"])
    return {
        "agents": [agent["name"] for agent in overview.roster(ctx)],
        "plans": [(plan["id"], plan["title"]) for plan in plans.listing(ctx)],
        "tasks": [x for x in others if x["status"] not in stored.CLOSED or x["id"] in needed],
    }


def _way_back(task: TaskView, live: list[str]) -> list[View]:
    """The changes that would bring this task back from any other state to its present one."""
    changes: list[View] = [{"status": "todo"}]
    if task["owner"] in live and task["status"] not in stored.CLOSED:
        changes.append({"assignee": task["owner"]})
    if task["status"] not in ("todo", "in_progress"):
        changes.append({"status": task["status"]})
    return changes
