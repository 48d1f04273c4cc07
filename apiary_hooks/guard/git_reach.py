"""Asks git what one of its commands would reach. Git itself resolves pathspecs and revisions."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from apiary_hooks.guard import folders
from apiary_hooks.guard.arguments import UNKNOWN, Arguments
from apiary_hooks.guard.effects import GitCall
from apiary_hooks.guard.scene import Scene
from apiary_hooks.guard.work import EVERYTHING, Threat
from apiary_hooks.text import real_path
from apiary_hooks.workspace import build_folders, git, git_files, secret_files, status, targets
from apiary_hooks.workspace import checkout as checkouts
from apiary_hooks.workspace.checkout import Checkout
from apiary_hooks.workspace.status import StatusEntry

_MAX_COMMITS = 200
_IN_THE_MIDDLE = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_WHICH: dict[str, Callable[[StatusEntry], bool]] = {
    "all": lambda entry: True,
    "staged": lambda entry: entry.is_staged,
    "tracked": lambda entry: not entry.is_untracked,
    "unstaged": lambda entry: entry.is_unstaged,
    "untracked": lambda entry: entry.is_untracked,
}


class Reach:
    """The rules of `git_commands` describe a call through this, into `threats`."""

    def __init__(
        self, call: GitCall, verb: str, given: Arguments, checkout: Checkout, scene: Scene
    ) -> None:
        self.verb, self._given, self.checkout = verb, given, checkout
        self.threats: list[Threat] = []
        self._call, self._scene = call, scene
        self._cwd = checkout.root if UNKNOWN in call.cwd else call.cwd

    # What a rule can ask.

    def follows(self, *verbs: str) -> bool:
        return not set(verbs).isdisjoint(self._call.earlier)

    def is_set(self, key: str, default: bool = False) -> bool:
        value = self._config.get(key)
        return default if value is None else value.lower() not in ("false", "no", "off", "0", "")

    def commit_named(self, name: str) -> str | None:
        if UNKNOWN in name:
            return None
        wanted = f"{'@{-1}' if name == '-' else name}^{{commit}}\n"
        # Unlike rev-parse, it also takes "no such upstream" or "no such entry" for an answer.
        found = self._ask("cat-file", "--batch-check", stdin=os.fsencode(wanted), also_fine=128)
        return found[0].split()[0] if found and " commit " in found[0] else None

    def may_be_commit(self, name: str) -> bool:
        if UNKNOWN in name or self.commit_named(name):
            return True
        may_be_new = self.follows("fetch", "pull", "branch", "remote", "tag", "checkout", "switch")
        is_path = os.path.lexists(os.path.join(self._cwd, name)) or bool(set(name) & set("*:"))
        return bool(self._ask("for-each-ref", f"refs/remotes/*/{name}")) or (
            may_be_new and not is_path
        )

    def is_in_the_middle(self) -> bool:
        folder = git_files.git_folder(self.checkout.root) or ""
        is_begun = any(os.path.exists(os.path.join(folder, name)) for name in _IN_THE_MIDDLE)
        return is_begun or self.follows(self.verb, "pull")

    def submodules(self, words: Sequence[str]) -> list[str]:
        named = [os.path.realpath(os.path.join(self._cwd, word)) for word in self._known(words)]
        roots = checkouts.submodules(self.checkout.root)
        return [x for x in roots if not named or any(targets.contains(y, x) for y in named)]

    def worktrees(self, names: Sequence[str]) -> list[str]:
        lines = self._ask("worktree", "list", "--porcelain")
        roots = [os.path.realpath(line[9:]) for line in lines if line.startswith("worktree ")]
        return [
            root
            for name in names
            for root in roots[1:]
            if UNKNOWN in name
            or root == os.path.realpath(os.path.join(self._cwd, name))
            or root.endswith(f"{os.sep}{name}")
        ]

    def patched_by(self, files: Sequence[str]) -> list[str]:
        """Pathspecs. None, and so everything, if the patch cannot be read yet."""
        if not files:
            return re.findall(r"(?m)^(?:\+\+\+ b|--- a)/([^\t\n]*)", self._call.stdin or "")
        if not (all(os.path.isfile(os.path.join(self._cwd, file)) for file in files)):
            return []
        listed = status.split(self._scene.git(self._cwd, "apply", "--numstat", "-z", "--", *files))
        return [":(top,literal)" + real_path(line.split("\t", 2)[-1]) for line in listed]

    # What a rule can say of the call.

    def takes(self, kind: str, which: str, pathspecs: Sequence[str] = ()) -> None:
        known = self._known(pathspecs)
        if known:
            found = status.read(self._cwd, known, self._scene.timeout)
        else:
            found = self._scene.status_of(self.checkout)
        if which in ("tracked", "unstaged") and self.follows("add", "stage", "reset", "restore"):
            which = "all" if self.follows("add") and kind != "sweep" and not known else "tracked"
        paths = [path for path, entry in found.dirty.items() if _WHICH[which](entry)]
        self._add(kind, paths, is_guess=UNKNOWN in "".join([self._call.cwd, *pathspecs]))
        for folder in found.nested if (kind, which) == ("sweep", "untracked") else ():
            nested = checkouts.around(os.path.join(self.checkout.root, real_path(folder)))
            self.threats.append(Threat(kind=kind, checkout=nested, paths=[EVERYTHING]))

    def discards(
        self, which: str, pathspecs: Sequence[str] = (), source: str | None = None
    ) -> None:
        """With a `source`, the commit whose files take their place, and that of untracked ones."""
        self.takes("discard", which, pathspecs)
        everything = self._known(pathspecs) or [":/"]
        self.threats[-1].unkept = folders.hidden_changes(
            self.checkout.root, self._cwd, everything, self._scene
        )
        if which == "tracked" and not self.follows("commit", "stash", "stash push"):
            self.discards_what_it_was_given()
        if source:
            replaced = self._in_the_way("HEAD", source, "--", *self._known(pathspecs))
            self.threats += folders.threats_to(self.checkout, replaced, "replace", self._scene)
        if self._given.has("--recurse-submodules") or (
            os.path.exists(os.path.join(self.checkout.root, ".gitmodules"))
            and self.is_set("submodule.recurse")
            and not self._given.has("--no-recurse-submodules")
        ):
            self.discards_in(self.submodules(pathspecs))

    def is_given_ignored(self, pathspecs: Sequence[str]) -> None:
        """By `add -f` or `stash -a`, after which a later part of the command can discard them."""
        listed = status.all_ignored(self._cwd, self._known(pathspecs), self._scene.timeout)
        found = folders.threats_to(self.checkout, listed, "discard", self._scene)
        self._scene.given_to_git = [*self._scene.given_to_git, *found[0].unkept]

    def discards_what_it_was_given(self) -> None:
        if not self.follows("stash pop", "stash apply"):
            self._add("discard", [])
            self.threats[-1].unkept = self._scene.given_to_git

    def discards_in(self, roots: Iterable[str]) -> None:
        for checkout in map(checkouts.around, roots):
            dirty = self._scene.status_of(checkout).dirty
            paths = [path for path, entry in dirty.items() if not entry.is_untracked]
            self.threats.append(Threat(kind="discard", checkout=checkout, paths=paths))

    def replaces_ignored(self, *compared: str) -> None:
        """Git refuses to write over an untracked file, but not over an ignored one."""
        ignored = status.ignored(
            self.checkout.root, self._in_the_way(*compared), self._scene.timeout
        )
        self.threats += folders.threats_to(self.checkout, sorted(ignored), "replace", self._scene)

    def cleans(self, options: list[str], pathspecs: Sequence[str]) -> None:
        known = self._known(pathspecs)
        options += ["-x"] if self._scene.ignores_may_change and "-X" not in options else []
        trial = ("-c", "core.quotePath=false", "clean", "--dry-run", *options, "--", *known)
        listed = re.findall(
            rb"^Would remove (.*)$", self._scene.git(self._cwd, *trial), re.MULTILINE
        )
        inside = os.path.relpath(os.path.realpath(self._cwd), self.checkout.root)
        paths = [folders.from_root(os.path.join(inside, git.unquoted(x))) for x in listed]
        self.threats += folders.threats_to(self.checkout, paths, "discard", self._scene)

    def removes(
        self, roots: Iterable[str], kind: str = "remove", *, only_ignored: bool = False
    ) -> None:
        for checkout in map(checkouts.around, roots):
            if not (only_ignored and self._scene.status_of(checkout).dirty):  # then git refuses
                self.threats += folders.threats_to(checkout, [EVERYTHING], kind, self._scene)

    def moves(self) -> None:
        self._add("move", [])

    def rewrites(self, *commits: str) -> None:
        listed = self._ask("rev-list", f"-{_MAX_COMMITS}", "--ignore-missing", *commits, "--")
        self.threats.append(
            Threat(kind="rewrite", checkout=self.checkout, paths=[], objects=listed)
        )

    def drops(self, branch: str | None, *commits: str) -> None:
        """Those of the commits that only this branch has, which are then left to the reflog."""
        kept = ("--not", f"--exclude={branch or 'HEAD'}", "--branches", "--remotes", "--tags")
        if not self.follows("merge", "push"):  # which puts them somewhere else first
            listed = self._ask("rev-list", f"-{_MAX_COMMITS}", *commits, *kept, "--")
            self.threats.append(
                Threat(kind="drop", checkout=self.checkout, paths=[], objects=listed)
            )

    def takes_stash(self, name: str | None) -> None:
        """None stands for every entry."""
        entries = self._ask("stash", "list", "--format=%H")
        taken = [*filter(None, [self.commit_named(name)])] if name else entries
        threat = Threat(
            kind="take", checkout=self.checkout, paths=[], objects=taken, stashes=entries
        )
        if self.verb in ("stash drop", "stash clear"):
            options = ("show", "--include-untracked", "--name-only", "-z")
            listed = (self._scene.git(self._cwd, "stash", *options, oid) for oid in taken)
            threat.paths = [path for each in listed for path in status.split(each)]
            secrets = filter(secret_files.is_secret, threat.paths)
            threat.unkept = [path for path in secrets if not build_folders.holds(path)]
        self.threats.append(threat)

    @cached_property
    def _config(self) -> dict[str, str]:
        return git.config(self._cwd, self._scene.timeout) | self._call.config

    def _ask(self, *arguments: str, stdin: bytes = b"", also_fine: int = 0) -> list[str]:
        printed = self._scene.git(self._cwd, *arguments, stdin=stdin, also_fine=also_fine)
        return os.fsdecode(printed).splitlines()

    def _add(self, kind: str, paths: list[str], *, is_guess: bool = False) -> None:
        self.threats.append(
            Threat(kind=kind, checkout=self.checkout, paths=paths, is_guess=is_guess)
        )

    def _known(self, pathspecs: Sequence[str]) -> Sequence[str]:
        """None, and so everything, unless at least the start of each is known."""
        is_lost = UNKNOWN in self._call.cwd or any(x.startswith(UNKNOWN) for x in pathspecs)
        return () if is_lost else [spec.replace(UNKNOWN, "*") for spec in pathspecs]

    def _in_the_way(self, *compared: str) -> list[str]:
        """What is on disk where a commit has a new file."""
        options = ("-z", "--name-status", "--no-renames", "--no-relative")
        # It fails where there is nothing to compare: no first commit, or no common one.
        listed = status.split(
            self._scene.git(self._cwd, "diff", *options, *compared, also_fine=128)
        )
        added = [path for how, path in zip(listed[::2], listed[1::2], strict=True) if how == "A"]
        self._scene.note_changing(listed[1::2])
        found = []
        for path in (path for path in added if not build_folders.holds(path)):
            file = os.path.join(self.checkout.root, real_path(path))
            if os.path.lexists(file):
                found.append(
                    path + ("/" if os.path.isdir(file) and not os.path.islink(file) else "")
                )
        return found
