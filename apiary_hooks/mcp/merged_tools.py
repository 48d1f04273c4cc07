"""Tools that stand for several verbs, which keeps the list short. succubus named some arguments."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Unpack

from pydantic import WithJsonSchema

from apiary_hooks.errors import InputError, RefusedError
from apiary_hooks.mcp.tool import compact_json
from apiary_hooks.verbs import (
    branches,
    changes,
    leases,
    plans,
    recovery,
    task_model,
    tasks,
    versions,
)
from apiary_hooks.verbs.arguments import Arg, SomePaths, refuse_with
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.plans import PlanStatus
from apiary_hooks.verbs.task_model import TaskFields

_MAX_WAIT = 50  # hosts give up on a call after about a minute
_MAX_LISTED, _MAX_CHARACTERS = 100, 30_000

Filter = Annotated[tasks.TaskFilter, WithJsonSchema({"type": "string"})]  # too many to list


def claim_files(
    ctx: Context,
    paths: SomePaths,
    ttl_sec: leases.Ttl | None = None,
    wait_sec: Annotated[int, Arg(between=(0, _MAX_WAIT))] = 0,
    task_id: str = "",
) -> str:
    """Lease files, folders or globs to edit, all or none, for this turn, ttl_sec or a task."""
    if task_id:
        refuse_with("task_id", wait_sec=wait_sec)
        return tasks.add_paths(ctx, task_id, paths, ttl_sec).text
    return leases.claim(ctx, paths, ttl_sec, wait=wait_sec).text


def task_list(ctx: Context, id: str = "", status: Filter | None = None) -> str:
    """List open tasks (or status: ready, all, done...), or show one."""
    if id:
        refuse_with("id", status=status)
        return tasks.show(ctx, id).text
    rows = tasks.listing(ctx, status or tasks.FILTERS[0])
    lines = [task_model.heading(row) for row in rows[:_MAX_LISTED]]
    if rest := len(rows[_MAX_LISTED:]):
        lines.append(f"({rest:,} more, which are less urgent or newer. Give a status.)")
    return "\n".join(lines) or "No task matches."


def task(ctx: Context, id: str = "", **fields: Unpack[TaskFields]) -> str:
    """Add a task, or update one by id. note: progress. priority: 1 (high) to 3. Lists replace."""
    if id:
        return tasks.update(ctx, id, **fields).text
    others: Any = fields
    return tasks.add(ctx, others.pop("title", ""), **others).text


def plan(
    ctx: Context,
    id: str = "",
    title: str | None = None,
    body_md: str | None = None,
    status: PlanStatus | None = None,
) -> str:
    """Show the team's plan, add one (title), or update one (id)."""
    if (title, body_md, status) != (None, None, None):
        if id:
            return plans.update(ctx, id, title, body_md, status).text
        if not title:
            raise InputError("Nothing was stored. Give a title for a new plan, or a plan's id.")
        return plans.add(ctx, title, body_md or "", status or "active").text
    others = [x for x in plans.listing(ctx) if not id and x["status"] != "active"]
    lines = [f"Also {x['id']} ({x['status']}): {x['title']}" for x in others[:_MAX_LISTED]]
    return "\n".join([plans.show(ctx, id).text, *lines])


def decisions(
    ctx: Context, id: str = "", title: str | None = None, body_md: str | None = None
) -> str:
    """List team decisions, show one (id), or record one (title)."""
    if id:
        refuse_with("id", title=title, body_md=body_md)
        return plans.decision(ctx, id).text
    if title or body_md:
        return plans.decide(ctx, title or "", body_md or "").text
    return plans.decisions(ctx).text


def list_changes(ctx: Context, agent: str = "", diff: bool = False, conflicts: bool = False) -> str:
    """Uncommitted changes by owner, or merge conflicts with other checkouts."""
    if conflicts:
        refuse_with("conflicts", agent=agent or None, diff=diff)
        return _rows(branches.conflicts(ctx).conflicts, "No conflicts are forecast.")
    return _rows(changes.listing(ctx, agent, diff), "No uncommitted changes.")


def restore(
    ctx: Context,
    paths: list[str] | None = None,
    agent: str = "",
    version: int | None = None,
    list: bool = False,
    discard: bool = False,
) -> str:
    """Bring back lost uncommitted work, list its versions, or discard your own."""
    if discard:
        refuse_with("discard", agent=agent or None, version=version, list=list)
        return _text(recovery.discard(ctx, paths or [], previews=False))
    if list:
        found = versions.listing(ctx, paths or [], agent, version, with_diff=False)
        return _rows(found, "No versions are recorded.")
    return _text(recovery.restore(ctx, paths or [], agent, version))


def _text(result: Result[Any]) -> str:
    if not result.ok:
        raise RefusedError(result.text)
    return result.text


def _rows(rows: Sequence[Mapping[str, Any]], empty: str) -> str:
    text = "\n".join(
        compact_json({k: v for k, v in row.items() if v not in ([], None)}) for row in rows
    )
    if len(text) > _MAX_CHARACTERS:
        text = f"{text[:_MAX_CHARACTERS]}\n(Cut short. Narrow it to one agent.)"
    return text or empty
