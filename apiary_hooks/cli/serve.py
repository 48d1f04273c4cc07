"""`apiary serve` and `apiary dashboard`."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import time
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TextIO

import click

from apiary_hooks import home, local_server, serving, tokens
from apiary_hooks.cli import output
from apiary_hooks.cli.options import json_option
from apiary_hooks.cli.shell import ASK_THEM, require_person
from apiary_hooks.errors import RefusedError
from apiary_hooks.local_server import Running
from apiary_hooks.workspace import processes

_PATIENCE = 60
_FILE = click.Path(exists=True, dir_okay=False, resolve_path=True)

port_option = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=serving.DEFAULT_PORT,
    show_default=True,
    help="0 takes a free one.",
)
no_open_option = click.option("--no-open", is_flag=True, help="Only print the address.")


@click.command()
@port_option
@click.option(
    "--bind",
    default=serving.DEFAULT_ADDRESS,
    show_default=True,
    metavar="ADDRESS",
    help="Off loopback it needs TLS, or --behind-proxy.",
)
@click.option(
    "--allow-host",
    "allowed_hosts",
    multiple=True,
    metavar="NAME",
    help="A further name, without a port, by which clients reach it. Repeatable.",
)
@click.option("--tls-cert", "certificate", type=_FILE, help="A certificate chain, in PEM.")
@click.option("--tls-key", "private_key", type=_FILE, help="Its private key, if that is apart.")
@click.option("--behind-proxy", is_flag=True, help="State that a proxy in front provides TLS.")
@click.option(
    "--database",
    envvar="APIARY_DATABASE",
    metavar="URL",
    help="Serve postgresql://... in place of this home's store. Or set APIARY_DATABASE.",
)
@click.option(
    "--token-file",
    type=click.File(encoding="utf-8-sig", errors="replace"),
    help="While there is no token, take the first from this file, as OWNER with role person.",
)
@json_option
def serve(as_json: bool, token_file: TextIO | None, **options: Any) -> None:
    """Serve the dashboard, the HTTP API and MCP, and be a hub for other machines."""
    options["first_token"] = token_file.read(4096).strip() if token_file else None
    if options["private_key"] and not options["certificate"]:
        raise click.UsageError("--tls-key goes with --tls-cert.")

    def announce(url: str) -> None:
        told = f"Serving {url}. `apiary dashboard` opens it signed in, and Ctrl-C ends it."
        click.echo(json.dumps({"url": url}) if as_json else told)

    run_until_ended(serving.Options(**options), announce)


@click.command()
@no_open_option
@click.option("--stop", is_flag=True, help="End the server instead.")
@json_option
def dashboard(no_open: bool, stop: bool, as_json: bool) -> None:
    """Open the dashboard in your browser, signed in. It starts the server if none runs."""
    if stop:
        require_person("stop the server", ASK_THEM, or_script=True)
        stopped = _stop()
        output.report(as_json, {"stopped": stopped}, "Stopped." if stopped else "No server runs.")
        return
    require_person("open the dashboard", ASK_THEM)
    if not (running := local_server.find()):
        running = _start()
        output.warn("Started a server in the background. `apiary dashboard --stop` ends it.")
    link = signed_in(running.url)
    output.report(as_json, {"url": link}, f"{link}\nThis link works once, within ten minutes.")
    if not no_open:
        webbrowser.open(link)


def run_until_ended(options: serving.Options, on_listening: Callable[[str], None]) -> None:
    # uvicorn raises the signal again once it has shut down, and there is cleaning up to do.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        serving.serve(options, on_listening)


def signed_in(url: str) -> str:
    """A browser sends no fragment to a server, and the page removes it from the history."""
    with local_server.served_store() as store, store.write() as tx:
        return f"{url}/#pass={tokens.create_pass(tx)}"


def _start() -> Running:
    log = home.path("server.log")
    home.make_folder(home.path())
    for port in (serving.DEFAULT_PORT, 0):
        with open(log, "wb", opener=home.private) as stream:
            server = subprocess.Popen(
                [sys.executable, "-P", "-m", "apiary_hooks", "serve", "--port", str(port)],
                stdin=subprocess.DEVNULL,
                stdout=stream,
                stderr=stream,
                cwd=home.path(),
                env=os.environ | {"APIARY_HOME": home.path()},
                start_new_session=True,
                creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
            )
        _wait_until(lambda server=server: local_server.find() or server.poll() is not None)
        if running := local_server.find():
            return running
    raise RefusedError(f"The server did not start. {log} says why.")


def _stop() -> bool:
    if running := local_server.find():
        os.kill(running.pid, signal.SIGTERM)
        _wait_until(lambda: not processes.is_alive(running.process))
    return bool(running)


def _wait_until(condition: Callable[..., object]) -> None:
    deadline = time.monotonic() + _PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise RefusedError(f"The server did not respond in {_PATIENCE} s. Try again.")
        time.sleep(0.05)
