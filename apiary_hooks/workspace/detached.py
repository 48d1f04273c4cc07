"""Runs a module of this package apart from the host, which waits for whoever has its pipes."""

import os
import subprocess
import sys
from collections.abc import Iterable
from typing import Any

from apiary_hooks import home, utf8

_DETACHED: dict[str, Any]
if sys.platform == "win32":
    _DETACHED = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
else:
    _DETACHED = {"start_new_session": True}


def start(
    module: str, *arguments: str, stdout: int = subprocess.DEVNULL, without: Iterable[str] = ()
) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [*utf8.PYTHON, "-m", f"apiary_hooks.{module}", *arguments],
        cwd=home.path(),
        env={x: os.environ[x] for x in os.environ.keys() - without} | {"APIARY_HOME": home.path()},
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=subprocess.DEVNULL,
        **_DETACHED,
    )
