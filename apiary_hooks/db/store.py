"""The store: one SQLite file that every interface opens for itself."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path
from sqlite3 import Connection, Error, Row, connect
from typing import Any, NoReturn, Self, TypeVar

from apiary_hooks import home
from apiary_hooks.db import failures, migrations, queries
from apiary_hooks.db.access import Access

Found = TypeVar("Found")

TIMEOUT = 10.0

_BUSY = 5
_WRITE = "BEGIN IMMEDIATE"
_OVERDUE = 0.6  # seconds
_MAX_LEFT_IN_WAL = 512 * 1024
_MAX_WAL_AT_REST = 4 * 1024 * 1024  # what it is cut back to after a burst
_ROOM = 256 * 1024
_USED = ".used"  # beside the store, so that one cut to nothing is not taken for a new one
_SYNC_CHECKPOINTS = "PRAGMA checkpoint_fullfsync = ON"  # or on macOS a power cut can corrupt it
_left_open: list[Connection] = []


def store_file() -> str:
    return home.path("apiary.db")


def new_id(prefix: str = "") -> str:
    """An id that is unique across stores."""
    return prefix + os.urandom(8).hex()


class Transaction:
    """Runs named queries at one instant, which every query can use as `:now`."""

    now: float

    def __init__(self, access: Access) -> None:
        self.access = access
        self.places: dict[object, Any] = {}  # checkouts that were looked up, which is done often
        self.has_no_queue = False  # set by whoever has seen that nobody waits for a file

    def all(self, name: str, /, **values: object) -> list[Any]:
        return self._query(name, self._with_context(values))[0]

    def one(self, name: str, /, **values: object) -> Any:
        """The first row, or None."""
        return next(iter(self.all(name, **values)), None)

    def ask(self, name: str, /, **values: object) -> Callable[[], list[Any]]:
        """The rows as they are now, to be fetched later. Reads asked together share a trip."""
        rows = self.all(name, **values)
        return lambda: rows

    def run(self, name: str, /, **values: object) -> None:
        """A write that nobody waits for. If it fails, a later call or the commit may raise."""
        self.changes(name, **values)

    def changes(self, name: str, /, **values: object) -> int:
        """A write, and the number of rows that it changed."""
        return self._query(name, self._with_context(values))[1]

    def side_by_side(self, works: Sequence[Callable[[], Found]]) -> list[Found]:
        """Their results. They may take turns at each read, so none may depend on another."""
        return [work() for work in works]

    def mark(self, name: str = "mark") -> None:
        """Begin writes that `settle` will keep or undo."""
        self.execute(f"SAVEPOINT {name}")

    def settle(self, name: str = "mark", *, keep: bool) -> None:
        if not keep:
            self.places.clear()
            self.has_no_queue = False
            self.execute(f"ROLLBACK TO {name}")
        self.execute(f"RELEASE {name}")

    def execute(self, sql: str, values: dict[str, object] | None = None) -> tuple[list[Any], int]:
        """The rows, and how many were changed."""
        raise NotImplementedError

    def _query(self, name: str, values: dict[str, object]) -> tuple[list[Any], int]:
        return self.execute(queries.sql(name), values)

    def _with_context(self, values: dict[str, object]) -> dict[str, object]:
        return {"now": self.now, "viewer": self.access.person, **values}


class _SqliteTransaction(Transaction):
    def __init__(self, connection: Connection, begin: str, timeout: float, access: Access) -> None:
        super().__init__(access)
        self._connection, self._begin, self._timeout = connection, begin, timeout

    def __enter__(self) -> Transaction:
        self.execute(self._begin)
        self.now = time.time()
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        try:
            if not failure:
                self.execute("COMMIT")
        finally:
            self._connection.rollback()
        if not failure and self._begin == _WRITE:
            _checkpoint(self._connection)

    def execute(self, sql: str, values: dict[str, object] | None = None) -> tuple[list[Any], int]:
        began = time.monotonic()
        while True:
            try:
                cursor = self._connection.execute(sql, values or {})
                return cursor.fetchall(), cursor.rowcount
            except Error as error:
                is_busy = getattr(error, "sqlite_errorcode", 0) & 0xFF == _BUSY
                if not is_busy or (waited := time.monotonic() - began) > self._timeout:
                    _fail(error)
            time.sleep(_pause_after(waited))


def _checkpoint(connection: Connection) -> None:
    """Fold a long log into the store, under the write lock.

    Before 3.51.3, SQLite can corrupt a store if one connection checkpoints just as another begins
    the log afresh (sqlite.org/wal.html, "The WAL-Reset Bug"). Its own checkpoints take no lock.
    """
    try:
        if os.path.getsize(f"{store_file()}-wal") > _MAX_WAL_AT_REST:
            connection.execute(_WRITE)
            other = connect(store_file(), timeout=0, isolation_level=None)
            try:
                other.executescript(f"{_SYNC_CHECKPOINTS}; PRAGMA wal_checkpoint(PASSIVE);")
            finally:
                other.close()
    except (Error, OSError):
        return  # the next write tries again
    finally:
        connection.rollback()


def _prepare(file: str) -> bool:
    """Create the file if there is none. Returns whether it is known to have been used."""
    was_used = os.path.exists(file + _USED)
    if not os.path.exists(file):
        home.make_folder(home.path())
        home.discard(file + _USED)
        # SQLite gives its journal files the mode of this one.
        os.close(home.private(file, os.O_CREAT | os.O_WRONLY))
        return False
    if was_used and not os.path.getsize(file):
        raise failures.damaged("it was cut to 0 bytes, and what it held is lost", file)
    return was_used


def _inodes() -> list[int]:
    files = (store_file() + ending for ending in ("", "-wal", "-shm"))
    return [os.stat(file).st_ino for file in files if os.path.exists(file)]


def _pause_after(waited: float) -> float:
    """Between tries for the write lock, for which there is no queue.

    At random, since SQLite's own waiters wake in step and only ten a second get through. Longer
    and longer, to leave the holder the processor. Then short again, so that the oldest go first.
    """
    longest = waited / 4 if waited < _OVERDUE else 0.004
    return 0.001 + longest * os.urandom(1)[0] / 255


class Store:
    """An open, up-to-date store. `timeout` is how long to wait for another writer."""

    access = Access()
    is_local = True  # the snapshots under the home are this store's
    is_copy = False  # in memory, so that nothing written to it lasts
    index_folder = "index"  # under the home
    commits_later = False  # so what it has written must not be indexed yet

    def __init__(self, *, timeout: float = TIMEOUT, durable: bool = True) -> None:
        file, self._timeout = store_file(), timeout
        try:
            was_used = _prepare(file)
            # The server lends a store to one thread after another.
            self._connection = connect(
                file, timeout=timeout, isolation_level=None, check_same_thread=False
            )
            self._connection.row_factory = Row
            self._connection.execute(_SYNC_CHECKPOINTS)
            self._connection.execute("PRAGMA wal_autocheckpoint = 0")  # see `_checkpoint`
            self._version = migrations.bring_up_to_date(self._connection, file, timeout)
            self._connection.execute("PRAGMA foreign_keys = ON")
            # Under NORMAL a power cut can lose the last commits, and never corrupts.
            self._connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            self._connection.execute(f"PRAGMA fullfsync = {int(durable)}")  # macOS needs it
            self._connection.execute(f"PRAGMA journal_size_limit = {_MAX_WAL_AT_REST}")
            self._connection.execute("PRAGMA busy_timeout = 0")  # transactions do their own waiting
            self._inodes = _inodes()
            if not was_used and os.access(home.path(), os.W_OK):
                os.close(home.private(file + _USED, os.O_CREAT | os.O_WRONLY))
        except (Error, OSError) as error:
            _fail(error)
        with suppress(OSError):
            home.hide_from_git()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def is_current(self) -> bool:
        """Whether a store that was kept open is still the one at its path, and of our format."""
        try:
            is_in_place = _inodes() == self._inodes and os.path.getsize(store_file()) > 0
            return is_in_place and migrations.version_of(self._connection) == self._version
        except (Error, OSError):
            return False

    def leave(self) -> None:
        """In place of closing, for a process that is about to end without cleaning up.

        Closing folds the write-ahead log into the store, which with starting the next log costs
        four disk flushes. So only the hook that finds the log grown large does that.
        """
        log = f"{store_file()}-wal"
        if os.path.exists(log) and os.path.getsize(log) < _MAX_LEFT_IN_WAL:
            _left_open.append(self._connection)
        else:
            self._connection.close()

    def read(self) -> AbstractContextManager[Transaction]:
        return _SqliteTransaction(self._connection, "BEGIN", self._timeout, self.access)

    def write(self) -> AbstractContextManager[Transaction]:
        """Takes the write lock at once, so what it reads stays true until it commits."""
        return _SqliteTransaction(self._connection, _WRITE, self._timeout, self.access)

    def copy_to(self, file: str) -> None:
        """A consistent copy, while others go on writing. `file` must be empty or missing."""
        try:
            self._connection.execute(f"PRAGMA busy_timeout = {int(self._timeout * 1000)}")
            self._connection.execute("VACUUM INTO ?", [file])
        except Error as error:
            _fail(error)

    def rewrite(self) -> bool:
        """Leave no old version of a row in the file or its log. False if a reader kept one."""
        try:
            self._connection.execute(f"PRAGMA busy_timeout = {int(self._timeout * 1000)}")
            self._connection.execute("VACUUM")
            return not self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        except Error as error:
            _fail(error)

    def check_room(self) -> None:
        """Raises unless a step and its snapshot could be stored now."""
        probe = home.path("snapshots" if os.path.isdir(home.path("snapshots")) else "", new_id())
        try:
            home.publish(probe, os.urandom(_ROOM))
            home.discard(probe)
        except OSError as error:
            _fail(error)
        with self.write() as tx:
            tx.run("store.touch")

    def check_integrity(self) -> None:
        try:
            verdict = self._connection.execute("PRAGMA integrity_check(1)").fetchone()[0]
        except Error as error:
            _fail(error)
        if verdict != "ok":
            raise failures.damaged(verdict, store_file())


class StoreCopy(Store):
    """The store read into memory, so that work can be restored while nothing can be stored."""

    is_copy = True

    def __init__(self) -> None:
        file, self._timeout = store_file(), TIMEOUT
        # Without a log to read, SQLite would first want to make one.
        has_log = os.path.exists(log := f"{file}-wal") and os.path.getsize(log)
        how = "mode=ro" if has_log else "immutable=1"
        try:
            self._connection = connect(":memory:", isolation_level=None, check_same_thread=False)
            with closing(connect(f"{Path(file).as_uri()}?{how}", uri=True)) as source:
                source.backup(self._connection)
            self._connection.row_factory = Row
            migrations.apply_pending(self._connection, file)
        except Error as error:
            _fail(error)


def _fail(error: BaseException) -> NoReturn:
    raise failures.explain(error, store_file())
