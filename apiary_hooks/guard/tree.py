"""A working tree as git sees it, and the contents that states stand for."""

from __future__ import annotations

import os
import time

from apiary_hooks.guard import snapshots
from apiary_hooks.guard.snapshots import ABSENT
from apiary_hooks.record import Record
from apiary_hooks.redaction import redact
from apiary_hooks.text import storable
from apiary_hooks.workspace import git

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

MAX_SECONDS = 0.6

_MAX_PATHSPECS = 200
_STATUS = ("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames")


class Entry(Record):
    code: str  # as in `git status --short`, with a dot for unchanged
    in_head: str  # a state

    @property
    def is_untracked(self) -> bool:
        return self.code == "??"

    @property
    def is_staged(self) -> bool:
        return self.code[0] not in ".?"

    @property
    def is_unstaged(self) -> bool:
        return self.code[1] not in ".?"


class Status(Record):
    head: str  # empty before the first commit
    dirty: dict[str, Entry]  # by path from the root


def status(
    folder: str, pathspecs: Sequence[str] = (), patience: float | None = git.PATIENCE
) -> Status:
    arguments = (*_STATUS, "--untracked-files=all", "--ignore-submodules=all", "--", *pathspecs)
    found = Status(head="", dirty={})
    for line in os.fsdecode(git.run(folder, *arguments, patience=patience)).split("\0"):
        if line.startswith("# branch.oid ") and not line.endswith("(initial)"):
            found.head = line.split()[2]
        elif line.startswith("? ") and not line.endswith("/"):  # else a repository of its own
            found.dirty.setdefault(line[2:], Entry(code="??", in_head=ABSENT))
        elif line.startswith("1 "):
            _, code, _, mode, _, _, oid, _, path = line.split(" ", 8)
            found.dirty[path] = Entry(code=code, in_head=git_state(mode, oid))
        elif line.startswith("u "):
            _, code, _, _, mode, _, _, _, oid, _, path = line.split(" ", 10)
            found.dirty[path] = Entry(code=code, in_head=git_state(mode, oid))
    return found


def status_of(root: str, paths: Sequence[str], patience: float | None = git.PATIENCE) -> Status:
    """At least these paths; all of them if they are many."""
    few = len(paths) <= _MAX_PATHSPECS
    return status(root, [f":(literal){path}" for path in paths if few], patience)


def is_ignored(root: str, path: str) -> bool:
    asked = os.fsencode(f"./{path}")  # or a leading colon would make it a pattern
    return bool(git.run(root, "check-ignore", "-z", "--stdin", stdin=asked, also_fine=1))


def git_state(mode: str, oid: str) -> str:
    return f"{mode}:@{oid}" if int(mode) else ABSENT


def is_recordable(path: str) -> bool:
    return storable(path) == path and not redact(path)[1]


class Keeper:
    """Reads files, keeping what it may until its time is up, and notes what it could not keep."""

    def __init__(self, root: str, seconds: float = MAX_SECONDS) -> None:
        self._root = root
        self._deadline = time.monotonic() + seconds
        self.missed: list[str] = []

    def states(self, paths: Iterable[str]) -> dict[str, str]:
        states = {}
        for path in filter(is_recordable, paths):
            if time.monotonic() > self._deadline:
                self.missed.append(path)
                continue
            states[path], content = snapshots.read(os.path.join(self._root, path))
            if content is not None and not snapshots.is_secret(path):
                snapshots.keep(states[path], content)
            elif ":~" in states[path]:
                self.missed.append(path)
        return states


class Contents:
    """Looks up the states of one path."""

    def __init__(self, root: str, path: str) -> None:
        self._root, self._path = root, path
        self.current, content = snapshots.read(os.path.join(root, path))
        self._known = {
            ABSENT: b"",
            self.current: content or (b"" if self.current == ABSENT else None),
        }

    def of(self, state: str) -> bytes | None:
        if state not in self._known:
            self._known[state] = self._from_git(state) if ":@" in state else snapshots.load(state)
        return self._known[state]

    def plain(self, state: str) -> str:
        """The same state in the form that a file on disk gets, so that the two compare."""
        if ":@" not in state or (content := self.of(state)) is None:
            return state
        return self.add(snapshots.mode_of(state), content)

    def add(self, mode: str, content: bytes) -> str:
        state = f"{mode}:{snapshots.digest(content)}"
        self._known[state] = content
        return state

    def _from_git(self, state: str) -> bytes | None:
        oid = state.partition("@")[2]
        # Filters give the bytes that a checkout would write, line ends included.
        is_link = snapshots.mode_of(state) == snapshots.SYMLINK
        how = ["blob"] if is_link else ["--filters", f"--path={self._path}"]
        try:
            return git.run(self._root, "cat-file", *how, oid)
        except git.GitError:
            return None
