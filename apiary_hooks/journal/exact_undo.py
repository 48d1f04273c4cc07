"""Takes a step back along its own hunks, which is exact however often its lines repeat."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from zlib import crc32

from apiary_hooks.journal import diff, reversal
from apiary_hooks.journal.blame import ADDED, REMOVED, Blame, Line, Mark, Swap
from apiary_hooks.journal.diff import Hunk
from apiary_hooks.journal.reversal import Edit

Deletion = tuple[int, int, Mark]  # of a committed line: its place, its checksum and its author


class Trace(NamedTuple):
    """What a step's two texts do not tell."""

    hunks: list[Hunk]
    inherited: list[Deletion]  # that it took over, with the lines that had replaced them
    reverted: list[Deletion]

    @classmethod
    def of(cls, before: Blame, after: Blame, own: Mark) -> Trace:
        was = [(at, crc32(x.text), x.mark) for at, _, x in _deletions(before) if x.mark]
        now = {at: line.mark for at, _, line in _deletions(after)}
        return cls(
            reversal.hunks_between(before, after),
            [deletion for deletion in was if now.get(deletion[0]) == own],
            [deletion for deletion in was if deletion[0] not in now],
        )

    @classmethod
    def load(cls, stored: str) -> Trace:
        hunks, *deletions = json.loads(stored)
        lists = ([(at, sum, Mark(*mark)) for at, sum, mark in each] for each in deletions)
        return cls([Hunk(*hunk) for hunk in hunks], *lists)

    def dump(self) -> str:
        return json.dumps(self, separators=(",", ":"))


def handed_back(blame: Blame, deletions: Sequence[Deletion], own: Mark) -> Blame:
    """A commit may have shifted the base since, so each is the nearest line of its text."""
    lines, by_text = list(blame.lines), defaultdict[int, dict[int, int]](dict)
    for at, k, line in _deletions(blame) if deletions else ():
        if line.mark == own:
            by_text[crc32(line.text)][at] = k
    for was_at, checksum, mark in deletions:
        if same := by_text[checksum]:
            k = same.pop(was_at if was_at in same else min(same, key=lambda x: abs(x - was_at)))
            lines[k] = lines[k]._replace(mark=mark)
    return Blame(lines, blame.sharers)


def retraced(
    blame: Blame,
    texts: tuple[list[bytes], list[bytes]],
    trace: Trace,
    edits: list[Edit],
    own: Mark,
) -> Blame | None:
    """None if a hunk has been written in since. `edits` say whose the returning lines are."""
    before, after = texts
    where = [-1, *diff.positions(after, text := blame.text), len(text)]
    authors = {i: edit.mark for edit in edits for i in range(edit.first, edit.last)}
    swaps = []
    for hunk in trace.hunks:
        if (at := _start_of(hunk, where)) is None:
            return None
        lines = [Line(before[i], ADDED, authors.get(i) or own) for i in hunk.old]
        is_paired = len(lines) == len(hunk.new)
        for j in hunk.new:
            swaps.append(Swap(at, at := at + 1, [], own))
            swaps += [Swap(at, at, [lines[j - hunk.new_start]], own)] if is_paired else []
        swaps += [] if is_paired else [Swap(at, at, lines, own)]
    return _without_mark(handed_back(blame.swapped(swaps), trace.reverted, own), own)


def _start_of(hunk: Hunk, where: list[int | None]) -> int | None:
    """`where` has the file's two ends as well. A deletion is placed by the lines around it."""
    margin = 0 if hunk.new else 1
    first, *rest = where[hunk.new_start + 1 - margin : hunk.new_end + 1 + margin]
    if first is None or rest != list(range(first + 1, first + 1 + len(rest))):
        return None
    return first + margin


def _without_mark(blame: Blame, own: Mark) -> Blame:
    """Among equal lines the step may have kept the mark of one that is a neighbour's."""
    others = [(k, x.mark) for k, x in enumerate(blame.lines) if x.mark and x.mark != own]
    lines = [
        line._replace(mark=min(others, key=lambda x: abs(x[0] - k))[1])
        if line.mark == own and others
        else line
        for k, line in enumerate(blame.lines)
    ]
    return Blame(lines, [mark for mark in blame.sharers if mark != own])


def _deletions(blame: Blame) -> Iterator[tuple[int, int, Line]]:
    """Each with its place in the base, and in the blame."""
    in_base = (k for k, line in enumerate(blame.lines) if line.sign != ADDED)
    return (
        (at, k, blame.lines[k]) for at, k in enumerate(in_base) if blame.lines[k].sign == REMOVED
    )
