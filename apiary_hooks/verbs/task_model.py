"""A task as callers give it and get it."""

from typing import Annotated, cast

from typing_extensions import TypedDict

from apiary_hooks.team import ids, tasks
from apiary_hooks.team.tasks import Dependency, Task
from apiary_hooks.text import TextChecker
from apiary_hooks.verbs.arguments import Arg, Body
from apiary_hooks.verbs.views import iso

_PRIORITY = "1 is high, 2 normal and 3 low. A new task has 2."


class PlainFields(TypedDict, total=False):
    """Columns that are set and shown as they are. One that is added here is on every interface."""

    priority: Annotated[int, Arg(_PRIORITY, between=(1, 3), words=tasks.PRIORITIES)]


class NewTaskFields(PlainFields, total=False):
    body: Body
    plan: Annotated[str, Arg("Its plan; empty for none. A new task joins the active one.", "ID")]
    depends_on: Annotated[list[str], Arg("The tasks that must be finished first.", "ID")]
    paths: Annotated[list[str], Arg("Files, folders or globs to lease with the task.", "PATH")]
    note: Annotated[str, Arg("Progress so far. The next owner is told the last note.")]
    assignee: Annotated[str, Arg("Hand it to this live agent.", "NAME")]
    status: Annotated[str, Arg("todo gives the task up.", choices=tasks.STATUSES)]


class TaskFields(NewTaskFields, total=False):
    title: Annotated[str, Arg("A new title.")]


class TaskView(PlainFields):
    id: str
    title: str
    body: str
    status: str
    owner: str | None
    ready: bool
    plan: str | None
    depends_on: list[str]
    waiting_for: list[str]
    held_by: str | None
    branch: str | None
    waits_to_land: list[str]
    paths: list[str]
    author: str
    created: str
    updated: str


class NoteView(TypedDict):
    by: str
    at: str
    text: str


class LeftoverView(TypedDict):
    agent: str
    path: str
    checkout: str


class TaskDetail(TaskView):
    notes: list[NoteView]
    left_uncommitted: list[LeftoverView]


def plain_fields(task: Task) -> PlainFields:
    return cast(PlainFields, {name: task.plain[name] for name in PlainFields.__annotations__})


def set_plain_fields(task: Task, fields: PlainFields, checker: TextChecker) -> None:
    for name, value in fields.items():
        if name in PlainFields.__annotations__:
            task.plain[name] = checker.body(value) if isinstance(value, str) else value


def view_of(task: Task, needs: list[Dependency]) -> TaskView:
    return {
        "id": ids.short(task.id),
        "title": task.title,
        "body": task.body,
        "status": task.status,
        **plain_fields(task),
        "owner": task.owner,
        "ready": tasks.is_ready(task),
        "plan": task.plan_id and ids.short(task.plan_id),
        "depends_on": [ids.short(need.needed_id) for need in needs],
        "waiting_for": [ids.short(x.needed_id) for x in needs if x.status not in tasks.CLOSED],
        "held_by": task.held_by,
        "branch": task.branch,
        "waits_to_land": sorted({need.branch or "" for need in task.unlanded}),
        "paths": [path for _, path, _ in task.paths],
        "author": task.author,
        "created": iso(task.created_at),
        "updated": iso(task.updated_at),
    }


def state_of(view: TaskView) -> str:
    if view["waits_to_land"] and view["status"] == "todo":
        return f"waits for {', '.join(view['waits_to_land'])} to land"
    if view["held_by"]:
        return f"waits for {view['held_by']}'s files"
    waits = view["status"] == "todo" and view["waiting_for"]
    return f"waits for {', '.join(waits)}" if waits else view["status"]


def heading(view: TaskView) -> str:
    facts = filter(None, (state_of(view), view["owner"], f"priority {view['priority']}"))
    return f"{view['id']} ({', '.join(facts)}): {view['title']}"
