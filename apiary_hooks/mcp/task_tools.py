"""Tools for tasks, plans and decisions. Arguments are named as succubus names them."""

from typing import Annotated

from pydantic import Field

from apiary_hooks.errors import InputError
from apiary_hooks.mcp.tool import ToolSession, refuse_with, tool
from apiary_hooks.team import plans, tasks
from apiary_hooks.verbs import plans as plans_api
from apiary_hooks.verbs import tasks as api
from apiary_hooks.verbs.checking import one_of
from apiary_hooks.verbs.tasks import Edit

_MAX_LISTED = 100

Priority = Annotated[int, Field(ge=tasks.PRIORITIES[0], le=tasks.PRIORITIES[-1])]
Status = Annotated[str, one_of(tasks.STATUSES)]
Filter = Annotated[str, one_of((*api.FILTERS, *tasks.STATUSES), listed=False)]
PlanStatus = Annotated[str, one_of(plans.STATUSES)]


@tool(read_only=True)
def task_list(call: ToolSession, id: str = "", status: Filter | None = None) -> str:
    """List open tasks (or status: ready, all, done...), or show one."""
    with call.ctx() as ctx:
        if id:
            refuse_with("id", status=status)
            return api.show(ctx, id).text
        rows = api.listing(ctx, status or api.FILTERS[0])
    lines = [api.heading(row) for row in rows[:_MAX_LISTED]]
    if rest := len(rows[_MAX_LISTED:]):
        lines.append(f"({rest:,} more, which are less urgent or newer. Give a status.)")
    return "\n".join(lines) or "No task matches."


@tool()
def task_claim(call: ToolSession, id: str = "") -> str:
    """Take a task and lease its paths. No id: the next ready one."""
    with call.ctx() as ctx:
        return api.claim(ctx, id).text


@tool()
def task(
    call: ToolSession,
    id: str = "",
    title: str | None = None,
    body_md: str | None = None,
    status: Status | None = None,
    note: str | None = None,
    priority: Priority | None = None,
    depends_on: list[str] | None = None,
    paths: list[str] | None = None,
    assignee: str | None = None,
    plan_id: str | None = None,
) -> str:
    """Add a task, or update one by id. note: progress. priority: 1 (top) to 3. Lists replace."""
    edit = Edit(title, body_md, priority, plan_id, depends_on, paths, note, assignee, status)
    with call.ctx() as ctx:
        return (api.update(ctx, id, edit) if id else api.add(ctx, edit)).text


@tool()
def plan(
    call: ToolSession,
    id: str = "",
    title: str | None = None,
    body_md: str | None = None,
    status: PlanStatus | None = None,
) -> str:
    """Show the team's plan, add one (title), or update one (id)."""
    with call.ctx() as ctx:
        if (title, body_md, status) != (None, None, None):
            if not (id or title):
                raise InputError("Nothing was stored. Give a title for a new plan, or a plan's id.")
            return plans_api.save(ctx, id, title, body_md, status).text
        others = [x for x in plans_api.listing(ctx) if not id and x["status"] != "active"]
        lines = [f"Also {x['id']} ({x['status']}): {x['title']}" for x in others[:_MAX_LISTED]]
        return "\n".join([plans_api.show(ctx, id).text, *lines])


@tool()
def decisions(
    call: ToolSession, id: str = "", title: str | None = None, body_md: str | None = None
) -> str:
    """List team decisions, show one (id), or record one (title)."""
    with call.ctx() as ctx:
        if id:
            refuse_with("id", title=title, body_md=body_md)
            return plans_api.decision(ctx, id).text
        if title or body_md:
            return plans_api.decide(ctx, title or "", body_md or "").text
        return plans_api.decisions(ctx).text
