"""Turns the database's errors into ones that name the cause and the remedy."""

import errno
import sqlite3

from apiary_hooks import home
from apiary_hooks.errors import DamagedError, StoreError, UnwritableError

_UNWRITABLE = (
    "is read-only or cannot be opened from here ({error}). In a sandbox, edits are still leased "
    "for you; for this command, use apiary's MCP tool of the same name, or have the person add "
    "{folder} to the writable folders (writable_roots in Codex). Otherwise check who owns it."
)
_DAMAGED = (
    "is corrupt ({error}). Run `apiary doctor --repair`, which keeps the damaged file in "
    "{folder}, or restore a backup."
)
_FULL = (
    "cannot grow: the disk is full. Free some space, but leave {folder} as it is, since it may "
    "hold the only copy of lost work. `apiary restore` works meanwhile."
)
_REMEDIES = {
    sqlite3.SQLITE_BUSY: "is locked by another process. Try again, or end the one that holds it.",
    sqlite3.SQLITE_CANTOPEN: _UNWRITABLE,
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_FULL: _FULL,
    sqlite3.SQLITE_IOERR: "met a disk error ({error}). Check the disk that holds {folder}.",
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_READONLY: _UNWRITABLE,
}


def explain(error: BaseException, file: str) -> BaseException:
    """The error to raise in its place; the same one if it is a fault of ours."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    remedy = _REMEDIES.get(code)
    if isinstance(error, OSError):
        remedy = _FULL if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else _UNWRITABLE
    if remedy is _DAMAGED:
        return damaged(str(error), file)
    if not remedy:
        return error
    described = _described(remedy, error, file)
    return described if code == sqlite3.SQLITE_BUSY else UnwritableError(str(described))


def damaged(verdict: str, file: str) -> StoreError:
    finding = verdict.removeprefix("*** in database main ***\n")
    return DamagedError(str(_described(_DAMAGED, finding, file)))


def _described(remedy: str, error: object, file: str) -> StoreError:
    return StoreError(f"The store {file} {remedy.format(error=error, folder=home.path())}")
