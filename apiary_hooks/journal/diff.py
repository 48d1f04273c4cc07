"""Compares two lists of lines.

difflib alone takes many seconds over a long file with scattered changes, and running git for each
of thousands of files takes longer. So the lists are first cut at lines that occur once in both.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_MAX_PAIRS = 1_000_000  # past this, a stretch with no unique line counts as replaced whole
_PUNCTUATION = b" \t\r\n\f,;()\\"
_QUOTES = bytes.maketrans(b"'`", b'""')


class Hunk(NamedTuple):
    """`old[start:end]` became `new[new_start:new_end]`."""

    start: int
    end: int
    new_start: int
    new_end: int

    @property
    def old(self) -> range:
        return range(self.start, self.end)

    @property
    def new(self) -> range:
        return range(self.new_start, self.new_end)


def hunks(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Hunk]:
    found: list[Hunk] = []
    waiting = [Hunk(0, len(old), 0, len(new))]
    while waiting:
        hunk = _trimmed(old, new, *waiting.pop())
        ours, theirs = old[hunk.start : hunk.end], new[hunk.new_start : hunk.new_end]
        if set(ours).isdisjoint(theirs) or not (common := _common(ours, theirs)):
            found += [hunk] if ours or theirs else []
        else:
            waiting += reversed(list(_between(common, hunk)))
    return found


def positions(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[int | None]:
    """Where each old line is in the new list, if it is still there."""
    found: list[int | None] = []
    done = 0
    for hunk in hunks(old, new):
        found += [*range(done, hunk.new_start), *[None] * len(hunk.old)]
        done = hunk.new_end
    return [*found, *range(done, len(new))]


def unformatted(line: bytes) -> bytes:
    """What is left of a line however a formatter spaces, quotes or wraps it."""
    return line.translate(_QUOTES, _PUNCTUATION)


def unspaced(line: bytes) -> bytes:
    return b"".join(line.split())


def is_telling(line: bytes) -> bool:
    """False for a blank line, a lone bracket and a file's mode, which could be anybody's."""
    return bool(line.strip(b" \t\r\n\f,;()[]{}")) and not line.startswith(b"\0mode")


def _trimmed(
    old: Sequence[Hashable],
    new: Sequence[Hashable],
    start: int,
    end: int,
    new_start: int,
    new_end: int,
) -> Hunk:
    while start < end and new_start < new_end and old[start] == new[new_start]:
        start, new_start = start + 1, new_start + 1
    while start < end and new_start < new_end and old[end - 1] == new[new_end - 1]:
        end, new_end = end - 1, new_end - 1
    return Hunk(start, end, new_start, new_end)


def _common(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """Positions of some lines that the two have in the same order."""
    in_old, in_new = Counter(old), Counter(new)
    at = {line: j for j, line in enumerate(new) if in_new[line] == 1 == in_old.get(line)}
    if at or len(old) * len(new) > _MAX_PAIRS:
        return _longest_rising([(i, at[line]) for i, line in enumerate(old) if line in at])

    i, j, size = SequenceMatcher(None, old, new, autojunk=False).find_longest_match()
    return [(i + step, j + step) for step in range(size)]


def _longest_rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    tails: list[int] = []
    lengths = []
    for _, j in pairs:
        lengths.append(length := bisect_left(tails, j))
        tails[length : length + 1] = [j]
    chain: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(tails) - len(chain) - 1:
            chain.append(pair)
    return chain[::-1]


def _between(common: list[tuple[int, int]], hunk: Hunk) -> Iterator[Hunk]:
    done = new_done = 0
    for i, j in [*common, (len(hunk.old), len(hunk.new))]:
        if i > done or j > new_done:
            yield Hunk(
                hunk.start + done, hunk.start + i, hunk.new_start + new_done, hunk.new_start + j
            )
        done, new_done = i + 1, j + 1
