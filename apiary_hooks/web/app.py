"""Puts the server together."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import anyio
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from apiary_hooks import __version__, home
from apiary_hooks.errors import ApiaryError
from apiary_hooks.hub.messages import EVENT_PATH, RPC_PATH
from apiary_hooks.web import answers, background, janitor, notifier, openapi
from apiary_hooks.web.answers import Json
from apiary_hooks.web.auth import AuthMiddleware
from apiary_hooks.web.background import BackgroundTask
from apiary_hooks.web.dashboard import pages
from apiary_hooks.web.endpoint import IN_PROJECT, Endpoint
from apiary_hooks.web.hub import rpc
from apiary_hooks.web.hub.events import EventBatcher
from apiary_hooks.web.routes import ENDPOINTS
from apiary_hooks.web.site import THREADS, ServerState
from apiary_hooks.web.stream import Feed


def build(site: ServerState, mcp: ASGIApp, run_mcp: BackgroundTask) -> Starlette:
    feed, desk = Feed(site), EventBatcher(site)
    tasks: dict[str, BackgroundTask] = {
        "streams": feed.run,
        "hub": desk.run,
        "janitor": partial(janitor.run, site),
        notifier.NAME: partial(notifier.run, site),
        "mcp": run_mcp,
    }

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[dict[str, Any]]:
        anyio.to_thread.current_default_thread_limiter().total_tokens = THREADS
        async with anyio.create_task_group() as group:
            for name, task in tasks.items():
                group.start_soon(background.keep_going, name, task, site.health)
            yield {"site": site}
            group.cancel_scope.cancel()
        site.stores.close()

    app = Starlette(
        routes=[
            Route("/api/health", _health),
            Route(EVENT_PATH, desk.answer, methods=["POST"]),
            Route(RPC_PATH, rpc.answer, methods=["POST"]),
            Route("/api/openapi.json", lambda _: Json(openapi.description())),
            Route("/api/stream", feed.answer),
            Route(f"{IN_PROJECT}/stream", feed.answer),
            *map(_route, dict.fromkeys(endpoint.path for endpoint in ENDPOINTS)),
            Route("/mcp", mcp),
            Mount("/static", StaticFiles(directory=home.data("assets", "dashboard", "static"))),
            *pages.ROUTES,
        ],
        middleware=[Middleware(AuthMiddleware, site)],
        exception_handlers=dict.fromkeys((ApiaryError, HTTPException, OSError), _failed)
        | {Exception: _broke},
        lifespan=lifespan,
    )
    app.router.redirect_slashes = False
    return app


def _route(path: str) -> Route:
    """One for all the methods of a path, so that a 405 names them all."""
    by_method: dict[str, Endpoint] = {x.method: x for x in ENDPOINTS if x.path == path}

    async def answer(request: Request) -> Response:
        return await by_method[request.method.replace("HEAD", "GET")].answer(request)

    return Route(path, answer, methods=list(by_method))


async def _health(request: Request) -> Response:
    failing = request.state.site.health.failing
    status = "down" if background.DATABASE in failing else "degraded" if failing else "ok"
    return Json(
        {"status": status, "failing": failing, "version": __version__},
        503 if status == "down" else 200,
    )


async def _failed(_: Request, error: Exception) -> Response:
    return answers.failure(error)


async def _broke(_: Request, error: Exception) -> Response:
    told = f"Unexpected {type(error).__name__}. Please report it, with what the server printed."
    return Json({"error": told}, 500)
