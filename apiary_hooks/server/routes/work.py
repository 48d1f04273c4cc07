"""Tasks, plans and decisions."""

from typing import Annotated

from pydantic import Field

from apiary_hooks.api import plans, tasks
from apiary_hooks.api.checking import one_of
from apiary_hooks.api.tasks import Edit
from apiary_hooks.api.views import View
from apiary_hooks.api.visit import Result
from apiary_hooks.coordination.plans import DEFAULT_STATUS
from apiary_hooks.coordination.plans import STATUSES as PLAN_STATUSES
from apiary_hooks.coordination.tasks import PRIORITIES, STATUSES
from apiary_hooks.server import shapes
from apiary_hooks.server.endpoint import (
    DEFAULT_PAGE,
    IN_PROJECT,
    Call,
    CheckoutId,
    Cursor,
    Limit,
    endpoint,
    oldest_first,
)
from apiary_hooks.server.shapes import Page

_ALL = 2**31

Status = Annotated[str, one_of(STATUSES)]
Narrowing = Annotated[str, one_of((*tasks.FILTERS, *STATUSES))]
PlanStatus = Annotated[str, one_of(PLAN_STATUSES)]
Priority = Annotated[int, Field(ge=min(PRIORITIES), le=max(PRIORITIES))]


@endpoint("GET", f"{IN_PROJECT}/tasks", Page[shapes.Task])
def list_tasks(
    call: Call,
    status: Narrowing = tasks.FILTERS[0],
    owner: str = "",
    plan: str = "",
    cursor: Cursor = "",
    limit: Limit = DEFAULT_PAGE,
) -> View:
    """Tasks, oldest first."""
    return oldest_first(call, tasks.listing(call.visit(), status, owner, plan), cursor, limit)


@endpoint("POST", f"{IN_PROJECT}/tasks", shapes.Task, 201)
def add_task(
    call: Call,
    title: str,
    body: str | None = None,
    priority: Priority | None = None,
    plan: str | None = None,
    depends_on: list[str] | None = None,
    paths: list[str] | None = None,
) -> Result:
    """Add a task, to the active plan unless another is named."""
    return tasks.add(call.visit(), Edit(title, body, priority, plan, depends_on, paths))


@endpoint("GET", f"{IN_PROJECT}/tasks/{{task}}", shapes.Task)
def get_task(call: Call, task: str) -> Result:
    """One task, with its notes."""
    return tasks.show(call.visit(), task)


@endpoint("PATCH", f"{IN_PROJECT}/tasks/{{task}}", shapes.Task)
def update_task(
    call: Call,
    task: str,
    title: str | None = None,
    body: str | None = None,
    priority: Priority | None = None,
    plan: str | None = None,
    depends_on: list[str] | None = None,
    paths: list[str] | None = None,
    note: str | None = None,
    assignee: str | None = None,
    status: Status | None = None,
) -> Result:
    """Change a task. What is left out stays, and a list replaces the one before."""
    edit = Edit(title, body, priority, plan, depends_on, paths, note, assignee, status)
    return tasks.update(call.visit(), task, edit)


@endpoint("POST", f"{IN_PROJECT}/tasks/{{task}}/claim", shapes.Task)
def claim_task(call: Call, task: str, checkout: CheckoutId = "") -> Result:
    """Take a task and lease its paths. `next` in place of an id takes the next ready one."""
    return tasks.claim(call.visit(checkout), None if task == "next" else task)


@endpoint("GET", f"{IN_PROJECT}/plans", Page[shapes.Plan])
def list_plans(call: Call, cursor: Cursor = "", limit: Limit = DEFAULT_PAGE) -> View:
    """Plans, oldest first."""
    return oldest_first(call, plans.listing(call.visit()), cursor, limit)


@endpoint("POST", f"{IN_PROJECT}/plans", shapes.Plan, 201)
def add_plan(call: Call, title: str, body: str = "", status: PlanStatus = DEFAULT_STATUS) -> Result:
    """Add a plan. One is active at a time."""
    return plans.save(call.visit(), None, title, body, status)


@endpoint("GET", f"{IN_PROJECT}/plans/{{plan}}", shapes.Plan)
def get_plan(call: Call, plan: str) -> Result:
    """One plan, with the counts of its tasks."""
    return plans.show(call.visit(), plan)


@endpoint("PATCH", f"{IN_PROJECT}/plans/{{plan}}", shapes.Plan)
def update_plan(
    call: Call,
    plan: str,
    title: str | None = None,
    body: str | None = None,
    status: PlanStatus | None = None,
) -> Result:
    """Change a plan. What is left out stays."""
    return plans.save(call.visit(), plan, title, body, status)


@endpoint("GET", f"{IN_PROJECT}/decisions", Page[shapes.Decision])
def list_decisions(call: Call, cursor: Cursor = "", limit: Limit = DEFAULT_PAGE) -> View:
    """The decision log, oldest first."""
    return oldest_first(call, plans.decisions(call.visit(), _ALL).view, cursor, limit)


@endpoint("POST", f"{IN_PROJECT}/decisions", shapes.Decision, 201)
def add_decision(call: Call, title: str, body: str = "") -> Result:
    """Record a decision."""
    return plans.decide(call.visit(), title, body)
