"""Unlocking vaults, and the keyring through which this machine's other interfaces then use them."""

import time
from collections import deque
from threading import Lock
from typing import Annotated

from pydantic import Field
from starlette.exceptions import HTTPException

from apiary_hooks.knowledge.memory.cipher import WrongPassphraseError
from apiary_hooks.verbs import vaults
from apiary_hooks.verbs.context import Result
from apiary_hooks.verbs.views import View
from apiary_hooks.web import shapes
from apiary_hooks.web.endpoint import DEFAULT_PAGE, Cursor, HttpCall, Limit, endpoint, paged
from apiary_hooks.web.shapes import Page

MAX_GUESSES, GUESS_WINDOW = 5, 60

_deriving = Lock()  # each derivation takes 64 MB
_guessed_at: deque[float] = deque(maxlen=MAX_GUESSES)


@endpoint("GET", "/api/vaults", Page[shapes.Vault])
def list_vaults(call: HttpCall, cursor: Cursor = "", limit: Limit = DEFAULT_PAGE) -> View:
    """The vaults that have a passphrase."""
    return paged(vaults.listing(call.store, call.site.keys), ["name"], cursor, limit)


@endpoint("POST", "/api/vaults/{vault}/unlock", shapes.Vault)
def unlock_vault(
    call: HttpCall,
    vault: str,
    passphrase: str,
    seconds: Annotated[int, Field(ge=1, le=vaults.MAX_UNLOCK)] = vaults.DEFAULT_UNLOCK,
) -> Result:
    """Let agents recall from a vault for a while. For the person."""
    call.require_person("unlock a vault")
    with _deriving:
        if len(_guessed_at) == MAX_GUESSES and time.monotonic() - _guessed_at[0] < GUESS_WINDOW:
            raise HTTPException(429, f"That was {MAX_GUESSES} wrong passphrases. Wait a minute.")
        try:
            view = vaults.unlock(call.store, call.site.keys, vault, passphrase, seconds)
        except WrongPassphraseError:
            _guessed_at.append(time.monotonic())
            raise
    return Result(view, f"{view['name']} is unlocked.")


@endpoint("POST", "/api/vaults/{vault}/lock", shapes.Vault)
def lock_vault(call: HttpCall, vault: str) -> Result:
    """Lock a vault now."""
    (view,) = vaults.lock(call.store, call.site.keys, vault)
    return Result(view, f"{view['name']} is locked.")


# The rest take the key in server.json and no token, and are no part of the public API.


@endpoint("POST", "/keyring/unlocked")
def keyring_unlocked(call: HttpCall) -> View:
    return call.site.keys.unlocked()


@endpoint("POST", "/keyring/seal")
def keyring_seal(call: HttpCall, vault_id: str, words: str) -> View:
    return {"sealed": call.site.keys.seal(vault_id, words)}


@endpoint("POST", "/keyring/read")
def keyring_read(call: HttpCall, project_id: str) -> View:
    return call.site.keys.read(call.store, project_id)


@endpoint("POST", "/keyring/lock")
def keyring_lock(call: HttpCall, vault_id: str) -> View:
    call.site.keys.lock(vault_id)
    return {}
