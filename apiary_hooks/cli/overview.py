"""Commands that show who is here and what has happened."""

import time
from contextlib import suppress

import click

from apiary_hooks import names
from apiary_hooks.cli import output
from apiary_hooks.cli.caller import open_context, who_calls
from apiary_hooks.cli.from_verb import command
from apiary_hooks.cli.options import json_option
from apiary_hooks.errors import StoreError
from apiary_hooks.hosts.caller import UnidentifiedError
from apiary_hooks.hosts.session_files import SessionFile
from apiary_hooks.text import duration, one_line
from apiary_hooks.verbs import activity, views
from apiary_hooks.verbs import overview as api
from apiary_hooks.verbs.views import View

_WAITS = {"permission": "permission", "answer": "an answer", "file": "a file"}


@click.command()
@json_option
def whoami(as_json: bool) -> None:
    """Print the name of the agent whose shell this is."""
    who = who_calls()
    if who == names.SCRIPT:
        raise UnidentifiedError("this is neither an agent's shell nor a terminal")
    if isinstance(who, SessionFile):
        name, host, project_id = who.name, who.host, who.project_id
    else:
        name, host, project_id = who, None, None
        with suppress(StoreError), open_context() as ctx:  # a sandbox still gets its name
            agent = api.myself(ctx)
            name, host, project_id = agent.name, agent.host, agent.project_id
    output.report(as_json, {"name": name, "host": host, "project": project_id}, name)


def agents_table(roster: list[View]) -> str:
    rows = (
        (
            f"{a['name']} (subagent of {a['parent']})" if a["parent"] else a["name"],
            a["host"],
            f"waits for {_WAITS[a['waits_for']]}" if a["waits_for"] else a["status"],
            a["task"] and f"{a['task']} {one_line(a['task_title'], 40)}",
            a["branch"],
            f"{duration(time.time() - views.seconds(a['seen_at']))} ago",
        )
        for a in roster
    )
    empty = (
        "No agent is here. Open one in this repository; if it is not listed, run `apiary doctor`."
    )
    return output.drawn(("Agent", "Host", "Status", "Task", "Branch", "Last seen"), rows, empty)


def events_table(events: list[activity.EventView]) -> str:
    rows = (
        (views.local_time(views.seconds(event["at"]), "%m-%d %H:%M:%S"), event["sentence"])
        for event in events
    )
    return output.drawn(("When", "What"), rows, "Nothing has happened yet.")


list_agents = command("agents", api.roster, show=agents_table, ended="--all")
show_log = command("log", activity.recent, show=events_table, limit="-n --limit")
