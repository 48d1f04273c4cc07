"""Finds an author's last turns, and plans how to take them back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import RefusedError
from apiary_hooks.journal import causes, dependent_lines, exact_undo, removals, restoring, snapshots
from apiary_hooks.journal.blame import Blame, Mark
from apiary_hooks.journal.contents import UnmergeableError
from apiary_hooks.journal.exact_undo import Trace
from apiary_hooks.journal.merge import MergeOutcome
from apiary_hooks.journal.removals import Removal
from apiary_hooks.journal.restoring import ConflictError
from apiary_hooks.journal.tracked_file import TrackedFile
from apiary_hooks.journal.writing import NO_STEP, WritePlan
from apiary_hooks.team.agents import Agent

_REVERSED = (removals.LOST, removals.REPLACED, removals.REJECTED)
_SEARCHED = 1000  # of a file's steps, and of its removals


@dataclass
class Turn:
    number: int
    steps: list[Any]  # oldest first
    commits: list[str]


def turns_of(tx: Transaction, agent: Agent | None, project_id: str) -> Iterator[Turn]:
    """Those that changed something, newest first. An agent's take in its subagents' work."""
    key = {"lineage": agent.lineage} if agent else {"project_id": project_id}
    for row in tx.all("steps.turns_of_family" if agent else "steps.turns_of_person", **key):
        query = "steps.of_family_in_turn" if agent else "steps.of_person_in_turn"
        steps = tx.all(query, turn=row["turn"], **key)
        made = tx.all("changes.commits_in_turn", turn=row["turn"], **key) if agent else []
        if made or _has_effect(steps):
            yield Turn(row["turn"], steps, [commit["oid"] for commit in made])


def present_path(tx: Transaction, step: Any, undone: set[int]) -> str:
    """Where the step's file is now, if it was moved by a step that is not among the `undone`."""
    path, since = step["path"], step["seq"]
    while move := tx.one(
        "removals.next_move", checkout_id=step["checkout_id"], path=path, since=since
    ):
        if move["seq"] in undone:
            break
        path, since = move["path"], move["seq"]
    return str(path)


