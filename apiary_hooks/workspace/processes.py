"""Who started this process, and whether a process seen earlier still runs.

Linux is read from /proc. Unlike psutil's, its start times count from boot, so
setting the clock cannot make a running host look like a stranger with the same pid.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_INTERPRETERS = ("node", "bun", "deno", "python")
_MAX_ANCESTORS = 64
_START_TOLERANCE = 2.0  # seconds


class Process(NamedTuple):
    pid: int
    parent: int
    started: float
    argv: list[str]

    @property
    def token(self) -> str:
        """Stands for this process in the store, and for no later one with its pid."""
        return f"{self.pid} {self.started:.0f} {_pid_space()}"

    @property
    def program(self) -> str:
        """The name of the executable or, under an interpreter, of the script."""
        names = [os.path.basename(word).lower() for word in self.argv if word[:1] != "-"]
        if len(names) > 1 and names[0].startswith(_INTERPRETERS):
            del names[0]
        return names[0] if names else ""


def pid_of(token: str) -> int:
    return int(token.split()[0])


def ancestors(parent: int = 0) -> Iterator[Process]:
    """That process or else this one's parent, its parent, and so on, as far as they can be seen."""
    pid = parent or os.getppid()
    for _ in range(_MAX_ANCESTORS):
        if not pid or not (process := find(pid)):
            return
        yield process
        pid = process.parent


def find(pid: int) -> Process | None:
    try:
        return _read(pid)
    except OSError:
        return None


def is_at_terminal(process: Process) -> bool:
    """Whether its input and output both are one. Only Linux shows that."""
    ends = (os.path.realpath(f"/proc/{process.pid}/fd/{number}") for number in (0, 1))
    return all(end.startswith(("/dev/pts/", "/dev/tty")) for end in ends)


def is_alive(token: str) -> bool | None:
    """None if that cannot be seen from here, as from another container or machine."""
    pid, started, space = token.split(" ", 2)
    if space != _pid_space():
        return None
    try:
        return abs(_read(int(pid), with_argv=False).started - float(started)) <= _START_TOLERANCE
    except (FileNotFoundError, ProcessLookupError):
        return False
    except OSError:
        return None


def read_with_proc(pid: int, *, with_argv: bool = True) -> Process:
    fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    if not fields or fields[0] in b"ZX":
        raise ProcessLookupError(pid)
    argv = os.fsdecode(Path(f"/proc/{pid}/cmdline").read_bytes()).split("\0") if with_argv else []
    started = int(fields[19]) / os.sysconf("SC_CLK_TCK")
    return Process(
        pid=pid,
        parent=int(fields[1]),
        started=started,
        argv=list(filter(None, argv)),
    )


def read_with_psutil(pid: int, *, with_argv: bool = True) -> Process:
    import psutil

    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            raise ProcessLookupError(pid)
        seen = process.as_dict(["ppid", "cmdline"] if with_argv else ["ppid"])
        started = process.create_time()
    except psutil.NoSuchProcess as error:
        raise ProcessLookupError(pid) from error
    except psutil.AccessDenied as error:
        raise PermissionError(pid) from error
    return Process(
        pid=pid,
        parent=seen["ppid"] or 0,
        started=started,
        argv=seen.get("cmdline") or [],
    )


_read = read_with_proc if sys.platform == "linux" else read_with_psutil


def _pid_space() -> str:
    """Asked each time, since a laptop's name changes with the network."""
    if sys.platform == "linux" and os.path.lexists("/proc/self/ns/pid"):
        return f"{os.uname().nodename} {os.readlink('/proc/self/ns/pid')}"
    return sys.platform
