"""Marks that the hook leaves before a call to apiary's MCP server, by which that knows the caller.

A marker for a call that never ran goes at the end of its session's turn.
"""

import json
import os

from apiary_hooks import home
from apiary_hooks.journal.snapshots import digest


def for_call(call_id: str | None, tool: str, arguments: object) -> str:
    """Named for the host's id of the call or, without one, for all that both sides see of it."""
    call = call_id or json.dumps([tool, arguments or {}], sort_keys=True)
    return digest(call.encode(errors="replace"))


def issue(host: str, session: str, marker: str) -> None:
    home.publish(os.path.join(_folder(host, session), marker), b"")


def withdraw(host: str, session: str, marker: str) -> None:
    home.discard(os.path.join(_folder(host, session), marker))


def withdraw_all(host: str, session: str) -> None:
    try:
        for marker in os.listdir(_folder(host, session)):
            withdraw(host, session, marker)
        os.rmdir(_folder(host, session))
    except OSError:
        return  # there were none, or a late call has just added one


def is_held(host: str, session: str, marker: str) -> bool:
    return os.path.exists(os.path.join(_folder(host, session), marker))


def _folder(host: str, session: str) -> str:
    return home.path("tickets", f"{home.file_name(host)}.{home.file_name(session)}")
