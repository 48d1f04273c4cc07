"""Turns the states of one file into lines, and lines back into a state.

A file's first line stands for its mode, so creating, deleting and `chmod` have an author like any
other line. A file that is binary, very long or not kept has one more, which stands for all of it.
"""

from apiary_hooks.errors import RefusedError
from apiary_hooks.journal import snapshots
from apiary_hooks.journal.snapshots import ABSENT, REGULAR, SYMLINK

MAX_LINES = 100_000

_MODE, _WHOLE = b"\0mode ", b"\0file "


class NotKeptError(RefusedError):
    def __init__(self) -> None:
        super().__init__("its content was not kept: it was secret, too large, or pruned")


class UnmergeableError(RefusedError):
    def __init__(self) -> None:
        super().__init__("it cannot be merged by line, and someone else has changed it too")


def is_text(line: bytes) -> bool:
    return not line.startswith(b"\0")


def is_mode(line: bytes) -> bool:
    return line.startswith(_MODE)


def is_whole_file(line: bytes) -> bool:
    return line.startswith(_WHOLE)


class Contents:
    """With `converts_line_ends` git takes CRLF for LF in this file, and so do its lines here."""

    def __init__(self, *, converts_line_ends: bool = False) -> None:
        self.converts_line_ends = converts_line_ends
        self._by_hash: dict[str, bytes | None] = {ABSENT: b""}

    def add(self, state: str, content: bytes | None) -> str:
        if content is not None:
            self._by_hash[_hash_in(state)] = content
        return state

    def find(self, state: str) -> bytes | None:
        if (key := _hash_in(state)) not in self._by_hash:
            self._by_hash[key] = snapshots.load(state)
        return self._by_hash[key]

    def of(self, state: str) -> bytes:
        if (content := self.find(state)) is None:
            raise NotKeptError
        return content

    def lines(self, state: str) -> list[bytes]:
        if state == ABSENT:
            return []
        mode = snapshots.git_mode_of(state)
        content = b"\0" if snapshots.is_withheld(state) or mode == SYMLINK else self.of(state)
        if b"\0" in content or content.count(b"\n") > MAX_LINES:
            return [_MODE + mode.encode(), _WHOLE + _hash_in(state).encode()]
        content = content.replace(b"\r\n", b"\n") if self.converts_line_ends else content
        return [_MODE + mode.encode(), *content.splitlines(keepends=True)]

    def state_of(self, lines: list[bytes], like: str) -> str:
        """`like` is the state whose permissions and line ends the result should have."""
        if not lines:
            return ABSENT
        modes = [line.removeprefix(_MODE).decode() for line in lines if is_mode(line)]
        mode = _mode_like(like, modes[-1] if modes else None)
        body = [line for line in lines if not is_mode(line)]
        if any(map(is_whole_file, body)):
            if body[1:]:
                raise UnmergeableError
            return f"{mode}:{body[0].removeprefix(_WHOLE).decode()}"
        uses_crlf = b"\r\n" in (self.find(like) or b"")
        end = b"\r\n" if uses_crlf and not self.converts_line_ends else b"\n"
        ended = [line if line.endswith((b"\n", b"\r")) else line + end for line in body[:-1]]
        content = b"".join(ended + body[-1:])
        if uses_crlf and self.converts_line_ends:
            content = content.replace(b"\n", b"\r\n")
        return self.add(f"{mode}:{snapshots.digest(content)}", content)


def _hash_in(state: str) -> str:
    return state.rpartition(":")[2]


def _mode_like(like: str, git_mode: str | None) -> str:
    if like == ABSENT or SYMLINK in (git_mode, snapshots.mode_of(like)):
        return git_mode or REGULAR
    if git_mode in (None, snapshots.git_mode_of(like)):
        return snapshots.mode_of(like)
    plain = int(snapshots.mode_of(like), 8) & ~0o111
    return f"{plain if git_mode == REGULAR else plain | (plain & 0o444) >> 2:o}"
