"""Commands that show who is here and what has happened."""

import sys
import time
from contextlib import suppress

import click

from apiary_hooks import names, settings
from apiary_hooks.cli import output
from apiary_hooks.cli.caller import open_context, who_calls
from apiary_hooks.cli.from_verb import command
from apiary_hooks.cli.options import json_option
from apiary_hooks.db import log
from apiary_hooks.errors import StoreError
from apiary_hooks.hosts.caller import UnidentifiedError
from apiary_hooks.hosts.session_files import SessionFile
from apiary_hooks.text import counted, duration, listing, one_line, printable, storable
from apiary_hooks.verbs import activity, losses, views
from apiary_hooks.verbs import overview as api
from apiary_hooks.verbs.context import Context
from apiary_hooks.verbs.views import View

_WATCH_EVERY = 1.0  # seconds
_MAX_LOSSES = 10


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


@click.command()
@click.option("--watch", is_flag=True, help="Keep it current, with what happens, until Ctrl-C.")
@json_option
def status(watch: bool, as_json: bool) -> None:
    """Show the project, any lost work, and the live agents with their leases."""
    if watch and (as_json or not sys.stdout.isatty()):
        raise click.UsageError("--watch draws on a terminal. Programs can follow `apiary serve`.")
    with open_context() as ctx:
        in_force = settings.load(ctx.checkout.policy_roots)
        for problem in in_force.problems:
            output.warn(problem)
        if watch:
            _watch(ctx)
        else:
            view = _status(ctx)
            output.draw(as_json, view, _status_text)


def _status(ctx: Context) -> View:
    view = api.status(ctx)
    view["project"]["root"] = ctx.checkout.root
    view["mode"], view["losses"] = ctx.mode, losses.listing(ctx)
    if ctx.hub:
        view |= {"hub": ctx.hub.url, "machine": ctx.hub.machine}
    return view | {"enforcement": settings.load(ctx.checkout.policy_roots).values["enforcement"]}


def _watch(ctx: Context) -> None:
    from rich.live import Live
    from rich.text import Text

    with suppress(KeyboardInterrupt), Live(screen=True, auto_refresh=False) as live:
        while True:
            ctx.end_absent_agents()
            ctx.mode, ctx.outage = "local", ""  # each frame asks afresh
            height = live.console.height
            standing = _status_text(_status(ctx), rows=max(height // 3 - 4, 1))
            room = max(height - standing.count("\n") - 3, 1)
            news = _events_table(activity.before(ctx, log.END, room))
            live.update(Text.from_ansi(f"{standing}\n\n{news}"), refresh=True)
            time.sleep(_WATCH_EVERY)


def _status_text(view: View, rows: int | None = None) -> str:
    """With `rows`, no list is longer."""
    project, work = view["project"], view["tasks"]
    heading = f"Project {project['name']} ({project['id']}), enforcement {view['enforcement']}"
    root = project["root"]
    if view["mode"] == "remote":
        heading, root = f"{heading}, on the hub {view['hub']}", f"{view['machine']}:{root}"
    waits = (
        f"{wait['agent']} waits for {', '.join(wait['paths'][:5])}, "
        f"behind {', '.join(wait['behind'])}."
        for wait in view["waiting"]
        if wait["behind"]
    )
    questions, cards = view["open_questions"], view["cards_for_person"]
    pending, shown = view["memories"]["pending"], rows or _MAX_LOSSES
    proposed = counted(pending, "proposed memory waits", "proposed memories wait")
    paragraphs = (
        printable(heading),
        "\n".join(map(_loss_text, view["losses"][:shown])) + _more(view["losses"], shown),
        _agents_table(view["agents"][:rows]) + _more(view["agents"], rows),
        "\n".join(
            [
                _leases_table(view["leases"][:rows], root) + _more(view["leases"], rows),
                *map(printable, waits),
            ]
        ),
        work and f"Tasks: {', '.join(f'{n} {x}' for x, n in work.items())}: `apiary task list`",
        questions and f"{counted(questions, 'open question')}: `apiary board --open`",
        cards and f"{counted(cards, 'unread card')} for the person: `apiary board`",
        pending and f"{proposed} for the person: `apiary memory review`",
    )
    return output.Styled("\n\n".join(filter(None, paragraphs)))


def _loss_text(loss: View) -> str:
    ago = duration(time.time() - views.seconds(loss["removed_at"]))
    by = (
        f"{loss['removed_by']} ran `{loss['removed_with']}`"
        if loss["removed_by"]
        else "outside any tool call"
    )
    back = (
        f"To bring it back: {loss['restore_with']}" if loss["restore_with"] else "It was not kept."
    )
    paths = listing([one_line(path, 100) for path in loss["paths"]], 200)
    return printable(f"Lost {ago} ago: {loss['agent']}'s work in {paths} ({by}).\n  {back}")


def _more(items: list[View], rows: int | None) -> str:
    return f"\n({len(items) - rows:,} more)" if rows and items[rows:] else ""


def _agents_table(roster: list[View]) -> str:
    rows = (
        (
            f"{a['name']} (subagent of {a['parent']})" if a["parent"] else a["name"],
            a["host"],
            a["status"],
            a["branch"],
            f"{duration(time.time() - views.seconds(a['seen_at']))} ago",
        )
        for a in roster
    )
    empty = (
        "No agent is here. Open one in this repository; if it is not listed, run `apiary doctor`."
    )
    return output.drawn(("Agent", "Host", "Status", "Branch", "Last seen"), rows, empty)


def _leases_table(held: list[View], root: str) -> str:
    rows = (
        (
            x["path"] if x["checkout"] == storable(root) else f"{x['path']} (in {x['checkout']})",
            x["holder"],
            duration(views.seconds(x["expires_at"]) - time.time()),
        )
        for x in held
    )
    return output.drawn(("Path", "Holder", "Time left"), rows, "No file is leased.")


def _events_table(events: list[activity.EventView]) -> str:
    rows = (
        (views.local_time(views.seconds(event["at"]), "%m-%d %H:%M:%S"), event["sentence"])
        for event in events
    )
    return output.drawn(("When", "What"), rows, "Nothing has happened yet.")


list_agents = command("agents", api.roster, show=_agents_table, ended="--all")
show_log = command("log", activity.recent, show=_events_table, limit="-n --limit")
