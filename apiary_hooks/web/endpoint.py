"""Makes a route of a function: its signature is what it takes, and its docstring what it does."""

from __future__ import annotations

import json
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from apiary_hooks import names
from apiary_hooks.db import log
from apiary_hooks.db.access import Access
from apiary_hooks.db.store import Store
from apiary_hooks.errors import InputError
from apiary_hooks.hub.tokens import Token
from apiary_hooks.team import ids
from apiary_hooks.verbs import projects
from apiary_hooks.verbs.checking import explain_faults, model_of
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.views import View
from apiary_hooks.web import idempotency
from apiary_hooks.web.answers import Json
from apiary_hooks.web.site import ServerState

MAX_BODY = 1024 * 1024
DEFAULT_PAGE, MAX_PAGE = 100, 500
IN_PROJECT = "/api/projects/{project}"

Limit = Annotated[int, Field(ge=1, le=MAX_PAGE, description="Items on a page.")]
Cursor = Annotated[str, Field(description="The `next` of the page before.")]
Seq = Annotated[int, Field(ge=0, le=log.END)]
CheckoutId = Annotated[str, Field(description="Its id. Without it: the one last worked in.")]

Function = Callable[..., Any]


@dataclass
class HttpCall:
    """What an endpoint is given before its arguments."""

    site: ServerState
    store: Store
    token: Token
    project_id: str
    warnings: list[str] = field(default_factory=list)

    @property
    def is_person(self) -> bool:
        return self.token.role == "person"

    def ctx(self, checkout_id: str | None = None) -> Context:
        name = names.PERSON if self.is_person else self.token.name
        ctx = projects.context_for(
            self.store,
            self.project_id,
            checkout_id or None,
            name=name,
            keyring=self.site.keys,
            warn=self.warnings.append,
        )
        if self.store.is_local:  # or else no process of an agent can be seen from here
            ctx.end_absent_agents()
        return ctx

    def require_person(self, action: str) -> None:
        if not self.is_person:
            raise HTTPException(403, f"Only the person can {action}, and this is an agent's token.")


@dataclass
class Endpoint:
    method: str
    path: str
    function: Function
    gives: Any  # the shape of its answer
    status: int

    @property
    def path_names(self) -> list[str]:
        return re.findall(r"\{(\w+)\}", self.path)

    @cached_property
    def model(self) -> type[BaseModel]:
        return model_of(self.function, without=self.path_names)

    async def answer(self, request: Request) -> Response:
        in_path = dict(request.path_params)
        project_id = in_path.pop("project", "")
        arguments = in_path | await self._arguments(request)
        site: ServerState = request.state.site

        def run(store: Store) -> Response:
            call = HttpCall(site, store, request.state.token, project_id)
            return self._rendered(call, self.function(call, **arguments))

        def run_once(store: Store) -> Response:
            def work(joined: Store) -> str:
                response = run(joined)
                return json.dumps([response.status_code, bytes(response.body).decode()])

            named = ascii((store.access.token, self.method, request.url.path, key)).encode()
            # While a vault is open, an answer may hold its words.
            kept = idempotency.apply(
                store, sha256(named).hexdigest(), work, keeps_answer=not site.keys.unlocked()
            )
            status, body = json.loads(kept)
            return Response(body, status, media_type=Json.media_type)

        key = project_id and self.method != "GET" and request.headers.get("idempotency-key")
        access = request.state.token.access if request.state.token else Access()
        return await site.with_store_as(access, run_once if key else run)

    async def _arguments(self, request: Request) -> dict[str, Any]:
        try:
            if self.method == "GET":
                return dict(self.model.model_validate(dict(request.query_params)))
            if request.query_params:
                raise InputError(
                    "Nothing was done. Put the arguments in a JSON body, not the query."
                )
            return dict(
                self.model.model_validate_json(
                    await body_of(request, MAX_BODY) or "{}", strict=True
                )
            )
        except ValidationError as error:
            takes = ", ".join(self.model.model_fields) or "no arguments"
            raise InputError(
                f"Nothing was done. {explain_faults(error)}. It takes {takes}."
            ) from error

    def _rendered(self, call: HttpCall, found: Result | View | Response) -> Response:
        if isinstance(found, Response):
            return found
        view, status = found, self.status
        if isinstance(found, Result):
            view = {"items": found.view} if isinstance(found.view, list) else found.view
            if self.method != "GET":
                view |= {"message" if found.ok else "error": found.text}
            status = status if found.ok else 409
        assert isinstance(view, dict)
        return Json(view | ({"warnings": call.warnings} if call.warnings else {}), status)


def endpoint(
    method: str, path: str, gives: Any = None, status: int = 200
) -> Callable[[Function], Endpoint]:
    return lambda function: Endpoint(method, path, function, gives, status)


def paged(items: Iterable[View], by: Iterable[str], cursor: str, limit: int) -> View:
    """In the order of fields that never change, so that no write makes a reader skip an item."""
    if cursor and cursor[0] not in "'\"":
        raise InputError("That cursor is not the `next` of a page of this list. Send that.")
    keyed = {" ".join(_sortable(item[name]) for name in by): item for item in items}
    keys = sorted(key for key in keyed if key > cursor)
    return {
        "items": [keyed[key] for key in keys[:limit]],
        "next": keys[limit - 1] if keys[limit:] else None,
    }


def oldest_first(call: HttpCall, items: Iterable[View], cursor: str, limit: int) -> View:
    """Of tasks, plans, decisions or agents, whose times are shown only to the second."""
    with call.store.read() as tx:
        rows = tx.all("projects.creation_times", project_id=call.project_id)
    times = {key: row["at"] for row in rows for key in (row["id"], ids.short(row["id"]))}
    keyed = ({"at": times.get(x["id"], 0), "id": x["id"], "item": x} for x in items)
    page = paged(keyed, ["at", "id"], cursor, limit)
    return page | {"items": [each["item"] for each in page["items"]]}


def _sortable(value: object) -> str:
    return ascii(f"{value:020.6f}" if isinstance(value, int | float) else value)


async def body_of(request: Request, limit: int) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise HTTPException(413, f"The body is over {limit:,} bytes. Send less.")
    except ClientDisconnect as error:
        raise InputError("The body was cut off, and nothing was done.") from error
    return bytes(body).removeprefix(BOM_UTF8)
