"""Commands for plans and the decision log."""

from __future__ import annotations

import click

from apiary_hooks.cli import output
from apiary_hooks.cli.caller import open_context
from apiary_hooks.cli.options import body_option, json_option
from apiary_hooks.team import plans
from apiary_hooks.verbs import plans as api

_STATUS = click.Choice(plans.STATUSES, case_sensitive=False)


@click.group()
def plan() -> None:
    """What the team is working towards. The active plan is in every briefing."""


@plan.command("add")
@click.argument("title")
@body_option
@click.option(
    "--status", type=_STATUS, default=plans.DEFAULT_STATUS, show_default=True, help="Its status."
)
@json_option
def add_plan(title: str, body: str | None, status: str, as_json: bool) -> None:
    """Add a plan. A plan that was active until now becomes a draft."""
    with open_context() as ctx:
        output.finish(as_json, api.save(ctx, None, title, body, status))


@plan.command("list")
@json_option
def list_plans(as_json: bool) -> None:
    """List the plans, the active one first."""
    with open_context() as ctx:
        rows = api.listing(ctx)
    if as_json:
        output.emit(rows)
    else:
        cells = ((row["id"], row["status"], row["author"], row["title"]) for row in rows)
        output.table(("Id", "Status", "By", "Title"), cells, "No plan. See `apiary plan add -h`.")


@plan.command("show")
@click.argument("plan_id", metavar="[ID]", required=False)
@json_option
def show_plan(plan_id: str | None, as_json: bool) -> None:
    """Print a plan and how far its tasks are. Without an id, the active one."""
    with open_context() as ctx:
        output.finish(as_json, api.show(ctx, plan_id))


@plan.command()
@click.argument("plan_id", metavar="ID")
@click.option("--title", help="A new title.")
@body_option
@click.option("--status", type=_STATUS, help="A new status.")
@json_option
def update(
    plan_id: str, title: str | None, body: str | None, status: str | None, as_json: bool
) -> None:
    """Change a plan."""
    with open_context() as ctx:
        output.finish(as_json, api.save(ctx, plan_id, title, body, status))


@click.group()
def decision() -> None:
    """The log of what was decided, and why. It only grows."""


@decision.command("add")
@click.argument("title")
@body_option
@json_option
def add_decision(title: str, body: str | None, as_json: bool) -> None:
    """Record a decision."""
    with open_context() as ctx:
        output.finish(as_json, api.decide(ctx, title, body or ""))


@decision.command("list")
@click.option(
    "-n",
    "--limit",
    type=click.IntRange(1, 100_000),
    default=plans.DEFAULT_DECISIONS,
    show_default=True,
    help="How many.",
)
@json_option
def list_decisions(limit: int, as_json: bool) -> None:
    """List decisions, newest first."""
    with open_context() as ctx:
        output.finish(as_json, api.decisions(ctx, limit))


@decision.command("show")
@click.argument("decision_id", metavar="ID")
@json_option
def show_decision(decision_id: str, as_json: bool) -> None:
    """Print a decision with its reasons."""
    with open_context() as ctx:
        output.finish(as_json, api.decision(ctx, decision_id))
