"""Moves the branch to a new commit, and the index with it.

It runs as a process of its own, so that it finishes even if `apiary commit` is killed. Half done,
it would leave git locked, and the reverse of the commit staged.
"""

import json
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from apiary_hooks.errors import ApiaryError, RefusedError
from apiary_hooks.workspace import detached, git, git_files, status
from apiary_hooks.workspace.status import ABSENT

_INDEX_TIMEOUT = 30

Unstaged = dict[
    str, tuple[str, str]
]  # by path: a staged blob that was replaced, and the old commit's


def move(root: str, old: str, old_tree: str, new: str) -> Unstaged | None:
    """None if the branch is no longer at `old`, which is empty before the first commit."""
    with _signals_held():
        child = detached.start(
            "journal.branch_update", root, old, old_tree, new, stdout=subprocess.PIPE
        )
        answer = json.loads(
            child.communicate()[0] or '{"error": "Look at `git log`: the commit was cut short."}'
        )
    if "error" in answer:
        raise RefusedError(answer["error"])
    return None if answer["moved"] else {x: (y[0], y[1]) for x, y in answer["unstaged"].items()}


def head_of(root: str) -> str:
    return git.text(root, "rev-parse", "-q", "--verify", "HEAD", also_fine=1)


def _update(root: str, old: str, old_tree: str, new: str) -> Unstaged | None:
    """Under git's own index lock, so that no `git commit` meets a new HEAD and an old index."""
    index = Path(git_files.git_folder(root) or "", "index")
    lock, unstaged = _lock(index), None
    try:
        if head_of(root) == old:
            unstaged = _under_lock(root, old, old_tree, new, index, lock)
    finally:  # as in git, the lock is the next index
        if unstaged is None:
            lock.unlink()
        else:
            lock.replace(index)
    return unstaged


def _under_lock(
    root: str, old: str, old_tree: str, new: str, index: Path, lock: Path
) -> Unstaged | None:
    env = {"GIT_INDEX_FILE": str(lock)}
    if index.exists():
        shutil.copy2(index, lock)
    else:
        git.text(root, "read-tree", "--empty", env=env)
    unstaged = _restage(root, old_tree, new, env)
    subject = git.text(root, "log", "-1", "--no-show-signature", "--format=%s", new)
    try:
        git.text(root, "update-ref", "-m", f"commit: {subject}", "HEAD", new, old)
    except git.GitError:
        if head_of(root) == old:
            raise
        return None
    return unstaged


def _restage(root: str, old_tree: str, new: str, env: dict[str, str]) -> Unstaged:
    """What was staged of a file stays staged, on top of the new commit."""
    listed = status.split(git.run(root, "ls-files", "-sz", env=env, timeout=None))
    staged = {
        x: status.blob(*info.split()[:2]) for info, _, x in (y.partition("\t") for y in listed)
    }
    entries, unstaged = [], {}
    for path, (before, after) in status.differences(root, old_tree, new).items():
        if (there := staged.get(path, ABSENT)) not in (before, after, ABSENT):
            unstaged[path] = (there, before)
            after = after if ABSENT in (before, after) else _merged(root, after, before, there)
        mode, _, oid = (f"0:@{'0' * len(new)}" if after == ABSENT else after).partition(":@")
        entries.append(f"{mode} {oid}\t{path}")
    asked = status.joined(sorted(entries))
    git.run(root, "update-index", "-z", "--index-info", stdin=asked, env=env, timeout=None)
    return unstaged


def _merged(root: str, *blobs: str) -> str:
    """Where the staged lines and the commit's collide, the commit's are the newer."""
    with tempfile.TemporaryDirectory() as folder:
        for name, blob in zip("abc", blobs, strict=True):
            content = git.run(root, "cat-file", "blob", blob.partition("@")[2], timeout=None)
            if b"\0" in content:
                return blobs[0]
            Path(folder, name).write_bytes(content)
        merged = git.run(folder, "merge-file", "--ours", "--stdout", *"abc", timeout=None)
    oid = git.text(root, "hash-object", "-w", "--no-filters", "--stdin", stdin=merged)
    return status.blob(blobs[0].partition(":")[0], oid)


def _lock(index: Path) -> Path:
    lock = index.with_name("index.lock")
    deadline = time.monotonic() + _INDEX_TIMEOUT
    while True:
        try:
            lock.touch(exist_ok=False)
            return lock
        except FileExistsError as error:
            if time.monotonic() > deadline:
                raise RefusedError(f"{lock} exists. If git is not running, delete it.") from error
            time.sleep(0.02)


@contextmanager
def _signals_held() -> Iterator[None]:
    """A request to end waits until git is in order. The child inherits that."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(
        signal.SIG_BLOCK, {signal.SIGTERM, signal.SIGINT, signal.SIGHUP}
    )
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


if __name__ == "__main__":
    try:
        result = _update(*sys.argv[1:])
        print(json.dumps({"moved": result is None, "unstaged": result}))
    except (ApiaryError, OSError) as failure:
        print(json.dumps({"error": f"Nothing was committed: {failure}"}))
