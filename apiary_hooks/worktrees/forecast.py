"""Tries merges of checkouts as they stand, uncommitted work included, and changes nothing."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from apiary_hooks.workspace import git, git_files, status

_NOBODY = {
    f"GIT_{role}_{field}": "apiary"
    for role in ("AUTHOR", "COMMITTER")
    for field in ("NAME", "EMAIL")
}


class Trial:
    """What it makes goes to a scratch store of objects."""

    def __init__(self, root: str, env: dict[str, str], timeout: float | None) -> None:
        self._root, self._env, self._timeout = root, env, timeout

    def commit_of(self, root: str) -> str:
        """A checkout's files as they are now."""
        index = Path(git_files.git_folder(root) or "", "index")
        Path(self._env["GIT_INDEX_FILE"]).unlink(missing_ok=True)
        if index.exists():
            shutil.copy2(index, self._env["GIT_INDEX_FILE"])
        self._git(root, "add", "--all")
        head = self._git(root, "rev-parse", "-q", "--verify", "HEAD")[0]
        tree = self._git(root, "write-tree")[0]
        return self._git(root, "commit-tree", *(["-p", head] if head else []), tree)[0]

    def merge(self, one: str, other: str) -> tuple[str, list[str]]:
        """The merged tree, and the paths in conflict."""
        how = ("--write-tree", "--allow-unrelated-histories", "--name-only", "--no-messages", "-z")
        tree, *paths = self._git(self._root, "merge-tree", *how, one, other)
        return tree, list(dict.fromkeys(filter(None, paths)))

    def changed_by(self, commit: str, main: str) -> set[str] | None:
        """Since it left the main branch. None if it never was on that."""
        if not (base := self._git(self._root, "merge-base", main, commit)[0]):
            return None
        return set(self._git(self._root, "diff-tree", "-r", "-z", "--name-only", base, commit))

    def _git(self, root: str, *arguments: str) -> list[str]:
        said = git.run(root, *arguments, env=self._env, timeout=self._timeout, also_fine=1)
        return status.split(said.removesuffix(b"\n") + b"\0")


@contextmanager
def trial(root: str, others: Iterable[str] = (), timeout: float | None = None) -> Iterator[Trial]:
    """`others` are the roots of any other clones that take part."""
    folders = filter(None, map(git_files.git_folder, [root, *others]))
    stores = {os.path.join(git_files.common_folder(folder), "objects") for folder in folders}
    with tempfile.TemporaryDirectory() as scratch:
        env = {
            "GIT_OBJECT_DIRECTORY": scratch,
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": os.pathsep.join(stores),
            "GIT_INDEX_FILE": os.path.join(scratch, "index"),
        }
        yield Trial(root, _NOBODY | env, timeout)
