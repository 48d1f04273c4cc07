"""Answers a host's `mcp_tool` hooks, which arrive as calls of a tool that is never listed.

A model cannot forge one. Hosts let it call listed tools only; a call that a host marks as the
model's is refused; and so is one without the key from the host's own config.
"""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from threading import Thread
from typing import TYPE_CHECKING, Any

from apiary_hooks.hosts import catalog, residents
from apiary_hooks.hosts.model import Dialect, session_key
from apiary_hooks.hosts.shapes import lookup, lookup_text
from apiary_hooks.workspace import installation

if TYPE_CHECKING:
    from apiary_hooks.hook.resident import Resident

_SPAWNED_WITHIN = 3  # seconds

Write = Callable[[bytes], None]


class HookTool:
    def __init__(self) -> None:
        self._dialects = {x.name: x for x in catalog.usable() if x.resident}
        self._sessions: set[str] = set()
        self._resident: Resident | None = None
        self._announce(set())
        residents.forget_losses()
        if residents.key():
            self._started()

    def take(self, call: dict[str, Any], write: Write) -> bool:
        """False for any call but a true hook's, which is then a call of an unknown tool."""
        if call.get("name") != residents.TOOL or not (dialect := self._sender_of(call)):
            return False
        assert dialect.resident
        told = {field: lookup(call, [path]) for field, path in dialect.resident.from_call.items()}
        payload = call["arguments"] | told
        self._note(dialect, payload)
        if installation.has_changed():
            Thread(target=self._spawn, args=(dialect.name, payload, write)).start()
        else:
            self._started().answer(dialect.name, "", payload, write)
        return True

    def close(self) -> None:
        if self._resident:
            self._resident.finish()
        self._withdraw()

    def _sender_of(self, call: dict[str, Any]) -> Dialect | None:
        dialect = self._dialects.get(lookup_text(call, ["arguments.apiary_dialect"]) or "")
        if not (dialect and dialect.resident) or lookup(call, dialect.resident.by_model):
            return None
        shown = lookup_text(call, ["arguments.apiary_key"])
        if shown and shown == residents.key():
            return dialect
        self._withdraw()  # the host's entries are of no use
        return None

    def _spawn(self, entry: str, payload: dict[str, Any], write: Write) -> None:
        """After an upgrade the new release answers, at a spawned hook's price."""
        command = [sys.executable, "-P", "-m", "apiary_hooks.hook.main", entry]
        asked = json.dumps(payload).encode()
        try:
            answer = subprocess.check_output(
                command, input=asked, stderr=subprocess.DEVNULL, timeout=_SPAWNED_WITHIN
            )
        except (OSError, subprocess.SubprocessError):  # the upgrade may have moved Python itself
            self._withdraw()
            answer = b""
        write(answer)

    def _started(self) -> Resident:
        if not self._resident:
            from apiary_hooks.hook.resident import Resident

            self._resident = Resident()
        return self._resident

    def _note(self, dialect: Dialect, payload: dict[str, Any]) -> None:
        root = lookup_text(payload, dialect.payload.session) or ""
        session = session_key(root, lookup_text(payload, dialect.payload.subagent))
        if session not in self._sessions:
            self._announce(self._sessions | {session})

    def _announce(self, sessions: set[str]) -> None:
        with suppress(OSError):  # the next call tries again
            residents.announce(sessions)
            self._sessions = sessions

    def _withdraw(self) -> None:
        """The prompt hook then tells the person, unless a later call is answered first."""
        self._sessions = set()
        with suppress(OSError):
            residents.withdraw()
