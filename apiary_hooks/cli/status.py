"""`apiary status`: what needs the person, and then who is here."""

import sys
import time
from contextlib import suppress
from textwrap import indent

import click

from apiary_hooks import settings
from apiary_hooks.cli import output
from apiary_hooks.cli.caller import open_context
from apiary_hooks.cli.options import json_option
from apiary_hooks.cli.overview import agents_table, events_table
from apiary_hooks.db import log
from apiary_hooks.errors import ApiaryError
from apiary_hooks.text import counted, duration, listing, one_line, printable, storable
from apiary_hooks.verbs import activity, branches, losses, projects, views
from apiary_hooks.verbs import overview as api
from apiary_hooks.verbs.context import Context
from apiary_hooks.verbs.views import View
from apiary_hooks.workspace import checkout

_WATCH_EVERY = 1.0  # seconds
_MAX_LOSSES = 10


@click.command()
@click.option("--watch", is_flag=True, help="Keep it current, with what happens, until Ctrl-C.")
@click.option("--all", "everywhere", is_flag=True, help="Every project in which something goes on.")
@json_option
def status(watch: bool, everywhere: bool, as_json: bool) -> None:
    """Show what needs you, and the live agents with their tasks and leases."""
    if everywhere and watch:
        raise click.UsageError("--watch follows one project. Leave out --all.")
    if watch and (as_json or not sys.stdout.isatty()):
        raise click.UsageError("--watch draws on a terminal. Programs can follow `apiary serve`.")
    with open_context() as ctx:
        in_force = settings.load(ctx.checkout.policy_roots)
        for problem in in_force.problems:
            output.warn(problem)
        if watch:
            _watch(ctx)
        elif everywhere:
            output.draw(as_json, _of_all_projects(ctx), _all_text)
        else:
            output.draw(as_json, _status(ctx), _status_text)


def _of_all_projects(ctx: Context) -> list[View]:
    """Those that need the person come first."""
    found = []
    for project in projects.listing(ctx.store):
        present = [x for x in projects.checkouts(ctx.store, project["id"]) if x["present"]]
        for root in (x["root"] for x in present[:1]):
            try:
                with open_context(checkout.around(root)) as there:
                    found.append(_status(there))
            except ApiaryError as error:
                output.warn(f"{project['name']} is left out. {error}")
    busy = [view for view in found if view["agents"] or _needs_text(view, 1)]
    return sorted(busy, key=lambda view: not _needs_text(view, 1))


def _all_text(found: list[View]) -> str:
    texts = (_status_text(view, in_brief=True) for view in found)
    return output.Styled("\n\n\n".join(texts) or "No agent is at work, and nothing needs you.")


def _status(ctx: Context) -> View:
    view = api.status(ctx)
    view["project"]["root"] = ctx.checkout.root
    view["mode"], view["losses"] = ctx.mode, losses.listing(ctx)
    view["branches"] = branches.listing(ctx)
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
            news = events_table(activity.before(ctx, log.END, room))
            live.update(Text.from_ansi(f"{standing}\n\n{news}"), refresh=True)
            time.sleep(_WATCH_EVERY)


def _status_text(view: View, rows: int | None = None, *, in_brief: bool = False) -> str:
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
    questions, needs = view["open_questions"], _needs_text(view, rows or _MAX_LOSSES)
    agents = agents_table(view["agents"][:rows]) + _more(view["agents"], rows)
    if in_brief:
        where = printable(f"{heading}, in {project['root']}")
        return "\n\n".join(filter(None, [where, needs, view["agents"] and agents]))
    leases = _leases_table(view["leases"][:rows], root) + _more(view["leases"], rows)
    paragraphs = (
        needs,
        printable(heading),
        agents,
        _branches_table(view["branches"][:rows]) + _more(view["branches"], rows),
        "\n".join([leases, *map(printable, waits)]),
        work and f"Tasks: {', '.join(f'{n} {x}' for x, n in work.items())}: `apiary task list`",
        questions and f"{counted(questions, 'open question')}: `apiary board --open`",
    )
    return output.Styled("\n\n".join(filter(None, paragraphs)))


def _needs_text(view: View, rows: int) -> str:
    cards, pending = view["cards_for_person"], view["memories"]["pending"]
    proposed = counted(pending, "proposed memory waits", "proposed memories wait")
    to_review = view["tasks"].get("review")
    lines = [
        *(f"{x['text']} ({_ago(x['since'])})\n  {x['command']}" for x in view["needs"][:rows]),
        _more(view["needs"], rows).strip(),
        *map(_loss_text, view["losses"][:rows]),
        _more(view["losses"], rows).strip(),
        cards and f"{counted(cards, 'unread card')} for the person: `apiary board`",
        to_review and f"{counted(to_review, 'task')} to review: `apiary task list --status review`",
        pending and f"{proposed} for the person: `apiary memory review`",
    ]
    listed = printable("\n".join(filter(None, lines)))
    return listed and f"Needs you:\n{indent(listed, '  ')}"


def _ago(time_shown: str) -> str:
    return f"{duration(time.time() - views.seconds(time_shown))} ago"


def _loss_text(loss: View) -> str:
    by = (
        f"{loss['removed_by']} ran `{loss['removed_with']}`"
        if loss["removed_by"]
        else "outside any tool call"
    )
    back = (
        f"To bring it back: {loss['restore_with']}" if loss["restore_with"] else "It was not kept."
    )
    paths = listing([one_line(path, 100) for path in loss["paths"]], 200)
    return f"Lost {_ago(loss['removed_at'])}: {loss['agent']}'s work in {paths} ({by}).\n  {back}"


def _more(items: list[View], rows: int | None) -> str:
    return f"\n({len(items) - rows:,} more)" if rows and items[rows:] else ""


def _branches_table(listed: list[View]) -> str:
    rows = (
        (
            x["name"],
            f"{x['ahead']} ahead, {x['behind']} behind",
            listing([one_line(path, 60) for path in x["conflicts"]], 80) if x["conflicts"] else "",
            x["task"] and f"{x['task']} {one_line(x['task_title'], 40)}",
        )
        for x in listed
    )
    return output.drawn(("Branch", "From main", "Conflicts", "Task"), rows, "")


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
