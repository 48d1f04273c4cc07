"""What the SDK answered to the requests with which a session opens, kept from one to the next."""

import json
import os
from contextlib import suppress
from typing import Any

from apiary_hooks import home
from apiary_hooks.journal.snapshots import digest
from apiary_hooks.workspace import installation

Message = dict[str, Any]

_HANDSHAKE = ("server/discover", "initialize", "notifications/initialized")
_UNCHANGING = (
    "server/discover",
    "initialize",
    "ping",
    "tools/list",
    "prompts/list",
    "resources/list",
)
_NO_SUCH_METHOD = -32601


class HandshakeCache:
    def __init__(self, *settings: object) -> None:
        """`settings` are all that the answers depend on, beside the code and the requests."""
        self.handshake: list[Message] = []
        code = sorted(
            x.stat().st_mtime_ns for x in os.scandir(os.path.dirname(__file__)) if x.is_file()
        )
        self._settings = [installation.stamp(), code, *settings]

    def answer(self, message: Message) -> Message | None:
        """Its `result` or `error`, or nothing for a notification. None if the SDK must be asked."""
        if message.get("method") == _HANDSHAKE[-1] and "id" not in message:
            return {}
        with suppress(OSError, TypeError, ValueError):
            if "id" in message and (name := self.name_of(message)):
                with open(home.path("cache", name), "rb") as stream:
                    return dict(json.load(stream))
        return None

    def note(self, message: Message) -> None:
        if message.get("method") in _HANDSHAKE:
            self.handshake.append(message)

    def name_of(self, request: Message) -> str | None:
        if request.get("method") not in _UNCHANGING:
            return None
        asked = [_essence(message) for message in (*self.handshake, request)]
        return f"mcp-{digest(json.dumps([self._settings, asked]).encode())}"

    def remember(self, name: str, response: Message) -> None:
        is_lasting = "result" in response or response["error"]["code"] == _NO_SUCH_METHOD
        kept = {key: response[key] for key in ("result", "error") if key in response}
        with suppress(OSError):
            if is_lasting and not installation.has_changed():
                home.publish(home.path("cache", name), json.dumps(kept).encode())


def _essence(message: Message) -> object:
    params = message.get("params")
    if isinstance(params, dict) and isinstance(meta := params.get("_meta"), dict):
        params = params | {"_meta": meta | {"progressToken": None}}
    return message.get("jsonrpc"), message["method"], params
