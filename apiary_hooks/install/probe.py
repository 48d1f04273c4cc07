"""Runs an installed entry as its host would, against a scratch store."""

import json
import os
import shutil
import subprocess
import tempfile
import threading
from functools import cache
from pathlib import Path
from typing import Any

from apiary_hooks import __version__, home
from apiary_hooks.hosts.model import Dialect
from apiary_hooks.install import shells

_TIMEOUT = 10


def problem_with(dialect: Dialect, event: str, command: list[str] | str, shell: str) -> str | None:
    """What goes wrong when `command` is run for `event`, if anything. A list needs no shell."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder, "home")
        if os.path.isdir(own_dialects := home.path("dialects")):
            shutil.copytree(own_dialects, scratch / "dialects")
        # Settings have a check of their own, and must not show up as a broken entry.
        kept = {k: v for k, v in os.environ.items() if not k.startswith(("APIARY_", "SUCCUBUS_"))}
        (payload := Path(folder, "payload")).write_text(
            json.dumps(dialect.payload_for(event, "doctor", folder))
        )
        try:
            done = subprocess.run(
                shells.as_run(command, shell, payload) if isinstance(command, str) else command,
                input=payload.read_bytes(),
                env=kept | {"APIARY_HOME": str(scratch), "APIARY_DAEMON": "off"},
                cwd=folder,
                capture_output=True,
                timeout=_TIMEOUT,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return f"it could not be run ({error})"
        if (log := scratch / "hook.log").exists():
            return str(json.loads(log.read_bytes().splitlines()[0])["message"]).rstrip(".")
        if done.returncode or not (scratch / "apiary.db").exists():
            return "apiary-hook did not run; the package is missing or broken, so install it again"
        return None


@cache
def problem_with_server(command: tuple[str, ...]) -> str | None:
    client = {"name": "apiary-doctor", "version": __version__}
    hello = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": client}
    requests: list[dict[str, Any]] = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    try:
        result = last_result(list(command), [{"jsonrpc": "2.0"} | x for x in requests])
    except (OSError, ValueError) as error:
        return f"could not be run ({error})"
    return None if result and result.get("tools") else "lists no tools; check its options"


def last_result(command: list[str], requests: list[dict[str, Any]]) -> Any:
    """Send JSON lines to a program, and return its answer to the last."""
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=nowhere) as server:
        assert server.stdin
        assert server.stdout
        timer = threading.Timer(_TIMEOUT, server.terminate)
        timer.start()
        try:
            server.stdin.write(b"".join(json.dumps(r).encode() + b"\n" for r in requests))
            server.stdin.flush()
            replies = map(json.loads, server.stdout)
            return next((r["result"] for r in replies if r.get("id") == requests[-1]["id"]), None)
        finally:
            timer.cancel()
            server.terminate()
