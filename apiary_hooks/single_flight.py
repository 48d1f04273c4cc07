"""Lets the first of many hooks do a costly one-off job while the others wait for its result.

If all did it at once, none would finish in time. This only saves work: safety must rest elsewhere.
"""

import os
import time

from apiary_hooks import home


class SingleFlight:
    def __init__(self, sign: str, seconds: float) -> None:
        self._sign, self._seconds = sign, seconds

    def __enter__(self) -> None:
        try:
            os.close(home.private(self._sign, os.O_CREAT | os.O_EXCL))
        except FileExistsError:
            deadline = time.monotonic() + self._seconds
            while os.path.exists(self._sign) and time.monotonic() < deadline:
                time.sleep(0.02)
        except OSError:
            return  # with nowhere to put a sign, each does the job

    def __exit__(self, *exception: object) -> None:
        try:
            os.unlink(self._sign)
        except OSError:
            return
