"""`apiary dashboard`."""

import webbrowser

import click

from apiary_hooks.cli import output
from apiary_hooks.cli.caller import require_person
from apiary_hooks.cli.options import json_option
from apiary_hooks.hub import tokens
from apiary_hooks.workspace import local_server

port_option = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=local_server.DEFAULT_PORT,
    show_default=True,
    help="0 takes a free one.",
)
no_open_option = click.option("--no-open", is_flag=True, help="Only print the address.")


@click.command()
@no_open_option
@click.option("--stop", is_flag=True, help="End the server instead.")
@json_option
def dashboard(no_open: bool, stop: bool, as_json: bool) -> None:
    """Open the dashboard in your browser, signed in. It starts the server if none runs."""
    if stop:
        require_person("stop the server", or_script=True)
        stopped = local_server.stop()
        output.report(as_json, {"stopped": stopped}, "Stopped." if stopped else "No server runs.")
        return
    require_person("open the dashboard")
    if not (running := local_server.find()):
        running = local_server.start()
        output.warn("Started a server in the background. `apiary dashboard --stop` ends it.")
    link = tokens.sign_in_link(running.url)
    output.report(as_json, {"url": link}, f"{link}\nThis link works once, within ten minutes.")
    if not no_open:
        webbrowser.open(link)
