"""The processes at which a person sits. A token is a `Process.token`."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from apiary_hooks.workspace import processes
from apiary_hooks.workspace.processes import Process


class Terminal(NamedTuple):
    device: str | None
    program: str
    environment: dict[str, str]


def describe(token: str) -> Terminal | None:
    """None if the process is gone, or cannot be seen from here."""
    import psutil

    with suppress(psutil.Error):
        if processes.is_alive(token):
            process = psutil.Process(processes.pid_of(token))
            device = process.terminal() if os.name == "posix" else None
            return Terminal(device, process.exe(), process.environ())
    return None


def environment(token: str) -> dict[str, str]:
    return found.environment if (found := describe(token)) else {}


def in_folder(folder: str, is_wanted: Callable[[Process], bool]) -> list[Process]:
    """Of a launcher and the program that it runs, only the program."""
    import psutil

    found = []
    for process in filter(None, map(processes.find, psutil.pids())):
        with suppress(psutil.Error, OSError):
            if is_wanted(process) and os.path.samefile(psutil.Process(process.pid).cwd(), folder):
                found.append(process)
    return [x for x in found if x.pid not in {child.parent for child in found}]


def seconds_since_input(pid: int) -> float:
    try:
        return time.time() - os.stat(f"/proc/{pid}/fd/0").st_atime
    except OSError:
        return float("inf")
