"""Works out the edits that would take a step back, each for the lines of one earlier step."""

import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from apiary_hooks.journal import contents, diff
from apiary_hooks.journal.blame import ADDED, REMOVED, UNEXPLAINED, Blame, Line, Mark
from apiary_hooks.journal.diff import Hunk


class Edit(NamedTuple):
    """Puts `before[first:last]` in place of `after[start:end]`, of the texts around a step."""

    start: int
    end: int
    first: int
    last: int
    mark: Mark | None  # whose change that brings back; None for committed lines
    found: Mark | None = None  # whose the lines in `after` are; None if they are committed
    may_coexist: bool = False  # they only stand in the same place, and rewrite nothing


class Reversal(NamedTuple):
    removed: list[Edit]  # uncommitted work
    committed: list[Edit]  # the committed lines that went with it, and so give it its place
    rearranged: list[Edit]  # lines that it reformatted, moved or brought, and that stay others'


def dump(edits: list[Edit]) -> str:
    return json.dumps(edits, separators=(",", ":"))


def load(stored: str) -> list[Edit]:
    return [
        Edit(start, end, first, last, mark and Mark(*mark), found and Mark(*found), may_coexist)
        for start, end, first, last, mark, found, may_coexist in json.loads(stored)
    ]


def hunks_between(before: Blame, after: Blame) -> list[Hunk]:
    """Both are over one base. A diff of their texts could take one closing brace for another."""
    return diff.hunks(before.identities, after.identities)


def of_step(before: Blame, after: Blame, own: Mark, carried: Counter[Line]) -> Reversal:
    """What the step itself added needs no edit: its mark finds it."""
    result = Reversal([], [], [])
    if before.marks or after.marks != [own]:
        old, new, carried = _Side(before), _Side(after), Counter(carried)
        for hunk in hunks_between(before, after):
            _reverse(hunk, old, new, own, carried, result)
    return result


def of_wipe(blame: Blame, own: Mark) -> list[Edit]:
    """What would bring back all of a file's changes, were they discarded."""
    return of_step(blame, Blame.unchanged(blame.base), own, Counter()).removed


def of_commit(before: Blame, after: Blame) -> list[Edit]:
    """The changes that a new base has taken in, of one text. They hold only lines and marks."""
    edits: list[Edit] = []
    for i, (was, now) in enumerate(zip(before.present, after.present, strict=True)):
        if was.mark and not now.mark:
            _append(edits, Edit(0, 0, i, i + 1, was.mark))
    silent = set(before.marks) - set(after.marks) - {edit.mark for edit in edits}
    return edits + [Edit(0, 0, 0, 0, mark) for mark in silent]


class _Side:
    """A blame's present lines, each with how many committed lines come before it."""

    def __init__(self, blame: Blame) -> None:
        self.lines: list[Line] = []
        self.in_base: list[int] = []
        self.removers: dict[int, Mark | None] = {}  # by line of the base
        count = 0
        for line in blame.lines:
            if line.sign == REMOVED:
                self.removers[count] = line.mark
            else:
                self.lines.append(line)
                self.in_base.append(count)
            count += line.sign != ADDED


def _reverse(
    hunk: Hunk, old: _Side, new: _Side, own: Mark, carried: Counter[Line], result: Reversal
) -> None:
    revived = [j for j in hunk.new if not new.lines[j].mark]
    revived_bases = [new.in_base[j] for j in revived]
    fresh = [j for j in hunk.new if new.lines[j].mark == own]
    removed: list[Edit] = []
    committed: list[Edit] = []
    rearranged = list(_foreign(hunk, new, own))
    done = 0
    for i in [*hunk.old, None]:
        upto = len(revived) if i is None else bisect_left(revived_bases, old.in_base[i])
        for j in revived[done:upto]:
            if remover := old.removers.get(new.in_base[j]):
                first = hunk.end if i is None else i
                _append(removed, Edit(j, j + 1, first, first, remover))
        done = upto
        if i is not None:
            line, at = old.lines[i], revived[upto - 1] + 1 if upto else hunk.new_start
            is_carried = carried[line] > 0
            carried[line] -= 1
            if not line.mark:
                is_carried = new.removers.get(old.in_base[i], own) != own
            kind = rearranged if is_carried else removed if line.mark else committed
            _append(kind, Edit(at, at, i, i + 1, line.mark))
    removed = [edit for edit in removed if edit.mark != UNEXPLAINED]
    result.removed.extend(_displaced(edit, fresh, old, new, own) for edit in removed)
    result.rearranged.extend(rearranged)
    result.committed.extend(committed if removed or rearranged else ())


def _foreign(hunk: Hunk, new: _Side, own: Mark) -> Iterator[Edit]:
    edits: list[Edit] = []
    for j in hunk.new:
        if (mark := new.lines[j].mark) and mark != own:
            _append(edits, Edit(j, j + 1, hunk.start, hunk.start, mark, mark))
    yield from edits


def _displaced(edit: Edit, fresh: list[int], old: _Side, new: _Side, own: Mark) -> Edit:
    """The same edit, aimed at the step's own lines if those took the place of the edit's."""
    if edit.start != edit.end or not fresh:
        return edit
    gone = old.lines[edit.first : edit.last]
    rewrites = any(
        old.removers.get(old.in_base[i] - 1) == edit.mark for i in range(edit.first, edit.last)
    )
    is_all_new = len(fresh) >= len(new.lines) - 1
    may_coexist = not (rewrites or is_all_new) and all(contents.is_text(x.text) for x in gone)
    return edit._replace(start=fresh[0], end=fresh[-1] + 1, found=own, may_coexist=may_coexist)


def _append(edits: list[Edit], edit: Edit) -> None:
    last = edits[-1] if edits else None
    if last and (last.end, last.last, last[4:]) == (edit.start, edit.first, edit[4:]):
        edits[-1] = Edit(last.start, edit.end, last.first, *edit[3:])
    else:
        edits.append(edit)
