"""Who added each uncommitted line of a file, and who removed each committed one.

A blame holds the committed text, or *base*, and the present text in one list, as a diff does.
"""

from __future__ import annotations

import json
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, combinations, groupby, pairwise
from typing import NamedTuple

from apiary_hooks.journal import contents, diff
from apiary_hooks.journal.diff import Hunk

SAME, ADDED, REMOVED = " ", "+", "-"

_MAX_COMMITTED_TOGETHER = 3


class Mark(NamedTuple):
    """The step that made a change."""

    step: int
    author: str | None  # an agent's id, or None for the person
    turn: int | None = None
    is_inferred: bool = False  # the file only changed while a command of the author's ran


UNEXPLAINED = Mark(0, None)  # differs from a new base, and no step has been found for it yet


class Line(NamedTuple):
    text: bytes
    sign: str = SAME
    mark: Mark | None = None


class Swap(NamedTuple):
    """Puts new lines in place of the present ones from `start` to `end`."""

    start: int
    end: int
    lines: Sequence[Line]
    remover: Mark  # of committed lines that no new line replaces


class Blame:
    """`sharers` have changed a file that has no lines to tell their work apart by."""

    def __init__(self, lines: list[Line], sharers: Iterable[Mark] = ()) -> None:
        self.lines, self.sharers = lines, list(sharers)

    @classmethod
    def unchanged(cls, text: Iterable[bytes]) -> Blame:
        return cls([Line(line) for line in text])

    @classmethod
    def load(cls, stored: str, base: list[bytes], text: list[bytes]) -> Blame:
        data = json.loads(stored)
        marks, lines, in_base, in_text = [Mark(*x) for x in data["marks"]], list[Line](), 0, 0
        for sign, count, number in data["runs"]:
            mark = None if sign == SAME else marks[number]
            source, at = (base, in_base) if sign == REMOVED else (text, in_text)
            lines += [Line(line, sign, mark) for line in source[at : at + count]]
            in_base += 0 if sign == ADDED else count
            in_text += 0 if sign == REMOVED else count
        return cls(lines, [marks[number] for number in data["sharers"]])

    def dump(self) -> str:
        """Without the text, which the two states give."""
        numbers = {mark: number for number, mark in enumerate(self.marks)}
        runs = [
            (sign, len(list(run)), numbers[mark] if mark else 0)
            for (sign, mark), run in groupby(self.lines, lambda line: line[1:])
        ]
        data = {"marks": list(numbers), "runs": runs, "sharers": [numbers[x] for x in self.sharers]}
        return json.dumps(data, separators=(",", ":"))

    @staticmethod
    def marks_in(stored: str) -> list[Mark]:
        return [Mark(*mark) for mark in json.loads(stored)["marks"]]

    @property
    def present(self) -> list[Line]:
        return [line for line in self.lines if line.sign != REMOVED]

    @property
    def text(self) -> list[bytes]:
        return [line.text for line in self.lines if line.sign != REMOVED]

    @property
    def base(self) -> list[bytes]:
        return [line.text for line in self.lines if line.sign != ADDED]

    @property
    def is_emptied(self) -> bool:
        """Whether a committed file is gone or empty. The first line is only its mode."""
        return len(self.text) < 2 <= len(self.base)

    @property
    def identities(self) -> list[int | Line]:
        """The present lines, with each committed one as its position in the base."""
        in_base = accumulate((line.sign != ADDED for line in self.lines), initial=0)
        return [
            line if line.sign == ADDED else at
            for line, at in zip(self.lines, in_base, strict=False)
            if line.sign != REMOVED
        ]

    def positions_of(self, text: list[bytes]) -> list[int | None]:
        """Where each line of an earlier text is now, if it is still there."""
        if text == self.base:
            return diff.positions(range(len(text)), self.identities)
        return diff.positions(text, self.text)

    @property
    def marks(self) -> list[Mark]:
        return list(dict.fromkeys([*(x.mark for x in self.lines if x.mark), *self.sharers]))

    def remarked(self, change: Callable[[Mark], Mark]) -> Blame:
        lines = [x._replace(mark=change(x.mark)) if x.mark else x for x in self.lines]
        return Blame(lines, map(change, self.sharers))

    def touching(self, is_chosen: Callable[[Mark], bool]) -> set[str | None]:
        """The other authors whose changes lie right next to chosen ones, and may depend on them."""
        marks = (line.mark for line in self.lines if contents.is_text(line.text))
        pairs = (pair for x, y in pairwise(marks) if x and y for pair in ((x, y), (y, x)))
        return {y.author for x, y in pairs if x.author != y.author and is_chosen(x) > is_chosen(y)}

    def without(self, is_chosen: Callable[[Mark], bool]) -> Blame:
        """The file with the chosen changes taken back."""
        return self._resolved(is_chosen, dropped=ADDED)

    def committing(self, is_chosen: Callable[[Mark], bool]) -> Blame:
        """The same file, over a base that has the chosen changes."""
        result = self._resolved(is_chosen, dropped=REMOVED)
        if (
            result.base
            and result.lines[0].sign == ADDED
            and not any(map(contents.is_mode, result.base))
        ):
            result.lines[0] = Line(result.lines[0].text)  # any line of a new file needs the file
        return result

    def swapped(self, swaps: Iterable[Swap]) -> Blame:
        """`swaps` are in order, and do not overlap."""
        after = [0, *(k + 1 for k, line in enumerate(self.lines) if line.sign != REMOVED)]
        lines: list[Line] = []
        touched, done = [], 0
        for swap in swaps:
            lines += self.lines[done : after[swap.start]]
            touched.append(len(lines))
            lines += _replaced(self.lines[after[swap.start] : after[swap.end]], swap)
            done = after[swap.end]
        result = Blame(_cancelled(lines + self.lines[done:], touched), self.sharers)
        return Blame.unchanged(text) if (text := result.text) == result.base else result

    def rebased(self, base: list[bytes]) -> Blame:
        """The same file over another base."""
        if base == self.base:
            return self
        # A diff could mistake one author's closing brace for another's, so try whole authors first.
        groups = list(dict.fromkeys((mark.author, mark.is_inferred) for mark in self.marks))
        for size in range(1, min(len(groups), _MAX_COMMITTED_TOGETHER) + 1):
            for chosen in combinations(groups, size):
                marks = {x for x in self.marks if (x.author, x.is_inferred) in chosen}
                if (result := self.committing(marks.__contains__)).base == base:
                    return result
        lines = list(self._over(base))
        return Blame(lines, self.sharers if any(line.mark for line in lines) else ())

    def _over(self, base: list[bytes]) -> Iterator[Line]:
        present = [(k, line) for k, line in enumerate(self.lines) if line.sign != REMOVED]
        former = [k for k, line in enumerate(self.lines) if line.sign != ADDED]
        was_at = diff.positions(base, self.base)
        text, done = self.text, 0
        for hunk in aligned(diff.hunks(text, base), self.present, base):
            yield from map(Line, text[done : hunk.start])
            differing, k = [], -1
            for j in hunk.new:
                old = former[at] if (at := was_at[j]) is not None else None
                mark = self.lines[old].mark if old is not None else None
                k = k if old is None else old
                differing.append((k, Line(base[j], REMOVED, mark or UNEXPLAINED)))
            for k, line in present[hunk.start : hunk.end]:
                differing.append((k, Line(line.text, ADDED, line.mark or UNEXPLAINED)))
            yield from (line for _, line in sorted(differing, key=lambda item: item[0]))
            done = hunk.end
        yield from map(Line, text[done:])

    def _resolved(self, is_chosen: Callable[[Mark], bool], dropped: str) -> Blame:
        lines = [
            Line(line.text) if line.mark and is_chosen(line.mark) else line
            for line in self.lines
            if not (line.sign == dropped and line.mark and is_chosen(line.mark))
        ]
        return Blame(lines, [mark for mark in self.sharers if not is_chosen(mark)])


