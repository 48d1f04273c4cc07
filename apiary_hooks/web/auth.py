"""Stands before every route: checks Host, Origin and the token, and sets the browser's rules."""

import hmac
import logging
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from apiary_hooks.db.store import Store
from apiary_hooks.errors import StoreError
from apiary_hooks.hub import tokens
from apiary_hooks.hub.messages import EVENT_PATH, PROTOCOL, PROTOCOL_HEADER, RPC_PATH
from apiary_hooks.hub.tokens import Token
from apiary_hooks.web import answers
from apiary_hooks.web.site import ServerState

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'none'; frame-ancestors 'none'; base-uri 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_STORE_FAILED = "The server's store failed. Retry, or see what the server printed."
_RAW_HEADERS = Headers(_HEADERS).raw
_HUB_HEADERS = Headers(_HEADERS | {PROTOCOL_HEADER: str(PROTOCOL)}).raw


class AuthMiddleware:
    """Leaves the caller's token in the request's state. It is None only for what has no data."""

    def __init__(self, app: ASGIApp, site: ServerState) -> None:
        self._app, self._site = app, site
        # So that a hook takes one turn at the store. Its token is checked again in that turn.
        self._of_hooks: dict[str, Token] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        rules = _HUB_HEADERS if scope["path"] in (RPC_PATH, EVENT_PATH) else _RAW_HEADERS

        async def send_with_rules(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*_without_ours(message.get("headers", ())), *rules]
            await send(message)

        app, headers = self._app, Headers(scope=scope)
        try:
            self._check_origin(headers)
            scope["state"]["token"] = await self._admit(scope["path"], headers)
        except HTTPException as error:
            app = answers.failure(error)
        except StoreError as error:  # it says where the store is, and the caller may be anyone
            logging.getLogger(__name__).warning("%s", error)
            app = answers.failure(StoreError(_STORE_FAILED))
        if scope["method"] == "HEAD":  # which FastAPI would refuse. The server drops the body.
            scope = {**scope, "method": "GET"}
        await app(scope, receive, send_with_rules)

    def _check_origin(self, headers: Headers) -> None:
        """Another site can point its name at this address, or have a browser post here."""
        host, name = headers.get("host", "").lower(), None
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname
        if name not in self._site.hosts or "@" in host:
            hint = "If that name is yours, start the server with --allow-host NAME."
            raise HTTPException(403, f"This server does not answer to {host!r:.80}. {hint}")
        if headers.get("origin", f"http://{host}").lower() not in (
            f"http://{host}",
            f"https://{host}",
        ):
            raise HTTPException(403, "A page from another origin may not call this server.")

    async def _admit(self, path: str, headers: Headers) -> Token | None:
        if path == "/api/health" or path.startswith("/static/"):
            return None
        secret = bearer(headers)
        if path == EVENT_PATH and secret in self._of_hooks:
            return self._of_hooks[secret]
        if path.startswith("/keyring/"):
            if hmac.compare_digest(secret.encode(), self._site.keyring_key.encode()):
                return None
        elif secret and (token := await self._site.with_store(_present, secret)):
            if path == EVENT_PATH:
                self._of_hooks[secret] = token
            return token
        # A browser cannot add a header to what is typed into it. It gets a page that does.
        elif not secret and wants_page(path, headers):
            return None
        problem = "That token is unknown, expired or revoked." if secret else "No token was sent."
        step = "Send `Authorization: Bearer TOKEN`, with one from `apiary token create`."
        raise HTTPException(401, f"{problem} {step}", {"WWW-Authenticate": "Bearer"})


def bearer(headers: Headers) -> str:
    scheme, _, secret = headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def look_up(store: Store, secret: str) -> Token | None:
    with store.read() as tx:
        return tokens.find(tx, secret)


def _present(store: Store, secret: str) -> Token | None:
    if (token := look_up(store, secret)) and token.single_use:
        with store.write() as tx:
            return token if tokens.spend(tx, token) else None
    return token


def _without_ours(headers: Iterable[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    return [header for header in headers if header[0] != b"cache-control"]


def wants_page(path: str, headers: Headers) -> bool:
    is_for_programs = path.startswith(("/api/", "/mcp", "/keyring/", "/static/", "/pulse"))
    return not is_for_programs and "text/html" in headers.get("accept", "")
