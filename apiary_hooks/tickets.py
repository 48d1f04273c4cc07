"""Marks that the hook leaves before a call to apiary's MCP server, by which that knows the caller.

A ticket lies among the session's notes, so one for a call that never ran goes at the turn's end.
"""

from __future__ import annotations

import json

from apiary_hooks.guard.notes import Drawer, Note


def for_call(call_id: str | None, tool: str, arguments: object) -> str:
    """Named for the host's id of the call or, without one, for all that both sides see of it."""
    return "mcp-" + Drawer.key_for(call_id or json.dumps([tool, arguments or {}], sort_keys=True))


def issue(host: str, session: str, ticket: str) -> None:
    Drawer(host, session).put(ticket, Note([]))


def withdraw(host: str, session: str, ticket: str) -> None:
    Drawer(host, session).take(ticket)


def is_held(host: str, session: str, ticket: str) -> bool:
    return Drawer(host, session).has(ticket)
