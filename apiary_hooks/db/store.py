"""The store: one SQLite file that every door opens for itself."""

from __future__ import annotations

import os
import sqlite3
import time
from contextlib import contextmanager

from apiary_hooks import home
from apiary_hooks.db import migrations, queries
from apiary_hooks.errors import StoreError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from contextlib import AbstractContextManager
    from typing import Any

PATIENCE = 10.0

_UNWRITABLE = (
    "is read-only or cannot be opened from here ({error}). In a sandbox, edits are still leased "
    "for you; for this command, ask to run it outside the sandbox, or have the person add {folder} "
    "to its writable folders (writable_roots in Codex). Otherwise check who owns that folder."
)
_DAMAGED = (
    "is corrupt ({error}). Restore it from a backup, or move apiary.db* out of {folder} to "
    "start afresh."
)
_REMEDIES = {
    sqlite3.SQLITE_BUSY: "is locked by another process. Try again, or end the one that holds it.",
    sqlite3.SQLITE_CANTOPEN: _UNWRITABLE,
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_FULL: "cannot grow: the disk is full. Free some space.",
    sqlite3.SQLITE_IOERR: "met a disk error ({error}). Check the disk that holds {folder}.",
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_READONLY: _UNWRITABLE,
}


def store_file() -> str:
    return home.path("apiary.db")


def new_id(prefix: str = "") -> str:
    """An id that is unique across stores."""
    return prefix + os.urandom(8).hex()


class Transaction:
    """Runs named queries at one instant, which every query can use as `:now`."""

    def __init__(self, connection: sqlite3.Connection, now: float) -> None:
        self._connection = connection
        self.now = now

    def all(self, name: str, /, **values: object) -> list[Any]:
        return self._execute(name, values).fetchall()

    def one(self, name: str, /, **values: object) -> Any:
        """The first row, or None."""
        return next(iter(self.all(name, **values)), None)

    def run(self, name: str, /, **values: object) -> int:
        """The number of rows changed."""
        return self._execute(name, values).rowcount

    def attempt(self, work: Callable[[], bool]) -> bool:
        """Keep what `work` writes only if it returns true."""
        self._connection.execute("SAVEPOINT attempt")
        if not (succeeded := work()):
            self._connection.execute("ROLLBACK TO attempt")
        self._connection.execute("RELEASE attempt")
        return succeeded

    def _execute(self, name: str, values: dict[str, object]) -> sqlite3.Cursor:
        return self._connection.execute(queries.sql(name), {"now": self.now, **values})


class Store:
    """An open, up-to-date store. `patience` is how long to wait for another writer."""

    def __init__(self, *, patience: float = PATIENCE, durable: bool = True) -> None:
        self.file = store_file()
        with self._explaining(sqlite3.Error, OSError):
            if not os.path.exists(self.file):
                # SQLite gives its journal files the mode of this one.
                home.make_folder(home.path())
                os.close(home.private(self.file, os.O_CREAT | os.O_WRONLY))
            self._connection = sqlite3.connect(self.file, patience, isolation_level=None)
            self._connection.row_factory = sqlite3.Row
            try:
                migrations.bring_up_to_date(self._connection, self.file, patience)
                self._connection.execute("PRAGMA foreign_keys = ON")
                # Under NORMAL a power cut can lose the last commits, and never corrupts.
                self._connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            except BaseException:
                self._connection.close()
                raise

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *exception: object) -> None:
        self._connection.close()

    def read(self) -> AbstractContextManager[Transaction]:
        return self._transaction("BEGIN")

    def write(self) -> AbstractContextManager[Transaction]:
        """Takes the write lock at once, so what it reads stays true until it commits."""
        return self._transaction("BEGIN IMMEDIATE")

    def check_integrity(self) -> None:
        with self._explaining(sqlite3.Error):
            verdict = self._connection.execute("PRAGMA quick_check(1)").fetchone()[0]
        if verdict != "ok":
            raise self._error(_DAMAGED, verdict)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Transaction]:
        with self._explaining(sqlite3.Error), self._connection:
            self._connection.execute(begin)
            yield Transaction(self._connection, time.time())

    @contextmanager
    def _explaining(self, *kinds: type[Exception]) -> Iterator[None]:
        try:
            yield
        except kinds as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            remedy = _UNWRITABLE if isinstance(error, OSError) else _REMEDIES.get(code)
            if remedy is None:
                raise
            raise self._error(remedy, error) from error

    def _error(self, remedy: str, error: object) -> StoreError:
        return StoreError(f"The store {self.file} {remedy.format(error=error, folder=home.path())}")
