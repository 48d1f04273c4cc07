"""Which MCP servers stand ready to answer hooks, and the key that a host's hook shows them."""

from __future__ import annotations

import json
import os
import time

from apiary_hooks import home
from apiary_hooks.formats import small_file
from apiary_hooks.workspace import processes

TOOL = "apiary_hook"  # never listed

_STARTS_WITHIN = 1.0  # seconds
_LOSS = "resident-"
_UNGUARDED = (
    "No MCP server answers this session's hooks, so its tool calls are not guarded. Restart it "
    "(/mcp), or run `apiary install` again; with --no-resident, hooks need no server."
)
_NO_KEY = "The key of the resident hooks is gone, so tool calls are not guarded. Install again."


def key() -> str | None:
    try:
        return small_file.read(_key_file()).decode("ascii").strip() or None
    except (OSError, ValueError):
        return None


def save_key(secret: str) -> None:
    home.publish(_key_file(), secret.encode())


def announce(sessions: set[str]) -> None:
    """This process is there for the hosts above it, and has served these sessions so far."""
    if this := processes.find(os.getpid()):
        above = [process.token for process in processes.ancestors()]
        sign = {"process": this.token, "above": above, "sessions": sorted(sessions)}
        home.publish(home.path("residents", str(this.pid)), json.dumps(sign).encode())


def withdraw() -> None:
    home.discard(home.path("residents", str(os.getpid())))


def check(host: str | None, session: str, *, is_shared: bool) -> str:
    """For the prompt hook, which stays spawned: what the person must be told."""
    deadline = time.monotonic() + _STARTS_WITHIN
    while not any(_serves(name, host, session if is_shared else None) for name in _signs()):
        if time.monotonic() > deadline:
            return _UNGUARDED
        time.sleep(0.05)
    return "" if key() else _NO_KEY


def note(host: str | None, session: str, *, is_guarded: bool) -> bool:
    """Whether a session has just lost its guard. It may do so more than once."""
    mark = home.path("outages", f"{_LOSS}{home.file_name(session)}")
    if is_guarded != os.path.exists(mark):
        return False
    try:
        home.discard(mark) if is_guarded else home.publish(mark, (host or "").encode())
    except OSError:
        return False
    return not is_guarded


def forget_losses() -> None:
    """For a server that starts. If it is lost too, before any prompt has seen it, that is news."""
    try:
        marks = [x.path for x in os.scandir(home.path("outages")) if x.name.startswith(_LOSS)]
        hosts = {b"", *(process.token.encode() for process in processes.ancestors())}
        for mark in marks:
            if small_file.read(mark) in hosts:
                home.discard(mark)
    except OSError:
        return  # most homes have never had an outage


def _signs() -> list[str]:
    folder = home.path("residents")
    return [os.path.join(folder, x) for x in os.listdir(folder)] if os.path.isdir(folder) else []


def _serves(file: str, host: str | None, session: str | None) -> bool:
    """A host that many sessions share keeps a server for each."""
    try:
        with open(file, "rb") as stream:
            sign = json.loads(stream.read())
        if processes.is_alive(sign["process"]) is False:
            home.discard(file)
            return False
        if (server := processes.find(int(os.path.basename(file)))) and server.is_stopped:
            return False
        is_ours = not (session and sign["sessions"]) or session in sign["sessions"]
        return is_ours and (not host or host in sign["above"])
    except (KeyError, OSError, TypeError, ValueError):
        return False


def _key_file() -> str:
    return home.path("resident.key")
