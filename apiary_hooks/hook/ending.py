"""Lets a resident finish its records before it ends, at the end of its input or on SIGTERM."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Thread


@contextmanager
def only_after(finish: Callable[[], None]) -> Iterator[None]:
    if sys.platform != "win32":  # which ends a process without asking it
        _await_sigterm(finish)
    try:
        yield
    finally:
        finish()


def _await_sigterm(finish: Callable[[], None]) -> None:
    """Python runs a handler only when the main thread wakes, and that one waits for input."""
    arrived, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)
    signal.signal(signal.SIGTERM, lambda *_: None)

    def wait() -> None:
        while signal.SIGTERM not in os.read(arrived, 1):
            pass
        try:
            finish()
        finally:
            os._exit(0)

    Thread(target=wait, daemon=True).start()
