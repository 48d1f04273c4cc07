"""Lets a resident finish its calls before it ends, at the end of its input or on a signal."""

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
        is_under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        _end_on({signal.SIGTERM} if is_under_nohup else {signal.SIGTERM, signal.SIGHUP}, finish)
    try:
        yield
    finally:
        finish()


def _end_on(signals: set[int], finish: Callable[[], None]) -> None:
    """Python runs a handler only when the main thread wakes, and that one waits for input."""
    arrived, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)
    for number in signals:
        signal.signal(number, lambda *_: None)

    def wait() -> None:
        while signals.isdisjoint(os.read(arrived, 1)):
            pass
        try:
            finish()
        finally:
            os._exit(0)

    Thread(target=wait, daemon=True).start()
