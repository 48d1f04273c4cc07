"""Numbered migrations. A released one is never edited: a change is a new file."""

import os
import sqlite3

from apiary_hooks import home
from apiary_hooks.errors import StoreError


def scripts() -> list[str]:
    """The migration files in order. The store's version is how many of them it has had."""
    folder = home.data("store", "migrations", "sqlite")
    names = sorted(name for name in os.listdir(folder) if name[0].isdigit())
    return [os.path.join(folder, name) for name in names]


def bring_up_to_date(connection: sqlite3.Connection, file: str, patience: float) -> None:
    if not _pending(connection, file):
        return

    from filelock import FileLock, Timeout

    try:
        with FileLock(f"{file}.lock", mode=0o600).acquire(patience, poll_interval=0.02):
            # Many hooks start together, and another may have done it all while this one waited.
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
    connection.executescript(
        f"BEGIN IMMEDIATE;\n{statements}\nPRAGMA user_version = {version};\nCOMMIT;"
    )
