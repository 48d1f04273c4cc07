"""Works out which paths a memory is tied to. It looks at the caller's files."""

import os
from collections.abc import Iterable, Sequence

from apiary_hooks.knowledge.memory import changing, freshness
from apiary_hooks.knowledge.memory.entries import Memory, Tie
from apiary_hooks.verbs import recall
from apiary_hooks.verbs.context import Context
from apiary_hooks.workspace import targets


def for_new(ctx: Context, content: str, paths: Sequence[str]) -> list[Tie]:
    """The paths given or, without any, the files that the text names."""
    return typed(ctx, paths) if paths else from_root(ctx, files_named(ctx, content))


def for_corrected(ctx: Context, memory: Memory, content: str) -> list[Tie] | None:
    """The files that the old text named give way to those that the new one names."""
    if not (memory.project_id == ctx.project_id and ctx.checkout.is_present):
        return None
    (old,) = recall.ties(ctx, [memory.id])
    before, after = (freshness.paths_in(text) for text in (memory.content, content))
    kept = [tie for tie in old if tie.path in after or tie.path not in before]
    named = [path for path in files_named(ctx, content) if path not in before]
    return kept + from_root(ctx, named[: changing.MAX_TIES - len(kept)])


def typed(ctx: Context, paths: Sequence[str]) -> list[Tie]:
    ties = [freshness.tie(ctx.checkout, x.kind, x.path) for x in ctx.own_targets(paths)]
    for tie in (tie for tie in ties if tie.sketch is None and tie.kind != "glob"):
        ctx.caller.warn(f"There is no {tie.path} yet. If that is a slip, correct this memory.")
    return ties


def from_root(ctx: Context, paths: Iterable[str]) -> list[Tie]:
    """For paths that stand in a file, where a folder may lack its last slash."""
    ties = []
    for path in (path.lstrip("/") for path in paths):
        is_folder = os.path.isdir(os.path.join(ctx.checkout.root, path))
        target = targets.spelt(path.rstrip("/") + "/" if is_folder else path, ctx.checkout)
        ties.append(freshness.tie(ctx.checkout, target.kind, target.path))
    return ties


def files_named(ctx: Context, content: str) -> list[str]:
    named = freshness.paths_in(content[: changing.MAX_CONTENT]) if ctx.checkout.is_present else []
    files = [path for path in named if os.path.isfile(os.path.join(ctx.checkout.root, path))]
    return files[: changing.MAX_TIES]
