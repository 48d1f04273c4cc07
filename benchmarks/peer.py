"""apiary-memory from PyPI, filled through its own store."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path

from hive_mcp.store import Store


def filled(file: Path, texts: Iterable[str]) -> tuple[Store, list[str]]:
    store = Store(str(file))
    ids = [_propose(store, text[:20_000]) for text in texts]
    store.approve(all_pending=True)
    return store, ids


def _propose(store: Store, text: str) -> str:
    try:
        return store.propose(text)["id"]
    except sqlite3.IntegrityError:  # its ids can collide within one second
        store.conn.rollback()
        return _propose(store, text)