def aligned(hunks: list[Hunk], old: Sequence[Line], new: Sequence[bytes]) -> Iterator[Hunk]:
    """Where repeated lines leave it open, insertions and deletions keep to the authors' borders."""
    floor = 0
    for hunk in hunks:
        choices = [hunk]
        while bool(hunk.old) != bool(hunk.new) and (last := choices[-1]).start > floor:
            if old[last.start - 1].text != (
                old[last.end - 1].text if hunk.old else new[last.new_end - 1]
            ):
                break
            choices.append(Hunk(*(at - 1 for at in last)))
        yield (best := max(choices, key=lambda x: _borders(old, x.start) + _borders(old, x.end)))
        floor = best.end


def _borders(lines: Sequence[Line], at: int) -> bool:
    return at in (0, len(lines)) or lines[at - 1].mark != lines[at].mark


def _replaced(old: list[Line], swap: Swap) -> Iterator[Line]:
    """A removal stands just before the line that took its place, and changes hands with it."""
    slots: list[list[Line]] = [[]]
    for line in old:
        slots[-1].append(line)
        slots += [] if line.sign == REMOVED else [[]]
    is_paired = len(slots) - 1 == len(swap.lines)
    arriving = {line.mark for line in swap.lines}
    for number, (*removed, line) in enumerate(slots[:-1]):
        heir = swap.lines[number if is_paired else 0].mark if swap.lines else None
        for each in removed:
            is_inherited = heir and each.mark == line.mark and each.mark not in arriving
            yield each._replace(mark=heir) if is_inherited else each
        if line.sign == SAME:
            yield Line(line.text, REMOVED, heir or swap.remover)
        yield from swap.lines[number : number + 1] if is_paired else ()
    yield from () if is_paired else swap.lines


