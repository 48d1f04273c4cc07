"""A working tree as git sees it. Paths are from its root, in the form of `storable_path`."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from apiary_hooks.text import real_path, storable_path
from apiary_hooks.workspace import git, git_files

ABSENT = "absent"

_MAX_PATHSPECS = 200
_STATUS = ("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames")


class StatusEntry(NamedTuple):
    code: str  # as in `git status --short`, with a dot for unchanged
    in_head: str  # MODE:@OID, or ABSENT
    in_index: str

    @property
    def is_untracked(self) -> bool:
        return self.code == "??"

    @property
    def is_staged(self) -> bool:
        return self.code[0] not in ".?"

    @property
    def is_unstaged(self) -> bool:
        return self.code[1] not in ".?"


@dataclass
class Status:
    """What `git status` says."""

    head: str  # empty before the first commit
    dirty: dict[str, StatusEntry]
    nested: Sequence[str] = ()  # untracked folders that are checkouts of their own


def read(folder: str, pathspecs: Sequence[str] = (), timeout: float | None = git.TIMEOUT) -> Status:
    found = Status(head="", dirty={})
    untracked = StatusEntry(code="??", in_head=ABSENT, in_index=ABSENT)
    for line in _status_lines(folder, pathspecs, timeout):
        if line.startswith("# branch.oid ") and not line.endswith("(initial)"):
            found.head = line.split()[2]
        elif line.startswith("? ") and line.endswith("/"):
            found.nested = [*found.nested, line[2:]]
        elif line.startswith("? "):
            found.dirty.setdefault(line[2:], untracked)
        elif line.startswith("1 "):
            _, code, _, mode, staged_mode, _, oid, staged_oid, path = line.split(" ", 8)
            staged = blob(staged_mode, staged_oid)
            found.dirty[path] = StatusEntry(code=code, in_head=blob(mode, oid), in_index=staged)
        elif line.startswith("u "):
            _, code, _, _, mode, _, _, _, oid, _, path = line.split(" ", 10)
            found.dirty[path] = StatusEntry(code=code, in_head=blob(mode, oid), in_index=ABSENT)
    return found


def _status_lines(folder: str, pathspecs: Sequence[str], timeout: float | None) -> list[str]:
    """Git's untracked cache serves only a listing like the person's, with new folders unopened."""

    def ask(untracked: str, within: Sequence[str]) -> list[str]:
        options = (f"--untracked-files={untracked}", "--ignore-submodules=all", "--", *within)
        return split(git.run(folder, *_STATUS, *options, timeout=timeout))

    if pathspecs or not git_files.is_large(folder):
        return ask("all", pathspecs)
    lines = ask("normal", ())
    new = {line for line in lines if line.startswith("? ") and line.endswith("/")}
    if len(new) > _MAX_PATHSPECS:
        return ask("all", ())
    within = [f":(top,literal){real_path(line[2:])}" for line in new]
    return [line for line in lines if line not in new] + (ask("all", within) if new else [])


def of_paths(root: str, paths: Collection[str], timeout: float | None = git.TIMEOUT) -> Status:
    """At least these paths; all of them if they are many."""
    few = len(paths) <= _MAX_PATHSPECS
    return read(root, [f":(literal){real_path(path)}" for path in paths if few], timeout)


def ignored(root: str, paths: Collection[str], timeout: float | None = git.TIMEOUT) -> set[str]:
    asked = joined(f"./{path}" for path in paths)  # or a leading colon would make it a pattern
    arguments = ("check-ignore", "-z", "--stdin")
    found = git.run(root, *arguments, stdin=asked, also_fine=1, timeout=timeout) if asked else b""
    return {path.removeprefix("./") for path in split(found)}


def all_ignored(
    folder: str, pathspecs: Sequence[str] = (), timeout: float | None = git.TIMEOUT
) -> list[str]:
    """A folder that is ignored whole comes as one path with a slash."""
    options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory", "--full-name")
    return split(git.run(folder, "ls-files", *options, "--", *pathspecs, timeout=timeout))


def differences(root: str, old: str, new: str | None) -> dict[str, tuple[str, str]]:
    """The blobs of each path that differs between two trees, or one and the working tree."""
    compared = ("diff-tree", "-r", old, new) if new else ("diff-index", old)
    options = ("-z", "--no-renames")
    fields = split(git.run(root, compared[0], *options, *compared[1:], timeout=None))
    changed = {}
    for info, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_oid, new_oid, _ = info[1:].split()
        changed[path] = (blob(old_mode, old_oid), blob(new_mode, new_oid))
    return changed


def blob(mode: str, oid: str) -> str:
    return f"{mode}:@{oid}" if int(mode) else ABSENT


def split(printed: bytes) -> list[str]:
    """The items that git lists with `-z`."""
    return storable_path(os.fsdecode(printed)).split("\0")[:-1]


def joined(paths: Iterable[str]) -> bytes:
    """For git's `-z --stdin`."""
    return os.fsencode(real_path("".join(f"{path}\0" for path in paths)))
