"""Keeps an engine in step with the store, and rebuilds it when it is missing or damaged."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from apiary_hooks import home
from apiary_hooks.db.store import Store, Transaction
from apiary_hooks.errors import StoreError
from apiary_hooks.knowledge.search.engine import FORMAT, PARTS, Engine, IndexEntry

Found = TypeVar("Found")

TIMEOUT = 600

_PAGE = 200
_opened: dict[str, tuple[bytes, Engine]] = {}


class Index:
    """A subclass says what is indexed. `timeout` is how long to wait for another writer."""

    def __init__(self, store: Store, name: str, timeout: float = TIMEOUT) -> None:
        self.store = store
        self.folder = home.path(store.index_folder, name)
        self.applied = 0  # the revision that the last answer came from
        self._timeout = timeout
        self._marker = os.path.join(self.folder, "applied")

    def newest(self, tx: Transaction) -> int:
        raise NotImplementedError

    def expected_size(self, tx: Transaction) -> int:
        raise NotImplementedError

    def changed(self, tx: Transaction, revision: int, after_id: str, limit: int) -> list[Any]:
        """Rows with a `revision` and an `id`, in that order, from just after these."""
        raise NotImplementedError

    def entry(self, row: Any) -> IndexEntry:
        raise NotImplementedError

    def ask(self, question: Callable[[Engine], Found]) -> Found:
        try:
            return question(self._current() or self.catch_up())
        except BaseException as error:
            if not _is_damage(error):
                raise
        home.discard(self._marker)
        return question(self.catch_up())

    def backlog(self, limit: int) -> int:
        """How many changes wait to be applied, counted up to `limit`."""
        since, newest, _ = self._standing()
        if since == newest:
            return 0
        with self.store.read() as tx:
            return len(self.changed(tx, (since or 0) + 1, "", limit))

    def catch_up(self) -> Engine:
        from filelock import FileLock, Timeout

        try:
            home.make_folder(os.path.dirname(self.folder))
            with FileLock(f"{self.folder}.lock", self._timeout, mode=0o600):
                try:
                    return self._apply(self._standing()[0])
                except BaseException as error:
                    if not _is_damage(error):
                        raise
                return self._apply(None)
        except Timeout as error:
            raise StoreError("Another process is updating the search index. Try again.") from error
        except (OSError, ValueError) as error:
            raise StoreError(f"The search index cannot be written ({error}). Free it.") from error

    def remove(self) -> None:
        from filelock import FileLock

        with FileLock(f"{self.folder}.lock", self._timeout, mode=0o600):
            shutil.rmtree(self.folder)

    def entries_since(self, revision: int) -> Iterator[IndexEntry]:
        """Page by page, so that neither memory nor a transaction grows with the store."""
        position = (revision + 1, "")
        while True:
            with self.store.read() as tx:
                rows = self.changed(tx, *position, _PAGE)
            if not rows:
                return
            yield from map(self.entry, rows)
            position = (rows[-1]["revision"], rows[-1]["id"])

    def disk_bytes(self) -> int:
        is_built = os.path.exists(self._marker)
        return sum(size for size, _ in self._files().values()) if is_built else 0

    def _current(self) -> Engine | None:
        applied, newest, marker = self._standing()
        if applied != newest:
            return None
        self.applied = newest
        if _opened.get(self.folder, (None,))[0] != marker:
            _opened[self.folder] = marker, Engine.at(self.folder)
        return _opened[self.folder][1]

    def _standing(self) -> tuple[int | None, int, bytes]:
        """The revision applied, if the index is sound and of this store; the newest; the marker."""
        with self.store.read() as tx:
            origin, newest = f"{FORMAT} {tx.one('store.id')['id']}", self.newest(tx)
        try:
            with open(self._marker, "rb") as stream:
                marker = stream.read()
            built_from, applied, files = json.loads(marker)
            # tantivy answers wrongly from some damaged files, and never changes one that it wrote.
            is_sound = all(_stamp(os.path.join(self.folder, x)) == files[x] for x in files)
            is_ours = built_from == origin and applied <= newest
        except (OSError, TypeError, ValueError):
            return None, newest, b""
        return applied if is_sound and is_ours else None, newest, marker

    def _apply(self, since: int | None) -> Engine:
        with self.store.read() as tx:
            origin, newest = f"{FORMAT} {tx.one('store.id')['id']}", self.newest(tx)
            expected = self.expected_size(tx) if since != newest else 0
        if since == newest:
            return self._current() or Engine.at(self.folder)
        _opened.pop(self.folder, None)
        if since is None:
            for part in PARTS:
                shutil.rmtree(os.path.join(self.folder, part), ignore_errors=True)
            home.make_folder(self.folder)
        Engine.at(self.folder, create=since is None).write(self.entries_since(since or 0))
        engine = Engine.at(self.folder)
        with self.store.read() as tx:
            is_settled = self.newest(tx) == newest
        if since is not None and is_settled and engine.size != expected:
            return self._apply(None)  # as after the store was restored from a backup
        home.publish(self._marker, json.dumps([origin, newest, self._files()]).encode())
        self.applied = newest
        return engine

    def _files(self) -> dict[str, list[int]]:
        names = (
            f"{part}/{name}"
            for part in PARTS
            for name in os.listdir(os.path.join(self.folder, part))
            if not name.startswith(".")
        )
        return {name: _stamp(os.path.join(self.folder, name)) for name in names}


def _stamp(file: str) -> list[int]:
    info = os.stat(file)
    return [info.st_size, info.st_mtime_ns]


def _is_damage(error: BaseException) -> bool:
    """tantivy reports bad files as ValueError, or as a Rust panic, which has no class to import."""
    return isinstance(error, ValueError) or type(error).__name__ == "PanicException"
