"""Gives each line of a new text its author. Reformatting or moving a line does not change that."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate

from apiary_hooks.journal import diff
from apiary_hooks.journal.blame import ADDED, Blame, Line, Mark, Swap, aligned
from apiary_hooks.journal.diff import Hunk


def fold(
    blame: Blame, text: list[bytes], own: Mark, *, is_exact: bool, known: Iterable[Line] = ()
) -> tuple[Blame, Counter[Line]]:
    """The blame of the new text, and the old lines that live on in it in another form or place.

    `is_exact` says that the author typed the change, so that only spacing counts as formatting.
    `known` are lines from elsewhere, which keep their authors if they turn up.
    """
    old, key = blame.present, diff.unspaced if is_exact else diff.unformatted
    former, marks = blame.text, dict[int, Mark]()
    carried: list[tuple[Sequence[int], list[Line]]] = []  # where to, and which
    pieces, leaving = [], []
    for hunk in aligned(diff.hunks(former, text), old, text):
        is_marked = hunk.new and any(old[i].mark for i in hunk.old)
        for piece, is_reformatted in (
            parts(hunk, former, text, key) if is_marked else [(hunk, False)]
        ):
            pieces.append(piece)
            marked = [old[i] for i in piece.old if old[i].mark]
            if is_reformatted and marked and (mark := marked[0].mark):
                marks |= dict.fromkeys(piece.new, mark)
                carried.append((piece.new, marked))
            else:
                leaving += marked
    arriving = [j for piece in pieces for j in piece.new if j not in marks]
    for j, line in _moved([*leaving, *known], arriving, text, key):
        marks[j] = line.mark or own
        carried.append(([j], [line]))
    swaps = []
    for piece in pieces:
        rest = _rest_of(piece, marks, old, text, is_exact) or own
        lines = [Line(text[j], ADDED, marks.get(j, rest)) for j in piece.new]
        swaps.append(Swap(piece.start, piece.end, lines, own))
    after = blame.swapped(swaps)
    # A line that has become a committed one again does not live on: its change is gone.
    now = after.present if carried else []
    return after, Counter(x for to, lines in carried if any(now[j].mark for j in to) for x in lines)


def parts(
    hunk: Hunk, old: list[bytes], text: list[bytes], key: Callable[[bytes], bytes]
) -> Iterator[tuple[Hunk, bool]]:
    """The parts of a hunk, each with whether only its formatting changed."""
    was, now = [key(old[i]) for i in hunk.old], [key(text[j]) for j in hunk.new]
    i, j = hunk.start, hunk.new_start
    for part in [*diff.hunks(was, now), Hunk(len(was), len(was), len(now), len(now))]:
        while i < hunk.start + part.start:
            yield Hunk(i, i := i + 1, j, j := j + 1), True
        ours, theirs = was[part.start : part.end], now[part.new_start : part.new_end]
        is_rewrapped = bool(ours and theirs) and b"".join(ours) == b"".join(theirs)
        for count, new_count in (
            _groups(ours, theirs) if is_rewrapped else [(len(ours), len(theirs))]
        ):
            if count or new_count:
                yield Hunk(i, i := i + count, j, j := j + new_count), is_rewrapped


def _groups(was: list[bytes], now: list[bytes]) -> Iterator[tuple[int, int]]:
    """For one text that is broken into lines in two ways: how many of each make the same part."""
    ends, new_ends = (
        {length: count for count, length in enumerate(accumulate(map(len, lines)), 1)}
        for lines in (was, now)
    )
    done = new_done = 0
    for length in (length for length in ends if length in new_ends):
        yield ends[length] - done, new_ends[length] - new_done
        done, new_done = ends[length], new_ends[length]


def _moved(
    leaving: list[Line], arriving: list[int], text: list[bytes], key: Callable[[bytes], bytes]
) -> Iterator[tuple[int, Line]]:
    pool: dict[bytes, deque[Line]] = defaultdict(deque)
    for line in leaving if arriving else ():
        if diff.is_telling(line.text):
            pool[key(line.text)].append(line)
    for j in arriving if pool else ():
        if same := pool.get(key(text[j])):
            yield j, same.popleft()


def _rest_of(
    piece: Hunk, marks: dict[int, Mark], old: list[Line], text: list[bytes], is_exact: bool
) -> Mark | None:
    """Brackets go with the moved lines around them, and a formatter's blank lines with theirs."""
    rest = [text[j] for j in piece.new if j not in marks]
    if any(map(diff.is_telling, rest)):
        return None
    near = [marks.get(j) for j in piece.new]
    if not (is_exact or piece.old or any(map(bytes.strip, rest))):
        near += [line.mark for line in old[max(piece.start - 1, 0) : piece.end + 1]]
    return next(filter(None, near), None)
