"""`apiary serve`: the HTTP interface, with the MCP interface inside it."""

import gc
import ipaddress
import json
import logging
import os
import signal
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any, TextIO

import click

from apiary_hooks import home
from apiary_hooks.cli.dashboard import port_option
from apiary_hooks.cli.options import json_option
from apiary_hooks.db import engines
from apiary_hooks.db.pool import Pool
from apiary_hooks.errors import ConfigError, InputError, RefusedError
from apiary_hooks.hub import tokens
from apiary_hooks.hub.client import LOOPBACK
from apiary_hooks.workspace import local_server, processes
from apiary_hooks.workspace.local_server import RunningServer

_FILE = click.Path(exists=True, dir_okay=False, resolve_path=True)
_YOUNG_OBJECTS = 4000  # or the objects of one batch of events would be looked at several times
_GRACE = 3  # seconds for requests to finish in
_TOKEN_IGNORED = (
    "The token file is ignored, since there are tokens already. See `apiary token list`."
)


@dataclass
class ServerOptions:
    port: int = local_server.DEFAULT_PORT
    bind: str = local_server.DEFAULT_ADDRESS
    allowed_hosts: Sequence[str] = ()
    certificate: str | None = None
    private_key: str | None = None
    behind_proxy: bool = False
    database: str | None = None
    first_token: str | None = None


@click.command()
@port_option
@click.option(
    "--bind",
    default=local_server.DEFAULT_ADDRESS,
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

    run_until_ended(ServerOptions(**options), announce)


def run_until_ended(options: ServerOptions, on_listening: Callable[[str], None]) -> None:
    """Serve until interrupted."""
    # uvicorn raises the signal again once it has shut down, and there is cleaning up to do.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        _serve(options, on_listening)


def _serve(options: ServerOptions, on_listening: Callable[[str], None]) -> None:
    import uvicorn

    from apiary_hooks.mcp.over_http import McpApp
    from apiary_hooks.web import app, bodies
    from apiary_hooks.web.site import ServerState

    with engines.prepared(options.database) as store, store.write() as tx:
        store_id = tx.one("store.id")["id"]
        if options.first_token is not None:
            tokens.create_first(tx, options.first_token)
            if not tokens.find(tx, options.first_token):
                print(_TOKEN_IGNORED, file=sys.stderr)
    with nullcontext() if options.database else _the_only_server(), _listening(options) as listener:
        address, port = listener.getsockname()[:2]
        named = (
            name.strip("[]").lower() for name in (options.bind, address, *options.allowed_hosts)
        )
        site = ServerState(LOOPBACK | set(named), Pool(options.database), store_id)
        mcp = McpApp(site.keys, bodies.MAX_BODY)
        logging.basicConfig(format="%(asctime)s %(message)s")
        config = uvicorn.Config(
            app.build(site, mcp, mcp.run),
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=_GRACE,
            ssl_certfile=options.certificate,
            ssl_keyfile=options.private_key,
        )
        try:
            config.load()
        except OSError as error:
            raise ConfigError(
                f"The certificate or its key cannot be used ({error}). Give a PEM pair."
            ) from error
        url = _url(address, port, is_tls=bool(options.certificate))
        this = processes.find(os.getpid())
        assert this
        key, certificate = site.keyring_key, options.certificate
        local_server.announce(RunningServer(url, this.token, key, certificate, options.database))
        gc.freeze()  # or each full collection would stall requests to look at the imports
        gc.set_threshold(_YOUNG_OBJECTS)
        on_listening(url)
        try:
            uvicorn.Server(config).run([listener])
        finally:
            local_server.withdraw(this.token)


@contextmanager
def _the_only_server() -> Iterator[None]:
    """Of this home's store, since its agents ask one server for a vault's key."""
    from filelock import FileLock, Timeout

    try:
        with FileLock(home.path("server.lock"), 0, mode=0o600):
            yield
    except Timeout as error:
        where = f" at {running.url}" if (running := local_server.find()) else ""
        raise RefusedError(
            f"A server is running already{where}. `apiary dashboard --stop` ends it."
        ) from error


def _listening(options: ServerOptions) -> socket.socket:
    try:
        found = socket.getaddrinfo(options.bind.strip("[]"), options.port, type=socket.SOCK_STREAM)
        family, *_, address = min(found)  # IPv4, if the name has both
        is_loopback = ipaddress.ip_address(address[0]).is_loopback
        if not (is_loopback or options.certificate or options.behind_proxy):
            raise InputError(
                f"Tokens sent to {options.bind} would cross the network in the clear. Give "
                "--tls-cert and --tls-key, or --behind-proxy if a proxy provides TLS."
            )
        listener = socket.create_server(address[:2], family=family, backlog=1024)
        # Or an answer's body would wait 40 ms for the client to acknowledge its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
    except (OSError, UnicodeError) as error:
        raise RefusedError(
            f"Cannot listen on {options.bind} port {options.port} ({error}). Give another --port "
            "or --bind; --port 0 takes a free one."
        ) from error


def _url(address: str, port: int, *, is_tls: bool) -> str:
    """As this machine reaches it."""
    reached = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    host = f"[{reached}]" if ":" in reached else reached
    return f"{'https' if is_tls else 'http'}://{host}:{port}"
