"""Commands for webhooks."""

import sys

import click

from apiary_hooks.cli import output
from apiary_hooks.cli.caller import require_person, working_checkout
from apiary_hooks.cli.options import json_option, text_or_stdin
from apiary_hooks.db import engines
from apiary_hooks.errors import InputError
from apiary_hooks.notify import webhooks
from apiary_hooks.notify.webhooks import Webhook
from apiary_hooks.team import projects
from apiary_hooks.verbs.views import View
from apiary_hooks.workspace import local_server

_NONE = "No webhook yet. `apiary notify add URL` adds one."
_TRIAL = {"seq": 0, "topic": "test", "project_name": "apiary", "text": "This webhook works."}


def _topics(_: click.Context, __: click.Parameter, typed: str) -> list[str]:
    asked = [word.strip().lower().removesuffix("s") + "s" for word in typed.split(",")]
    if set(asked) - set(webhooks.TOPICS):
        raise click.BadParameter(f"choose from {', '.join(webhooks.TOPICS)}.")
    return asked


@click.group()
def notify() -> None:
    """Have the running server post questions, conflicts and proposals to a webhook."""


@notify.command()
@click.argument("url")
@click.option(
    "--format",
    "form",
    type=click.Choice(webhooks.FORMATS, case_sensitive=False),
    help="Without it: slack or discord for their addresses, and otherwise json.",
)
@click.option(
    "--events",
    "topics",
    default=",".join(webhooks.TOPICS),
    show_default=True,
    metavar="KIND,...",
    callback=_topics,
    help="What to tell it of.",
)
@click.option(
    "--scope",
    type=click.Choice(["project", "user"], case_sensitive=False),
    default="project",
    show_default=True,
    help="This project, or all of the person's projects.",
)
@json_option
def add(url: str, form: str | None, topics: list[str], scope: str, as_json: bool) -> None:
    """Add a webhook. The words of questions and proposals go to it. `-` reads standard input."""
    require_person("add a webhook")
    url = text_or_stdin(url, webhooks.MAX_URL)
    with engines.served_store() as store, store.write() as tx:
        place = projects.locate(tx, working_checkout()) if scope == "project" else None
        hook = webhooks.add(tx, url, form, topics, place.project_id if place else None)
    if not local_server.find():
        output.warn("Nothing is sent until a server runs. `apiary service install` keeps one up.")
    of = place.project_name if place else "all projects"
    text = f"{hook.id} is told of {', '.join(hook.topics)} in {of}. Try `apiary notify test`."
    output.report(as_json, _view(hook), text)


@notify.command("list")
@json_option
def list_webhooks(as_json: bool) -> None:
    """List the webhooks of all projects, without the secret part of their addresses."""
    with engines.served_store() as store, store.read() as tx:
        found = webhooks.everywhere(tx)
        names = {row["id"]: row["name"] for row in tx.all("projects.all")}
    if as_json:
        output.emit([_view(hook) for hook in found])
        return
    rows = (
        (
            x.id,
            webhooks.shown(x),
            x.format,
            ", ".join(x.topics),
            names.get(x.project_id, "all"),
            x.outcome,
        )
        for x in found
    )
    output.table(("Id", "Address", "Format", "Events", "Project", "Last time"), rows, _NONE)


@notify.command()
@click.argument("hook_id", metavar="[ID]", required=False)
@json_option
def test(hook_id: str | None, as_json: bool) -> None:
    """Send a trial message now, to one webhook or to all. Exits 1 if one does not take it."""
    import anyio

    from apiary_hooks.notify import sending

    require_person("try a webhook", or_script=True)
    with engines.served_store() as store, store.read() as tx:
        chosen = [webhooks.get(tx, hook_id)] if hook_id else webhooks.everywhere(tx)
    if not chosen:
        raise InputError(_NONE)
    for hook in chosen:
        hook.outcome = anyio.run(sending.deliver, hook, [_TRIAL], ())
    text = "\n".join(f"{hook.id} ({webhooks.shown(hook)}): {hook.outcome}" for hook in chosen)
    output.report(as_json, [_view(hook) for hook in chosen], text)
    sys.exit(any(hook.outcome != sending.DELIVERED for hook in chosen))


@notify.command()
@click.argument("hook_id", metavar="ID")
@json_option
def remove(hook_id: str, as_json: bool) -> None:
    """Remove a webhook."""
    require_person("remove a webhook", or_script=True)
    with engines.served_store() as store, store.write() as tx:
        hook = webhooks.get(tx, hook_id)
        tx.run("webhooks.remove", id=hook.id)
    output.report(as_json, _view(hook), f"Removed {hook.id}.")


def _view(hook: Webhook) -> View:
    return {
        "id": hook.id,
        "url": webhooks.shown(hook),
        "format": hook.format,
        "events": hook.topics,
        "project": hook.project_id,
        "outcome": hook.outcome,
    }
