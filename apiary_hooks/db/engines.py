"""Opens the store that a server serves: this home's SQLite file, or a PostgreSQL database."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING

from apiary_hooks.db.store import PATIENCE, Store
from apiary_hooks.errors import ConfigError

if TYPE_CHECKING:
    from apiary_hooks.db.postgres import PostgresStore


def connect(database: str | None, patience: float = PATIENCE) -> Store:
    return _postgres(database, patience) if database else Store(patience=patience)


def prepared(database: str | None) -> Store:
    """For a first use, which creates or upgrades the tables."""
    return prepared_postgres(database) if database else Store()


def prepared_postgres(database: str) -> PostgresStore:
    store = _postgres(database, PATIENCE)
    store.bring_up_to_date()
    return store


def _postgres(database: str, patience: float) -> PostgresStore:
    if not database.startswith(("postgresql://", "postgres://")):
        raise ConfigError("A database is given as postgresql://USER@HOST:PORT/NAME. Check that.")
    if not (find_spec("psycopg") and find_spec("greenlet")):
        raise ConfigError("PostgreSQL needs psycopg and greenlet. Install apiary-hooks[postgres].")

    from apiary_hooks.db.postgres import PostgresStore

    return PostgresStore(database, patience=patience)
