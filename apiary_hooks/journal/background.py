"""Starts the work that outlasts a hook. Each such process ends by itself when that is done."""

import os
import subprocess
import sys
from typing import Any

from apiary_hooks import home
from apiary_hooks.journal.calls import PendingCall

_DETACHED: dict[str, Any]
if sys.platform == "win32":
    _DETACHED = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
else:
    _DETACHED = {"start_new_session": True}


def finish_later(root: str) -> None:
    """Record the files of a checkout that a hook had no time for."""
    start("catching_up", root)


def watch(call: PendingCall, host_process: str | None) -> None:
    """Keep what is saved while a discarding command waits for approval."""
    start("watcher", call.name, call.id, host_process or "")


def start(
    module: str, *arguments: str, stdout: int = subprocess.DEVNULL
) -> subprocess.Popen[bytes]:
    """Run a module of this package apart from the host, which waits for whoever has its pipes."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", f"apiary_hooks.journal.{module}", *arguments],
        cwd=home.path(),
        env=os.environ | {"APIARY_HOME": home.path()},
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=subprocess.DEVNULL,
        **_DETACHED,
    )
