"""Tasks, plans and decisions."""

from typing import Annotated

from pydantic import Field

from apiary_hooks.team.plans import DEFAULT_STATUS
from apiary_hooks.team.plans import STATUSES as PLAN_STATUSES
from apiary_hooks.team.tasks import PRIORITIES, STATUSES
from apiary_hooks.verbs import plans, tasks
from apiary_hooks.verbs.checking import one_of
from apiary_hooks.verbs.context import Result
from apiary_hooks.verbs.tasks import Edit
from apiary_hooks.verbs.views import View
from apiary_hooks.web import shapes
from apiary_hooks.web.endpoint import (
    DEFAULT_PAGE,
    IN_PROJECT,
    CheckoutId,
    Cursor,
    HttpCall,
    Limit,
    endpoint,
    oldest_first,
)
from apiary_hooks.web.shapes import Page

_ALL = 2**31

Status = Annotated[str, one_of(STATUSES)]
Narrowing = Annotated[str, one_of((*tasks.FILTERS, *STATUSES))]
PlanStatus = Annotated[str, one_of(PLAN_STATUSES)]
Priority = Annotated[int, Field(ge=min(PRIORITIES), le=max(PRIORITIES))]


@endpoint("GET", f"{IN_PROJECT}/tasks", Page[shapes.Task])
def list_tasks(
    call: HttpCall,
    status: Narrowing = tasks.FILTERS[0],
    owner: str = "",
    plan: str = "",
    cursor: Cursor = "",
    limit: Limit = DEFAULT_PAGE,
) -> View:
    """Tasks, oldest first."""
    return oldest_first(call, tasks.listing(call.ctx(), status, owner, plan), cursor, limit)


@endpoint("POST", f"{IN_PROJECT}/tasks", shapes.Task, 201)
def add_task(
    call: HttpCall,
    title: str,
    body: str | None = None,
    priority: Priority | None = None,
    plan: str | None = None,
    depends_on: list[str] | None = None,
    paths: list[str] | None = None,
) -> Result:
    """Add a task, to the active plan unless another is named."""
    return tasks.add(call.ctx(), Edit(title, body, priority, plan, depends_on, paths))


@endpoint("GET", f"{IN_PROJECT}/tasks/{{task}}", shapes.Task)
def get_task(call: HttpCall, task: str) -> Result:
    """One task, with its notes."""
    return tasks.show(call.ctx(), task)


@endpoint("PATCH", f"{IN_PROJECT}/tasks/{{task}}", shapes.Task)
def update_task(
    call: HttpCall,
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
    return tasks.update(call.ctx(), task, edit)


@endpoint("POST", f"{IN_PROJECT}/tasks/{{task}}/claim", shapes.Task)
def claim_task(call: HttpCall, task: str, checkout: CheckoutId = "") -> Result:
    """Take a task and lease its paths. `next` in place of an id takes the next ready one."""
    return tasks.claim(call.ctx(checkout), None if task == "next" else task)


@endpoint("GET", f"{IN_PROJECT}/plans", Page[shapes.Plan])
def list_plans(call: HttpCall, cursor: Cursor = "", limit: Limit = DEFAULT_PAGE) -> View:
    """Plans, oldest first."""
    return oldest_first(call, plans.listing(call.ctx()), cursor, limit)


@endpoint("POST", f"{IN_PROJECT}/plans", shapes.Plan, 201)
def add_plan(
    call: HttpCall, title: str, body: str = "", status: PlanStatus = DEFAULT_STATUS
) -> Result:
    """Add a plan. One is active at a time."""
    return plans.save(call.ctx(), None, title, body, status)


@endpoint("GET", f"{IN_PROJECT}/plans/{{plan}}", shapes.Plan)
def get_plan(call: HttpCall, plan: str) -> Result:
    """One plan, with the counts of its tasks."""
    return plans.show(call.ctx(), plan)


@endpoint("PATCH", f"{IN_PROJECT}/plans/{{plan}}", shapes.Plan)
def update_plan(
    call: HttpCall,
    plan: str,
    title: str | None = None,
    body: str | None = None,
    status: PlanStatus | None = None,
) -> Result:
    """Change a plan. What is left out stays."""
    return plans.save(call.ctx(), plan, title, body, status)


@endpoint("GET", f"{IN_PROJECT}/decisions", Page[shapes.Decision])
def list_decisions(call: HttpCall, cursor: Cursor = "", limit: Limit = DEFAULT_PAGE) -> View:
    """The decision log, oldest first."""
    return oldest_first(call, plans.decisions(call.ctx(), _ALL).view, cursor, limit)


@endpoint("POST", f"{IN_PROJECT}/decisions", shapes.Decision, 201)
def add_decision(call: HttpCall, title: str, body: str = "") -> Result:
    """Record a decision."""
    return plans.decide(call.ctx(), title, body)