class Undo:
    """Takes some steps out of one file, newest first."""

    def __init__(
        self,
        file: TrackedFile,
        steps: list[Any],
        everywhere: set[int],
        stays_out: Callable[[Mark], bool] = lambda _: False,
    ) -> None:
        """`everywhere` numbers all the steps that are undone, in this file or another.

        What the steps removed comes back, unless it `stays_out` or has itself been undone.
        """
        self._is_unwanted = stays_out
        self._file, self._steps, self._everywhere = file, steps, everywhere
        self._authors = {step["seq"]: step["agent_id"] for step in steps}
        self._undone = {row["seq"] for row in file.tx.all("steps.undone", **file.key)}
        self._removals = removals.find(file.tx, "removals.of_path", limit=_SEARCHED, **file.key)
        self._chain = file.tx.all("steps.of_path", limit=_SEARCHED, **file.key)
        self._undos = {row["seq"] for row in self._chain if row["kind"] == causes.UNDO}
        self._applied: list[Removal] = []

    def plan(self) -> WritePlan:
        return WritePlan(self.blame(), [self._steps[0]["before_state"]], self._when_done)

    def blame(self) -> Blame:
        """Of the file without the steps."""
        blame = self._file.blame
        for step in reversed(self._steps):
            own = Mark(step["seq"], step["agent_id"], step["turn"], step["grade"] == "inferred")
            if own in blame.sharers and own not in (line.mark for line in blame.lines):
                raise UnmergeableError
            trace = Trace.load(step["trace"])
            inherited = [x for x in trace.inherited if not self._stays_out(x[2])]
            blame = exact_undo.handed_back(blame, inherited, own)
            found = removals.find(self._file.tx, "removals.of_step", step=own.step)
            exact = self._retraced(blame, step, trace, found, own)
            if not exact and step["path"] != self._file.path:
                raise RefusedError(f"it was moved from {step['path']}, and edited. Undo it by hand")
            if not exact:
                self._check_order(blame, step, trace, found)
            blame = exact or self._with_removed(blame, step, found, own).without(own.__eq__)
        if blame.sharers and not any(line.mark for line in blame.lines):
            raise UnmergeableError
        return blame

    def note_returns(self, by: int) -> None:
        for removal in self._applied:
            removals.mark_returned(self._file.tx, removal, by)

    @property
    def is_committed(self) -> bool:
        """Whether some of the steps' lines are in a commit by now."""
        return bool(self._committed_steps & self._authors.keys())

    @cached_property
    def _committed_steps(self) -> set[int]:
        found = (x for x in self._removals if x.status == removals.COMMITTED and not x.returned_by)
        return {step for removal in found for step in removal.versions}

    def _retraced(
        self, blame: Blame, step: Any, trace: Trace, found: list[Removal], own: Mark
    ) -> Blame | None:
        """None unless all that the step did still stands, and all of it is to be taken back."""
        edits = [edit for removal in found for edit in removal.edits]
        states = (step["before_state"], step["after_state"])
        if (
            step["kind"] in (causes.DISCARD, causes.GIT)  # which may have followed a commit
            or not all(map(snapshots.has, states))
            or not all(map(self._applies, found))
            or any(mark.step == own.step and mark != own for mark in blame.marks)  # adopted
            or any(self._has_altered(x, step) for x in self._removals if x.is_work)
            or self._committed_steps & {x.found.step for x in edits if x.found}  # it reformatted
            or (not _is_a_turn(step) and any(self._stays_out(edit.mark) for edit in edits))
        ):
            return None
        before, after = map(self._file.lines, states)
        if result := exact_undo.retraced(blame, (before, after), trace, edits, own):
            self._applied += [removal for removal in found if removal.is_work]
        return result

    def _has_altered(self, removal: Removal, step: Any) -> bool:
        """Whether it took some of the step's lines, or the step brought it back."""
        if removal.returned_by:
            return removal.returned_by == step["seq"] and not _owns_returns(step)
        # A redo's, for which the first one stands. A commit is only filed under the step before it.
        is_repeated = removal.step in self._undos and removal.status != removals.COMMITTED
        return step["seq"] in removal.versions and not (is_repeated or removal in self._applied)

    def _check_order(self, blame: Blame, step: Any, trace: Trace, found: list[Removal]) -> None:
        """Lines that come back as one block leave no place for what was written among them."""
        starts = [x.first for each in found if each.status == removals.CONTEXT for x in each.edits]
        blocks = [hunk for hunk in trace.hunks if any(first in hunk.old for first in starts)]
        where = blame.positions_of(self._file.lines(step["after_state"])) if blocks else []
        for hunk in blocks:
            there = [k for k in where[hunk.new_start : hunk.new_end] if k is not None]
            span = range(there[0], there[-1] + 1) if there else range(0)
            if any(
                x.mark and x.mark.step > step["seq"] for x in blame.present[span.start : span.stop]
            ):
                raise ConflictError([span], self._version_before(step))

    def _with_removed(self, blame: Blame, step: Any, found: list[Removal], own: Mark) -> Blame:
        """Line by line, around what others have written since."""
        dependent_lines.check(self._file, blame, own.__eq__)
        found = list(filter(self._applies, found))
        if not (work := [x for x in found if x.status != removals.CONTEXT]):
            return blame
        edits = {
            status: [y for x in found if x.status == status for y in x.edits]
            for status in (removals.CONTEXT, removals.REARRANGED)
        }
        merge = restoring.merge_for(self._file, blame, work[0], own, self._is_undone)
        # Lines that were only reformatted or moved stay as they are, if any has changed since.
        rearranged = edits[removals.REARRANGED]
        is_wanted = _is_a_turn(step) or all(map(merge.finds_intact, rearranged))
        if is_wanted and not merge.add_all(rearranged):
            raise ConflictError(merge.conflicts, self._version_before(step))
        for removal in (x for x in work if x.is_work):
            wanted = [x for x in removal.edits if _is_a_turn(step) or not self._stays_out(x.mark)]
            outcomes = {merge.add(edit) for edit in wanted}
            if MergeOutcome.CONFLICT in outcomes:
                raise ConflictError(merge.conflicts, self._version_before(step))
            self._applied += [removal] if outcomes == {MergeOutcome.MERGED} else []
        merge.add_all(edits[removals.CONTEXT])
        return merge.result()

    def _applies(self, removal: Removal) -> bool:
        is_out = removal.returned_by is None or removal.returned_by in self._everywhere
        return not removal.is_work or (removal.status in _REVERSED and is_out)

    def _is_undone(self, mark: Mark) -> bool:
        return mark.step in self._authors and self._authors[mark.step] == mark.author

    def _stays_out(self, mark: Mark | None) -> bool:
        return mark is not None and (mark.step in self._undone or self._is_unwanted(mark))

    def _version_before(self, step: Any) -> int:
        earlier = (
            x
            for x in self._chain
            if x["seq"] < step["seq"] and x["after_state"] == step["before_state"]
        )
        return int(next(earlier, step)["seq"])

    def _when_done(self, by: int) -> None:
        tx, key = self._file.tx, self._file.key
        if by == NO_STEP and self.is_committed:
            return
        self.note_returns(by)
        for step in self._steps:
            tx.run("steps.mark_undone", seq=step["seq"], by=by)
            if _is_a_turn(step):
                tx.run("steps.mark_redone", by=step["seq"])
            if _owns_returns(step):
                tx.run("removals.reopen", by=step["seq"], **key)
        # What had been lost of the turn is no longer wanted back.
        for loss in removals.find(tx, "removals.lost_in", **key):
            rest = [x for x in loss.edits if not (x.mark and self._is_undone(x.mark))]
            if not rest:  # it is still known as theirs, should it come out of a stash
                tx.run("removals.set_status", seq=loss.seq, status=removals.REJECTED)
            elif len(rest) < len(loss.edits):
                removals.mark_returned(tx, loss, by, rest)


def _is_a_turn(step: Any) -> bool:
    return causes.Cause(step["kind"], step["agent_id"]).is_a_turn


def _owns_returns(step: Any) -> bool:
    """Whether work that came back in it goes again with it. A typed line is the typist's."""
    return _is_a_turn(step) or step["kind"] == causes.EDIT


def _has_effect(steps: list[Any]) -> bool:
    first = {(x["checkout_id"], x["path"]): x["before_state"] for x in reversed(steps)}
    return first != {(x["checkout_id"], x["path"]): x["after_state"] for x in steps}
