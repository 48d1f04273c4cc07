"""Plans that bring lost work back."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from apiary_hooks.errors import RefusedError
from apiary_hooks.journal import removals
from apiary_hooks.journal.blame import Blame, Mark
from apiary_hooks.journal.merge import Merge, MergeOutcome
from apiary_hooks.journal.removals import Removal
from apiary_hooks.journal.reversal import Edit
from apiary_hooks.journal.tracked_file import TrackedFile
from apiary_hooks.journal.writing import WritePlan

_MAX_NAMED = 5


class ConflictError(RefusedError):
    def __init__(self, places: Iterable[range], version: int, *, is_loss: bool = False) -> None:
        spans = sorted({(max(x.start, 1), max(x.stop - 1, x.start, 1)) for x in places})
        named = [str(first) if first == last else f"{first}-{last}" for first, last in spans]
        is_one = len(named) == 1 and named[0].isdigit()
        lines = f"line {named[0]} has" if is_one else f"lines {', '.join(named[:_MAX_NAMED])} have"
        steps = f"`apiary restore --version {version} --diff` shows both sides. Merge them by hand"
        steps += ", or leave out --diff to replace the whole file"
        steps += f". `apiary restore --dismiss --version {version}` lets it go" if is_loss else ""
        super().__init__(f"{lines} changed since. {steps}")


def lost_work(file: TrackedFile, own: Mark, lost: Sequence[Removal]) -> WritePlan:
    """`lost` is newest first, so that each loss meets the file as it left it."""
    blame, back, note = file.blame, list[Removal](), ""
    for _, group in groupby(lost, lambda loss: (loss.step, loss.before_state)):
        together = list(group)
        edits = [
            edit._replace(end=edit.start, found=None) if edit.may_coexist else edit
            for loss in together
            for edit in loss.edits
        ]
        merge = merge_for(file, blame, together[0], own)
        if not merge.add_all(edits):
            if back and _is_earlier_draft(file, together[0], own, edits):
                note = f"Version {together[0].version} had the same lines, and is still listed."
                continue
            raise ConflictError(
                merge.conflicts, together[0].version, is_loss=together[0].is_open_loss
            )
        blame, back = merge.result(), back + together

    def when_done(step: int) -> None:
        for loss in back:
            removals.mark_returned(file.tx, loss, step)

    return WritePlan(blame, [loss.before_state for loss in lost], when_done, note)


def merge_for(
    file: TrackedFile,
    blame: Blame,
    removal: Removal,
    own: Mark,
    may_replace: Callable[[Mark], bool] = lambda _: False,
) -> Merge:
    """Changes to a file that is gone or empty come back with its committed lines."""
    before, after = map(file.contents.lines, (removal.before_state, removal.after_state))
    if after[1:] and not blame.text[1:] and not (removal.step and _left_lines(file, removal)):
        blame = Blame.unchanged(blame.base)
    return Merge(blame, before, after, own, may_replace)


def _left_lines(file: TrackedFile, removal: Removal) -> bool:
    """If so, the file was emptied or deleted later, which is another change."""
    step = file.tx.one("steps.by_seq", seq=removal.step)
    return bool(step and step["after_state"] == removal.after_state != file.base)


def _is_earlier_draft(file: TrackedFile, loss: Removal, own: Mark, edits: list[Edit]) -> bool:
    """It conflicts only with newer lost work, which comes back while this stays listed."""
    merge = merge_for(file, file.blame, loss, own)
    return MergeOutcome.CONFLICT not in map(merge.add, edits)
