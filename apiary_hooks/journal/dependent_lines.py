"""Tells when one author's lines cannot be committed or taken out without another's.

A line that was changed within moved code has a place only there. Apart from the move it would land
among other code, and the move without it would lack the committed line that it replaced.
"""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice

from apiary_hooks.errors import RefusedError
from apiary_hooks.journal import contents, diff
from apiary_hooks.journal.blame import ADDED, REMOVED, SAME, Blame, Line, Mark
from apiary_hooks.journal.contents import UnmergeableError
from apiary_hooks.journal.snapshots import ABSENT
from apiary_hooks.journal.tracked_file import TrackedFile

_BLOCK = 2  # lines that were moved together; a single one is more likely sorted or written anew
_FILES_SEARCHED = 20


def check(file: TrackedFile, blame: Blame, is_chosen: Callable[[Mark], bool]) -> None:
    """Raises if the chosen changes of a file's blame cannot be parted from the rest."""
    if len(set(map(is_chosen, blame.marks))) < 2:
        return
    if blame.sharers:
        raise UnmergeableError
    created = blame.lines[0].mark if file.base == ABSENT else None
    if created and (source := file.tx.one("steps.moved_from", seq=created.step)):
        raise RefusedError(f"it was moved from {source['path']}, and has several authors' lines")

    @cache
    def removed_by(author: str | None) -> set[bytes]:
        key = {"checkout_id": file.place.checkout_id, "agent_id": author or ""}
        rows = file.tx.all("changes.newest_of", limit=_FILES_SEARCHED, **key)
        others = (
            TrackedFile(file.tx, file.place, x["path"]) for x in rows if x["path"] != file.path
        )
        return {
            diff.unformatted(line.text)
            for each in (blame, *(other.blame for other in others))
            for line in each.lines
            if line.sign == REMOVED and line.mark and line.mark.author == author
        }

    for mover, around in _neighbours(blame, is_chosen):
        if sum(diff.unformatted(text) in removed_by(mover) for text in around) >= _BLOCK:
            raise RefusedError("one author has changed lines in code that another has moved")


def _neighbours(
    blame: Blame, is_chosen: Callable[[Mark], bool]
) -> Iterator[tuple[str | None, list[bytes]]]:
    """For each stretch of one author's lines: the nearest that a neighbouring author has added."""
    lines = [x for x in blame.lines if contents.is_text(x.text) and diff.is_telling(x.text)]
    start = 0
    for end in range(1, len(lines) + 1):
        mark = lines[start].mark
        if end < len(lines) and _author(lines[end]) == _author(lines[start]):
            continue
        by_author: dict[str | None, list[bytes]] = {}
        for side in (range(start - 1, -1, -1), range(end, len(lines))) if mark else ():
            for line in islice(_displaced(lines, side), _BLOCK):
                assert mark
                assert line.mark
                if line.mark.author != mark.author and is_chosen(line.mark) != is_chosen(mark):
                    by_author.setdefault(line.mark.author, []).append(line.text)
        yield from by_author.items()
        start = end


def _displaced(lines: list[Line], side: range) -> Iterator[Line]:
    """Added lines, up to the first that is committed or was only reformatted where it stood."""
    for k in side:
        line, above = lines[k], lines[k - 1] if k else None
        is_in_place = above and above.sign == REMOVED and _is_alike(above, line)
        if line.sign == SAME or is_in_place:
            return
        yield from [line] if line.sign == ADDED else ()


def _is_alike(one: Line, other: Line) -> bool:
    return diff.unformatted(one.text) == diff.unformatted(other.text)


def _author(line: Line) -> tuple[str | None] | None:
    return (line.mark.author,) if line.mark else None
