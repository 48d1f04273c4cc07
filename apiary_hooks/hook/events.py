"""Sorts every host's events into the same moments and five actions."""

import json
from typing import Any, NamedTuple

from apiary_hooks.errors import InputError
from apiary_hooks.hosts import catalog
from apiary_hooks.hosts.model import ACTIONS, Dialect, EventRow, HostTool, session_key
from apiary_hooks.hosts.shapes import lookup, lookup_text

MAX_PAYLOAD = 16 * 1024 * 1024
MAX_SESSION = 180

# What the waker finds out about a session, and tells in its host's place.
LEFT, INTERRUPTED, ANSWERED = "apiary.left", "apiary.interrupted", "apiary.answered"
_OWN_ROWS = (
    EventRow(LEFT, "end"),
    EventRow(INTERRUPTED, "turn_end", interrupts=True),
    EventRow(ANSWERED, "heartbeat"),
)


class Event(NamedTuple):
    name: str
    row: EventRow
    actions: tuple[str, ...]
    session: str
    parent_session: str | None
    running_subagents: list[str] | None
    cwd: str | None
    tool: HostTool | None
    tool_name: str
    own_tool: str | None  # the name of a tool of apiary's MCP server
    arguments: Any
    payload: dict[str, Any]


def parse(raw: bytes) -> dict[str, Any]:
    if len(raw) > MAX_PAYLOAD:
        raise InputError(
            f"The payload is too large (over {MAX_PAYLOAD >> 20} MB), so this call was not "
            "checked. Write a file of that size in parts."
        )
    try:
        payload = json.loads(raw)
    except (ValueError, RecursionError) as error:
        problem = f"cut off or not JSON ({error})" if raw.strip() else "empty"
    else:
        if isinstance(payload, dict):
            return payload
        problem = "not a JSON object"
    raise InputError(f"The payload is {problem}. The hook needs the host's JSON on standard input.")


def real_host(entry: Dialect, payload: dict[str, Any]) -> Dialect:
    """The host that sent a payload. Some hosts run another's entries as well as their own."""
    for name, telltale in entry.borrowed_by.items():
        if telltale in payload:
            # Should the owner ever gain this field, its own variable still gives it away.
            session = lookup_text(payload, entry.payload.session)
            if session is None or session != entry.shell_session():
                return catalog.load(name)
    return entry


def classify(dialect: Dialect, event_name: str | None, payload: dict[str, Any]) -> Event:
    fields = dialect.payload
    name = lookup_text(payload, fields.event) or event_name or ""
    row = _find_row(dialect, name, payload)
    root = lookup_text(payload, fields.session)
    session = session_key(root or "", lookup_text(payload, fields.subagent))
    if not root or len(session) > MAX_SESSION:
        raise InputError(
            f"The {name} payload has no session id of up to {MAX_SESSION} characters in "
            f"{' or '.join(fields.session)}. Check that this entry names the right dialect."
        )
    parent = root if session != root else lookup_text(payload, fields.parent)
    tool = (row.moment != "asking" and lookup_text(payload, fields.tool)) or ""
    own = (tool.removeprefix(x) for x in dialect.mcp.tool_prefixes if tool.startswith(x))
    return Event(
        name=name,
        row=row,
        actions=ACTIONS[row.moment],
        session=session,
        parent_session=parent if parent != session else None,
        running_subagents=_sessions_of(lookup(payload, fields.running_subagents), root),
        cwd=lookup_text(payload, fields.cwd),
        tool=dialect.tools.get(tool),
        tool_name=tool,
        own_tool=next(own, None),
        arguments=decoded(lookup(payload, fields.arguments)),
        payload=payload,
    )


def _find_row(dialect: Dialect, name: str, payload: dict[str, Any]) -> EventRow:
    for row in (*dialect.events, *_OWN_ROWS):
        if row.name.lower() == name.lower() and all(
            (found := lookup(payload, [field])) is not None and wanted in ("*", found)
            for field, wanted in (row.when or {}).items()
        ):
            return row
    problem = f"Unknown event {name!r:.40}" if name else "No event was named"
    raise InputError(
        f"{problem} for the dialect {dialect.name}. Run `apiary install` to correct the entry, "
        "or remove it."
    )


def _sessions_of(listed: Any, root: str) -> list[str] | None:
    if not isinstance(listed, list):
        return None
    return [session_key(root, lookup_text(item, ["id"])) for item in listed]


def decoded(arguments: Any, opening: str = "{") -> Any:
    """Some hosts send a tool's arguments, or a part of its result, as JSON text."""
    is_json = isinstance(arguments, str) and arguments.startswith(opening)
    try:
        return json.loads(arguments) if is_json else arguments
    except (RecursionError, ValueError):
        return arguments
