"""Merges checkouts as they stand, uncommitted work included, in a scratch object store."""

import os
import shutil
import tempfile
from itertools import combinations
from pathlib import Path

from apiary_hooks.workspace import git, git_files

_NOBODY = {
    f"GIT_{role}_{field}": "apiary"
    for role in ("AUTHOR", "COMMITTER")
    for field in ("NAME", "EMAIL")
}


def conflicts(roots: list[str]) -> list[tuple[str, str, list[str]]]:
    """Each pair of checkouts that would not merge cleanly, with the paths in conflict."""
    folders = {root: Path(folder) for root in roots if (folder := git_files.git_folder(root))}
    stores = {os.path.join(git_files.common_folder(str(f)), "objects") for f in folders.values()}
    with tempfile.TemporaryDirectory() as scratch:
        env = _NOBODY | {
            "GIT_OBJECT_DIRECTORY": scratch,
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": os.pathsep.join(stores),
            "GIT_INDEX_FILE": os.path.join(scratch, "index"),
        }
        commits = {root: _as_commit(root, folder, env) for root, folder in folders.items()}
        merge = ("merge-tree", "--write-tree", "--allow-unrelated-histories", "--name-only")
        found = []
        for one, other in combinations(commits, 2):
            pair = ("--no-messages", "-z", commits[one], commits[other])
            if paths := git.text(one, *merge, *pair, env=env, also_fine=1).split("\0")[1:-1]:
                found.append((one, other, paths))
    return found


def _as_commit(root: str, git_folder: Path, env: dict[str, str]) -> str:
    Path(env["GIT_INDEX_FILE"]).unlink(missing_ok=True)
    if (git_folder / "index").exists():
        shutil.copy2(git_folder / "index", env["GIT_INDEX_FILE"])
    git.text(root, "add", "--all", env=env)
    head = git.text(root, "rev-parse", "-q", "--verify", "HEAD", env=env, also_fine=1)
    parents = ["-p", head] if head else []
    tree = git.text(root, "write-tree", env=env)
    return git.text(root, "commit-tree", *parents, tree, env=env)
