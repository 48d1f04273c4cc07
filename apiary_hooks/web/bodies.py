"""Reads a request's body, within a limit, as JSON of whatever content type."""

from codecs import BOM_UTF8
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic_core import from_json
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from apiary_hooks.errors import InputError

MAX_BODY = 1024 * 1024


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


class JsonRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_as_json(request: Request) -> Response:
            if self.body_field:
                request = _ParsedRequest(request, await _arguments_of(request))
            return await handle(request)

        return handle_as_json


class _ParsedRequest(Request):
    """`curl -d` calls its body a form, so the content type that was sent counts for nothing."""

    def __init__(self, request: Request, arguments: Any) -> None:
        headers = [(b"content-type", b"application/json"), *request.headers.raw]
        super().__init__({**request.scope, "headers": headers})
        self._arguments = arguments

    async def body(self) -> bytes:
        return b"{}"

    async def json(self) -> Any:
        return self._arguments


async def _arguments_of(request: Request) -> dict[str, Any]:
    if request.query_params:
        raise InputError("Nothing was done. Put the arguments in a JSON body, not the query.")
    try:
        given = from_json(await body_of(request, MAX_BODY) or "{}", allow_inf_nan=False)
        return {name: value for name, value in given.items() if value is not None}
    except (AttributeError, ValueError) as error:
        raise InputError(f"Nothing was done. Send a JSON object ({error}).") from error
