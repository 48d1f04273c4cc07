"""Numbered migrations. A released one is never edited: a change is a new file."""

import os
import sqlite3

from apiary_hooks import home
from apiary_hooks.errors import StoreError
from apiary_hooks.single_flight import SingleFlight

_WAIT_FOR_FIRST_COMER = 1.6


def scripts() -> list[str]:
    """The migration files in order. The store's version is how many of them it has had."""
    folder = home.data("store", "migrations")
    names = sorted(name for name in os.listdir(folder) if name[0].isdigit())
    return [os.path.join(folder, name) for name in names]


def version_of(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def bring_up_to_date(connection: sqlite3.Connection, file: str, timeout: float) -> int:
    """Returns the version that it then has."""
    if not after(version := version_of(connection), file):
        return version

    with SingleFlight(f"{file}.upgrading", _WAIT_FOR_FIRST_COMER):
        if _pending(connection, file):
            _migrate(connection, file, timeout)
    return version_of(connection)


def _migrate(connection: sqlite3.Connection, file: str, timeout: float) -> None:
    from filelock import FileLock, Timeout

    try:
        with FileLock(f"{file}.lock", timeout, mode=0o600):
            apply_pending(connection, file)
    except Timeout as error:
        raise StoreError(
            f"Another process is upgrading {file} and has not finished. Try again; if this "
            f"lasts, end the process that holds {file}.lock."
        ) from error


def apply_pending(connection: sqlite3.Connection, file: str) -> None:
    for version, script in _pending(connection, file):
        _apply(connection, version, script)


def _pending(connection: sqlite3.Connection, file: str) -> list[tuple[int, str]]:
    return after(version_of(connection), file)


def after(version: int, store: str) -> list[tuple[int, str]]:
    """The scripts that a store of this version lacks, each with the version that it makes."""
    known = scripts()
    if version > len(known):
        raise StoreError(
            f"The store {store} is from a newer release (format {version}; this one knows "
            f"{len(known)}) and was left untouched. Upgrade apiary."
        )
    return list(enumerate(known, start=1))[version:]


def _apply(connection: sqlite3.Connection, version: int, script: str) -> None:
    with open(script, encoding="utf-8") as stream:
        statements = stream.read()
    connection.execute("PRAGMA journal_mode = WAL")
    with connection:  # commits, or rolls back
        connection.executescript(f"BEGIN IMMEDIATE; {statements}\nPRAGMA user_version = {version};")
