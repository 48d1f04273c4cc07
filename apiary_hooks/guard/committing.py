"""Commits one agent's changes and nothing else.

`git commit` reads HEAD when it starts, so a tree prepared a moment earlier would silently undo a
commit that landed in between. This builds the commit itself, and moves the branch only if it is
still where it was.
"""

from __future__ import annotations

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from apiary_hooks.errors import RefusedError
from apiary_hooks.guard import merging, snapshots, tree
from apiary_hooks.guard.snapshots import ABSENT
from apiary_hooks.guard.tree import Contents
from apiary_hooks.workspace import git, git_files

INSIDE_COMMIT = "APIARY_COMMITTING"

_ATTEMPTS = 20
_INDEX_PATIENCE = 30
_OPERATIONS = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")

Steps = dict[str, list[tuple[str, str]]]


def commit(root: str, steps: Steps, message: str) -> tuple[str, list[str]]:
    """The new commit, and the paths in it."""
    git_folder = Path(git_files.git_folder(root) or "")
    if any((git_folder / name).exists() for name in _OPERATIONS):
        raise RefusedError("A merge or rebase is under way here. Finish it with git first.")
    for _ in range(_ATTEMPTS):
        with tempfile.TemporaryDirectory(prefix="apiary-", dir=git_folder) as folder:
            attempt = _Attempt(root, git_folder, Path(folder))
            if made := attempt.run(steps, message):
                return made
    raise RefusedError("The branch kept moving, so nothing was committed. Try again.")


