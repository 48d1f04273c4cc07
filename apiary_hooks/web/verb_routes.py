"""Makes a route of each verb that names one."""

import inspect
import json
import re
from collections.abc import Iterable
from hashlib import sha256
from types import NoneType, new_class
from typing import Annotated, Any, Generic, get_args, get_origin

from fastapi import APIRouter, Body, Query, Request, Response
from typing_extensions import TypedDict

from apiary_hooks.db.store import Store
from apiary_hooks.team import ids
from apiary_hooks.verbs import paging
from apiary_hooks.verbs.arguments import Arg, Parameter, given_in, model_of, parameters_of
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.definition import Verb, all_verbs
from apiary_hooks.verbs.paging import DEFAULT_PAGE, Cursor, Item, Limit, Page
from apiary_hooks.web import idempotency
from apiary_hooks.web.answers import Json
from apiary_hooks.web.bodies import JsonRoute
from apiary_hooks.web.caller import HttpCall

IN_PROJECT = "/api/projects/{project}"

_CHECKOUT = Parameter("checkout", Annotated[str, Arg("Its id. Else the one last worked in.")], "")
_PAGING = [Parameter("cursor", Cursor, ""), Parameter("limit", Limit, DEFAULT_PAGE)]


class Remarks(TypedDict, total=False):
    message: str  # what a write did, in words
    warnings: list[str]


class Items(TypedDict, Generic[Item]):
    items: list[Item]


def router() -> APIRouter:
    routes = APIRouter(route_class=JsonRoute)
    for verb in all_verbs().values():
        if verb.route:
            _VerbRoute(verb, *verb.route.split()).add_to(routes)
    return routes


class _VerbRoute:
    def __init__(self, verb: Verb[..., Any], method: str, path: str) -> None:
        self._verb, self._method, self._path = verb, method, IN_PROJECT + path.rstrip("/")
        self._status = (
            201 if method == "POST" and path.count("/") == 1 else 200
        )  # it adds to a list
        gives = verb.result_type
        gives = get_args(gives)[0] if get_origin(gives) is Result else gives
        self._gives = get_args(gives)[0] if NoneType in get_args(gives) else gives
        self._is_paged = method == "GET" and get_origin(self._gives) is list

    def add_to(self, routes: APIRouter) -> None:
        async def endpoint(request: Request, given: Any, **in_path: str) -> Response:
            return await self._answer(request, given_in(given) | in_path)

        endpoint.__signature__ = self._signature()  # type: ignore[attr-defined]
        routes.add_api_route(
            self._path,
            endpoint,
            methods=[self._method],
            status_code=self._status,
            response_model=self._response_model(),
            operation_id=self._verb.name,
            summary=self._verb.__doc__,
        )

    def _signature(self) -> inspect.Signature:
        """What FastAPI reads: a GET's arguments are in the query, and any other's in the body."""
        in_path, is_get = re.findall(r"\{(\w+)\}", self._path), self._method == "GET"
        taken = [x for x in parameters_of(self._verb.function) if x.is_public]
        taken = [x for x in taken if x.name not in in_path] + [_CHECKOUT]
        taken += _PAGING if self._is_paged else []
        model = model_of(self._verb.name, taken, strict=not is_get)
        given = Annotated[model, Query() if is_get else Body()]  # type: ignore[valid-type]
        hints = {"request": Request, "given": given} | dict.fromkeys(in_path, str)
        return inspect.Signature(
            [
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=hint)
                for name, hint in hints.items()
            ]
        )

    def _response_model(self) -> Any:
        gives: Any = self._gives
        if self._is_paged:
            gives = Page[get_args(gives)[0]]  # type: ignore[misc]
        elif get_origin(gives) is list:
            gives = Items[get_args(gives)[0]]  # type: ignore[misc]
        return new_class(f"{self._verb.name}_result", (gives, Remarks))

    async def _answer(self, request: Request, arguments: dict[str, Any]) -> Response:
        site, token, project_id = request.state.site, request.state.token, arguments.pop("project")

        def run(store: Store) -> Response:
            return self._run(HttpCall(site, store, token, project_id), **arguments)

        def run_once(store: Store) -> Response:
            def work(joined: Store) -> str:
                response = run(joined)
                return json.dumps([response.status_code, bytes(response.body).decode()])

            named = ascii((store.access.token, self._method, request.url.path, key)).encode()
            # While a vault is open, an answer may hold its words.
            kept = idempotency.apply(
                store, sha256(named).hexdigest(), work, keeps_answer=not site.keys.unlocked()
            )
            status, body = json.loads(kept)
            return Response(body, status, media_type=Json.media_type)

        is_keyed = self._method != "GET" and self._verb.is_idempotent
        key = is_keyed and request.headers.get("idempotency-key")
        response: Response = await site.with_store_as(token.access, run_once if key else run)
        return response

    def _run(self, call: HttpCall, /, checkout: str = "", **arguments: Any) -> Response:
        ctx = call.context(checkout)
        page = {x.name: arguments.pop(x.name, x.default) for x in _PAGING if self._is_paged}
        found = self._verb(ctx, **arguments)
        result = found if isinstance(found, Result) else Result(found, "")
        view = result.view
        if isinstance(view, list):
            view = _paged(ctx, view, self._verb.order, **page) if page else {"items": view}
        remarks: dict[str, Any] = {"warnings": call.warnings} if call.warnings else {}
        if result.text and self._method != "GET":
            remarks["message" if result.ok else "error"] = result.text
        return Json({**view, **remarks}, self._status if result.ok else 409)


def _paged(
    ctx: Context, items: Iterable[Any], order: tuple[str, ...], cursor: str, limit: int
) -> dict[str, Any]:
    """Without an order, as the verb lists them. `created` is shown to the second, so it is read."""
    with ctx.store.read() as tx:
        rows = (
            tx.all("projects.creation_times", project_id=ctx.project_id)
            if "created" in order
            else []
        )
    times = {key: row["at"] for row in rows for key in (row["id"], ids.short(row["id"]))}

    def key(pair: tuple[int, Any]) -> list[Any]:
        at, item = pair
        return [times.get(item["id"], 0) if x == "created" else item[x] for x in order] or [at]

    page = paging.paged(enumerate(items), key, cursor, limit)
    return {"items": [item for _, item in page["items"]], "next": page["next"]}
