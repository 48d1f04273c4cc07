"""The same tools over streamable HTTP. The SDK is loaded at the first call, since few make one."""

from importlib import import_module

import anyio
from starlette.types import ASGIApp, Receive, Scope, Send

from apiary_hooks.knowledge.memory.keyrings import Keyring


class McpApp:
    """Expects the caller's token in the request's state."""

    def __init__(self, keyring: Keyring, max_body: int) -> None:
        self._keyring, self._max_body = keyring, max_body
        self._wanted, self._ready = anyio.Event(), anyio.Event()
        self._handle: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._wanted.set()
        await self._ready.wait()
        await self._handle(scope, receive, send)

    async def run(self) -> None:
        await self._wanted.wait()
        for module in ("server", "tools"):
            await anyio.to_thread.run_sync(import_module, f"apiary_hooks.mcp.{module}")

        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        from apiary_hooks.mcp import server, tools
        from apiary_hooks.mcp.token_identity import TokenConnection

        built = server.build(
            tools.offered(()), "", [], lambda http: TokenConnection(http, self._keyring)
        )
        manager = StreamableHTTPSessionManager(
            built, json_response=True, stateless=True, max_request_body_size=self._max_body
        )
        async with manager.run():
            self._handle = manager.handle_request
            self._ready.set()
            await anyio.sleep_forever()
