"""Commands for plans and the decision log."""

import click

from apiary_hooks.cli import output
from apiary_hooks.cli.from_verb import command
from apiary_hooks.verbs import plans


def _table(rows: list[plans.PlanView]) -> str:
    cells = ((row["id"], row["status"], row["author"], row["title"]) for row in rows)
    return output.drawn(
        ("Id", "Status", "By", "Title"), cells, "No plan. See `apiary plan add -h`."
    )


plan = click.Group(
    "plan",
    help="What the team is working towards. The active plan is in every briefing.",
    commands=[
        command("add", plans.add),
        command("list", plans.listing, show=_table),
        command("show", plans.show, "plan"),
        command("update", plans.update),
    ],
)
decision = click.Group(
    "decision",
    help="The log of what was decided, and why. It only grows.",
    commands=[
        command("add", plans.decide),
        command("list", plans.decisions, limit="-n --limit"),
        command("show", plans.decision),
    ],
)
