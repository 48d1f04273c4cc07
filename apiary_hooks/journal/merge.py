"""Merges edits that were worked out for an earlier text into a file as it is now.

Unlike git's merge it lets changes touch, and it knows whose each line is.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from enum import Enum
from functools import cached_property

from apiary_hooks.journal import diff
from apiary_hooks.journal.blame import ADDED, Blame, Line, Mark, Swap
from apiary_hooks.journal.reversal import Edit


class MergeOutcome(Enum):
    MERGED = "merged"  # or it was there already
    GONE = "gone"  # the lines that it would replace were removed
    COMMITTED = "committed"  # they were uncommitted then, and are not now
    CONFLICT = "conflict"


class Merge:
    """Only committed lines, and those whose mark `may_replace` allows, are ever removed."""

    def __init__(
        self,
        blame: Blame,
        before: list[bytes],
        after: list[bytes],
        own: Mark,
        may_replace: Callable[[Mark], bool] = lambda _: False,
    ) -> None:
        self._blame, self._lines, self._text = blame, blame.present, blame.text
        self._before, self._own, self._may_replace = before, own, may_replace
        self._after = after
        self._where = blame.positions_of(after)
        self._dropped: dict[int, Mark] = {}
        self._inserted: dict[int, dict[int, Mark]] = defaultdict(dict)  # by line of `before`
        self.conflicts: list[range] = []  # line numbers in the file

    def finds_intact(self, edit: Edit) -> bool:
        """Whether the lines that it would remove are all there, and whose they were then."""
        there = self._where[edit.start : edit.end]
        return all(k is not None and self._lines[k].mark == edit.found for k in there)

    def finds_made(self, edit: Edit) -> bool:
        """Whether the file has it already, and in its place."""
        there = self._where[edit.start : edit.end]
        if wanted := self._before[edit.first : edit.last]:
            return self._holds([k for k in self._gap(edit) if k not in there], wanted, edit)
        return all(k is None for k in there)

    def add(self, edit: Edit) -> MergeOutcome:
        """Anything but MERGED leaves the result as it was."""
        gap = self._gap(edit)
        there = [k for k in self._where[edit.start : edit.end] if k is not None]
        since = sorted(set(gap) - set(there))
        wanted = self._before[edit.first : edit.last]
        is_back = self._holds(since, wanted, edit)
        outcome = self._judge(edit, there, since, is_back)
        if outcome is not MergeOutcome.MERGED:
            self.conflicts.append(gap)
            return outcome
        if len(there) < edit.end - edit.start and not is_back:
            there += [k for k in since if self._is_replaceable(k)]
        self._dropped |= dict.fromkeys(there, edit.mark or self._own)
        if wanted and not is_back:
            self._insert(edit, gap, there)
        return outcome

    def add_all(self, edits: Iterable[Edit]) -> bool:
        """Whether every one of them merged."""
        return {self.add(edit) for edit in edits} <= {MergeOutcome.MERGED}

    def result(self) -> Blame:
        swaps: list[Swap] = []
        for k in sorted({*self._dropped, *self._inserted}):
            marks = sorted(self._inserted.get(k, {}).items())
            lines = [Line(self._before[i], ADDED, mark) for i, mark in marks]
            remover = self._dropped.get(k)
            above = next((n for n, line in enumerate(lines) if line.mark == remover), len(lines))
            swaps += [Swap(k, k, lines[:above], self._own)] if above else []
            if swaps and not lines and (swaps[-1].end, swaps[-1].remover) == (k, remover):
                swaps[-1] = swaps[-1]._replace(end=k + 1)
            elif remover:
                swaps.append(Swap(k, k + 1, lines[above:], remover))
        return self._blame.swapped(swaps)

    def _gap(self, edit: Edit) -> range:
        """What now lies between the nearest lines around the edit that are still there."""
        above = (self._where[j] for j in range(edit.start - 1, -1, -1))
        below = (self._where[j] for j in range(edit.end, len(self._where)))
        start = next((k + 1 for k in above if k is not None), 0)
        return range(start, next((k for k in below if k is not None), len(self._lines)))

    def _holds(self, since: list[int], wanted: list[bytes], edit: Edit) -> bool:
        """Whether the wanted lines have come back by some other way. Their order is not asked."""
        author = edit.mark.author if edit.mark else None
        held = Counter(
            diff.unformatted(line.text)
            for line in (self._lines[k] for k in since)
            if diff.is_telling(line.text) or not line.mark or line.mark.author == author
        )
        return bool(wanted) and Counter(map(diff.unformatted, wanted)) <= held

    def _judge(self, edit: Edit, there: list[int], since: list[int], is_back: bool) -> MergeOutcome:
        marks = {self._lines[k].mark for k in there}
        is_carried = edit.found == edit.mark  # it puts back the same lines, or takes out its own
        if any(x and not (self._may_replace(x) or (is_carried and x == edit.found)) for x in marks):
            return MergeOutcome.CONFLICT
        if edit.found and None in marks:
            return MergeOutcome.COMMITTED
        others = [k for k in since if not self._is_replaceable(k)]
        if is_back or len(there) == edit.end - edit.start > 0:
            return MergeOutcome.MERGED
        if edit.start == edit.end:
            return MergeOutcome.MERGED if self._fits(edit, others) else MergeOutcome.CONFLICT
        if any(self._lines[k].mark or not edit.found for k in others):
            return MergeOutcome.CONFLICT
        is_gone = edit.first < edit.last and not there and since == others
        return MergeOutcome.GONE if is_gone else MergeOutcome.MERGED

    def _fits(self, edit: Edit, others: list[int]) -> bool:
        """Whether an insertion still has a place, and was not written again in other words."""
        neighbours = self._where[max(edit.start - 1, 0) : edit.start + 1]
        if self._where and not self._lines:
            return False
        around = filter(diff.is_telling, self._after[max(edit.start - 1, 0) : edit.start + 1])
        if neighbours == [None, None] and (others or not set(around).isdisjoint(self._text)):
            return False  # its surroundings were rewritten, or moved
        if not self._where[1:] and any(self._origin[k] is None for k in others):
            return False  # another file has taken the name
        wanted = set(filter(diff.is_telling, self._before[edit.first : edit.last]))
        return not any(
            line.text in wanted and self._origin[k] in range(edit.first, edit.last)
            for k, line in ((k, self._lines[k]) for k in others)
        )

    def _insert(self, edit: Edit, gap: range, there: list[int]) -> None:
        """Lines that went together and come back apart end up in their old order."""
        has_top = edit.start == 0 or self._where[edit.start - 1] is not None
        at = min(there) if there else gap.start if has_top else gap.stop
        for k in gap if len(gap) > len(there) else ():
            if (origin := self._origin[k]) is not None:
                at = max(at, k + 1) if origin < edit.first else min(at, k)
        self._inserted[at] |= dict.fromkeys(range(edit.first, edit.last), edit.mark or self._own)

    def _is_replaceable(self, k: int) -> bool:
        return (mark := self._lines[k].mark) is not None and self._may_replace(mark)

    @cached_property
    def _origin(self) -> list[int | None]:
        return diff.positions(self._text, self._before)