class _Attempt:
    def __init__(self, root: str, git_folder: Path, scratch: Path) -> None:
        self._root, self._index, self._scratch = root, git_folder / "index", scratch
        self._env = {
            "GIT_INDEX_FILE": str(scratch / "index"),
            INSIDE_COMMIT: "1",
            "GIT_EDITOR": ":",
        }
        self._head = self._current_head()
        self._wholly_ours: set[str] = set()

    def run(self, steps: Steps, message: str) -> tuple[str, list[str]] | None:
        """None if the branch moved meanwhile."""
        self._copy_index()  # for its cached file times, which spare the hooks reading every file
        self._git("read-tree", *(["--reset", self._head] if self._head else ["--empty"]))
        base = self._git("write-tree")
        self._stage(self._merged(steps))
        if (prepared := self._git("write-tree")) == base:
            raise RefusedError("Your changes are already committed. See `apiary changes`.")
        others = set(tree.status(self._root, patience=None).dirty) - self._wholly_ours
        text = self._run_hooks(message)
        result = self._git("write-tree")
        if swept := sorted(others & set(self._differences(prepared, result))):
            raise RefusedError(
                f"Nothing was committed: a git hook staged {swept[0]}, which holds changes that "
                "are not yours. Commit after their owner does, or use `apiary adopt PATH`."
            )
        signs = self._git("config", "--bool", "commit.gpgSign", also_fine=1) == "true"
        options = [*["-S"] * signs, *(["-p", self._head] if self._head else [])]
        oid = self._git("commit-tree", *options, result, stdin=text.encode() + b"\n")
        changed = self._differences(base, result)
        if not self._land(oid, changed, subject=text.partition("\n")[0]):
            return None
        with suppress(git.GitError):  # as in git, it cannot undo the commit
            git.run(self._root, "hook", "run", "--ignore-missing", "post-commit", patience=None)
        return oid, sorted(changed)

    def _merged(self, steps: Steps) -> dict[str, str]:
        in_head = self._in_index(list(steps))
        merged = {}
        for path, own in steps.items():
            contents = Contents(self._root, path)
            state = merging.replay(contents, in_head.get(path, ABSENT), own)
            if not (stored := state and self._store(path, contents, state)):
                raise RefusedError(
                    f"Nothing was committed: your change to {path} overlaps someone else's "
                    "uncommitted one, or cannot be separated from it. See `apiary changes --diff`. "
                    "If a command of yours rewrote it, add --inferred. Otherwise commit after they "
                    "do, or take theirs over with `apiary adopt PATH`."
                )
            merged[path] = stored
            if state == contents.current:
                self._wholly_ours.add(path)
        return merged

    def _run_hooks(self, message: str) -> str:
        file = self._scratch / "COMMIT_EDITMSG"
        file.write_text(message + "\n", encoding="utf-8")
        hooks: dict[str, list[str]] = {
            "pre-commit": [],
            "prepare-commit-msg": [str(file), "message"],
            "commit-msg": [str(file)],
        }
        for name, arguments in hooks.items():
            try:
                self._git("hook", "run", "--ignore-missing", name, "--", *arguments)
            except git.GitError as error:
                raise RefusedError(f"Nothing was committed: the {name} {error}") from error
        return self._git("stripspace", stdin=file.read_bytes())

    def _land(self, oid: str, changed: dict[str, tuple[str, str]], subject: str) -> bool:
        """Under git's own index lock, so that no `git commit` meets a new HEAD and an old index."""
        with _locked(self._index):
            if self._current_head() != self._head:
                return False
            self._copy_index()
            staged = self._in_index(list(changed))
            self._stage({p: self._restaged(p, staged.get(p, ABSENT), *changed[p]) for p in changed})
            try:
                self._git("update-ref", "-m", f"commit: {subject}", "HEAD", oid, self._head)
            except git.GitError:
                if self._current_head() == self._head:
                    raise
                return False
            os.replace(self._env["GIT_INDEX_FILE"], self._index)
            return True

    def _restaged(self, path: str, staged: str, old: str, new: str) -> str:
        """What was staged of a file stays staged, on top of the new commit."""
        if staged in (old, new):
            return new
        contents = Contents(self._root, path)
        state = merging.replay(contents, staged, [(old, new)])
        return (state and self._store(path, contents, state)) or new

    def _store(self, path: str, contents: Contents, state: str) -> str | None:
        """Put a content into git, and return its state there."""
        mode = snapshots.mode_of(state)
        if state == ABSENT or ":@" in state:
            return state
        if (content := contents.of(state)) is not None:
            filters = "--no-filters" if mode == snapshots.SYMLINK else f"--path={path}"
            return tree.git_state(
                mode, self._git("hash-object", "-w", filters, "--stdin", stdin=content)
            )
        if state == contents.current:  # too large to have been read
            return tree.git_state(mode, self._git("hash-object", "-w", "--", path))
        return None

    def _stage(self, states: dict[str, str]) -> None:
        trusts_modes = self._git("config", "--bool", "core.fileMode", also_fine=1) != "false"
        known = {} if trusts_modes else self._in_index(list(states))
        for path, state in sorted(states.items(), key=lambda item: item[1] != ABSENT):
            if state == ABSENT:
                self._git("update-index", "--force-remove", "--", path)
            else:
                mode = snapshots.mode_of(known.get(path, state))
                entry = (mode, state.partition("@")[2], path)
                self._git("update-index", "--add", "--replace", "--cacheinfo", *entry)

    def _in_index(self, paths: list[str]) -> dict[str, str]:
        entries = (line.partition("\t") for line in self._git("ls-files", "-sz").split("\0"))
        wanted = set(paths)
        return {
            path: tree.git_state(*info.split()[:2]) for info, _, path in entries if path in wanted
        }

    def _differences(self, old: str, new: str) -> dict[str, tuple[str, str]]:
        fields = self._git("diff-tree", "-r", "-z", "--no-renames", old, new).split("\0")[:-1]
        changed = {}
        for info, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_oid, new_oid, _ = info[1:].split()
            changed[path] = (tree.git_state(old_mode, old_oid), tree.git_state(new_mode, new_oid))
        return changed

    def _copy_index(self) -> None:
        if self._index.exists():
            shutil.copy2(self._index, self._env["GIT_INDEX_FILE"])

    def _current_head(self) -> str:
        return self._git("rev-parse", "-q", "--verify", "HEAD", also_fine=1)

    def _git(self, *arguments: str, stdin: bytes = b"", also_fine: int = 0) -> str:
        printed = git.run(
            self._root, *arguments, stdin=stdin, env=self._env, patience=None, also_fine=also_fine
        )
        return os.fsdecode(printed).removesuffix("\n")


@contextmanager
def _locked(index: Path) -> Iterator[None]:
    lock = index.with_name("index.lock")
    deadline = time.monotonic() + _INDEX_PATIENCE
    while True:
        try:
            lock.touch(exist_ok=False)
            break
        except FileExistsError as error:
            if time.monotonic() > deadline:
                raise RefusedError(
                    f"Nothing was committed: {lock} exists. If git is not running, delete it."
                ) from error
            time.sleep(0.02)
    try:
        yield
    finally:
        lock.unlink()
