"""Tools for uncommitted work. Each is confined to the caller's checkout."""

from apiary_hooks.errors import InputError, RefusedError
from apiary_hooks.mcp.tool import ToolSession, compact_json, refuse_with, tool
from apiary_hooks.verbs import changes as api
from apiary_hooks.verbs import commits, recovery, versions
from apiary_hooks.verbs.context import Result
from apiary_hooks.verbs.views import View

_MAX_CHARACTERS = 30_000


@tool(read_only=True)
def changes(call: ToolSession, agent: str = "", diff: bool = False, conflicts: bool = False) -> str:
    """Uncommitted changes by owner, or merge conflicts with other checkouts."""
    with call.ctx() as ctx:
        if conflicts:
            refuse_with("conflicts", agent=agent or None, diff=diff)
            return _rows(api.conflicts(ctx).conflicts, "No conflicts are forecast.")
        return _rows(api.listing(ctx, agent, with_diff=diff), "No uncommitted changes.")


@tool()
def adopt(call: ToolSession, paths: list[str] | None = None, agent: str = "") -> str:
    """Take over another agent's uncommitted changes."""
    if not (paths or agent):
        raise InputError("Nothing was adopted. Give paths, or the agent whose changes you want.")
    with call.ctx() as ctx:
        return api.adopt(ctx, paths or [], agent).text


@tool()
def restore(
    call: ToolSession,
    paths: list[str] | None = None,
    agent: str = "",
    version: int | None = None,
    list: bool = False,
    discard: bool = False,
) -> str:
    """Bring back lost uncommitted work, list its versions, or discard your own."""
    if not (paths or agent or version or list or discard):
        raise InputError("Nothing was restored. Give paths or an agent; list=true shows versions.")
    with call.ctx() as ctx:
        if discard:
            refuse_with("discard", agent=agent or None, version=version, list=list)
            return _text(recovery.discard(ctx, paths or [], previews=False))
        if list:
            found = versions.listing(ctx, paths or [], agent, version, with_diff=False)
            return _rows(found, "No versions are recorded.")
        return _text(recovery.restore(ctx, paths or [], agent, version, previews=False))


@tool()
def commit(
    call: ToolSession, message: str, paths: list[str] | None = None, inferred: bool = False
) -> str:
    """Git-commit only your own changes."""
    with call.ctx() as ctx:
        return commits.commit(ctx, message, paths or [], inferred=inferred).text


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
