"""The tokens that the server accepts. Only their hashes are stored."""

from __future__ import annotations

import hashlib
import secrets

from apiary_hooks.coordination import names
from apiary_hooks.db.store import Transaction, new_id
from apiary_hooks.errors import NotFoundError, RefusedError
from apiary_hooks.record import Record

ROLES = ("agent", "person")
PREFIX = "apiary_"
SESSION_LASTS = 7 * 86400

_PASS_LASTS = 600


class Token(Record):
    id: str
    name: str  # of the agent that it acts as
    role: str
    single_use: int
    created_at: float
    expires_at: float | None


def create(
    tx: Transaction, name: str, role: str, lasts: float | None = None, *, single_use: bool = False
) -> tuple[Token, str]:
    """The token, and its secret, which cannot be had again."""
    name, secret = names.for_an_agent(name), PREFIX + secrets.token_hex(32)
    tx.run("tokens.free_name", name=name)
    fields = {"name": name, "role": role, "digest": _digest(secret), "single_use": int(single_use)}
    tx.run("tokens.add", id=new_id("tok_"), expires_at=lasts and tx.now + lasts, **fields)
    if not (token := find(tx, secret)):
        raise RefusedError(f"A token is called {name} already. Revoke it, or choose another name.")
    return token, secret


def create_pass(tx: Transaction) -> str:
    """Stands for the person once, and briefly, so that it may appear in an address."""
    return create(tx, f"PASS-{new_id()[:8]}", "person", _PASS_LASTS, single_use=True)[1]


def spend(tx: Transaction, token: Token) -> bool:
    """Of two who present one pass, only the first gets in."""
    return bool(tx.run("tokens.remove", id=token.id))


def find(tx: Transaction, secret: str) -> Token | None:
    row = tx.one("tokens.by_digest", digest=_digest(secret))
    return Token(**row) if row else None


def in_force(tx: Transaction) -> list[Token]:
    return [Token(**row) for row in tx.all("tokens.in_force") if not row["single_use"]]


def revoke(tx: Transaction, typed: str) -> Token:
    for token in in_force(tx):
        if typed.strip().lower() in (token.id, token.name.lower()):
            tx.run("tokens.remove", id=token.id)
            return token
    raise NotFoundError("No token has that name or id. See `apiary token list`.")


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
