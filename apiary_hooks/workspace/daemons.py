"""Finds and stops this home's daemons. There is one for each installation and container."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from apiary_hooks import home
from apiary_hooks.workspace import processes

_STOPS_WITHIN = 3  # seconds, in which a worker finishes its event


def folder() -> str:
    return home.path("daemons")


def note_setting(value: str) -> str:
    """The client reads no YAML, so a file tells it that the setting `daemon` is off."""
    mark = Path(folder(), "off")
    if not os.environ.get("APIARY_DAEMON"):  # which speaks for one process only
        with suppress(OSError):
            if value == "on":
                mark.unlink(missing_ok=True)
            else:
                mark.touch()
    return value


@contextmanager
def announced() -> Iterator[Path]:
    this = processes.find(os.getpid())
    assert this
    record = Path(folder(), f"{this.pid}-{time.time_ns()}.pid")
    home.publish(str(record), this.token.encode())
    try:
        yield record
    finally:
        record.unlink(missing_ok=True)


def running() -> list[int]:
    """The process ids of those that can be seen from here."""
    found = []
    for record in sorted(Path(folder()).glob("*.pid")):
        with suppress(OSError, ValueError):
            if (is_alive := processes.is_alive(token := record.read_text())) is False:
                record.unlink()
            found += [processes.pid_of(token)] if is_alive else []
    return found


def is_suspended(pids: list[int]) -> bool:
    import psutil

    with suppress(psutil.Error):
        return any(psutil.Process(pid).status() == psutil.STATUS_STOPPED for pid in pids)
    return False


def stop() -> list[int]:
    """With their workers. Those in other containers leave by themselves, once their sockets go."""
    import psutil

    family = []
    for pid in (stopped := running()):
        with suppress(psutil.Error):
            family += [daemon := psutil.Process(pid), *daemon.children()]
            daemon.terminate()
    for address in Path(folder()).glob("*.sock"):
        address.unlink(missing_ok=True)
    deadline = time.monotonic() + _STOPS_WITHIN
    while (left := [x for x in family if processes.find(x.pid)]) and time.monotonic() < deadline:
        time.sleep(0.005)
    for frozen in left:
        with suppress(psutil.Error):
            frozen.kill()
    return stopped
