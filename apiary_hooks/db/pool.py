"""Open stores that a long-lived process lends to one thread at a time."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from apiary_hooks.db import engines
from apiary_hooks.db.access import Access
from apiary_hooks.db.store import Store
from apiary_hooks.errors import StoreError

_KEPT_OPEN = 8


class Pool:
    def __init__(self, database: str | None) -> None:
        self.database = database
        self._idle: deque[Store] = deque()

    @contextmanager
    def lent(self, access: Access) -> Iterator[Store]:
        try:
            store = self._idle.pop()
        except IndexError:
            store = engines.connect(self.database)
        store.access, is_sound = access, True
        try:
            yield store
        except StoreError:
            is_sound = False
            raise
        finally:
            if is_sound and len(self._idle) < _KEPT_OPEN:
                self._idle.append(store)
            else:
                store.close()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
