"""Merges main into a worker's branch for it, since a worker may edit files and seldom run git."""

import re
from contextlib import suppress
from pathlib import Path

from apiary_hooks.text import real_path
from apiary_hooks.workspace import git, git_files
from apiary_hooks.worktrees import landing
from apiary_hooks.worktrees.repository import uncommitted

_MESSAGE = "Merge the main branch, for apiary land"


def begin(root: str, main_commit: str) -> bool:
    """False if that is not safe, as there is uncommitted work."""
    if uncommitted(root):
        return False
    with suppress(git.GitError):  # as it should, on a conflict
        git.text(root, "merge", "--no-ff", "--no-commit", "-m", _MESSAGE, main_commit)
    return is_under_way(root)


def is_under_way(root: str) -> bool:
    folder = Path(git_files.git_folder(root) or "")
    is_ours = git_files.first_line(str(folder / "MERGE_MSG")) == _MESSAGE
    return is_ours and (folder / "MERGE_HEAD").exists()


def finish(root: str) -> bool:
    """Commits the files that were in conflict, if no marker is left in them. Other edits stay."""
    files = [Path(root, real_path(path)) for path in landing.unmerged(root)]
    texts = [file.read_bytes() for file in files if file.is_file()]
    if any(re.search(rb"(?m)^(<{7}|>{7}) ", text) for text in texts):
        return False
    if files:
        git.text(root, "add", "--all", "--", *(f":(literal){file}" for file in files))
    git.text(root, "commit", "--quiet", "-m", _MESSAGE)
    return True


def abort(root: str) -> None:
    git.text(root, "merge", "--abort")
