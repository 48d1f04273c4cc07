"""One file's chain of steps, and the blame that they add up to."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction
from apiary_hooks.journal import authorship, causes, contents, diff, removals, reversal
from apiary_hooks.journal.blame import ADDED, REMOVED, UNEXPLAINED, Blame, Line, Mark
from apiary_hooks.journal.causes import Cause
from apiary_hooks.journal.contents import Contents, NotKeptError
from apiary_hooks.journal.exact_undo import Trace
from apiary_hooks.journal.merge import Merge
from apiary_hooks.journal.reappearing import Arrival
from apiary_hooks.journal.removals import Removal
from apiary_hooks.journal.reversal import Edit
from apiary_hooks.journal.snapshots import ABSENT
from apiary_hooks.team.projects import Place
from apiary_hooks.text import real_path
from apiary_hooks.workspace import targets

_RECALLED = 12  # removals, among which a step's new lines are looked for


class TrackedFile:
    """Lives within one transaction. Steps are stored as they are added, and the rest by `save`.

    `former` are the ids of removed checkouts, whose lost work may come back in this one.
    """

    def __init__(
        self, tx: Transaction, place: Place, path: str, former: Sequence[str] = ()
    ) -> None:
        self.tx, self.place, self.path, self._former = tx, place, path, former
        self.key = {"checkout_id": place.checkout_id, "path": path}
        self._row = row = tx.one("files.one", **self.key)
        self.is_dirty = bool(row and row["is_dirty"])
        self.head: str = row["head"] if row else ABSENT
        self.base: str = row["base_state"] if row else ABSENT
        self.state: str = row["state"] if row else ABSENT
        self.step: int = row["step"] if row else 0
        self.signature: str = row["signature"] if row else ""
        self.seen_at: float = row["seen_at"] if row and row["seen_at"] <= time.time() else 0
        self.contents = Contents(converts_line_ends=bool(row and row["converts_line_ends"]))
        self.removed: list[Removal] = []  # by the steps that were added just now

    @cached_property
    def blame(self) -> Blame:
        if not self.is_dirty:
            return Blame.unchanged(self.lines(self.state))
        try:
            base, text = map(self.contents.lines, (self.base, self.state))
        except NotKeptError:  # its authors are still known, though their lines are not
            unknown = Blame.unchanged(self.lines(self.base)).lines
            return Blame(unknown, Blame.marks_in(self._row["blame"]))
        return Blame.load(self._row["blame"], base, text)

    @property
    def marks(self) -> list[Mark]:
        """As `blame.marks`, without reading the file's lines."""
        return Blame.marks_in(self._row["blame"]) if self.is_dirty else []

    def lines(self, state: str) -> list[bytes]:
        """A content that is no longer kept is treated as one that never was."""
        try:
            return self.contents.lines(state)
        except NotKeptError:
            return self.contents.lines(state.replace(":", ":~"))

    def rebase(self, head: str, base: str) -> None:
        """Follow git to another committed text."""
        if self.is_dirty:
            before, self.blame = self.blame, self.blame.rebased(self.lines(base))
            if self.blame is not before:
                edits = reversal.of_commit(before, self.blame)
                self.note_removals(removals.COMMITTED, edits, self.step, self.state, self.state)
        else:
            if self._row and self.state != base:  # so that the chain has no gap
                self.insert_step(Cause(causes.CHECKOUT), self.state, base)
            self.state, self.blame = base, Blame.unchanged(self.lines(base))
        self.head, self.base = head, base

    def add_step(self, state: str, cause: Cause, moved: Sequence[Removal] = ()) -> None:
        """Record a change that was found. `moved` is what left a file that may have become this."""
        before, text = self.blame, self.lines(state)
        own = cause.mark(self.insert_step(cause, self.state, state))
        start, known = self._with_returning(text, state, cause, own)
        if twin := [removal for removal in moved if removal.before_state == state]:
            after, carried = _moved_whole(text, twin, own), Counter[Line]()
        else:
            arriving = [*known, *(x for removal in moved for x in self.lines_of(removal))]
            is_exact = cause.kind == causes.EDIT
            after, carried = authorship.fold(start, text, own, is_exact=is_exact, known=arriving)
        for removal in moved:
            telling = [line for line in self.lines_of(removal) if diff.is_telling(line.text)]
            if twin or (telling and all(carried[line] for line in telling)):
                removals.mark_returned(self.tx, removal, own.step)
        if after.is_emptied:  # whoever does that takes over the earlier deletions
            after = Blame([x._replace(mark=own) if x.sign == REMOVED else x for x in after.lines])
        if not text or cause.kind == causes.OVERWRITE:
            after.sharers = []
        elif any(map(contents.is_whole_file, text[1:2])):
            others = {
                x.author: x for x in before.marks if x.author != own.author and not x.is_inferred
            }
            after.sharers = list(others.values()) if after.marks else []
        self._finish_step(state, after, cause, own, carried, has_returns=bool(known))

    def add_planned_step(self, state: str, planned: Blame, cause: Cause, own: Mark) -> None:
        """Record a change that apiary makes. `own` stands for this step in the planned blame."""
        final = cause.mark(self.insert_step(cause, self.state, state))
        after = planned.remarked(lambda mark: final if mark == own else mark)
        if after.text != (text := self.lines(state)):  # a line end or the mode had to be added
            after = authorship.fold(after, text, next(iter(after.marks), final), is_exact=False)[0]
        self._finish_step(state, after, cause, final, Counter(), has_returns=True)

    def insert_step(self, cause: Cause, before: str, after: str) -> int:
        row = self.tx.one(
            "steps.add",
            agent_id=cause.author,
            grade=cause.grade,
            before_state=before,
            after_state=after,
            kind=cause.kind,
            cause=cause.text,
            call_id=cause.call_id,
            turn=cause.turn,
            **self.key,
        )
        if cause.kind != causes.COPY:
            self.step = row["seq"]
        return int(row["seq"])

    def note_removals(self, status: str, edits: list[Edit], step: int, *states: str) -> None:
        sides = dict(zip(("before_state", "after_state"), states, strict=True))
        self.removed += removals.add(self.tx, status, edits, step=step, **sides, **self.key)

    def recent_removals(self, *, only_lost: bool = False) -> list[Removal]:
        """Newest first, with every open loss."""
        found: dict[int, Removal] = {}
        for checkout_id in (self.place.checkout_id, *self._former):
            key = self.key | {"checkout_id": checkout_id}
            found |= {x.seq: x for x in removals.find(self.tx, "removals.lost_in", **key)}
            if not only_lost:
                found |= {
                    x.seq: x
                    for x in removals.find(self.tx, "removals.of_path", limit=_RECALLED, **key)
                }
        return [found[seq] for seq in sorted(found, reverse=True) if found[seq].is_work]

    def remark(self, change: Callable[[Mark], Mark]) -> None:
        """Give lines to other authors, and save."""
        self.blame = self.blame.remarked(change)
        self.save(is_dirty=self.is_dirty, signature=self.signature, seen_at=self.seen_at)

    def save(self, *, is_dirty: bool, signature: str, seen_at: float) -> None:
        if UNEXPLAINED in self.blame.marks:
            self.blame = self._explained(self.blame)
        blame = self.blame if is_dirty else Blame([])
        self.tx.run(
            "files.put",
            is_dirty=int(is_dirty),
            head=self.head,
            base_state=self.base,
            state=self.state,
            step=self.step,
            signature=signature,
            converts_line_ends=int(self.contents.converts_line_ends),
            seen_at=seen_at,
            blame=blame.dump(),
            **self.key,
        )
        self.tx.run("changes.clear", **self.key)
        for author, is_inferred in {(mark.author, mark.is_inferred) for mark in blame.marks}:
            grade = "inferred" if is_inferred else "observed"
            self.tx.run("changes.add", agent_id=author, grade=grade, **self.key)

    def _finish_step(
        self,
        state: str,
        after: Blame,
        cause: Cause,
        own: Mark,
        carried: Counter[Line],
        *,
        has_returns: bool,
    ) -> None:
        since, reference = state, after
        if after.is_emptied:
            # Its changes have a place only among its committed lines.
            since, reference = self.base, Blame.unchanged(after.base)
        back = reversal.of_step(self.blame, reference, own, carried)
        by_status: dict[str, list[Edit]] = {removals.CONTEXT: back.committed}
        # To undo a turn is not to lose again what came back in it, unless that was all it did.
        by_status[removals.REARRANGED] = (
            back.rearranged if cause.is_a_turn or not has_returns else []
        )
        if back.removed:
            texts, read = (self.blame.text, after.text), self._read_by(cause)
            for edit in back.removed:
                by_status.setdefault(removals.status_of(edit, cause, *texts, read), []).append(edit)
        for status, edits in by_status.items():
            self.note_removals(status, edits, own.step, self.state, since)
        has_written = own in after.marks
        if cause.turn is not None and not (has_written or any(by_status.values())):
            self.tx.run("steps.leave_out_of_turn", seq=own.step)
        elif cause.turn is not None:
            trace = Trace.of(self.blame, after, own).dump()
            self.tx.run("steps.set_trace", seq=own.step, trace=trace)
        if cause.author and (has_written or cause.grade == "observed"):
            shown = targets.recorded(real_path(self.path))
            project_id, kind = self.place.project_id, f"change.{cause.grade}"
            log.append(self.tx, kind, project_id, cause.author, str(own.step), shown)
        self.state, self.blame = state, after

    def _with_returning(
        self, text: list[bytes], state: str, cause: Cause, own: Mark
    ) -> tuple[Blame, list[Line]]:
        """The blame with the removed work that the new text has again, as from a stash."""
        blame, known = self.blame, list[Line]()
        for removal, back in self._returning(text, state, cause):
            rest = (
                [edit for edit in removal.edits if edit not in back]
                if back != removal.edits
                else []
            )
            removals.mark_returned(self.tx, removal, own.step, rest)
            is_redone = cause.grade == "observed" and removal.agent_id == cause.author
            if cause.kind != causes.EDIT and not is_redone:
                known += self.lines_of(removal._replace(edits=back))
                for step in removal._replace(edits=back).versions:
                    self.tx.run("steps.mark_undone", seq=step, by=None)
                if removal.status != removals.COMMITTED:
                    sides = (self.lines(removal.before_state), self.lines(removal.after_state))
                    (merge := Merge(blame, *sides, own)).add_all(back)
                    blame = merge.result()
        return blame, known

    def _returning(
        self, text: list[bytes], state: str, cause: Cause
    ) -> Iterator[tuple[Removal, list[Edit]]]:
        """Only lost lines are known again when an agent writes them. Others are then its own."""
        is_typed = cause.kind in (causes.EDIT, causes.OVERWRITE, causes.COMMAND, causes.INFERRED)
        found = [x for x in self.recent_removals(only_lost=is_typed) if not x.returned_by]
        if not found or (self.blame.base and not text[1:]):
            return
        arrival = Arrival(self.blame, text)
        for removal in sorted(found, key=lambda removal: not removal.is_open_loss):
            sides = (self.lines(removal.before_state), self.lines(removal.after_state))
            back = arrival.returning(removal, *sides)
            if removal.is_open_loss and state == removal.before_state:
                back = removal.edits
            yield from [(removal, back)] if back else ()

    def lines_of(self, removal: Removal) -> Iterator[Line]:
        before = self.lines(removal.before_state)
        for edit in removal.edits:
            yield from (Line(text, ADDED, edit.mark) for text in before[edit.first : edit.last])

    def _read_by(self, cause: Cause) -> set[bytes]:
        if cause.kind not in (causes.OVERWRITE, causes.COMMAND):
            return set()
        read = self.tx.one("files.last_read", agent_id=cause.author, **self.key)
        return set(self.lines(read["state"])) if read else set()

    def _explained(self, blame: Blame) -> Blame:
        """Lines of a commit that was taken back are their authors' again, or else the person's."""
        committed = (x for x in reversed(self.recent_removals()) if x.status == removals.COMMITTED)
        known = {line.text: line.mark for removal in committed for line in self.lines_of(removal)}
        lines, below = [], None
        for line in reversed(blame.lines):
            if line.mark == UNEXPLAINED:
                found = known.get(line.text) if line.sign == ADDED else below
                line = line._replace(mark=found or Mark(self.step, None))
            lines.append(line)
            below = line.mark
        return Blame(lines[::-1], [mark for mark in blame.sharers if mark != UNEXPLAINED])


def _moved_whole(text: list[bytes], moved: list[Removal], own: Mark) -> Blame:
    edits = (edit for removal in moved for edit in removal.edits)
    marks = {i: edit.mark for edit in edits for i in range(edit.first, edit.last)}
    return Blame([Line(line, ADDED, marks.get(i, own)) for i, line in enumerate(text)])
