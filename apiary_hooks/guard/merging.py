"""Carries one author's changes to a file over to another version of it."""

from __future__ import annotations

import tempfile
from pathlib import Path

from apiary_hooks.guard import snapshots
from apiary_hooks.guard.ledger import Version
from apiary_hooks.guard.snapshots import ABSENT
from apiary_hooks.guard.tree import Contents
from apiary_hooks.workspace import git


def steps_of(versions: list[Version]) -> list[tuple[str, str]]:
    """Each run of versions that nobody interrupted, as a state before and a state after."""
    steps: list[tuple[str, str]] = []
    for version in versions:
        joins = steps and steps[-1][1] == version.before_state
        steps.append((steps.pop()[0] if joins else version.before_state, version.after_state))
    return steps


def replay(contents: Contents, onto: str, steps: list[tuple[str, str]]) -> str | None:
    """The state that results. None if the steps overlap other changes, or were not kept."""
    state: str | None = onto
    for before, after in steps:
        state = state and _merge(contents, *map(contents.plain, (state, before, after)))
    return state


def _merge(contents: Contents, onto: str, before: str, after: str) -> str | None:
    if onto in (before, after):
        return after
    if before == after:
        return onto
    texts = [contents.of(state) for state in (onto, before, after)]
    if ABSENT in (onto, before, after) or None in texts:
        return None
    with tempfile.TemporaryDirectory() as folder:
        for name, text in zip("abc", texts, strict=True):
            Path(folder, name).write_bytes(text or b"")
        try:
            merged = git.run(folder, "merge-file", "--stdout", *"abc", patience=None)
        except git.GitError:
            return None
    changes_mode = snapshots.mode_of(before) != snapshots.mode_of(after)
    return contents.add(snapshots.mode_of(after if changes_mode else onto), merged)
