"""The process that a host talks to. It starts the SDK only for a request that needs it.

The SDK takes a second and 70 MB to import, and many sessions never call a tool. So its answers to
the opening requests are remembered, and it runs as a child, which gets those requests again.
"""

import json
import subprocess
import sys
from contextlib import suppress
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any

from apiary_hooks.mcp.handshake_cache import HandshakeCache

Message = dict[str, Any]

_SERVER_LOST = {
    "code": -32603,
    "message": "apiary's tools stopped. Look before you repeat a write.",
}

_writing = Lock()


def run(command: list[str], cache: HandshakeCache) -> None:
    """Until the end of input."""
    server: _Server | None = None
    for line in sys.stdin.buffer:
        message = _parsed(line)
        if not server and (known := cache.answer(message)) is not None:
            if "id" in message:
                _send({"id": message["id"]} | known)
        else:
            server = server if server and server.is_running else _Server(command, cache)
            server.send(line, message)
        cache.note(message)
    if server:
        server.finish()


class _Server:
    def __init__(self, command: list[str], cache: HandshakeCache) -> None:
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._cache, self.is_running = cache, True
        self._lines: SimpleQueue[bytes | None] = SimpleQueue()  # it reads nothing while it starts
        self._awaited: dict[str, str | None] = {}  # by id, with a name to remember the answer by
        self._repeated = {_id_of(message) for message in cache.handshake if "id" in message}
        for message in cache.handshake:
            self._lines.put(json.dumps(message).encode() + b"\n")
        Thread(target=self._feed, daemon=True).start()
        self._reader = Thread(target=self._read, daemon=True)
        self._reader.start()

    def send(self, line: bytes, message: Message) -> None:
        if "id" in message and "method" in message:
            self._awaited[_id_of(message)] = self._cache.name_of(message)
        self._lines.put(line)

    def finish(self) -> None:
        self._awaited.clear()  # what is unanswered by now was cancelled
        self._lines.put(None)
        self._reader.join()

    def _feed(self) -> None:
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as stream:
            while (line := self._lines.get()) is not None:
                stream.write(line)
                stream.flush()

    def _read(self) -> None:
        assert self._process.stdout
        for line in self._process.stdout:
            message = _parsed(line)
            if "method" not in message and _id_of(message) in self._repeated:
                self._repeated.remove(_id_of(message))
                continue
            if "method" not in message and (name := self._awaited.pop(_id_of(message), None)):
                self._cache.remember(name, message)
            _write(line)
        self.is_running = False
        self._process.wait()
        for asked in list(self._awaited):
            _send({"id": json.loads(asked), "error": _SERVER_LOST})


def _parsed(line: bytes) -> Message:
    """Empty for what only the SDK can word a complaint about."""
    with suppress(RecursionError, ValueError):
        if isinstance(message := json.loads(line), dict):
            return message
    return {}


def _id_of(message: Message) -> str:
    return json.dumps(message.get("id"))


def _send(message: Message) -> None:
    _write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")


def _write(line: bytes) -> None:
    with _writing:
        sys.stdout.buffer.write(line)
        sys.stdout.buffer.flush()
