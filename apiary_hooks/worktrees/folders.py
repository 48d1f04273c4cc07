"""Makes a worktree ready for work, and removes one without losing anything."""

import filecmp
import os
import re
import shutil
import unicodedata
from pathlib import Path

from apiary_hooks.errors import RefusedError
from apiary_hooks.text import real_path, some_paths
from apiary_hooks.workspace import git, secret_files, status
from apiary_hooks.worktrees import commands
from apiary_hooks.worktrees.repository import Repository, uncommitted

INCLUDE = ".worktreeinclude"

_MAX_WORDS = 40  # characters of a title in a branch's name


def branch_for(task_id: str, title: str) -> str:
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
    return "-".join([task_id, *re.findall("[a-z0-9]+", plain[:_MAX_WORDS])])


def add(repository: Repository, branch: str) -> str:
    """Beside the main checkout, where no tool that walks that one meets it."""
    main_root = Path(repository.checkout.main_root)
    folder = main_root.with_name(f"{main_root.name}.worktrees") / branch.replace("/", "-")
    if os.path.lexists(folder):
        raise RefusedError(f"{folder} is in the way, so nothing was started. Move it.")
    start = ["--no-track", "-b", branch, str(folder), f"refs/heads/{repository.require_main()}"]
    is_new = branch not in repository.tips
    git.text(repository.root, "worktree", "add", *(start if is_new else [str(folder), branch]))
    return os.path.realpath(folder)


def prepare(repository: Repository, root: str, setup: str, log: Path) -> str:
    """Returns how the set-up failed, if it did."""
    source = repository.checkout.main_root
    for path in map(real_path, _included(source)):
        copy = Path(root, path)
        if not os.path.lexists(copy) and copy.parent.resolve().is_relative_to(root):
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(Path(source, path), copy, follow_symlinks=False)
    return commands.failure_of(setup, root, log)


def take_back(repository: Repository, root: str, branch: str) -> None:
    """Undo `add`."""
    git.text(repository.root, "worktree", "remove", "--force", root)
    if branch not in repository.tips:
        git.text(repository.root, "branch", "-D", branch)
    _remove_if_empty(Path(root).parent)


def reason_to_keep(repository: Repository, root: str) -> str:
    if left := uncommitted(root):
        return f"it has uncommitted changes in {some_paths(left)}"
    source = repository.checkout.main_root
    secrets = filter(secret_files.is_secret, status.all_ignored(root, timeout=None))
    precious = [real_path(path) for path in {*secrets, *_included(root, source)}]
    if unlike := [x for x in precious if x not in filecmp.cmpfiles(root, source, [x], False)[0]]:
        return f"the main checkout has no copy of its ignored {some_paths(unlike)}"
    return ""


def remove(repository: Repository, root: str, branch: str) -> None:
    """Git itself refuses if a file or the branch has changed meanwhile."""
    main_root = repository.checkout.main_root
    git.text(main_root, "worktree", "remove", root)
    git.text(main_root, "update-ref", "-d", f"refs/heads/{branch}", repository.tips[branch])
    _remove_if_empty(Path(root).parent)


def _included(root: str, listed_in: str = "") -> list[str]:
    """The ignored files that `.worktreeinclude` names."""
    if not (listing := Path(listed_in or root, INCLUDE)).is_file():
        return []
    asked = ("ls-files", "-z", "--others", "--ignored", f"--exclude-from={listing}")
    named = [x for x in status.split(git.run(root, *asked, timeout=None)) if not x.endswith("/")]
    return sorted(status.ignored(root, named, timeout=None))


def _remove_if_empty(folder: Path) -> None:
    if folder.name.endswith(".worktrees") and not any(folder.iterdir()):
        folder.rmdir()
