"""Puts the server together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from http import HTTPMethod
from typing import Annotated, Any

import anyio
from fastapi import APIRouter, Depends, FastAPI, Header
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Match, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp
from typing_extensions import TypedDict

from apiary_hooks import __version__, home
from apiary_hooks.errors import ApiaryError, InputError
from apiary_hooks.hub.messages import EVENT_PATH, RPC_PATH
from apiary_hooks.verbs.arguments import explain_faults
from apiary_hooks.web import (
    answers,
    background,
    janitor,
    keyring_routes,
    notifier,
    server_routes,
    verb_routes,
)
from apiary_hooks.web.answers import Json
from apiary_hooks.web.auth import AuthMiddleware, wants_page
from apiary_hooks.web.background import BackgroundTask
from apiary_hooks.web.dashboard import pages
from apiary_hooks.web.hub import rpc
from apiary_hooks.web.hub.events import EventBatcher
from apiary_hooks.web.site import THREADS, ServerState
from apiary_hooks.web.stream import Feed

_FAILURES = (
    "400: bad input. 401: no valid token. 403: not for this role, Host or Origin. 404: no such "
    "thing. 409: something stands in the way. 413: too large. 429: too many. 503: the store is "
    "unavailable."
)
_EXPLAINED: tuple[Any, ...] = (ApiaryError, HTTPException, OSError, RequestValidationError)
_STREAM = (
    "Server-sent events. Each has the event's `seq` as its id, and the event as its data. A "
    "`reset` event says that some were pruned, and that what was read should be read again."
)


class Failure(TypedDict):
    error: str


class HealthView(TypedDict):
    status: str
    failing: list[str]
    version: str


def build(site: ServerState, mcp: ASGIApp, run_mcp: BackgroundTask) -> FastAPI:
    feed, batcher = Feed(site), EventBatcher(site)
    tasks: dict[str, BackgroundTask] = {
        "streams": feed.run,
        "hub": batcher.run,
        "janitor": partial(janitor.run, site),
        notifier.NAME: partial(notifier.run, site),
        "mcp": run_mcp,
    }

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Any]]:
        anyio.to_thread.current_default_thread_limiter().total_tokens = THREADS
        async with anyio.create_task_group() as group:
            for name, task in tasks.items():
                group.start_soon(background.keep_going, name, task, site.health)
            yield {"site": site}
            group.cancel_scope.cancel()
        site.stores.close()

    app = FastAPI(
        title="apiary",
        version=__version__,
        openapi_url="/api/openapi.json",
        docs_url=None,  # their pages load scripts from elsewhere
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        routes=[
            Route(EVENT_PATH, batcher.answer, methods=["POST"]),
            Route(RPC_PATH, rpc.answer, methods=["POST"]),
            Route("/mcp", mcp),
            Mount("/static", StaticFiles(directory=home.data("assets", "dashboard", "static"))),
            *pages.ROUTES,
        ],
        middleware=[Middleware(AuthMiddleware, site)],
        exception_handlers={Exception: _broke, **dict.fromkeys(_EXPLAINED, _failed)},
        lifespan=lifespan,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        responses={"4XX": {"model": Failure, "description": _FAILURES}},
    )
    down: dict[int | str, Any] = {503: {"model": HealthView}}
    app.add_api_route("/api/health", health, response_model=HealthView, responses=down)
    for router in (server_routes.router, verb_routes.router(), _streams(feed)):
        app.include_router(
            router,
            # AuthMiddleware checks the token. This only puts it into the description.
            dependencies=[Depends(HTTPBearer(scheme_name="token", auto_error=False))],
            responses={503: {"model": Failure}},
        )
    app.include_router(keyring_routes.router)
    return app


def _streams(feed: Feed) -> APIRouter:
    frames = {"description": _STREAM, "content": {"text/event-stream": {}}}
    router = APIRouter(responses={200: frames}, default_response_class=Response)
    resume = Header(alias="Last-Event-ID")

    @router.get("/api/stream")
    async def follow_all(request: Request, after: Annotated[str, resume] = "") -> Response:
        """Follow the event log from now, or from just after Last-Event-ID."""
        return await feed.answer(request)

    @router.get(f"{verb_routes.IN_PROJECT}/stream")
    async def follow(
        request: Request, project: str, after: Annotated[str, resume] = ""
    ) -> Response:
        """Follow one project's events."""
        return await feed.answer(request)

    return router


async def health(request: Request) -> Response:
    """Say whether the server and its database are up. It needs no token."""
    failing = request.state.site.health.failing
    status = "down" if background.DATABASE in failing else "degraded" if failing else "ok"
    return Json(
        {"status": status, "failing": failing, "version": __version__},
        503 if status == "down" else 200,
    )


async def _failed(request: Request, error: Exception) -> Response:
    if answers.status_of(error) == 404 and wants_page(request.url.path, request.headers):
        return await pages.missing(request)
    if isinstance(error, HTTPException) and error.status_code == 405:  # it lists one route's only
        error.headers = {"Allow": ", ".join(x for x in HTTPMethod if _is_routed(request, x))}
    if isinstance(error, RequestValidationError):
        faults = [fault | {"loc": fault["loc"][1:]} for fault in error.errors()]
        told = f"Nothing was done. {explain_faults(faults)}. /api/openapi.json says what it takes."
        error = InputError(told)
    return answers.failure(error)


def _is_routed(request: Request, method: str) -> bool:
    scope = {**request.scope, "method": method}
    return any(route.matches(scope)[0] is Match.FULL for route in request.app.routes)


async def _broke(_: Request, error: Exception) -> Response:
    told = f"Unexpected {type(error).__name__}. Please report it, with what the server printed."
    return Json({"error": told}, 500)
