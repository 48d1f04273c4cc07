"""Merges what a git hook did to a commit's text into the working file."""

from collections.abc import Callable, Iterator

from apiary_hooks.journal import authorship, diff
from apiary_hooks.journal.blame import Blame, Mark
from apiary_hooks.journal.merge import Merge, MergeOutcome
from apiary_hooks.journal.reversal import Edit


def merged(
    blame: Blame, old: list[bytes], new: list[bytes], own: Mark, is_chosen: Callable[[Mark], bool]
) -> Blame:
    """A fix to lines that someone else has changed is left out."""
    edits = list(_edits_between(old, new))
    merge = Merge(blame, new, old, own, is_chosen)
    failed = [edit for edit, _ in edits if merge.add(edit) is not MergeOutcome.MERGED]
    stuck = {
        line for edit in failed for line in old[edit.start : edit.end] if diff.is_telling(line)
    }
    if any(stuck.intersection(new[edit.first : edit.last]) for edit, _ in edits):
        # It moved such a line, and half of a move would leave that line in two places.
        merge = Merge(blame, new, old, own, is_chosen)
        merge.add_all(edit for edit, is_formatting in edits if is_formatting)
    return merge.result()


def _edits_between(old: list[bytes], new: list[bytes]) -> Iterator[tuple[Edit, bool]]:
    """As small as can be, so that one conflict does not hold back its neighbours."""
    for hunk in diff.hunks(old, new):
        for part, is_formatting in authorship.parts(hunk, old, new, diff.unformatted):
            if len(part.old) == len(part.new):
                pairs = zip(part.old, part.new, strict=True)
                yield from ((Edit(i, i + 1, j, j + 1, None), is_formatting) for i, j in pairs)
            else:
                yield Edit(*part, None), is_formatting
