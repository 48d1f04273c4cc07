"""One program about to run, which its rule describes."""

import os
from collections.abc import Iterable

from apiary_hooks.guard.arguments import UNKNOWN
from apiary_hooks.guard.effects import Effects
from apiary_hooks.guard.shell import joined


class Run:
    def __init__(self, words: list[str], cwd: str, stdin: str | None, effects: Effects) -> None:
        self.words, self.cwd, self.stdin, self.effects = words, cwd, stdin, effects
        self.environment: dict[str, str] = {}  # what is set for it alone
        self.is_understood = True
        # What it runs in its turn: scripts, each with its folder, and programs.
        self.scripts: list[tuple[str, str]] = []
        self.commands: list[list[str]] = []

    def path(self, word: str) -> str:
        return joined(self.cwd, word)

    def reads(self, words: Iterable[str]) -> None:
        self.effects.reads += (x for x in map(self.path, filter(None, words)) if UNKNOWN not in x)

    def writes(self, kind: str, words: Iterable[str], *, folders: bool = False) -> None:
        """Without `folders`, a folder is passed over, as the program would refuse it."""
        for path in map(self.path, filter(None, words)):
            if UNKNOWN in path:
                self.is_understood = False
                if kind == "removes":
                    self.effects.guesses.append(path.rstrip("/") + ("/" if folders else ""))
            elif kind == "removes" and os.path.islink(path):
                self.is_understood = False  # the link goes, and not the file that it leads to
            elif (folders or not os.path.isdir(path)) and os.path.dirname(path) not in (
                "/dev",
                "/dev/fd",
            ):
                getattr(self.effects, kind).append(path)
                if kind == "removes" and (self.effects.renames or not os.path.lexists(path)):
                    self._removes_what_was_moved(path)

    def renames(self, word: str, to: str) -> None:
        if UNKNOWN in (path := self.path(word)):
            self.is_understood = False
        else:
            self.effects.removes += [] if os.path.islink(path) else [path]
            self.effects.renames[path] = os.path.normpath(self.path(to))
            self.is_understood &= not os.path.islink(path)

    def _removes_what_was_moved(self, path: str) -> None:
        """An earlier part of the command may have put work there: `mv data old && rm -r old`."""
        self.is_understood = False
        gone = os.path.join(os.path.normpath(path), "")
        for source, new in [*self.effects.renames.items()]:
            if os.path.join(new, "").startswith(gone):
                del self.effects.renames[source]
            elif gone.startswith(os.path.join(new, "")):
                self.effects.removes.append(os.path.join(source, os.path.relpath(path, new)))
