"""Opens the store that a server serves: this home's SQLite file, or a PostgreSQL database."""

from __future__ import annotations

import os
from importlib.util import find_spec
from typing import TYPE_CHECKING

from apiary_hooks.db.store import TIMEOUT, Store
from apiary_hooks.errors import ConfigError
from apiary_hooks.workspace import local_server

if TYPE_CHECKING:
    from apiary_hooks.db.postgres import PostgresStore


def connect(database: str | None, timeout: float = TIMEOUT) -> Store:
    return _postgres(database, timeout) if database else Store(timeout=timeout)


def prepared(database: str | None) -> Store:
    """For a first use, which creates or upgrades the tables."""
    return prepared_postgres(database) if database else Store()


def prepared_postgres(database: str) -> PostgresStore:
    store = _postgres(database, TIMEOUT)
    store.bring_up_to_date()
    return store


def _postgres(database: str, timeout: float) -> PostgresStore:
    if not database.startswith(("postgresql://", "postgres://")):
        raise ConfigError("A database is given as postgresql://USER@HOST:PORT/NAME. Check that.")
    if not (find_spec("psycopg") and find_spec("greenlet")):
        raise ConfigError("PostgreSQL needs psycopg and greenlet. Install apiary-hooks[postgres].")

    from apiary_hooks.db.postgres import PostgresStore

    return PostgresStore(database, timeout=timeout)


def served_store() -> Store:
    """Where tokens and webhooks belong."""
    return prepared(served_database())


def served_database() -> str | None:
    """The PostgreSQL database that is named or served here, if any."""
    running = local_server.find()
    return os.environ.get("APIARY_DATABASE") or (running and running.database) or None
