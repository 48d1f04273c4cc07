"""Puts a branch on top of the main one in a scratch worktree, tests it there, and moves main."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from apiary_hooks import home
from apiary_hooks.db.store import new_id
from apiary_hooks.errors import RefusedError
from apiary_hooks.text import some_paths
from apiary_hooks.workspace import git, git_files, status
from apiary_hooks.workspace.checkout import Checkout
from apiary_hooks.worktrees import commands, folders
from apiary_hooks.worktrees.repository import SCRATCH, Repository, uncommitted

_ATTEMPTS = 5
# Nothing of the person's may run or move because of a trial.
_PLAIN = ("-c", f"core.hooksPath={os.devnull}", "-c", "rebase.updateRefs=false", "-c", "gc.auto=0")


@dataclass
class Landing:
    commit: str = ""  # main's, afterwards
    commits: int = 0
    conflicts: list[str] = field(default_factory=list)
    failure: str = ""  # of the set-up or the test

    @property
    def has_failed(self) -> bool:
        return bool(self.conflicts or self.failure)


def land(checkout: Checkout, branch: str, setup: str, test: str) -> tuple[Repository, Landing]:
    """With the repository as it was when the landing began."""
    with _lock(Repository(checkout)):
        for _ in range(_ATTEMPTS):
            with _scratch(repository := Repository(checkout)) as folder:
                if landing := _attempt(repository, folder, branch, setup, test):
                    return repository, landing
    raise RefusedError(f"{repository.main} kept moving, so nothing was landed. Try again.")


def clear_up(repository: Repository) -> None:
    """After a landing that was killed."""
    if any(_leftovers(repository)):
        with suppress(Timeout, OSError), _lock(repository).acquire(timeout=0):
            _remove_leftovers(repository)


def _attempt(
    repository: Repository, folder: str, branch: str, setup: str, test: str
) -> Landing | None:
    """None if main moved meanwhile."""
    if branch not in repository.tips:
        raise RefusedError(f"The branch {branch} is gone. See `apiary status`.")
    base, tip = repository.tips[repository.require_main()], repository.tips[branch]
    if not repository.distances([branch])[branch].ahead:
        return Landing(base)
    git.text(repository.root, *_PLAIN, "worktree", "add", "--detach", folder, tip)
    if conflicts := _put_on_top(folder, base, repository.landed_tip(branch) or base):
        return Landing(base, conflicts=conflicts)
    new = git.text(folder, "rev-parse", "HEAD")
    _refuse_if_in_the_way(repository, base, new)
    log = repository.folder / "logs" / f"{home.file_name(branch)}.landing.log"
    if test and (failure := folders.prepare(repository, folder, setup, log)):
        return Landing(base, failure=f"The setup command {failure}")
    if failure := commands.failure_of(test, folder, log):
        return Landing(base, failure=f"The test command {failure}")
    repository.note_landing(branch, new)
    count = int(git.text(folder, "rev-list", "--count", "--no-merges", f"{base}..{new}"))
    return Landing(new, count) if _move_main(Repository(repository.checkout), base, new) else None


def _put_on_top(folder: str, base: str, landed: str) -> list[str]:
    """Returns the paths in conflict. A rebase would lose what a merge on the branch resolved."""
    has_merges = git.text(folder, "rev-list", "-1", "--merges", "HEAD", f"^{base}", f"^{landed}")
    try:
        if has_merges:
            tip = git.text(folder, "rev-parse", "HEAD")
            git.text(folder, *_PLAIN, "checkout", "--detach", base)
            git.text(folder, *_PLAIN, "merge", "--ff", "--no-edit", "-m", f"Merge {tip[:12]}", tip)
        else:
            git.text(folder, *_PLAIN, "rebase", "--no-fork-point", "--onto", base, landed)
    except git.GitError:
        if not (paths := unmerged(folder)):
            raise
        return paths
    return []


def unmerged(root: str) -> list[str]:
    listed = git.run(root, "diff", "--name-only", "--diff-filter=U", "-z", timeout=None)
    return sorted(set(status.split(listed)))


def _refuse_if_in_the_way(repository: Repository, base: str, new: str) -> None:
    main = repository.require_main()
    # While main is being rebased, it is the branch of no worktree.
    rebasing = Path(repository.common).glob("**/rebase-*/head-name")
    root = repository.worktree_of(main)
    is_merging = root and Path(git_files.git_folder(root) or "", "MERGE_HEAD").exists()
    if is_merging or any(git_files.first_line(str(x)) == f"refs/heads/{main}" for x in rebasing):
        raise RefusedError(f"A merge or rebase of {main} is under way. Finish it, and land again.")
    changed = status.differences(repository.root, base, new)
    if root and (both := [path for path in uncommitted(root) if path in changed]):
        raise RefusedError(
            f"Nothing was landed: it changes {some_paths(both)}, which {root} has uncommitted "
            "changes to. Commit or stash those, and land again."
        )


def _move_main(repository: Repository, base: str, new: str) -> bool:
    """False if it is no longer at `base`. Git goes on to the end even if this process is killed."""
    main = repository.require_main()
    if repository.tips[main] != base:
        return False
    command = ["update-ref", "-m", "apiary land", f"refs/heads/{main}", new, base]
    if root := repository.worktree_of(main):
        command = ["merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore", new]
    with tempfile.TemporaryFile() as said:
        nothing = subprocess.DEVNULL
        subprocess.run(
            ["git", *command],
            cwd=root or repository.root,
            stdin=nothing,
            stdout=said,
            stderr=said,
            start_new_session=True,
        )
        if (now := Repository(repository.checkout).tips[main]) == base != new:
            said.seek(0)
            raise RefusedError(
                f"Nothing was landed: {said.read().decode(errors='replace').strip()}"
            )
    return repository.contains(now, new)


def _lock(repository: Repository) -> FileLock:
    home.make_folder(str(repository.folder))
    return FileLock(repository.folder / "landing.lock", mode=0o600)


@contextmanager
def _scratch(repository: Repository) -> Iterator[str]:
    """Each has a name of its own, since a killed landing's test may still run in the last."""
    _remove_leftovers(repository)
    try:
        yield os.path.realpath(repository.folder / new_id(SCRATCH))
    finally:
        _remove_leftovers(repository)


def _leftovers(repository: Repository) -> Iterator[Path]:
    yield from Path(repository.common, "worktrees").glob(f"{SCRATCH}*")
    yield from repository.folder.glob(f"{SCRATCH}*")


def _remove_leftovers(repository: Repository) -> None:
    """By hand, since `git worktree prune` would also drop the person's on a disk that is away."""
    for folder in list(_leftovers(repository)):
        shutil.rmtree(folder, ignore_errors=True)
