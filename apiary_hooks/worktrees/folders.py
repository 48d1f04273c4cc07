"""Makes a worktree ready for work, and removes one without losing anything."""

import filecmp
import os
import re
import shutil
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from apiary_hooks.errors import RefusedError
from apiary_hooks.text import real_path, some_paths
from apiary_hooks.workspace import build_folders, git, secret_files, status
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
    """Undo `add`, unless someone has committed there meanwhile."""
    start = repository.tips.get(branch) or repository.tips[repository.require_main()]
    if not repository.contains(start, git.text(root, "rev-parse", "HEAD")):
        return
    git.text(repository.root, "worktree", "remove", "--force", root)
    if branch not in repository.tips:
        git.text(repository.root, "branch", "-D", branch)
    _remove_if_empty(Path(root).parent)


def reason_to_keep(repository: Repository, root: str) -> str:
    if left := uncommitted(root):
        return f"it has uncommitted changes in {some_paths(left)}"
    source = repository.checkout.main_root
    precious = map(real_path, sorted({*_unseen_by_git(root), *_included(root, source)}))
    if unlike := [x for x in precious if x not in filecmp.cmpfiles(root, source, [x], False)[0]]:
        return f"git does not keep its {some_paths(unlike)}, and the main checkout has no copy"
    return ""


def remove(repository: Repository, root: str, branch: str) -> None:
    """Git itself refuses if a file or the branch has changed meanwhile."""
    main_root = repository.checkout.main_root
    git.text(main_root, "worktree", "remove", root)
    git.text(main_root, "update-ref", "-d", f"refs/heads/{branch}", repository.tips[branch])
    _remove_if_empty(Path(root).parent)


def _unseen_by_git(root: str) -> Iterator[str]:
    """Ignored files that no tool seems to have made, and those whose changes git overlooks."""
    for path in status.all_ignored(root, timeout=None):
        folder = Path(root, real_path(path))
        if build_folders.holds(path) or any((folder / x).exists() for x in build_folders.MARKERS):
            continue
        inside = (x.relative_to(root).as_posix() for x in folder.rglob("*") if x.is_file())
        for file in inside if path.endswith("/") else [path] * (not folder.is_symlink()):
            is_made = build_folders.holds(file) or build_folders.is_output(file)
            yield from [file] if secret_files.is_secret(file) or not is_made else []
    for line in status.split(git.run(root, "ls-files", "-v", "-z", timeout=None)):
        if (line[0] == "S" or line[0].islower()) and Path(root, real_path(line[2:])).exists():
            yield line[2:]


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
