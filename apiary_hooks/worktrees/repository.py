"""A repository's branches and worktrees, and how far each branch is from the main one."""

import json
import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from apiary_hooks import home, settings
from apiary_hooks.errors import InputError
from apiary_hooks.journal.snapshots import digest
from apiary_hooks.workspace import git, git_files, status
from apiary_hooks.workspace.checkout import Checkout
from apiary_hooks.worktrees import forecast

SCRATCH = "apiary-landing-"  # begins the name of a worktree in which a landing is tried

_USUAL_NAMES = ("main", "master", "trunk")


class Distance(NamedTuple):
    ahead: int  # commits that have not landed
    behind: int
    conflicts: list[str]


def names_for_main(checkout: Checkout) -> list[str]:
    """The first of these that exists is the main branch."""
    if chosen := settings.load([checkout.main_root]).values["main_branch"]:
        return [chosen]
    common = git_files.common_folder(git_files.git_folder(checkout.root) or "")
    default = git_files.first_line(os.path.join(common, "refs/remotes/origin/HEAD"))
    found = (default.partition("refs/remotes/origin/")[2], *_USUAL_NAMES, git_files.branch(common))
    return [name for name in found if name]


class Repository:
    """As it was when each thing was first asked for."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout, self.root = checkout, checkout.root
        self.common = git_files.common_folder(git_files.git_folder(self.root) or "")
        self.folder = Path(home.path("branches", digest(os.fsencode(self.common))[:16]))

    @cached_property
    def tips(self) -> dict[str, str]:
        form = "--format=%(refname:lstrip=2) %(objectname)"
        listed = git.text(self.root, "for-each-ref", form, "refs/heads").splitlines()
        return {name: oid for name, _, oid in (line.partition(" ") for line in listed)}

    @cached_property
    def worktrees(self) -> dict[str, str | None]:
        """The branch of each that is there, by its root. The main one comes first."""
        found: dict[str, str | None] = {}
        listed = os.fsdecode(
            git.run(self.root, "worktree", "list", "--porcelain", "-z", timeout=None)
        )
        for block in filter(None, listed.split("\0\0")):
            facts = {key: value for key, _, value in (x.partition(" ") for x in block.split("\0"))}
            root = os.path.realpath(facts["worktree"])
            if git_files.git_folder(root) and not os.path.basename(root).startswith(SCRATCH):
                found[root] = facts.get("branch", "").removeprefix("refs/heads/") or None
        return found

    @cached_property
    def main(self) -> str | None:
        return next((name for name in names_for_main(self.checkout) if name in self.tips), None)

    def require_main(self) -> str:
        if not self.main:
            raise InputError(
                f"There is no branch {names_for_main(self.checkout)[0]} with a commit. Make one, "
                "or name another: `apiary config set main_branch NAME --scope project`."
            )
        return self.main

    def worktree_of(self, branch: str) -> str | None:
        return next((root for root, there in self.worktrees.items() if there == branch), None)

    def contains(self, commit: str, earlier: str) -> bool:
        asked = ("rev-list", "-1", "--ignore-missing", earlier, f"^{commit}", "--")
        exists = git.text(
            self.root, "rev-parse", "-q", "--verify", f"{earlier}^{{commit}}", also_fine=1
        )
        return bool(exists) and not git.text(self.root, *asked)

    def landed_tip(self, branch: str) -> str | None:
        """Where it was when it last landed. Its commits up to there are on main as copies."""
        main, tip = self.tips[self.require_main()], self.tips[branch]
        noted = self._read("landed").get(branch, [])
        found = (x for x, copy in noted if self.contains(main, copy) and self.contains(tip, x))
        return next(found, None)

    def note_landing(self, branch: str, copy: str) -> None:
        """Before main moves, so that no crash can lead to a second landing.

        It may not move after all, so the last landing that did stays noted too.
        """
        kept = {name: noted for name, noted in self._read("landed").items() if name in self.tips}
        last = self.landed_tip(branch)
        earlier = [noted for noted in kept.get(branch, []) if noted[0] == last]
        self._write("landed", kept | {branch: [[self.tips[branch], copy], *earlier]})

    def distances(self, branches: list[str]) -> dict[str, Distance]:
        main, known = self.tips[self.require_main()], self._read("distances")
        keys = {name: f"{main} {self.tips[name]}" for name in branches}
        if new := {key: self._measure(name) for name, key in keys.items() if key not in known}:
            known = {key: found for key, found in known.items() if key.startswith(main)} | new
            with suppress(OSError):  # a sandbox may only read the home
                self._write("distances", known)
        return {name: Distance(*known[key]) for name, key in keys.items()}

    def has_landed(self, branch: str) -> bool:
        """All of its work, however it got there."""
        root = self.worktree_of(branch)
        is_merged = branch == self.main or not self.distances([branch])[branch].ahead
        return is_merged and (branch == self.main or not (root and uncommitted(root)))

    def _measure(self, branch: str) -> Distance:
        main, tip = self.tips[self.require_main()], self.tips[branch]
        counts = git.text(self.root, "rev-list", "--count", "--left-right", f"{tip}...{main}", "--")
        ahead, behind = map(int, counts.split())
        if ahead and (landed := self.landed_tip(branch)):
            ahead = int(git.text(self.root, "rev-list", "--count", tip, f"^{landed}", f"^{main}"))
        if not (ahead and behind):
            return Distance(ahead, behind, [])
        with forecast.trial(self.root) as trial:
            tree, conflicts = trial.merge(main, tip)
        is_squashed = tree == git.text(self.root, "rev-parse", f"{main}^{{tree}}") and not conflicts
        return Distance(0 if is_squashed else ahead, behind, conflicts)

    def _read(self, name: str) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            return dict(json.loads((self.folder / f"{name}.json").read_bytes()))
        return {}

    def _write(self, name: str, value: dict[str, Any]) -> None:
        home.publish(str(self.folder / f"{name}.json"), json.dumps(value).encode())


def uncommitted(root: str) -> list[str]:
    found = status.read(root, timeout=None)
    return sorted([*found.dirty, *found.nested])
