"""Plans and the decision log."""

from collections import Counter
from typing import Annotated

from typing_extensions import TypedDict

from apiary_hooks.errors import InputError
from apiary_hooks.team import ids, plans, tasks
from apiary_hooks.team.plans import Decision, Plan
from apiary_hooks.team.tasks import Task
from apiary_hooks.text import TextChecker, blockquote
from apiary_hooks.verbs import authors, views
from apiary_hooks.verbs.arguments import Arg, Body, Id
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.definition import Outage, verb

_MAX_LISTED = 100_000

PlanStatus = Annotated[str, Arg("Its status.", choices=plans.STATUSES)]


class DecisionView(TypedDict):
    id: str
    title: str
    body: str
    author: str
    created: str


class PlanView(DecisionView):
    status: str
    updated: str


class PlanDetail(PlanView):
    tasks: dict[str, int]  # how many have each status


def decision_view(decision: Decision | Plan) -> DecisionView:
    return {
        "id": ids.short(decision.id),
        "title": decision.title,
        "body": decision.body,
        "author": decision.author,
        "created": views.iso(decision.created_at),
    }


def plan_view(plan: Plan) -> PlanView:
    return {**decision_view(plan), "status": plan.status, "updated": views.iso(plan.updated_at)}


@verb("add_plan", Outage.REFUSE, "POST /plans")
def add(
    ctx: Context, title: str, body: Body = "", status: PlanStatus = plans.DEFAULT_STATUS
) -> Result[PlanView]:
    """Add a plan. A plan that was active until now becomes a draft."""
    return _save(ctx, None, title, body, status)


@verb("update_plan", Outage.REFUSE, "PATCH /plans/{plan}")
def update(
    ctx: Context,
    plan: Id,
    title: Annotated[str, Arg("A new title.")] | None = None,
    body: Body | None = None,
    status: PlanStatus | None = None,
) -> Result[PlanView]:
    """Change a plan. What is left out stays."""
    if (title, body, status) == (None, None, None):
        raise InputError("There is nothing to change. Give a title, a body or a status.")
    return _save(ctx, plan, title, body, status)


def _save(
    ctx: Context, plan_id: str | None, title: str | None, body: str | None, status: str | None
) -> Result[PlanView]:
    checker, project_id = TextChecker(), ctx.project_id
    with ctx.store.write() as tx:
        agent = ctx.actor(tx)
        plan = plans.get(tx, project_id, plan_id) if plan_id else plans.blank(tx, agent, project_id)
        before = plan.title, plan.body
        plan.title = checker.title(plan.title if title is None else title)
        plan.body = plan.body if body is None else checker.body(body)
        if plan_id and (plan.title, plan.body) != before:
            writer = authors.after_rewriting(
                tx, agent, plan.author, "plan", "Add a new one instead."
            )
            plan.author = plan.author if plan.body and plan.body == before[1] else writer
        plan.status = status or plan.status
        set_aside = plans.save(tx, agent, plan)
    ctx.tell_of_redaction(checker.redacted)
    for former in set_aside:
        ctx.caller.warn(f"One plan is active at a time, so {ids.short(former.id)} is now a draft.")
    return Result(plan_view(plan), f"{ids.short(plan.id)} ({plan.status}): {plan.title}")


@verb("get_plan", Outage.READ_HERE, "GET /plans/{plan}")
def show(ctx: Context, plan: Id = "") -> Result[PlanDetail | None]:
    """Show a plan and how far its tasks are. Without an id, the active one."""
    with ctx.store.read() as tx:
        if (
            found := plans.get(tx, ctx.project_id, plan)
            if plan
            else plans.active(tx, ctx.project_id)
        ):
            return _with_progress(found, tasks.in_project(tx, ctx.project_id, closed=True))
    return Result(None, "No plan is active. `apiary plan add TITLE` starts one.")


def _with_progress(plan: Plan, found: list[Task]) -> Result[PlanDetail]:
    counts = Counter(task.status for task in found if task.plan_id == plan.id)
    progress = ", ".join(
        f"{counts[status]} {status}" for status in tasks.STATUSES if counts[status]
    )
    lines = [f"{ids.short(plan.id)} ({plan.status}, by {plan.author}): {plan.title}"]
    lines += [blockquote(plan.body)] if plan.body else []
    lines.append(f"Tasks: {progress or 'none'}.")
    return Result({**plan_view(plan), "tasks": counts}, "\n".join(lines))


@verb("list_plans", Outage.READ_HERE, "GET /plans", order=("created", "id"))
def listing(ctx: Context) -> list[PlanView]:
    """List the plans."""
    with ctx.store.read() as tx:
        return [plan_view(plan) for plan in plans.in_project(tx, ctx.project_id)]


@verb("add_decision", Outage.REFUSE, "POST /decisions")
def decide(ctx: Context, title: str, body: Body = "") -> Result[DecisionView]:
    """Record a decision."""
    checker = TextChecker()
    with ctx.store.write() as tx:
        decision = plans.decide(tx, ctx.actor(tx), ctx.project_id, title, body, checker)
    ctx.tell_of_redaction(checker.redacted)
    return Result(decision_view(decision), f"Recorded {ids.short(decision.id)}: {decision.title}")


@verb("decisions.show", Outage.READ_HERE)
def decision(ctx: Context, decision_id: Id) -> Result[DecisionView]:
    """Show a decision with its reasons."""
    with ctx.store.read() as tx:
        found = plans.decision(tx, ctx.project_id, decision_id)
    return Result(decision_view(found), _decision_text(found, with_body=True))


@verb("decisions.list", Outage.READ_HERE)
def decisions(
    ctx: Context,
    limit: Annotated[int, Arg("How many.", between=(1, _MAX_LISTED))] = plans.DEFAULT_DECISIONS,
) -> Result[list[DecisionView]]:
    """List decisions, newest first."""
    with ctx.store.read() as tx:
        found, total = plans.decisions(tx, ctx.project_id, limit)
    lines = [_decision_text(each, with_body=False) for each in found]
    lines += (
        [f"({total - limit:,} older; `apiary decision list -n {total}`.)"] if total > limit else []
    )
    return Result([decision_view(x) for x in found], "\n".join(lines) or "Nothing is decided yet.")


@verb("list_decisions", route="GET /decisions", order=("created", "id"))
def all_decisions(ctx: Context) -> list[DecisionView]:
    """List the decisions."""
    return decisions(ctx, _MAX_LISTED).view


def _decision_text(decision: Decision, *, with_body: bool) -> str:
    origin = f"{decision.author}, {views.local_time(decision.created_at)}"
    body = f"\n{blockquote(decision.body)}" if with_body and decision.body else ""
    return f"{ids.short(decision.id)} ({origin}): {decision.title}{body}"
