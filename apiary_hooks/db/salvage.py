"""Builds a sound store of the rows that a damaged one still yields. The damaged one is kept."""

import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from apiary_hooks import home
from apiary_hooks.db import migrations
from apiary_hooks.db.store import store_file

_HEADER, _PAGE_COUNT = 100, slice(28, 32)  # in SQLite's file format
_LONGEST_LEAP = 2**40
_FORMER_NAMES = {"steps": "versions"}  # a store may be damaged before it is migrated
_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"
# A project takes its identity again from the first of its checkouts that is used.
_LOST_PROJECTS = """
    INSERT OR IGNORE INTO projects (id, identity, name, created_at)
    SELECT DISTINCT project_id, 'lost:' || project_id, project_id, 0 FROM {}
    WHERE project_id IS NOT NULL"""
# A row that is still named comes back as a blank, so that the work which names it is kept.
_LOST = {
    "checkouts": """
        INSERT OR IGNORE INTO checkouts (id, project_id, machine, root, root_key, repository)
        VALUES (:id, :project_id, 'lost', 'lost:' || :id, :id, '')""",
    "agents": """
        INSERT OR IGNORE INTO agents
            (id, project_id, checkout_id, name, host, session, lineage, status, joined_at, seen_at)
        VALUES (:id, :project_id, 'of-' || :project_id, 'LOST-' || upper(substr(:id, -6)), 'cli',
            :id, '/' || :id || '/', 'ended', 0, 0)""",
}
# Revisions and positions in the log must never be given out again.
_GO_ON_NUMBERING = """
    INSERT INTO events (seq, kind, private_to, created_at)
    SELECT 1 + coalesce(max(seq), 0), 'store.repaired', 'HUMAN', :now FROM (
        SELECT seq FROM events UNION ALL SELECT revision FROM memories
        UNION ALL SELECT revision FROM collections UNION ALL SELECT seq FROM cards
        UNION ALL SELECT seq FROM tasks UNION ALL SELECT seq FROM task_notes
        UNION ALL SELECT told_seq FROM agents UNION ALL SELECT pruned_seq FROM store)"""


@dataclass
class Salvage:
    kept_at: str
    rows: dict[str, int]  # by table
    incomplete: set[str]


def rebuild() -> Salvage:
    file = store_file()
    salvage = Salvage(f"{file}.damaged-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}", {}, set())
    with tempfile.TemporaryDirectory(dir=home.path()) as folder:
        # From a copy, since even reading a database can write to it.
        copy, fresh = Path(folder, "copy.db"), Path(folder, "fresh.db")
        for ending in (x for x in ("", "-wal") if os.path.exists(file + x)):
            shutil.copyfile(file + ending, f"{copy}{ending}")
        fresh.touch(0o600)
        with closing(sqlite3.connect(fresh, isolation_level=None)) as new:
            migrations.bring_up_to_date(new, str(fresh), timeout=1)
            new.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            with closing(_opened(copy, like=fresh)) as old:
                _fill(new, old, salvage)
        for ending in (x for x in ("-shm", "-wal", "") if os.path.exists(file + x)):
            os.replace(file + ending, salvage.kept_at + ending)
        os.replace(fresh, file)
    shutil.rmtree(home.path("index"), ignore_errors=True)
    return salvage


def _opened(copy: Path, like: Path) -> sqlite3.Connection:
    """With a sound header, in place of one that may be lost or may count pages that are."""
    with like.open("rb") as sound, copy.open("r+b") as stream:
        header = bytearray(sound.read(_HEADER))
        header[_PAGE_COUNT] = bytes(4)
        stream.write(header)
    old = sqlite3.connect(copy)
    with suppress(sqlite3.DatabaseError):
        old.execute("PRAGMA writable_schema = ON")  # which also has it bear with damage
    return old


def _fill(new: sqlite3.Connection, old: sqlite3.Connection, salvage: Salvage) -> None:
    new.execute("BEGIN")
    columns = {table: _columns(new, table) for (table,) in new.execute(_TABLES).fetchall()}
    for table, wanted in columns.items():
        source = table if _columns(old, table) else _FORMER_NAMES.get(table, table)
        if not (shared := [name for name in _columns(old, source) if name in wanted]):
            salvage.incomplete.add(table)
            continue
        names, marks = ", ".join(shared), ", ".join("?" * len(shared))
        for row in _readable(old, source, names, salvage):
            if table == "store":
                new.execute("DELETE FROM store")
            new.execute(f"INSERT OR IGNORE INTO {table} ({names}) VALUES ({marks})", row)
    for table in (table for table in columns if "project_id" in columns[table]):
        new.execute(_LOST_PROJECTS.format(table))
    for parent in ("agents", "checkouts"):  # the first may need the second
        _stand_in_for_lost(new, parent, salvage)
    while orphans := new.execute("PRAGMA foreign_key_check").fetchall():
        for table, rowid, *_ in orphans:
            new.execute(f"DELETE FROM {table} WHERE rowid = ?", [rowid])
            salvage.incomplete.add(table)
    for table in columns:
        salvage.rows[table] = new.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
    new.execute(_GO_ON_NUMBERING, {"now": time.time()})
    new.execute("COMMIT")


def _stand_in_for_lost(new: sqlite3.Connection, parent: str, salvage: Salvage) -> None:
    naming = """SELECT t.name, k."from" FROM sqlite_master t, pragma_foreign_key_list(t.name) k
        WHERE t.type = 'table' AND k."table" = ?"""
    named = []
    for table, column in new.execute(naming, [parent]).fetchall():
        project = "project_id" if "project_id" in _columns(new, table) else "NULL"
        lost = f"FROM {table} WHERE {column} NOT IN (SELECT id FROM {parent})"
        named += new.execute(f"SELECT DISTINCT {column}, {project} {lost}").fetchall()
    (any_project,) = new.execute("SELECT min(id) FROM projects").fetchone()
    for lost_id, project_id in sorted(named, key=lambda row: row[1] is None):
        new.execute(_LOST[parent], {"id": lost_id, "project_id": project_id or any_project})
        salvage.incomplete.add(parent)


def _columns(database: sqlite3.Connection, table: str) -> list[str]:
    with suppress(sqlite3.DatabaseError, UnicodeError):
        return [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
    return []


def _readable(old: sqlite3.Connection, table: str, names: str, salvage: Salvage) -> Iterator[Any]:
    """Row by row. Past a page that cannot be read it goes on, in leaps that grow slowly."""
    following = f"SELECT rowid, {names} FROM {table} WHERE rowid >= ? ORDER BY rowid LIMIT 1"
    rowid = failures = 0
    while (leap := 2 ** (failures // 256)) < _LONGEST_LEAP:
        try:
            row = old.execute(following, [rowid]).fetchone()
        except (MemoryError, OverflowError, sqlite3.DatabaseError):
            salvage.incomplete.add(table)
            rowid, failures = rowid + leap, failures + 1
            continue
        if not row:
            return
        rowid, failures = max(row[0], rowid) + 1, 0
        yield row[1:]
