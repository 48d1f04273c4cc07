"""Commits some authors' lines as they stand in the files, and nothing else.

`git commit` reads HEAD when it starts, so a tree prepared a moment earlier would silently undo a
commit that landed in between. This builds the commit itself, and moves the branch only if it is
still where it was.
"""

import os
import shutil
import tempfile
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from apiary_hooks.errors import RefusedError
from apiary_hooks.journal import (
    bases,
    branch_update,
    dependent_lines,
    git_copies,
    git_hooks,
    hook_fixes,
    snapshots,
    writing,
)
from apiary_hooks.journal.blame import Blame, Mark
from apiary_hooks.journal.causes import Cause
from apiary_hooks.journal.contents import UnmergeableError
from apiary_hooks.journal.git_hooks import Clone
from apiary_hooks.journal.journal import Journal
from apiary_hooks.journal.snapshots import ABSENT, SYMLINK
from apiary_hooks.journal.tracked_file import TrackedFile
from apiary_hooks.journal.writing import WritePlan
from apiary_hooks.text import real_path, some_paths
from apiary_hooks.workspace import git, git_files, status

_ATTEMPTS = 20
_OPERATIONS = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")

Content = tuple[str, bytes | None]  # a state, and its bytes unless they are withheld


@dataclass
class CommitRequest:
    paths: Collection[str]
    is_chosen: Callable[[Mark], bool]
    message: str
    trailer: str
    fixer: Cause  # of what a git hook fixes
    narrowed: Callable[[TrackedFile], Blame] = lambda file: file.blame  # with some lines set aside


@dataclass
class Commit:
    oid: str
    paths: list[str]
    fixed: list[str]  # by a hook, and brought back into the working tree
    touching: dict[str, set[str | None]]  # by path: who has lines next to the committed ones


def commit(journal: Journal, request: CommitRequest) -> Commit:
    git_folder = Path(git_files.git_folder(journal.root) or "")
    if any((git_folder / name).exists() for name in _OPERATIONS):
        raise RefusedError("A merge or rebase is under way here. Finish it with git first.")
    for _ in range(_ATTEMPTS):
        with tempfile.TemporaryDirectory(prefix="apiary-", ignore_cleanup_errors=True) as folder:
            made = _Attempt(journal, request, Path(folder).resolve()).run()
        journal.look()
        if made:
            return made
    raise RefusedError("The branch kept moving, so nothing was committed. Try again.")


