"""Plans and the decision log."""

from __future__ import annotations

from collections import Counter

from apiary_hooks.errors import InputError
from apiary_hooks.team import ids, plans, tasks
from apiary_hooks.text import TextChecker, blockquote
from apiary_hooks.verbs import authors, views
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.definition import Outage, operation
from apiary_hooks.verbs.views import View


@operation("plans.save", Outage.REFUSE)
def save(
    ctx: Context, plan_id: str | None, title: str | None, body: str | None, status: str | None
) -> Result:
    """Change the plan named, or else add one. What is None stays as it is."""
    if plan_id and (title, body, status) == (None, None, None):
        raise InputError("There is nothing to change. Give a title, a body or a status.")
    checker, project_id = TextChecker(), ctx.place.project_id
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
    return Result(views.plan(plan), f"{ids.short(plan.id)} ({plan.status}): {plan.title}")


@operation("plans.show", Outage.READ_HERE)
def show(ctx: Context, plan_id: str | None) -> Result:
    """The plan named, or else the active one."""
    project_id = ctx.place.project_id
    with ctx.store.read() as tx:
        plan = plans.get(tx, project_id, plan_id) if plan_id else plans.active(tx, project_id)
        found = tasks.in_project(tx, project_id, closed=True)
    if not plan:
        return Result(None, "No plan is active. `apiary plan add TITLE` starts one.")
    counts = Counter(task.status for task in found if task.plan_id == plan.id)
    progress = ", ".join(
        f"{counts[status]} {status}" for status in tasks.STATUSES if counts[status]
    )
    lines = [f"{ids.short(plan.id)} ({plan.status}, by {plan.author}): {plan.title}"]
    lines += [blockquote(plan.body)] if plan.body else []
    lines.append(f"Tasks: {progress or 'none'}.")
    return Result(views.plan(plan) | {"tasks": counts}, "\n".join(lines))


@operation("plans.list", Outage.READ_HERE)
def listing(ctx: Context) -> list[View]:
    with ctx.store.read() as tx:
        return [views.plan(plan) for plan in plans.in_project(tx, ctx.place.project_id)]


@operation("decisions.add", Outage.REFUSE)
def decide(ctx: Context, title: str, body: str) -> Result:
    checker = TextChecker()
    with ctx.store.write() as tx:
        decision = plans.decide(tx, ctx.actor(tx), ctx.place.project_id, title, body, checker)
    ctx.tell_of_redaction(checker.redacted)
    return Result(views.decision(decision), f"Recorded {ids.short(decision.id)}: {decision.title}")


@operation("decisions.show", Outage.READ_HERE)
def decision(ctx: Context, decision_id: str) -> Result:
    with ctx.store.read() as tx:
        found = plans.decision(tx, ctx.place.project_id, decision_id)
    return Result(views.decision(found), _decision_text(found, with_body=True))


@operation("decisions.list", Outage.READ_HERE)
def decisions(ctx: Context, limit: int = plans.DEFAULT_DECISIONS) -> Result:
    """Newest first."""
    with ctx.store.read() as tx:
        found, total = plans.decisions(tx, ctx.place.project_id, limit)
    lines = [_decision_text(each, with_body=False) for each in found]
    lines += [f"({total - limit:,} older; `apiary decision list -n {total}`.)"] * (total > limit)
    return Result([views.decision(x) for x in found], "\n".join(lines) or "Nothing is decided yet.")


def _decision_text(decision: plans.Decision, *, with_body: bool) -> str:
    origin = f"{decision.author}, {views.local_time(decision.created_at)}"
    body = f"\n{blockquote(decision.body)}" if with_body and decision.body else ""
    return f"{ids.short(decision.id)} ({origin}): {decision.title}{body}"
