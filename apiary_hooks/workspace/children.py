"""Runs a long job into a log, and leaves none of its processes behind."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

from apiary_hooks import home

_TO_END = 5  # seconds


def run(
    command: str | list[str], folder: str, log: Path, seconds: float, *, appends: bool = False
) -> int | None:
    """Its exit code, or None if time ran out. A text is a command line for the shell."""
    home.make_folder(str(log.parent))
    with (
        open(log, "ab" if appends else "wb", opener=home.private) as output,
        subprocess.Popen(
            command,
            shell=isinstance(command, str),
            cwd=folder,
            env=os.environ | {"PWD": folder},  # some programs go by that
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        ) as child,
    ):
        try:
            return child.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        finally:
            if child.poll() is None:
                _end(child.pid)


def _end(pid: int) -> None:
    import psutil

    family = []
    with suppress(psutil.Error):
        family = [top := psutil.Process(pid), *top.children(recursive=True)]
    for process in family:
        with suppress(psutil.Error):
            process.terminate()
    for process in psutil.wait_procs(family, _TO_END)[1]:
        with suppress(psutil.Error):
            process.kill()
