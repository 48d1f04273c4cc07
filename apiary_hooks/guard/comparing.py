"""Finds what a tool call changed, by comparing the tree around it."""

from __future__ import annotations

import os
import time

from apiary_hooks.guard import review, snapshots, tree, wording
from apiary_hooks.guard.snapshots import ABSENT
from apiary_hooks.guard.work import Sighting
from apiary_hooks.workspace import checkout as checkouts
from apiary_hooks.workspace import git
from apiary_hooks.workspace.targets import Target, contains

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence

    from apiary_hooks.db.store import Store
    from apiary_hooks.guard.effects import Effects
    from apiary_hooks.guard.notes import Note
    from apiary_hooks.guard.tree import Status
    from apiary_hooks.guard.watch import Watch
    from apiary_hooks.guard.work import Work
    from apiary_hooks.workspace.checkout import Checkout

# What these bring into the tree is nobody's change.
_BRINGING = {"pull", "merge", "rebase", "reset", "switch", "checkout", "stash", "worktree"}
_MAX_CHECKOUTS = 4


class _Look:
    """One look at a checkout, at all of it or at some paths."""

    def __init__(self, work: Work, checkout: Checkout, paths: Sequence[str] | None = None) -> None:
        self._work, self.checkout = work, checkout
        self.taken_at = time.time()
        self.status = tree.status_of(checkout.root, paths) if paths else tree.status(checkout.root)

    def keep(self, paths: Collection[str]) -> dict[str, str]:
        """Snapshot those of the paths that are dirty, and return their states."""
        keeper = tree.Keeper(self.checkout.root)
        states = keeper.states(path for path in paths if path in self.status.dirty)
        if keeper.missed:
            self._work.problems.append(wording.incomplete(self.checkout.root, keeper.missed))
        return states

    def report(
        self, path: str, state: str, grade: str, before: str | None = None, moved_from: str = ""
    ) -> None:
        """Without `before`, the version is measured from the last commit."""
        sighting = Sighting(
            target=Target(checkout=self.checkout, kind="file", path=path),
            state=state,
            before=before or self.status.dirty[path].in_head,
            grade=grade,
            head=self.status.head,
            moved_from=moved_from,
        )
        self._work.versions.append(sighting)

    def committed(self, path: str) -> str:
        """Its state in the last commit, in the form of a file on disk."""
        contents, entry = tree.Contents(self.checkout.root, path), self.status.dirty.get(path)
        return contents.plain(entry.in_head) if entry else contents.current

    def file(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.checkout.root, path))

    def as_noted(self, states: dict[str, str]) -> tuple[str, dict[str, str | None]]:
        return self.status.head, {path: states.get(path) for path in self.status.dirty}


def before_command(watch: Watch, effects: Effects, note: Note) -> None:
    """Keep every dirty file, whoever's it is, and work out what git commands would harm."""
    statuses: dict[str, Status] = {}

    def status_of(checkout: Checkout) -> Status:
        if checkout.root not in statuses:
            look = _Look(watch.work, checkout)
            states = look.keep(look.status.dirty)
            for path, state in states.items():
                look.report(path, state, "found")
            statuses[checkout.root], note.trees[checkout.root] = look.status, look.as_noted(states)
        return statuses[checkout.root]

    around = [checkouts.holding(os.path.realpath(folder)) for folder in effects.folders]
    touched = {x.root: x for x in (*around, *(t.checkout for t in watch.written)) if x and x.is_git}
    for checkout in list(touched.values())[:_MAX_CHECKOUTS]:
        status_of(checkout)
    if effects.git:
        from apiary_hooks.guard.threats import threats_of

        watch.work.threats += threats_of(effects.git, status_of)
        for threat in watch.work.threats:
            status_of(threat.checkout)
    for call in effects.git:
        note.git_verbs.add(call.words[0])
        for word in call.words[1:] if call.words[0] == "rm" else ():
            note.git_removes.append(
                os.path.normpath(os.path.join(os.path.realpath(call.cwd), word))
            )
    if "stash" in note.git_verbs:
        note.stashes = {root: _stashes(root) for root in note.trees}


