"""Runs the server's background tasks so that each fails alone, and says how they fare."""

import logging
import math
import time
from collections.abc import Callable, Coroutine
from typing import Any

import anyio

BackgroundTask = Callable[[], Coroutine[Any, Any, None]]

DATABASE = "database"

_RETRY_AFTER, _SHOWN_FOR = 2, 60  # seconds


class Health:
    """Anyone may ask for it, so it names what fails, and only the server's log says why."""

    def __init__(self) -> None:
        self._failures: dict[str, tuple[float, float]] = {}  # from when, and until when

    def note_failure(self, name: str, *, after: float = 0, lasting: float = math.inf) -> None:
        """With `after`, only if no success has been noted by then."""
        start = time.monotonic() + after
        self._failures[name] = min(start, self._failures.get(name, (start,))[0]), start + lasting

    def note_success(self, name: str) -> None:
        self._failures.pop(name, None)

    @property
    def failing(self) -> list[str]:
        now = time.monotonic()
        return sorted(name for name, (start, end) in self._failures.items() if start <= now < end)


async def keep_going(name: str, task: BackgroundTask, health: Health) -> None:
    while True:
        try:
            return await task()
        except Exception:
            logging.getLogger(__name__).exception("The task %s failed, and starts again.", name)
            health.note_failure(name, lasting=_SHOWN_FOR)
        await anyio.sleep(_RETRY_AFTER)
