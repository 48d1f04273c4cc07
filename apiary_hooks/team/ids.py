"""Ids of tasks, plans and decisions: long enough to be unique across stores, and printed short."""

from typing import Any

from apiary_hooks.db.store import Transaction, new_id
from apiary_hooks.errors import InputError, NotFoundError

_SHORT = 8
_QUERIES = {"task": "tasks.by_prefix", "plan": "plans.by_prefix", "decision": "decisions.by_prefix"}


def short(full: str) -> str:
    return full[:_SHORT]


def is_whole(noun: str, full: str) -> bool:
    digits = full.removeprefix(f"{noun[0]}-")
    return digits != full and len(digits) == 16 and not digits.strip("0123456789abcdef")


def fresh(tx: Transaction, noun: str, project_id: str) -> str:
    """An id whose short form nothing else in the project has."""
    while True:
        full = new_id(f"{noun[0]}-")
        if not matches(tx, noun, project_id, short(full)):
            return full


def matches(tx: Transaction, noun: str, project_id: str, typed: str) -> list[Any]:
    digits = typed.strip().lower().removeprefix(f"{noun[0]}-")
    if not (digits.isascii() and digits.isalnum() and len(digits) >= 3):
        return []
    return tx.all(_QUERIES[noun], project_id=project_id, prefix=f"{noun[0]}-{digits}")


def find(tx: Transaction, noun: str, project_id: str, typed: str) -> Any:
    rows = matches(tx, noun, project_id, typed)
    if not rows:
        raise NotFoundError(f"This project has no {noun} {typed!r:.40}. See `apiary {noun} list`.")
    if rows[1:]:
        raise InputError(
            f"{typed} could be {' or '.join(row['id'] for row in rows[:5])}. Pick one."
        )
    return rows[0]
