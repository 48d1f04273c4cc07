"""A project's `setup` and `test` commands. One that came with a clone waits for approval."""

import os
from collections.abc import Callable
from pathlib import Path

from apiary_hooks import home, settings
from apiary_hooks.errors import RefusedError
from apiary_hooks.journal.snapshots import digest
from apiary_hooks.redaction import redact
from apiary_hooks.text import blockquote
from apiary_hooks.workspace import children
from apiary_hooks.workspace.checkout import Checkout

KEYS = ("setup", "test")
MAX_SECONDS = 3600

_END_SHOWN = 3000  # characters of the output


def approved(checkout: Checkout, key: str, ask: Callable[[str], bool]) -> str:
    """From the main checkout's file, so that a branch cannot choose how it is tested."""
    in_force = settings.load([checkout.main_root])
    text, source = in_force.values[key], in_force.sources[key]
    if text and source != settings.user_file() and not _mark(checkout, key, text).exists():
        shown = f"{source} has this {key} command, which you have not approved:\n{blockquote(text)}"
        if not ask(f"{shown}\nRun it, now and from now on?"):
            step = "The person can approve it by running this at a terminal."
            raise RefusedError(f"{shown}\nNothing was done. {step}")
        approve(checkout, key, text)
    return text


def approve(checkout: Checkout, key: str, text: str) -> None:
    home.publish(str(_mark(checkout, key, text)), b"")


def failure_of(command: str, folder: str, log: Path) -> str:
    """Runs it. Returns how it failed and the end of its output, or nothing."""
    code = children.run(command, folder, log, MAX_SECONDS) if command else 0
    if code == 0:
        return ""
    how = f"took over {MAX_SECONDS // 60} min" if code is None else f"exited with {code}"
    return f"{how}. The end of its output, which is in {log}:\n{end_of(log)}"


def end_of(log: Path) -> str:
    with log.open("rb") as stream:
        stream.seek(max(log.stat().st_size - 8 * _END_SHOWN, 0))
        return redact(stream.read().decode(errors="replace"))[0][-_END_SHOWN:].strip()


def _mark(checkout: Checkout, key: str, text: str) -> Path:
    return Path(home.path("approved", digest(os.fsencode(f"{checkout.main_root}\0{key}\0{text}"))))
