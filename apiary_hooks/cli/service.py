"""Commands that keep the server running for the user."""

import sys

import click

from apiary_hooks import home
from apiary_hooks.cli import output
from apiary_hooks.cli.caller import require_person
from apiary_hooks.cli.dashboard import port_option
from apiary_hooks.cli.options import json_option
from apiary_hooks.errors import RefusedError
from apiary_hooks.install.service import of_this_system
from apiary_hooks.workspace import local_server


@click.group()
def service() -> None:
    """Run `apiary serve` whenever you are logged in, under systemd or launchd."""


@service.command()
@port_option
@click.option("--dry-run", is_flag=True, help="Print the file, and change nothing.")
@json_option
def install(port: int, dry_run: bool, as_json: bool) -> None:
    """Install the service and start it. Run it again after an upgrade, to restart it."""
    unit = of_this_system(port)
    view = {"path": str(unit.file), "content": unit.content.decode(errors="replace")}
    if dry_run:
        output.report(as_json, view, f"{unit.file}:\n{view['content']}".replace("\t", "  "))
        return
    require_person("install the service", or_script=True)
    if local_server.find() and not unit.is_running:
        raise RefusedError("A server is running already. End it with `apiary dashboard --stop`.")
    home.make_folder(home.path())
    unit.install()
    output.report(as_json, view, f"Wrote {unit.file} and started it. Try `apiary dashboard`.")


@service.command()
@json_option
def status(as_json: bool) -> None:
    """Say whether the service is installed and running. Exits 1 if it is not."""
    unit, server = of_this_system(local_server.DEFAULT_PORT), local_server.find()
    is_running = unit.is_installed and unit.is_running
    if is_running:
        text = f"The service is running{f', at {server.url}' if server else ''}."
    elif unit.is_installed:
        text = f"The service is installed, and not running. See {unit.log}."
    else:
        text = "The service is not installed. `apiary service install` does that."
    text += f" Another server runs at {server.url}." if server and not is_running else ""
    view = {"installed": unit.is_installed, "running": is_running, "url": server and server.url}
    output.report(as_json, view | {"path": str(unit.file)}, text)
    sys.exit(not is_running)


@service.command()
@json_option
def uninstall(as_json: bool) -> None:
    """Stop the service and remove it."""
    require_person("remove the service", or_script=True)
    unit = of_this_system(local_server.DEFAULT_PORT)
    if was_installed := unit.is_installed:
        unit.uninstall()
    text = f"Removed {unit.file}." if was_installed else "The service is not installed."
    output.report(as_json, {"removed": was_installed}, text)
