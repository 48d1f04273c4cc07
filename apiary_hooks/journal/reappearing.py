"""Tells which removed work a new text has again, as after `git stash pop` or an editor's undo."""

from collections import Counter

from apiary_hooks.journal import diff, removals
from apiary_hooks.journal.blame import UNEXPLAINED, Blame
from apiary_hooks.journal.merge import Merge
from apiary_hooks.journal.removals import Removal
from apiary_hooks.journal.reversal import Edit

_BEYOND_CHANCE = 3  # lines that return together


class Arrival:
    """A change from `blame` to `text`. Each line that it adds accounts for one removed line."""

    def __init__(self, blame: Blame, text: list[bytes]) -> None:
        self._blame, self._text = blame, text
        (change := Counter(text)).subtract(blame.text)
        self._change = Counter({line: count for line, count in change.items() if count})

    def returning(self, removal: Removal, before: list[bytes], after: list[bytes]) -> list[Edit]:
        """Those of its edits that the change makes again."""
        back = self._counted(removal.edits, before, after)
        if not back:
            return []
        if removal.status == removals.COMMITTED:  # and that commit has since been left
            base = set(self._blame.base)
            back = [edit for edit in back if not base.issuperset(before[edit.first : edit.last])]
        elif back != removal.edits or len(_added(back, before)) < _BEYOND_CHANCE:
            # A line such as `return None` may as well have been written anew, somewhere else.
            merge = Merge(Blame.unchanged(self._text), before, after, UNEXPLAINED)
            back = list(filter(merge.finds_made, back))
        self._change.subtract(_added(back, before))
        return back

    def _counted(self, edits: list[Edit], before: list[bytes], after: list[bytes]) -> list[Edit]:
        back, doubtful, left = [], [], self._change.copy()
        for edit in edits:
            wanted = Counter(_added([edit], before))
            dropped = (
                [] if edit.found else list(filter(diff.is_telling, after[edit.start : edit.end]))
            )
            if wanted and all(left[line] >= count for line, count in wanted.items()):
                left.subtract(wanted)
                back.append(edit)
            elif not wanted and dropped and all(left[line] < 0 for line in dropped):
                back.append(edit)
            elif not (wanted or dropped):
                doubtful.append(edit)
        return edits if back and len(back + doubtful) == len(edits) else back


def _added(edits: list[Edit], before: list[bytes]) -> list[bytes]:
    return [x for edit in edits for x in before[edit.first : edit.last] if diff.is_telling(x)]