def _cancelled(lines: list[Line], touched: list[int]) -> list[Line]:
    """A committed line that is put back where it was removed is nobody's change."""
    result: list[Line] = []
    done = 0
    for start in (at for at in touched if at >= done):
        end = start
        while start > done and lines[start - 1].sign != SAME:
            start -= 1
        while end < len(lines) and lines[end].sign != SAME:
            end += 1
        result += lines[done:start] + _cancelled_in(lines[start:end])
        done = end
    return result + lines[done:]


def _cancelled_in(region: list[Line]) -> list[Line]:
    removed = [k for k, line in enumerate(region) if line.sign == REMOVED]
    added = [k for k, line in enumerate(region) if line.sign == ADDED]
    where = diff.positions([region[k].text for k in removed], [region[k].text for k in added])
    pairs: list[tuple[int, int]] = []
    matched = ((i, j) for i, j in enumerate(where) if j is not None)
    for _, run in groupby(enumerate(matched), lambda x: (x[1][0] - x[0], x[1][1] - x[0])):
        block = [(removed[i], added[j]) for _, (i, j) in run]
        if len(block) in (len(removed), len(added)) or any(
            _is_same_line(region[gone], region[back]) for gone, back in block
        ):
            pairs += block
    if not pairs:
        return region
    by_sign = {REMOVED: [gone for gone, _ in pairs], ADDED: [back for _, back in pairs]}
    paired = {k for pair in pairs for k in pair}
    parts: list[list[Line]] = [[] for _ in range(len(pairs) + 1)]
    for k, line in enumerate(region):
        parts[bisect_left(by_sign[line.sign], k)] += [] if k in paired else [line]
    for part, (gone, _) in zip(parts, pairs, strict=False):
        part.append(Line(region[gone].text))
    return [line for part in parts for line in part]


def _is_same_line(gone: Line, back: Line) -> bool:
    """The brace that one author removes is not the one that another adds beside it."""
    assert gone.mark
    assert back.mark
    is_one_author = gone.mark.author == back.mark.author or gone.mark == UNEXPLAINED
    return is_one_author or diff.is_telling(gone.text) or contents.is_mode(gone.text)