class _Attempt:
    """It rests on the journal's last look."""

    def __init__(self, journal: Journal, request: CommitRequest, scratch: Path) -> None:
        self._journal, self._request, self._scratch = journal, request, scratch
        self._root, self._head, self._dirty = (
            journal.root,
            journal.status.head,
            journal.status.dirty,
        )
        self._chosen: dict[str, Content] = {}
        self._marks: set[Mark] = set()
        self._fixed: list[str] = []
        self._touching: dict[str, set[str | None]] = {}

    def run(self) -> Commit | None:
        """None if the branch moved meanwhile."""
        if not self._choose():
            return None
        base, tree = self._build_tree()
        if tree == base:
            raise RefusedError("These changes are already committed. See `apiary changes`.")
        message, clone = self._with_trailer(), None
        if git_hooks.are_any(self._root):
            untracked = [path for path, entry in self._dirty.items() if entry.in_head == ABSENT]
            folder = self._scratch / "hooks" / Path(self._root).name
            clone = Clone(self._root, folder, self._head, tree, untracked)
            message = self._run_hooks(clone, tree, message)
            tree = clone.staged_tree()
        signs = git.text(self._root, "config", "--bool", "commit.gpgSign", also_fine=1) == "true"
        options = [*(["-S"] if signs else []), *(["-p", self._head] if self._head else [])]
        oid = git.text(self._root, "commit-tree", *options, tree, stdin=os.fsencode(f"{message}\n"))
        if (unstaged := branch_update.move(self._root, self._head, base, oid)) is None:
            return None
        git_copies.keep(
            self._journal, unstaged, self._request.fixer, may_be_lost=False, is_staged=True
        )
        if clone:
            clone.run_after_commit()
        paths = sorted(status.differences(self._root, base, tree))
        return Commit(oid, paths, self._fixed, self._touching)

    def _choose(self) -> bool:
        """Work out each file's committed text. False if the journal has seen a newer commit."""
        is_chosen = self._request.is_chosen
        with self._journal.store.read() as tx:
            for path in (path for path in self._request.paths if path in self._dirty):
                if (file := self._journal.file(tx, path)).head != self._dirty[path].in_head:
                    return False
                self._marks.update(filter(is_chosen, file.marks))
                try:
                    file.blame = self._request.narrowed(file)
                    if others := file.blame.touching(is_chosen):
                        self._touching[path] = others
                    state = _committed_state(file, is_chosen)
                    is_on_disk = state == file.state and snapshots.is_withheld(state)
                    self._chosen[path] = (state, None if is_on_disk else file.contents.of(state))
                except RefusedError as error:
                    raise RefusedError(
                        f"Nothing was committed, because of {path}: {error}. Leave it out, or "
                        "take all of it over with `apiary adopt PATH`."
                    ) from error
        return True

    def _build_tree(self) -> tuple[str, str]:
        """The last commit's tree, and the new one. Git adds the files, so it converts as usual."""
        (folder := self._scratch / "files").mkdir()
        self._write_chosen(folder)
        parents = {parent for path in self._chosen for parent in Path(real_path(path)).parents}
        for rules in (parent / ".gitattributes" for parent in parents):
            is_wanted = rules.as_posix() not in self._chosen and (folder / rules.parent).is_dir()
            if is_wanted and Path(self._root, rules).is_file():
                shutil.copy(Path(self._root, rules), folder / rules)
        env = {
            "GIT_DIR": git_files.git_folder(self._root) or "",
            "GIT_WORK_TREE": str(folder),
            "GIT_INDEX_FILE": str(self._scratch / "index"),
        }

        def run(*arguments: str, stdin: bytes = b"") -> str:
            return git.text(str(folder), "-c", "core.fsmonitor=", *arguments, stdin=stdin, env=env)

        run("read-tree", self._head or "--empty")
        base, gone = run("write-tree"), [x for x, y in self._chosen.items() if y[0] == ABSENT]
        run("update-index", "--force-remove", "-z", "--stdin", stdin=status.joined(gone))
        there = status.joined(self._chosen.keys() - gone)
        run("update-index", "--add", "--replace", "-z", "--stdin", stdin=there)
        return base, run("write-tree")

    def _write_chosen(self, folder: Path) -> None:
        for path, (state, content) in self._chosen.items():
            if state != ABSENT:
                (file := folder / real_path(path)).parent.mkdir(parents=True, exist_ok=True)
                file.unlink(missing_ok=True)
                if content is None:
                    shutil.copy2(self._journal.on_disk(path), file, follow_symlinks=False)
                else:
                    writing.create(file, snapshots.mode_of(state), content)

    def _with_trailer(self) -> str:
        message = git.text(self._root, "stripspace", stdin=os.fsencode(self._request.message))
        if not (trailer := self._request.trailer):
            return message
        adding = ("interpret-trailers", "--no-divider", "--trailer", trailer)
        return git.text(self._root, *adding, stdin=os.fsencode(f"{message}\n"))

    def _run_hooks(self, clone: Clone, tree: str, message: str) -> str:
        self._write_chosen(Path(clone.root))  # with the line ends that they have on disk
        clone.stage(self._chosen)
        try:
            message = clone.run_before_commit(message)
        except RefusedError as error:
            if (changed := self._bring_back_fixes(clone, tree)) and not self._fixed:
                # They are all to lines that others have changed, so a retry would fail again.
                clone.stage(changed)
                return clone.run_before_commit(message)
            step = f"\nIts fixes to {some_paths(self._fixed)} are in your files now. Commit again."
            raise RefusedError(
                f"Nothing was committed: {error}{step if self._fixed else ''}"
            ) from error
        self._bring_back_fixes(clone, tree)
        return message

    def _bring_back_fixes(self, clone: Clone, tree: str) -> list[str]:
        """Merge what the hooks changed into the working tree, and return the paths."""
        clone.git("update-index", "-q", "--refresh")
        changed = status.differences(clone.root, tree, None)
        fixed = {x: snapshots.read(os.path.join(clone.root, real_path(x))) for x in changed}
        blobs = {path: old for path, (old, _) in changed.items() if path not in self._chosen}
        given = self._chosen | {
            x: y[:2] for x, y in bases.read(clone.root, blobs, fixed, None).items()
        }

        def plan(file: TrackedFile, own: Mark) -> WritePlan:
            old, new = (file.lines(file.contents.add(*x[file.path])) for x in (given, fixed))
            blame = hook_fixes.merged(file.blame, old, new, own, self._marks.__contains__)
            return WritePlan(blame, [fixed[file.path][0]])

        written = writing.rewrite(self._journal, changed, plan, self._request.fixer, previews=False)
        self._fixed = [result.path for result in written if result.diff]
        return list(changed)


def _committed_state(file: TrackedFile, is_chosen: Callable[[Mark], bool]) -> str:
    blame = file.blame
    if all(map(is_chosen, blame.marks)):
        return file.state
    dependent_lines.check(file, blame, is_chosen)
    if snapshots.mode_of(file.state) == SYMLINK:
        raise UnmergeableError
    like = file.base if file.state == ABSENT else file.state
    return file.contents.state_of(blame.committing(is_chosen).base, like)
