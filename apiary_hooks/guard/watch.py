"""Looks at the files that one tool call names."""

from __future__ import annotations

import os

from apiary_hooks.guard import snapshots
from apiary_hooks.guard.notes import Note
from apiary_hooks.guard.snapshots import ABSENT
from apiary_hooks.guard.work import Sighting, Threat, Work
from apiary_hooks.workspace import targets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from apiary_hooks.guard.effects import Effects
    from apiary_hooks.workspace.checkout import Checkout
    from apiary_hooks.workspace.targets import Target


class Watch:
    def __init__(self, cwd: str, here: Checkout) -> None:
        self._cwd, self._here = cwd, here
        self._resolved: dict[str, Target | None] = {}
        self.work = Work()
        self.written: list[Target] = []

    def resolve(self, paths: list[str]) -> list[Target]:
        wanted = list(dict.fromkeys(paths))[: targets.MAX_TARGETS]
        for path in set(wanted) - set(self._resolved):
            self._resolved[path] = targets.literal(path, self._cwd, self._here)
        return [target for path in wanted if (target := self._resolved[path])]

    def before(self, effects: Effects, *, is_shell: bool) -> Note:
        self.written = self.resolve(effects.writes)
        note = Note([file_of(target) for target in self.written], is_shell=is_shell)
        for target in (target for target in self.written if target.kind == "file"):
            note.states[file_of(target)], content = snapshots.read(file_of(target))
            if not (content is None or is_shell or snapshots.is_secret(target.path)):
                note.contents[file_of(target)] = content
        for target in self.resolve(effects.overwrites):
            note.whole.append(file_of(target))
            if (state := note.states.get(file_of(target), ABSENT)) != ABSENT:
                self.work.overwrites.append(Sighting(target=target, state=state))
        self.work.threats += [
            Threat(kind="remove", checkout=target.checkout, paths=[target.path], objects=[])
            for target in self.resolve(effects.removes)
        ]
        return note

    def after(self, note: Note) -> None:
        """Find which of the named files were written. A command may have left some alone."""
        for target in (target for target in self.resolve(note.named) if target.kind == "file"):
            state, _ = note.left.get(file_of(target)) or snapshots.read(file_of(target))
            was = note.states.get(file_of(target))
            if note.is_shell and was in (state, None):
                continue
            self.written.append(target)
            sighting = Sighting(target=target, state=state, before=was or ABSENT, grade="observed")
            if file_of(target) in note.whole:
                self.work.seen.append(sighting)
            if not target.checkout.is_git:  # in git, comparing the tree records it
                self.work.versions.append(sighting)

    def note_reads(self, paths: list[str]) -> None:
        for target in (target for target in self.resolve(paths) if target.kind == "file"):
            self.work.seen.append(Sighting(target=target, state=snapshots.read(file_of(target))[0]))


def file_of(target: Target) -> str:
    return os.path.normpath(os.path.join(target.checkout.root, target.path))
