"""Commands for tasks."""

from functools import partial
from typing import Any

import click

from apiary_hooks.cli import output
from apiary_hooks.cli.caller import open_context
from apiary_hooks.cli.from_verb import command, flags_of, given
from apiary_hooks.team.tasks import STATUSES
from apiary_hooks.verbs import task_model, tasks
from apiary_hooks.verbs.task_model import TaskFields, TaskView

_FLAGS: dict[str, Any] = {"paths": "--path", "assignee": "--assign"}
_ALL_BUT_NOTE: dict[str, Any] = dict.fromkeys(
    TaskFields.__annotations__.keys() - {"note", "status"}
)


def _table(rows: list[TaskView], empty: str) -> str:
    cells = (
        (x["id"], str(x["priority"]), task_model.state_of(x), x["owner"], x["title"]) for x in rows
    )
    return output.drawn(("Id", "Priority", "Status", "Owner", "Title"), cells, empty)


@click.command("list")
@click.option("--status", type=click.Choice(STATUSES, case_sensitive=False), help="Only this one.")
@click.option("--all", "everything", is_flag=True, help="Include done and cancelled tasks.")
@flags_of(tasks.listing, status=None)
def list_tasks(everything: bool, as_json: bool, **only: Any) -> None:
    """List open tasks, by priority."""
    if everything and only["status"]:
        raise click.UsageError("Give --status or --all, and not both.")
    with open_context() as ctx:
        rows = tasks.listing(ctx, **given(only | {"status": "all"} if everything else only))
    empty = "No task to list. `apiary task add TITLE` adds one."
    output.draw(as_json, rows, partial(_table, empty=empty))


task = click.Group(
    "task",
    help="Divide the work, and take it piece by piece.",
    commands=[
        command("add", tasks.add, **_FLAGS),
        list_tasks,
        command(
            "ready",
            tasks.listing,
            fixed={"status": "ready"},
            help="List the tasks that can be started, in the order in which `claim` takes them.",
            show=partial(_table, empty="No task is ready. See `apiary task list`."),
            owner=None,
        ),
        command("show", tasks.show),
        command("claim", tasks.claim, "task"),
        command("update", tasks.update, **_FLAGS),
        command(
            "done",
            tasks.update,
            fixed={"status": "done"},
            help="Finish a task, and free its paths.",
            **_ALL_BUT_NOTE,
        ),
    ],
)
