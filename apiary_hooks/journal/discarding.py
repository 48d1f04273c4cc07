"""Plans how to take an author's uncommitted lines out of a file."""

from collections.abc import Callable
from itertools import chain
from typing import Any

from apiary_hooks.journal import dependent_lines, removals
from apiary_hooks.journal.blame import Mark
from apiary_hooks.journal.tracked_file import TrackedFile
from apiary_hooks.journal.undoing import Undo
from apiary_hooks.journal.writing import WritePlan


def plan(file: TrackedFile, authors: set[str | None], *, with_inferred: bool = False) -> WritePlan:
    """Others' lines that they had rewritten, moved or reformatted come back as they were.

    What was only inferred to be theirs is usually left as it is, in the file or out of it.
    """

    def is_chosen(mark: Mark) -> bool:
        return mark.author in authors and (with_inferred or not mark.is_inferred)

    steps = _steps_over_others(file, authors, is_chosen)
    moves = (file.tx.all("removals.moves_of_step", step=step["seq"]) for step in steps)
    numbers = {step["seq"] for step in chain(steps, *moves)}
    undo = Undo(file, steps, numbers, lambda mark: mark.author in authors and not is_chosen(mark))
    dependent_lines.check(file, blame := undo.blame(), is_chosen)
    return WritePlan(blame.without(is_chosen), [file.base], undo.note_returns)


def _steps_over_others(
    file: TrackedFile, authors: set[str | None], is_chosen: Callable[[Mark], bool]
) -> list[Any]:
    """The steps behind the chosen lines, from the first that touched another's. Oldest first."""
    waiting = {mark.step for mark in file.marks if is_chosen(mark)}
    steps, needed = [], 0
    while waiting:
        waiting.remove(number := max(waiting))
        step = file.tx.one("steps.by_seq", seq=number)
        if step and step["trace"] and step["agent_id"] in authors:
            steps.append(step)
            found = removals.find(file.tx, "removals.of_step", step=number)
            marks = [edit.mark for removal in found for edit in removal.edits if edit.mark]
            waiting |= {mark.step for mark in marks if is_chosen(mark) and mark.step < number}
            needed = len(steps) if any(mark.author not in authors for mark in marks) else needed
    return steps[:needed][::-1]
