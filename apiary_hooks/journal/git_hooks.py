"""Runs a repository's git hooks in a scratch clone that holds one commit's content and no more.

Hook managers stash, reset and reformat the tree that they run in. The clone has its own index,
refs and stash, so none of that can reach anybody's uncommitted work.
"""

import os
import re
import shutil
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from apiary_hooks.errors import RefusedError
from apiary_hooks.text import real_path
from apiary_hooks.workspace import git, git_files, status
from apiary_hooks.workspace.targets import contains

INSIDE_COMMIT = "APIARY_COMMITTING"

_NAMES = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")
_TOOL_DATA = ("lfs", "git-crypt", "annex")  # in the git folder, and needed to check files out
# A hook manager that was set up a moment ago has yet to have these committed.
_MANAGER_FILES = (".pre-commit-config.", "lefthook", ".lefthook", ".lintstagedrc", "lint-staged.")
_ENV = {INSIDE_COMMIT: "1", "GIT_EDITOR": ":"}


def are_any(root: str) -> bool:
    folder = _hooks_folder(root)
    return any(os.access(folder / name, os.X_OK) for name in _NAMES)


class Clone:
    def __init__(
        self, source: str, folder: Path, head: str, tree: str, untracked: Collection[str]
    ) -> None:
        self._source, self.root = source, str(folder)
        self._source_git = git_files.git_folder(source) or ""
        self._common, self._git = Path(git_files.common_folder(self._source_git)), folder / ".git"
        self._make(head)
        self.git("read-tree", "-u", "--reset", tree)
        self._copy_hooks()
        self._lend(untracked)

    def git(self, *arguments: str, stdin: bytes = b"") -> str:
        return git.text(self.root, *arguments, stdin=stdin, env=_ENV)

    def stage(self, paths: Collection[str]) -> None:
        self.git("update-index", "--add", "--remove", "-z", "--stdin", stdin=status.joined(paths))

    def run_before_commit(self, message: str) -> str:
        """Returns the message as the hooks leave it."""
        file = self._git / "COMMIT_EDITMSG"
        file.write_text(message + "\n", encoding="utf-8")
        arguments = ((), (str(file), "message"), (str(file),))
        for name, given in zip(_NAMES, arguments, strict=False):
            try:
                self.git("hook", "run", "--ignore-missing", name, "--", *given)
            except git.GitError as error:
                said = str(error).removeprefix("git hook failed: ")
                raise RefusedError(f"the {name} hook failed:\n{said}") from error
        return self.git("stripspace", stdin=file.read_bytes())

    def staged_tree(self) -> str:
        """What the hooks left staged, with its objects copied to the real repository."""
        tree = self.git("write-tree")
        packing = ("pack-objects", "--revs", "--local", "--stdout", "-q")
        pack = git.run(self.root, *packing, stdin=f"{tree}\n".encode(), timeout=None)
        git.text(self._source, "unpack-objects", "-q", stdin=pack)
        return tree

    def run_after_commit(self) -> None:
        """With the real refs, since such a hook may tag or push. It cannot undo the commit."""
        places = {"GIT_DIR": self._source_git, "GIT_WORK_TREE": self.root}
        env = _ENV | places | {"GIT_INDEX_FILE": str(self._git / "index")}
        hooks = f"core.hooksPath={_hooks_folder(self.root)}"
        with suppress(git.GitError):
            git.text(
                self.root, "-c", hooks, "hook", "run", "--ignore-missing", "post-commit", env=env
            )

    def _make(self, head: str) -> None:
        options = ("-q", "--shared", "--mirror", "--template=")
        git.text(self._source, "clone", *options, "--", self._source, str(self._git))
        git.text(str(self._git), "config", "--file=config", "--remove-section", "remote.origin")
        git.text(
            str(self._git), "config", "--file=config", "include.path", str(self._common / "config")
        )
        with (self._git / "config").open("a", encoding="utf-8") as config:
            config.write("[core]\n\tbare = false\n\tfsmonitor = false\n[gc]\n\tauto = 0\n")
        if (self._common / "info").is_dir():
            shutil.copytree(self._common / "info", self._git / "info", dirs_exist_ok=True)
        for name in (name for name in _TOOL_DATA if (self._common / name).is_dir()):
            _link(self._common / name, self._git / name)
        if branch := git.text(self._source, "symbolic-ref", "-q", "HEAD", also_fine=1):
            self.git("symbolic-ref", "HEAD", branch)
        if head:
            self.git("update-ref", *([] if branch else ["--no-deref"]), "HEAD", head)
        self.git("update-ref", "-d", "refs/stash")

    def _copy_hooks(self) -> None:
        """A hook that finds its tree from its own path then finds this one."""
        if (hooks := self._common / "hooks").is_dir():
            shutil.copytree(hooks, self._git / "hooks", symlinks=True, dirs_exist_ok=True)
            for hook in (self._git / "hooks").iterdir():
                if (
                    not hook.exists() and (hooks / hook.name).exists()
                ):  # linked to an uncommitted file
                    hook.unlink()
                    shutil.copy2(hooks / hook.name, hook)

    def _lend(self, untracked: Collection[str]) -> None:
        """Link the ignored tools, and copy what the hooks need that is not yet committed."""
        listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        ignored = status.split(git.run(self._source, *listing, timeout=None))
        worktrees = git.text(self._source, "worktree", "list", "--porcelain", "-z").split("\0")
        nested = [os.path.normpath(x[9:]) for x in worktrees if x.startswith("worktree ")]
        top = os.path.relpath(_hooks_folder(self._source), self._source).split(os.sep)[0]
        needed = {x for x in untracked if x.startswith((*_MANAGER_FILES, f"{top}/"))}
        lent = []
        for path in (*ignored, *needed):
            source, copy = (Path(root, real_path(path)) for root in (self._source, self.root))
            if not (os.path.lexists(copy) or any(contains(str(source), x) for x in nested)):
                copy.parent.mkdir(parents=True, exist_ok=True)
                (shutil.copy2 if path in needed else _link)(source, copy)
                lent.append("/" + re.sub(r"([*?\[\\ ])", r"\\\1", real_path(path).rstrip("/")))
        (self._git / "info").mkdir(exist_ok=True)
        with (self._git / "info" / "exclude").open("ab") as excluded:  # `name/` matches no link
            excluded.write(os.fsencode("\n".join(["", *lent, ""])))


def _hooks_folder(root: str) -> Path:
    return Path(root, git.text(root, "rev-parse", "--git-path", "hooks"))


def _link(source: Path, link: Path) -> None:
    if sys.platform != "win32":
        link.symlink_to(source)
    elif source.is_dir():  # there a symbolic link takes a privilege
        import _winapi

        _winapi.CreateJunction(str(source), str(link))
    else:
        shutil.copy2(source, link)