class Comparison:
    """Reports what a finished call changed into its watch. `by` is the host and session."""

    def __init__(self, store: Store, watch: Watch, note: Note, by: tuple[str, str]) -> None:
        self._store, self._watch, self._note, self._by = store, watch, note, by

    def run(self, listed_by_host: Sequence[str] = ()) -> None:
        """Afterwards the note describes the tree as it is now."""
        self._watch.after(self._note)
        edited = (
            {}
            if self._note.is_shell
            else {t.checkout.root: t.checkout for t in self._watch.written}
        )
        for checkout in (checkout for checkout in edited.values() if checkout.is_git):
            self._after_edit(checkout)
        for root in self._note.trees:
            if (found := checkouts.holding(root)) and found.root == root:  # it may be gone
                self._after_command(found, listed_by_host)

    def _after_edit(self, checkout: Checkout) -> None:
        paths = [x.path for x in self._watch.written if x.checkout.root == checkout.root]
        look, note = _Look(self._watch.work, checkout, paths), self._note
        for path, state in (look.keep(paths) | self._overtaken(look, paths)).items():
            file = look.file(path)
            before = note.states.get(file)
            if before and file in note.contents:
                snapshots.keep(before, note.contents[file])
                if file in note.whole and before != look.committed(path):
                    look.report(path, before, "found")  # uncommitted work, just replaced
            if before != state:
                look.report(path, state, "observed", before)
        self._review(look, set(paths))

    def _overtaken(self, look: _Look, paths: list[str]) -> dict[str, str]:
        """Snapshot what an edit left in files that have changed since, and return those states."""
        states = {}
        for path in filter(tree.is_recordable, paths):
            if not (left := self._note.left.get(file := look.file(path))):
                continue
            state, content = left
            if state != snapshots.read(file)[0] and not tree.is_ignored(look.checkout.root, path):
                states[path] = state
                if content is not None and not snapshots.is_secret(path):
                    snapshots.keep(state, content)
        return states

    def _after_command(self, checkout: Checkout, listed_by_host: Sequence[str]) -> None:
        note, root, work = self._note, checkout.root, self._watch.work
        head, before = note.trees[root]
        look = _Look(work, checkout, self._worth_a_look(root, listed_by_host))
        states = look.keep([path for path in look.status.dirty if before.get(path, ABSENT)])
        changed = {path for path, state in states.items() if before.get(path) != state}
        vacated = {was: x for x, was in before.items() if states.get(x, ABSENT) == ABSENT != was}
        brings = bool(note.git_verbs & _BRINGING)
        for path in sorted(changed):
            state = states[path]
            if any(contains(named, look.file(path)) for named in note.named + note.git_removes):
                look.report(path, state, "observed", before.get(path), vacated.get(state, ""))
            elif brings:
                look.report(path, state, "found")
            else:
                look.report(path, state, "inferred", before.get(path))
        if "commit" in note.git_verbs and look.status.head != head:
            work.objects.append(look.status.head)
        if root in note.stashes:
            work.objects += [oid for oid in _stashes(root) if oid not in note.stashes[root]]
        # What was gone before the command began is not this agent's doing.
        settled = set(before) - (set(look.status.dirty) if look.status.head == head else set())
        self._review(look, changed | settled, returned=changed if brings else ())
        note.trees[root] = look.as_noted(states)

    def _worth_a_look(self, root: str, listed_by_host: Sequence[str]) -> list[str] | None:
        """Where the host lists the files that a command changed, git need look at no others."""
        if not listed_by_host or self._note.git_verbs:
            return None
        listed = (
            os.path.join(os.path.realpath(os.path.dirname(x)), os.path.basename(x))
            for x in listed_by_host
        )
        inside = [
            os.path.relpath(x, root) for x in (*listed, *self._note.named) if contains(root, x)
        ]
        return [*self._note.trees[root][1], *inside]

    def _review(self, look: _Look, paths: set[str], returned: Collection[str] = ()) -> None:
        cause = review.Cause(
            host=self._by[0],
            session=self._by[1],
            paths=paths,
            status=look.status,
            asked_at=look.taken_at,
            replaced={path for path in paths if look.file(path) in self._note.whole},
            returned=returned,
        )
        review.review(self._store, look.checkout, cause)


def _stashes(root: str) -> list[str]:
    return git.output_of(["git", "stash", "list", "--format=%H"], root, separator="\n")
