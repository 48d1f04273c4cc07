"""How this machine's commands and tools use an unlocked vault. They send server.json's key."""

from typing import Annotated

from fastapi import APIRouter, Body

from apiary_hooks.web.bodies import JsonRoute
from apiary_hooks.web.caller import CurrentCall

Text = Annotated[str, Body(embed=True)]

router = APIRouter(prefix="/keyring", route_class=JsonRoute, include_in_schema=False)


@router.post("/unlocked")
def unlocked(call: CurrentCall) -> dict[str, float]:
    return call.site.keys.unlocked()


@router.post("/seal")
def seal(call: CurrentCall, vault_id: Text, words: Text) -> dict[str, str | None]:
    return {"sealed": call.site.keys.seal(vault_id, words)}


@router.post("/read")
def read(call: CurrentCall, project_id: Text) -> dict[str, str]:
    return call.site.keys.read(call.store, project_id)


@router.post("/lock")
def lock(call: CurrentCall, vault_id: Text) -> dict[str, str]:
    call.site.keys.lock(vault_id)
    return {}
