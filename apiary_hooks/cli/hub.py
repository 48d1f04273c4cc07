"""Commands that join a project to a hub, and that move a store."""

import json
import os

import click

from apiary_hooks.cli import output
from apiary_hooks.cli.caller import open_context, require_person, working_checkout
from apiary_hooks.cli.options import json_option, text_or_stdin
from apiary_hooks.db import engines, moving
from apiary_hooks.db.store import Store, store_file
from apiary_hooks.errors import HubError, InputError, RefusedError, UnreachableError
from apiary_hooks.hosts import caller
from apiary_hooks.hub import client, exchange, links, rpc
from apiary_hooks.hub.client import UnansweredError
from apiary_hooks.hub.links import Link
from apiary_hooks.team import projects
from apiary_hooks.text import counted
from apiary_hooks.verbs import pushing
from apiary_hooks.workspace import local_server
from apiary_hooks.workspace.checkout import Checkout

_MAX_TOKEN = 4096


@click.command()
@click.argument("url", required=False)
@click.option(
    "--token",
    envvar="APIARY_TOKEN",
    help="`-` reads standard input. Without it: APIARY_TOKEN, or you are asked.",
)
@click.option(
    "--ca-cert",
    type=click.Path(exists=True, dir_okay=False, resolve_path=True),
    help="Trust this authority, or the hub's own certificate, in PEM.",
)
@json_option
def connect(url: str | None, token: str | None, ca_cert: str | None, as_json: bool) -> None:
    """Have this project, and no other, use a hub. Without URL: say how that stands."""
    here = working_checkout()
    if not url:
        _report_standing(here, as_json)
        return
    require_person("connect a project to a hub", or_script=True)
    if links.mode() == "local":
        raise InputError("APIARY_MODE is local, which forbids the network. Unset it.")
    link = links.new(url, "", ca_cert)
    if link.url.startswith("http:") and not client.is_loopback(link):
        output.warn("The token will cross the network in the clear. Use https unless that is safe.")
    link.token = text_or_stdin(token, _MAX_TOKEN).strip() if token else _ask_for_token()
    try:
        view = rpc.greet(link, here)
    except UnreachableError as error:
        is_untrusted = "CERTIFICATE" in str(error) and "mismatch" not in str(error)
        step = "Give --ca-cert." if is_untrusted else "Check the address."
        raise HubError(f"{error} Nothing was saved. {step}") from error
    except UnansweredError as error:
        step = "Check the address, whether it is http or https, and that the hub is running."
        raise HubError(f"{link.url} did not answer as a hub does. {step}") from error
    with Store() as store, store.write() as tx:  # what is queued follows a hub that has moved
        tx.run("links.readdress", project_id=projects.locate(tx, here).project_id, hub=link.url)
    links.save(here, link)
    links.note_success(link)
    if len(here.identities) == 1:
        output.warn("With no remote and no .apiary/project.json, only its path names this project.")
    text = (
        f"{view['project']['name']} now uses {link.url}, as {view['token']} with role "
        f"{view['role']}. `apiary push` copies there what it has here."
    )
    output.report(as_json, view | {"url": link.url}, text)


@click.command()
@json_option
def disconnect(as_json: bool) -> None:
    """Go back to the local store, and forget the token. The hub keeps what it has."""
    require_person("disconnect a project", or_script=True)
    if links.left_behind(here := working_checkout()):
        links.remove(here)
        text = "This clone now works alone. Its former project stays connected, with its token."
        output.report(as_json, {"url": None}, text)
        return
    if not (link := links.saved(here)):
        raise InputError("This project is not connected. If APIARY_URL is set, unset it.")
    if waiting := _outbox(here, link)[0]:
        output.warn(f"{counted(waiting, 'queued item')} will be sent if you connect again.")
    links.remove(here)
    output.report(as_json, {"url": link.url}, f"This project no longer uses {link.url}.")


@click.command()
@click.option(
    "--personal", is_flag=True, help="Also your memories and collections for all projects."
)
@json_option
def push(personal: bool, as_json: bool) -> None:
    """Copy this project's local memory, tasks and library to its hub. Nothing comes twice."""
    require_person("push to a hub")
    with open_context() as ctx:
        output.finish(as_json, pushing.push(ctx, personal=personal))


@click.command()
@click.option("--to", "database", required=True, metavar="URL", help="An empty postgresql://...")
@json_option
def migrate(database: str, as_json: bool) -> None:
    """Copy this home's whole store to PostgreSQL, and verify every row."""
    require_person("move the store", or_script=True)
    if not os.path.exists(store_file()):
        raise InputError(f"There is no {store_file()}. Set APIARY_HOME to the hub's home.")
    if (running := local_server.find()) and not running.database:
        raise RefusedError("What the server takes in meanwhile would stay behind. Stop it first.")
    with Store() as source, engines.prepared_postgres(database) as target:
        counts = moving.move(source, target)
    text = (
        f"Copied and verified {counted(sum(counts.values()), 'row')}. {store_file()} is as it was. "
        "Now run `apiary serve --database URL`."
    )
    output.report(as_json, {"verified": True, "tables": counts}, text)


def _ask_for_token() -> str:
    if not caller.has_terminal():
        raise InputError("There is no token. Give --token, or set APIARY_TOKEN.")
    return str(click.prompt("Token", hide_input=True, err=True)).strip()


def _report_standing(here: Checkout, as_json: bool) -> None:
    if not (link := links.find(here)):
        for problem in links.left_behind(here):
            output.warn(problem)
        output.report(as_json, {"url": None}, "No hub is in use. `apiary connect URL` joins one.")
        return
    queued, refused = _outbox(here, link)
    waiting = f"{counted(queued, 'item')} queued for the hub, to go with the next hook or command."
    for line in ([waiting] if queued else []) + refused:
        output.warn(line)
    view = rpc.greet(link, here) | {"url": link.url, "queued": queued, "refused": refused}
    output.report(as_json, view, f"Using {link.url}, as {view['token']} with role {view['role']}.")


def _outbox(here: Checkout, link: Link) -> tuple[int, list[str]]:
    with Store() as store, store.read() as tx:
        if not (place := projects.known(tx, here)):
            return 0, []
        first = tx.one("links.waiting", project_id=place.project_id, hub=link.url, limit=1)
        rows = tx.all("links.refused", project_id=place.project_id)
    refused = [exchange.refused(json.loads(row["errand"]), row["refusal"], 20_000) for row in rows]
    return first["total"] if first else 0, refused
