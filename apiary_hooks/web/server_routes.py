"""The routes that belong to the server and to no project: signing in, projects and vaults."""

import time
from collections import deque
from threading import Lock
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from typing_extensions import TypedDict

from apiary_hooks import names
from apiary_hooks.db.store import new_id
from apiary_hooks.errors import ForbiddenError, InputError
from apiary_hooks.hub import tokens
from apiary_hooks.knowledge.memory.cipher import WrongPassphraseError
from apiary_hooks.verbs import projects, vaults
from apiary_hooks.verbs.paging import DEFAULT_PAGE, Cursor, Limit, Page, paged
from apiary_hooks.verbs.projects import ProjectView
from apiary_hooks.verbs.vaults import VaultView
from apiary_hooks.web.bodies import JsonRoute
from apiary_hooks.web.caller import CurrentCall

MAX_GUESSES, GUESS_WINDOW = 5, 60

_BROWSER = "BROWSER-"
_deriving = Lock()  # each derivation takes 64 MB
_guessed_at: deque[float] = deque(maxlen=MAX_GUESSES)

router = APIRouter(prefix="/api", route_class=JsonRoute)


class Paging(BaseModel, extra="forbid"):
    cursor: Cursor = ""
    limit: Limit = DEFAULT_PAGE


class Unlocking(BaseModel, extra="forbid", strict=True):
    passphrase: str
    seconds: int = Field(vaults.DEFAULT_UNLOCK, ge=1, le=vaults.MAX_UNLOCK)


class NewVault(BaseModel, extra="forbid", strict=True):
    name: str
    passphrase: str
    confirmation: str


class SignedIn(TypedDict):
    token: str


class Said(TypedDict):
    message: str


class VaultChange(VaultView, Said):
    pass


@router.post("/session", status_code=201)
def sign_in(call: CurrentCall) -> SignedIn:
    """Exchange the single-use token of `apiary dashboard` for one that lasts a week."""
    if not call.token.single_use:
        raise HTTPException(403, "No token can make another. Run `apiary dashboard`.")
    with call.store.write() as tx:
        _, secret = tokens.create(
            tx, _BROWSER + new_id()[:8], "person", tokens.SESSION_LASTS, person=call.token.person
        )
    return {"token": secret}


@router.delete("/session")
def sign_out(call: CurrentCall) -> Said:
    """End a token that signing in made. Any other is left as it is."""
    if call.token.name.startswith(_BROWSER):
        with call.store.write() as tx:
            tokens.spend(tx, call.token)
    return {"message": "Signed out."}


@router.get("/projects")
def list_projects(call: CurrentCall, page: Annotated[Paging, Query()]) -> Page[ProjectView]:
    """List the projects, by name."""
    return paged(projects.listing(call.store), lambda x: (x["name"], x["id"]), **dict(page))


@router.get("/vaults")
def list_vaults(call: CurrentCall, page: Annotated[Paging, Query()]) -> Page[VaultView]:
    """List the vaults that have a passphrase."""
    return paged(vaults.listing(call.store, call.site.keys), lambda x: [x["name"]], **dict(page))


@router.post("/vaults", status_code=201)
def create_vault(call: CurrentCall, given: NewVault) -> VaultChange:
    """Give a vault a passphrase, and unlock it for a while. For the person at this machine."""
    call.require_person("create a vault")
    access = call.store.access
    if not (call.store.is_local and access.person == names.PERSON and access.projects is None):
        raise ForbiddenError("A vault is made on its owner's own machine. Make it there.")
    if given.passphrase != given.confirmation:
        raise InputError("The two passphrases differ. Type them again.")
    name, _ = vaults.check_new(call.store, given.name)
    with _deriving:
        vaults.create(call.store, name, given.passphrase)
        view = vaults.unlock(
            call.store, call.site.keys, name, given.passphrase, vaults.DEFAULT_UNLOCK
        )
    return {**view, "message": f"{name} is encrypted, and unlocked for now."}


@router.post("/vaults/{vault}/unlock")
def unlock_vault(call: CurrentCall, vault: str, given: Unlocking) -> VaultChange:
    """Let agents recall from a vault for a while. For the person."""
    call.require_person("unlock a vault")
    with _deriving:
        if len(_guessed_at) == MAX_GUESSES and time.monotonic() - _guessed_at[0] < GUESS_WINDOW:
            raise HTTPException(429, f"That was {MAX_GUESSES} wrong passphrases. Wait a minute.")
        try:
            view = vaults.unlock(call.store, call.site.keys, vault, **dict(given))
        except WrongPassphraseError:
            _guessed_at.append(time.monotonic())
            raise
    return {**view, "message": f"{view['name']} is unlocked."}


@router.post("/vaults/{vault}/lock")
def lock_vault(call: CurrentCall, vault: str) -> VaultChange:
    """Lock a vault now."""
    (view,) = vaults.lock(call.store, call.site.keys, vault)
    return {**view, "message": f"{view['name']} is locked."}
