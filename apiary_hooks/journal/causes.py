"""Why a file changed."""

from typing import NamedTuple

from apiary_hooks.journal.blame import Mark

# The kinds of step.
EDIT = "edit"  # an edit tool changed a part of the file
OVERWRITE = "overwrite"  # a tool or a command replaced all of it
COMMAND = "command"  # a command named it
DISCARD = "discard"  # a git command discarded or stashed changes
GIT = "git"  # it changed while another git command ran
INFERRED = "inferred"  # it changed while some other command ran
OUTSIDE = "outside"  # no tool call explains it, so it is the person's
APIARY = "apiary"  # a restore or a discard
FIX = "fix"  # by a git hook, during `apiary commit`
UNDO = "undo"
CHECKOUT = "checkout"  # it was committed, and another commit changed it
COPY = "copy"  # no change to the file: content that was only in the index or a stash

_GUESSED = (DISCARD, GIT, INFERRED)


class Cause(NamedTuple):
    kind: str
    author: str | None = None  # an agent's id, or None for the person
    turn: int | None = None
    text: str = ""  # the tool or the command
    call_id: str | None = None

    @property
    def grade(self) -> str:
        return "found" if not self.author else "inferred" if self.kind in _GUESSED else "observed"

    @property
    def is_a_turn(self) -> bool:
        """An undo, and any command of the person's to apiary, can be undone by itself."""
        return self.kind == UNDO or (self.kind == APIARY and not self.author)

    def mark(self, step: int) -> Mark:
        return Mark(step, self.author, self.turn, self.grade == "inferred")


BY_HAND = Cause(OUTSIDE)
