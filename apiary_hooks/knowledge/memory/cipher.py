"""Argon2id wraps a vault's random key, and AES-256-GCM protects its entries under that key."""

import json
import os
import unicodedata
from base64 import b64decode, b64encode

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

from apiary_hooks.errors import InputError, RefusedError, StoreError

MIN_PASSPHRASE, MAX_PASSPHRASE = 8, 1024

_COSTS = {"memory_cost": 64 * 1024, "iterations": 3, "lanes": 4}  # RFC 9106's second choice
_MOST = 16  # times those, in a key that was imported
_NONCE, _SALT, _KEY = 12, 16, 32
_PADDED_TO = 64  # bytes, so that the length of a short text says little


class WrongPassphraseError(RefusedError):
    def __init__(self) -> None:
        super().__init__("That is not the vault's passphrase. Nothing was changed: try again.")


def new_key() -> bytes:
    return os.urandom(_KEY)


def wrap(key: bytes, passphrase: str, vault_id: str) -> str:
    if not MIN_PASSPHRASE <= len(passphrase) <= MAX_PASSPHRASE:
        raise InputError(
            f"A passphrase has {MIN_PASSPHRASE} to {MAX_PASSPHRASE:,} characters. Nothing was "
            "changed: choose another."
        )
    salt = os.urandom(_SALT)
    wrapped = _encrypt(_derive(passphrase, salt, _COSTS), key, vault_id)
    return json.dumps({"kdf": "argon2id", **_COSTS, "salt": salt.hex(), "key": wrapped})


def unwrap(wrapped: str, passphrase: str, vault_id: str) -> bytes:
    try:
        fields = json.loads(wrapped)
        costs = {name: min(fields[name], _MOST * usual) for name, usual in _COSTS.items()}
        under = _derive(passphrase, bytes.fromhex(fields["salt"]), costs)
        return _decrypt(under, fields["key"], vault_id)
    except InvalidTag as error:
        raise WrongPassphraseError from error
    except (KeyError, TypeError, ValueError) as error:
        raise StoreError("The vault's key is damaged. Restore the store from a backup.") from error


def seal(key: bytes, text: str, vault_id: str) -> str:
    """`text` is JSON, to which spaces at the end mean nothing."""
    plain = text.encode()
    return _encrypt(key, plain + b" " * (-len(plain) % _PADDED_TO), vault_id)


def unseal(key: bytes, sealed: str, vault_id: str) -> str | None:
    """None if it is damaged."""
    try:
        return _decrypt(key, sealed, vault_id).decode()
    except (InvalidTag, ValueError):
        return None


def _derive(passphrase: str, salt: bytes, costs: dict[str, int]) -> bytes:
    # One passphrase reaches us composed from one keyboard and decomposed from another.
    typed = unicodedata.normalize("NFKC", passphrase).encode(errors="surrogatepass")
    memory, passes, lanes = (costs[name] for name in _COSTS)
    argon = Argon2id(salt=salt, length=_KEY, memory_cost=memory, iterations=passes, lanes=lanes)
    return argon.derive(typed)


def _encrypt(key: bytes, plain: bytes, vault_id: str) -> str:
    nonce = os.urandom(_NONCE)
    return b64encode(nonce + AESGCM(key).encrypt(nonce, plain, vault_id.encode())).decode()


def _decrypt(key: bytes, text: str, vault_id: str) -> bytes:
    raw = b64decode(text)
    return AESGCM(key).decrypt(raw[:_NONCE], raw[_NONCE:], vault_id.encode())
