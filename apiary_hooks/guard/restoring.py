"""Chooses kept versions, and puts them back."""

from __future__ import annotations

import os
from pathlib import Path

from apiary_hooks.errors import RefusedError
from apiary_hooks.guard import ledger, merging, snapshots, survival
from apiary_hooks.guard.ledger import Version
from apiary_hooks.guard.snapshots import ABSENT
from apiary_hooks.guard.tree import Contents, Status
from apiary_hooks.workspace.targets import contains


def is_kept(state: str) -> bool:
    return state == ABSENT or snapshots.has(state)


def choose(root: str, versions: list[Version], named: set[str], *, of_agent: bool) -> list[Version]:
    """At most one version of each file. `versions` are newest first.

    A file that was named gets its newest version that it does not hold now. Others get their
    newest only if work is missing from them, so that what was built on top of it stays.
    """
    by_path: dict[str, list[Version]] = {}
    for version in versions:
        by_path.setdefault(version.path, []).append(version)
    chosen = []
    for path, history in sorted(by_path.items()):
        contents = Contents(root, path)
        differing = [version for version in history if version.after_state != contents.current]
        if of_agent:
            differing = [version for version in differing if version is history[0]]
        if path not in named:
            differing = [v for v in differing[:1] if _is_missing(v, contents, of_agent=of_agent)]
        chosen += differing[:1]
    return chosen


def on_top_of_later_work(
    version: Version, history: list[Version], contents: Contents, status: Status
) -> str:
    """The state to restore: the lost lines put into the file as it is now, where they fit."""
    has_moved_on = version.path in status.dirty or version.head != status.head
    if version.status != "lost" or not has_moved_on:
        return version.after_state
    steps = merging.steps_of(ledger.run_ending_in(history, version)[::-1])
    return merging.replay(contents, contents.current, steps) or version.after_state


def put(root: str, path: str, state: str, content: bytes) -> None:
    file = Path(root, path)
    if not contains(root, os.path.realpath(file.parent)) or (
        file.is_dir() and not file.is_symlink()
    ):
        raise RefusedError(f"A folder or a link is in the way of {path}. Move it and try again.")
    draft = file.with_name(f".apiary-{os.getpid()}.tmp")
    try:
        if state == ABSENT:
            file.unlink(missing_ok=True)
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        if (mode := snapshots.mode_of(state)) == snapshots.SYMLINK:
            draft.symlink_to(os.fsdecode(content))
        else:
            draft.write_bytes(content)
            rights = (file if file.is_file() else draft).stat().st_mode & 0o666
            draft.chmod(rights | (rights & 0o444) >> 2 if mode == snapshots.EXECUTABLE else rights)
        draft.replace(file)
    except OSError as error:
        raise RefusedError(
            f"{path} cannot be written ({error}). Correct that and retry."
        ) from error


def _is_missing(version: Version, contents: Contents, *, of_agent: bool) -> bool:
    if version.status != "open":
        return version.status == "lost"
    return of_agent and survival.share_in(version, contents, contents.current) < 1
