"""Copies a SQLite store into an empty PostgreSQL database, and checks the copy row by row."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from graphlib import TopologicalSorter
from typing import TYPE_CHECKING, Any

from apiary_hooks.db.store import Store, Transaction
from apiary_hooks.errors import RefusedError, StoreError

if TYPE_CHECKING:
    from apiary_hooks.db.postgres import PostgresStore


_PAGE = 200
_NUMBERED = "SELECT name, seq FROM sqlite_sequence"
_TABLES = """
    SELECT t.name, k."table" AS needs FROM sqlite_master t
    LEFT JOIN pragma_foreign_key_list(t.name) k
    WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite_%' AND t.name <> 'store'"""


def move(source: Store, target: PostgresStore) -> dict[str, int]:
    """The number of rows in each table. The copy is committed only if it equals the source.

    The database keeps an id of its own, since that id says whose folders a server may read.
    """
    with source.read() as old, target.write() as new:
        new.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        tables = _in_order(old)
        if used := [x for x in tables if new.execute(f"SELECT 1 FROM {x} LIMIT 1")[0]]:
            raise RefusedError(
                f"The database {target.name} has {used[0]} already, and was left alone. Give an "
                "empty one, or use `apiary push`."
            )
        counts = {table: _copy(table, old, new, target) for table in tables}
        for table, seq in old.execute(_NUMBERED)[0]:
            new.execute(f"SELECT setval(pg_get_serial_sequence('{table}', 'seq'), {max(seq, 1)})")
        new.run("housekeeping.note_pruned", seq=old.one("events.pruned")["seq"])
    return counts


def _in_order(old: Transaction) -> list[str]:
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for table, needs in old.execute(_TABLES)[0]:
        sorter.add(table, *({needs} - {None, table}))
    return list(sorter.static_order())


def _copy(table: str, old: Transaction, new: Transaction, target: PostgresStore) -> int:
    columns = [row["name"] for row in old.execute(f"PRAGMA table_info({table})")[0]]
    target.fill(table, columns, _sqlite_rows(old, table))
    expected = _summary(_sqlite_rows(old, table))
    if _summary(_postgres_rows(new, table, columns)) != expected:
        raise StoreError(f"The copy of {table} differs, so nothing was kept. Please report it.")
    return expected[0]


def _sqlite_rows(old: Transaction, table: str) -> Iterator[tuple[Any, ...]]:
    page, last = f"SELECT rowid, * FROM {table} WHERE rowid > :last ORDER BY 1 LIMIT {_PAGE}", -1
    while rows := old.execute(page, {"last": last})[0]:
        yield from (tuple(row)[1:] for row in rows)
        last = rows[-1][0]


def _postgres_rows(new: Transaction, table: str, columns: list[str]) -> Iterator[tuple[Any, ...]]:
    new.execute(f"DECLARE copied CURSOR FOR SELECT {', '.join(columns)} FROM {table}")
    while rows := new.execute(f"FETCH {_PAGE} FROM copied")[0]:
        yield from (tuple(row.values()) for row in rows)
    new.execute("CLOSE copied")


def _summary(rows: Iterable[tuple[Any, ...]]) -> tuple[int, int]:
    """Their count, and a checksum that does not depend on their order."""
    count = total = 0
    for row in rows:
        count += 1
        total += int.from_bytes(hashlib.sha256(ascii(row).encode()).digest())
    return count, total
