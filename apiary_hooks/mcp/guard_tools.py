"""Tools for uncommitted work. Each is confined to the caller's checkout."""

from apiary_hooks.api import changes as api
from apiary_hooks.api import commits, recovery, versions
from apiary_hooks.api.views import View
from apiary_hooks.api.visit import Result
from apiary_hooks.errors import InputError, RefusedError
from apiary_hooks.mcp.tool import Call, compact_json, refuse_with, tool

_MAX_CHARACTERS = 30_000


@tool(read_only=True)
def changes(call: Call, agent: str = "", diff: bool = False, conflicts: bool = False) -> str:
    """Uncommitted changes by owner, or merge conflicts with other checkouts."""
    with call.visit() as visit:
        if conflicts:
            refuse_with("conflicts", agent=agent or None, diff=diff)
            return _rows(api.conflicts(visit).conflicts, "No conflicts are forecast.")
        return _rows(api.listing(visit, agent, with_diff=diff), "No uncommitted changes.")


@tool()
def adopt(call: Call, paths: list[str] | None = None, agent: str = "") -> str:
    """Take over another agent's uncommitted changes."""
    if not (paths or agent):
        raise InputError("Nothing was adopted. Give paths, or the agent whose changes you want.")
    with call.visit() as visit:
        return api.adopt(visit, paths or [], agent).text


@tool()
def restore(
    call: Call,
    paths: list[str] | None = None,
    agent: str = "",
    version: int | None = None,
    list: bool = False,
    discard: bool = False,
) -> str:
    """Bring back lost uncommitted work, list its versions, or discard your own."""
    if not (paths or agent or version or list or discard):
        raise InputError("Nothing was restored. Give paths or an agent; list=true shows versions.")
    with call.visit() as visit:
        if discard:
            refuse_with("discard", agent=agent or None, version=version, list=list)
            return _text(recovery.discard(visit, paths or [], previews=False))
        if list:
            found = versions.listing(visit, paths or [], agent, version, with_diff=False)
            return _rows(found, "No versions are recorded.")
        return _text(recovery.restore(visit, paths or [], agent, version, previews=False))


@tool()
def commit(call: Call, message: str, paths: list[str] | None = None, inferred: bool = False) -> str:
    """Git-commit only your own changes."""
    with call.visit() as visit:
        return commits.commit(visit, message, paths or [], inferred=inferred).text


def _text(result: Result) -> str:
    if not result.ok:
        raise RefusedError(result.text)
    return result.text


def _rows(rows: list[View], empty: str) -> str:
    text = "\n".join(
        compact_json({k: v for k, v in row.items() if v not in ([], None)}) for row in rows
    )
    if len(text) > _MAX_CHARACTERS:
        text = f"{text[:_MAX_CHARACTERS]}\n(Cut short. Narrow it to one agent.)"
    return text or empty
