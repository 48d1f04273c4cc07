"""Commands for tasks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import click

from apiary_hooks.cli import output
from apiary_hooks.cli.caller import open_context
from apiary_hooks.cli.options import body_option, json_option, lease_time, several
from apiary_hooks.team import ownership, tasks
from apiary_hooks.text import duration
from apiary_hooks.verbs import tasks as api
from apiary_hooks.verbs.tasks import Edit
from apiary_hooks.verbs.views import View

_PRIORITY_WORDS = dict(zip(("high", "normal", "low"), tasks.PRIORITIES, strict=True))

_id = click.argument("task_id", metavar="ID")
_note = click.option("--note", help="Progress so far. The next owner is told the last note.")
_in_plan = click.option("--plan", metavar="ID", help="Only this plan's tasks.")


def _priority(text: str) -> int:
    known = _PRIORITY_WORDS | {str(number): number for number in tasks.PRIORITIES}
    if text.lower() not in known:
        raise click.BadParameter(f"use one of {', '.join(known)}.")
    return known[text.lower()]


def _replacement(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> list[str] | None:
    return list(filter(None, given)) if given else None


_fields: Callable[..., Any] = several(
    body_option,
    click.option(
        "--priority",
        type=_priority,
        metavar="1|2|3",
        help=f"Or high, normal, low. A new task has {tasks.DEFAULT_PRIORITY}.",
    ),
    click.option(
        "--depends-on",
        metavar="ID",
        multiple=True,
        callback=_replacement,
        help="A task that must be finished first. Repeatable.",
    ),
    click.option(
        "--path",
        "paths",
        multiple=True,
        callback=_replacement,
        help="A file, folder or glob to lease with the task. Repeatable.",
    ),
    click.option(
        "--plan", metavar="ID", help="Its plan; '' for none. A new task joins the active."
    ),
    click.option("--assign", "assignee", metavar="NAME", help="Hand it to this live agent."),
    json_option,
)


@click.group()
def task() -> None:
    """Divide the work, and take it piece by piece."""


@task.command()
@click.argument("title")
@_fields
def add(as_json: bool, **fields: Any) -> None:
    """Add a task."""
    with open_context() as ctx:
        output.finish(as_json, api.add(ctx, Edit(**fields)))


@task.command("list")
@click.option(
    "--status", type=click.Choice(tasks.STATUSES, case_sensitive=False), help="Only this status."
)
@click.option("--all", "everything", is_flag=True, help="Include done and cancelled tasks.")
@click.option("--owner", metavar="NAME", help="Only this agent's tasks.")
@_in_plan
@json_option
def list_tasks(
    status: str | None, everything: bool, owner: str | None, plan: str | None, as_json: bool
) -> None:
    """List open tasks, most urgent first."""
    if status and everything:
        raise click.UsageError("Give --status or --all, and not both.")
    with open_context() as ctx:
        rows = api.listing(ctx, status or ("all" if everything else "open"), owner, plan)
    _show(rows, as_json, "No task to list. `apiary task add TITLE` adds one.")


@task.command()
@_in_plan
@json_option
def ready(plan: str | None, as_json: bool) -> None:
    """List the tasks that can be started, in the order in which `claim` takes them."""
    with open_context() as ctx:
        rows = api.listing(ctx, "ready", plan=plan)
    _show(rows, as_json, "No task is ready. See `apiary task list`.")


@task.command()
@_id
@json_option
def show(task_id: str, as_json: bool) -> None:
    """Print a task, its notes, and what earlier owners left uncommitted."""
    with open_context() as ctx:
        output.finish(as_json, api.show(ctx, task_id))


@task.command()
@click.argument("task_id", metavar="[ID]", required=False)
@_in_plan
@click.option(
    "--ttl",
    type=lease_time,
    metavar="TIME",
    help=f"How long its paths are leased: {duration(ownership.DEFAULT_TTL)} unless given.",
)
@json_option
def claim(task_id: str | None, plan: str | None, ttl: int | None, as_json: bool) -> None:
    """Take a task and lease its paths. Without an id, the next ready one."""
    if task_id and plan:
        raise click.UsageError("Give an id or --plan, and not both.")
    with open_context() as ctx:
        output.finish(as_json, api.claim(ctx, task_id, plan, ttl))


@task.command()
@_id
@click.option(
    "--status",
    type=click.Choice(tasks.STATUSES, case_sensitive=False),
    help="todo gives the task up.",
)
@_note
@click.option("--title", help="A new title.")
@_fields
def update(task_id: str, as_json: bool, **fields: Any) -> None:
    """Change a task or note progress. --depends-on and --path replace their lists; '' empties."""
    with open_context() as ctx:
        output.finish(as_json, api.update(ctx, task_id, Edit(**fields)))


@task.command()
@_id
@_note
@json_option
def done(task_id: str, note: str | None, as_json: bool) -> None:
    """Finish a task, and free its paths."""
    with open_context() as ctx:
        output.finish(as_json, api.update(ctx, task_id, Edit(status="done", note=note)))


def _show(rows: list[View], as_json: bool, empty: str) -> None:
    if as_json:
        output.emit(rows)
        return
    cells = ((x["id"], str(x["priority"]), api.state_of(x), x["owner"], x["title"]) for x in rows)
    output.table(("Id", "Priority", "Status", "Owner", "Title"), cells, empty)
