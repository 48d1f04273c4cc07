"""The tokens that the server accepts. Only their hashes are stored."""

import hashlib
import json
import secrets
from dataclasses import dataclass
from typing import Any

from apiary_hooks import names
from apiary_hooks.db import engines
from apiary_hooks.db.access import Access
from apiary_hooks.db.store import Transaction, new_id
from apiary_hooks.errors import InputError, NotFoundError, RefusedError
from apiary_hooks.formats.records import build
from apiary_hooks.text import is_one_word

ROLES = ("agent", "person")
PREFIX = "apiary_"
SESSION_LASTS = 7 * 86400

_PASS_LASTS = 600
_FIRST, _SHORTEST = "OWNER", 32


@dataclass
class Token:
    id: str
    name: str  # of the agent that it acts as
    role: str
    single_use: int
    created_at: float
    expires_at: float | None
    person: str  # whose cross-project memories it sees
    projects: list[str] | None  # None: all

    @property
    def access(self) -> Access:
        return Access(token=self.name, person=self.person, projects=self.projects)


def create(
    tx: Transaction,
    name: str,
    role: str,
    lasts: float | None = None,
    *,
    person: str | None = None,
    projects: list[str] | None = None,
    single_use: bool = False,
    secret: str | None = None,
) -> tuple[Token, str]:
    """The token, and its secret, which cannot be had again."""
    name, secret = names.for_an_agent(name), secret or PREFIX + secrets.token_hex(32)
    tx.run("tokens.free_name", name=name)
    tx.run(
        "tokens.add",
        id=new_id("tok_"),
        name=name,
        role=role,
        digest=_digest(secret),
        single_use=int(single_use),
        person=names.check(person or name),
        projects=json.dumps(projects),
        expires_at=lasts and tx.now + lasts,
    )
    if not (token := find(tx, secret)):
        raise RefusedError(f"A token is called {name} already. Revoke it, or choose another name.")
    return token, secret


def create_pass(tx: Transaction) -> str:
    """Stands for the person once, and briefly, so that it may appear in an address."""
    name = f"PASS-{new_id()[:8]}"
    return create(tx, name, "person", _PASS_LASTS, person=names.PERSON, single_use=True)[1]


def create_first(tx: Transaction, secret: str) -> None:
    """Only while there is no other, so that a restart does not bring back one that was revoked."""
    if len(secret) < _SHORTEST or not is_one_word(secret):
        raise InputError(
            f"A token is one word of {_SHORTEST} or more ASCII characters. Put the output of "
            "`openssl rand -hex 32` in the file."
        )
    if not in_force(tx):
        create(tx, _FIRST, "person", person=names.PERSON, secret=secret)


def spend(tx: Transaction, token: Token) -> bool:
    """Of two who present one pass, only the first gets in."""
    return bool(tx.changes("tokens.remove", id=token.id))


def find(tx: Transaction, secret: str) -> Token | None:
    row = tx.one("tokens.by_digest", digest=_digest(secret))
    return _token(row) if row else None


def in_force(tx: Transaction) -> list[Token]:
    return [_token(row) for row in tx.all("tokens.in_force") if not row["single_use"]]


def revoke(tx: Transaction, typed: str) -> Token:
    for token in in_force(tx):
        if typed.strip().lower() in (token.id, token.name.lower()):
            tx.run("tokens.remove", id=token.id)
            return token
    raise NotFoundError("No token has that name or id. See `apiary token list`.")


def _token(row: Any) -> Token:
    return build(Token, row, projects=json.loads(row["projects"]))


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def sign_in_link(url: str) -> str:
    """A browser sends no fragment to a server, and the page removes it from the history."""
    with engines.served_store() as store, store.write() as tx:
        return f"{url}/#pass={create_pass(tx)}"
