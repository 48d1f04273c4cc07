"""An author's uncommitted change to a file, in parts that can be taken out or committed singly."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from apiary_hooks.errors import RefusedError
from apiary_hooks.journal import contents, diff, diff_text, discarding, snapshots
from apiary_hooks.journal.blame import ADDED, REMOVED, Blame, Line, Mark, Swap
from apiary_hooks.journal.tracked_file import TrackedFile
from apiary_hooks.journal.writing import WritePlan

SET_ASIDE = -2  # in place of a step, on a line that is not to be committed

_NEAR = 3  # lines between two changes that are shown as one


@dataclass
class Part:
    id: str  # the same for as long as its lines are, wherever they move
    lines: list[int]  # of the blame
    spans: list[range]  # of the present text


class FileHunks:
    def __init__(self, file: TrackedFile, authors: set[str | None]) -> None:
        self._file, self._authors, self._blame = file, authors, file.blame
        # Such a file has no lines to tell apart, or is nothing without all of them.
        self._is_whole = bool(
            not self._blame.base
            or self._blame.is_emptied
            or any(map(contents.is_whole_file, [*self._blame.text[1:2], *self._blame.base[1:2]]))
        )
        self.parts = self._find_parts()

    def diff(self, part: Part) -> str:
        try:
            before = self._without([part]).text
        except RefusedError:  # it cannot be taken out, and can still be read
            before = self._marked([part]).without(lambda mark: mark.step == SET_ASIDE).text
        return diff_text.of_lines(self._file.path, before, self._blame.text)

    def rejecting(self, ids: Collection[str]) -> WritePlan:
        if len(chosen := self._named(ids)) == len(self.parts):
            return self._discarded
        return WritePlan(self._without(chosen), [self._file.base])

    def keeping(self, ids: Collection[str]) -> Blame:
        """With the author's other lines set aside."""
        chosen = self._named(ids)
        return self._marked([part for part in self.parts if part not in chosen])

    @cached_property
    def _discarded(self) -> WritePlan:
        return discarding.plan(self._file, self._authors, with_inferred=True)

    def _named(self, ids: Collection[str]) -> list[Part]:
        if len(found := [part for part in self.parts if part.id in ids]) < len(set(ids)):
            raise RefusedError("it has changed since it was shown. Review it again")
        return found

    def _marked(self, parts: list[Part]) -> Blame:
        lines = list(self._blame.lines)
        for at in (at for part in parts for at in part.lines):
            lines[at] = lines[at]._replace(mark=self._mark_at(at)._replace(step=SET_ASIDE))
        return Blame(lines, self._blame.sharers)

    def _without(self, parts: list[Part]) -> Blame:
        """Each span becomes what it is once all is discarded, so others' lines come back."""
        bare = self._discarded.blame
        assert bare
        if len(parts) == len(self.parts):
            return bare
        where, former = diff.positions(self._blame.identities, bare.identities), bare.present
        swaps = []
        for part in parts:
            mark = self._mark_at(part.lines[0])
            for span in part.spans:
                above = next((x for x in reversed(where[: span.start]) if x is not None), -1)
                below = next((x for x in where[span.stop :] if x is not None), len(former))
                back = [Line(x.text, ADDED, x.mark or mark) for x in former[above + 1 : below]]
                swaps.append(Swap(span.start, span.stop, back, mark))
        return self._blame.swapped(swaps)

    def _mark_at(self, at: int) -> Mark:
        mark = self._blame.lines[at].mark
        assert mark
        return mark

    def _find_parts(self) -> list[Part]:
        parts: list[Part] = []
        position = 0
        for at, line in enumerate(self._blame.lines):
            start, position = position, position + (line.sign != REMOVED)
            if not (line.mark and line.mark.author in self._authors):
                continue
            if not parts or (start - parts[-1].spans[-1].stop > _NEAR and not self._is_whole):
                parts.append(Part("", [], [range(start, start)]))
            spans = parts[-1].spans
            spans.append(range(spans.pop().start if spans[-1].stop == start else start, position))
            parts[-1].lines.append(at)
        seen = Counter[bytes]()
        for part in parts:
            lines = (self._blame.lines[at] for at in part.lines)
            text = b"\0".join(
                [self._file.path.encode(), *(x.sign.encode() + x.text for x in lines)]
            )
            seen[text] += 1
            part.id = snapshots.digest(b"%d " % seen[text] + text)[:12]
        return parts
