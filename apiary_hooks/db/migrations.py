"""Numbered migrations. A released one is never edited: a change is a new file."""

from __future__ import annotations

import os
import time

from apiary_hooks import home
from apiary_hooks.errors import StoreError

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3

_WAIT_FOR_FIRST_COMER = 1.6


def scripts() -> list[str]:
    """The migration files in order. The store's version is how many of them it has had."""
    folder = home.data("store", "migrations", "sqlite")
    names = sorted(name for name in os.listdir(folder) if name[0].isdigit())
    return [os.path.join(folder, name) for name in names]


def bring_up_to_date(connection: sqlite3.Connection, file: str, patience: float) -> None:
    if not _pending(connection, file):
        return
    # Many hooks start together. If all imported filelock at once, none would finish in time, so
    # they give the first comer a head start. Safety rests on the lock alone.
    sign = f"{file}.upgrading"
    try:
        os.close(home.private(sign, os.O_CREAT | os.O_EXCL))
    except FileExistsError:
        deadline = time.monotonic() + _WAIT_FOR_FIRST_COMER
        while os.path.exists(sign) and time.monotonic() < deadline:
            time.sleep(0.03)
    try:
        if _pending(connection, file):
            _migrate(connection, file, patience)
    finally:
        home.discard(sign)


def _migrate(connection: sqlite3.Connection, file: str, patience: float) -> None:
    from filelock import FileLock, Timeout

    try:
        with FileLock(f"{file}.lock", patience, mode=0o600):
            for version, script in _pending(connection, file):
                _apply(connection, version, script)
    except Timeout as error:
        raise StoreError(
            f"Another process is upgrading {file} and has not finished. Try again; if this "
            f"lasts, end the process that holds {file}.lock."
        ) from error


def _pending(connection: sqlite3.Connection, file: str) -> list[tuple[int, str]]:
    known = scripts()
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > len(known):
        raise StoreError(
            f"The store {file} is from a newer release (format {version}; this one knows "
            f"{len(known)}) and was left untouched. Upgrade apiary."
        )
    return list(enumerate(known, start=1))[version:]


def _apply(connection: sqlite3.Connection, version: int, script: str) -> None:
    with open(script, encoding="utf-8") as stream:
        statements = stream.read()
    connection.execute("PRAGMA journal_mode = WAL")
    with connection:  # commits, or rolls back
        connection.executescript(f"BEGIN IMMEDIATE; {statements}\nPRAGMA user_version = {version};")
