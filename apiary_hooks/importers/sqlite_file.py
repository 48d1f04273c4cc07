"""Reads another program's SQLite database, and changes nothing in or beside it."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from apiary_hooks.errors import InputError


def read_tables(file: Path, needed: dict[str, str], what: str) -> dict[str, list[dict[str, Any]]]:
    """`needed` gives each table with the columns that it must have."""
    # Without a log beside it nobody is writing, and `immutable` keeps SQLite from creating one.
    real = file.resolve()
    address = f"{real.as_uri()}?{'mode=ro' if os.path.exists(f'{real}-wal') else 'immutable=1'}"
    asked = {table: f"SELECT *, {columns} FROM {table}" for table, columns in needed.items()}
    try:
        with closing(sqlite3.connect(address, uri=True)) as database:
            database.row_factory = sqlite3.Row
            database.text_factory = lambda raw: raw.decode(errors="replace")
            database.execute("BEGIN")
            return {table: list(map(dict, database.execute(sql))) for table, sql in asked.items()}
    except sqlite3.Error as error:
        raise InputError(f"{file} cannot be read as {what} ({error}). Check the path.") from error
