"""What steps took out of files, and whether that was a loss."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from apiary_hooks.db.store import Transaction
from apiary_hooks.journal import causes, contents, reversal
from apiary_hooks.journal.causes import Cause
from apiary_hooks.journal.reversal import Edit

LOST = "lost"  # someone else removed it; listed until it is restored or dismissed
DISMISSED = "dismissed"
REPLACED = "replaced"  # someone else edited it, which is ordinary work
REJECTED = "rejected"  # its author removed it, or the person did through apiary
DROPPED = "dropped"  # its author destroyed the stash entry or the staged copy that held it
COMMITTED = "committed"
# These two are nobody's work. They complete what it takes to reverse a step.
CONTEXT = "context"
REARRANGED = "rearranged"

_WORD = re.compile(rb"\w+")


class Removal(NamedTuple):
    seq: int
    step: int
    checkout_id: str
    path: str
    agent_id: str | None
    status: str
    version: int
    before_state: str
    after_state: str
    returned_by: int | None
    notice: int | None
    created_at: float
    edits: list[Edit]

    @property
    def is_work(self) -> bool:
        return self.status not in (CONTEXT, REARRANGED)

    @property
    def is_open_loss(self) -> bool:
        return self.status == LOST and not self.returned_by

    @property
    def versions(self) -> set[int]:
        return {edit.mark.step for edit in self.edits if edit.mark}


def find(tx: Transaction, query: str, **values: object) -> list[Removal]:
    return [_from_row(row) for row in tx.all(query, **values)]


def add(tx: Transaction, status: str, edits: list[Edit], **step: object) -> list[Removal]:
    """One for each author. `step` says which step, file and states the edits are for."""
    is_work = status not in (CONTEXT, REARRANGED)
    by_author: dict[str | None, list[Edit]] = {}
    for edit in edits:
        by_author.setdefault(edit.mark.author if edit.mark and is_work else None, []).append(edit)
    added = []
    for author, own in by_author.items():
        marks = [edit.mark for edit in own if edit.mark]
        added += find(
            tx,
            "removals.add",
            agent_id=author,
            status=status,
            version=max((mark.step for mark in marks), default=0),
            notice=0 if all(mark.is_inferred for mark in marks) else None,
            edits=reversal.dump(own),
            **step,
        )
    return added


def mark_returned(tx: Transaction, removal: Removal, step: int, rest: Iterable[Edit] = ()) -> None:
    """`rest` are those of its edits that are still to come back."""
    if rest := list(rest):
        tx.run("removals.set_edits", seq=removal.seq, edits=reversal.dump(rest))
        return
    tx.run("removals.mark_returned", seq=removal.seq, by=step)
    if removal.notice:
        tx.run("removals.withdraw_notice", checkout_id=removal.checkout_id, notice=removal.notice)


def status_of(
    edit: Edit, cause: Cause, before: list[bytes], after: list[bytes], read: set[bytes]
) -> str:
    """`read` are the lines of the file as the step's author last read it."""
    assert edit.mark
    gone, instead = (
        before[edit.first : edit.last],
        after[edit.start : edit.end] if edit.found else [],
    )
    if cause.kind == causes.FIX:
        return REPLACED
    is_own = edit.mark.author == cause.author
    # While an agent's command runs, the person may be the one who removes that agent's lines.
    is_doubtful = cause.kind in (causes.INFERRED, causes.GIT) and not edit.mark.is_inferred
    if (is_own and not is_doubtful) or (
        cause.kind in (causes.APIARY, causes.UNDO) and not cause.author
    ):
        return REJECTED
    is_informed = bool(read and after[1:]) and (
        read.issuperset(gone) if gone else read == set(before)
    )
    if (
        is_informed
        or cause.kind in (causes.APIARY, causes.UNDO)
        or (cause.kind == causes.EDIT and after)
    ):
        return REPLACED
    is_generated = edit.mark.is_inferred or any(map(contents.is_whole_file, instead))
    if instead and cause.kind != causes.OVERWRITE and (is_generated or _resembles(gone, instead)):
        return REPLACED
    return LOST


def _resembles(gone: list[bytes], instead: list[bytes]) -> bool:
    words = set(_WORD.findall(b" ".join(gone)))
    return 2 * len(words.intersection(_WORD.findall(b" ".join(instead)))) >= len(words)


def _from_row(row: Any) -> Removal:
    return Removal(**row)._replace(edits=reversal.load(row["edits"]))
