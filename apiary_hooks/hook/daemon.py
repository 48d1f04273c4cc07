"""The daemon: it has imported the handler, and forks a worker whenever a client would wait.

A client starts it, with a listening socket as its input. Nothing depends on it.
"""

import gc
import os
import select
import signal
import socket
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from apiary_hooks import settings
from apiary_hooks.hook.worker import Worker
from apiary_hooks.workspace import daemons, installation, processes

IDLE_SECONDS = 30 * 60
MAX_WORKERS = 32

_CHECK_EVERY = 5  # seconds
# The handler loads these only when it needs them.
_LOADED_LATE = (
    "guard.commands",
    "worktrees.repository",
    "session.auto_recall",
    "knowledge.memory.instruction_files",
    "knowledge.memory.shared_folder",
)


def serve(home_folder: str, socket_name: str) -> None:
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))  # whatever the host left open in its hook
    if os.getpgrp() != os.getpid():
        os.setpgid(0, 0)  # by which its workers know it
    os.environ["APIARY_HOME"] = home_folder
    os.chdir("/")
    address = Path(daemons.folder(), socket_name)
    bound = address.stat().st_ino
    with socket.socket(fileno=os.dup(0)) as listener:
        os.dup2(1, 0)
        listener.setblocking(False)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        if daemons.note_setting(settings.load().values["daemon"]) == "on":
            with suppress(KeyboardInterrupt), daemons.announced() as record:
                _keep_workers(listener, address, bound, record)
        with suppress(OSError):
            if address.stat().st_ino == bound:
                address.unlink()


def _keep_workers(listener: socket.socket, address: Path, bound: int, record: Path) -> None:
    lifeline, held = os.pipe()
    workers: list[int] = []  # the first stays, and the others end when they are idle
    for name in _LOADED_LATE:
        import_module(f"apiary_hooks.{name}")
    gc.freeze()  # or each worker's collector would copy the pages that they share
    while _is_wanted(address, bound, record):
        has_client = select.select([listener], [], [], _CHECK_EVERY)[0]
        workers = [pid for pid in workers if not os.waitpid(pid, os.WNOHANG)[0]]
        is_needed = has_client and (not workers or _is_kept_waiting(listener))
        if is_needed and len(workers) < MAX_WORKERS:
            if not (pid := os.fork()):
                try:
                    os.close(held)
                    signal.signal(signal.SIGTERM, signal.SIG_DFL)
                    Worker(listener, lifeline, record).run(is_spare=bool(workers))
                finally:
                    os._exit(0)
            workers.append(pid)


def _is_kept_waiting(listener: socket.socket) -> bool:
    """A free worker accepts at once. One look could meet the next client by chance."""
    for _ in range(3):
        time.sleep(0.004)
        if not select.select([listener], [], [], 0)[0]:
            return False
    return True


def _is_wanted(address: Path, bound: int, record: Path) -> bool:
    """Not once it is idle or upgraded, its home is gone, or another has its socket.

    Nor once its record no longer names it, as after the machine was renamed: nobody could stop it.
    """
    try:
        is_idle = time.time() - record.stat().st_mtime > IDLE_SECONDS
        is_known = processes.is_alive(record.read_text()) and address.stat().st_ino == bound
        return bool(is_known) and not (is_idle or installation.has_changed())
    except OSError:
        return False
