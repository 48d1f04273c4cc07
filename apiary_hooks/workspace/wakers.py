"""Starts, finds and stops this home's waker. Its code is in `launch/waker`."""

import os
import signal
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from apiary_hooks import home
from apiary_hooks.workspace import detached, processes


def record() -> Path:
    return Path(home.path("wakes", "waker.pid"))


def running() -> int | None:
    with suppress(OSError, ValueError):
        if processes.is_alive(token := record().read_text()):
            return processes.pid_of(token)
    return None


def start(without: Iterable[str]) -> None:
    """`without` are variables that speak of one session, and so must not reach it."""
    if not running():
        detached.start("launch.waker", home.path(), without=without)


def stop() -> None:
    if pid := running():
        with suppress(OSError):
            os.kill(pid, signal.SIGTERM)
