"""Shows the difference between two texts of a file."""

from collections.abc import Iterator

from apiary_hooks.journal import contents, diff, snapshots
from apiary_hooks.journal.contents import Contents, NotKeptError
from apiary_hooks.journal.diff import Hunk
from apiary_hooks.workspace.secret_files import is_secret

_CONTEXT = 3


def between(path: str, codec: Contents, before: str, after: str) -> str:
    try:
        return of_lines(path, codec.lines(before), codec.lines(after))
    except NotKeptError:
        return f"{path}: the content was not kept"


def of_lines(path: str, old: list[bytes], new: list[bytes]) -> str:
    """A unified diff, or a sentence where there can be none."""
    if is_secret(path):
        return f"{path}: not shown, since such a file holds secrets"
    if wholes := [line for line in old[1:2] + new[1:2] if contents.is_whole_file(line)]:
        is_withheld = any(snapshots.is_withheld(line.decode().replace(" ", ":")) for line in wholes)
        return f"{path}: " + (
            "the content was not kept" if is_withheld else "binary or very long files differ"
        )
    ours, theirs = ([x.rstrip(b"\r\n") for x in side if contents.is_text(x)] for side in (old, new))
    if not (hunks := diff.hunks(ours, theirs)):
        change = "only the mode or the line ends differ" if old and new else "an empty file"
        return f"{path}: {change}"
    lines = (line for group in _grouped(hunks) for line in _section(group, ours, theirs))
    return "\n".join(
        [f"--- a/{path}", f"+++ b/{path}", *(x.decode(errors="replace") for x in lines)]
    )


def _grouped(hunks: list[Hunk]) -> list[list[Hunk]]:
    groups = [[hunks[0]]]
    for hunk in hunks[1:]:
        if hunk.start - groups[-1][-1].end > 2 * _CONTEXT:
            groups.append([])
        groups[-1].append(hunk)
    return groups


def _section(group: list[Hunk], old: list[bytes], new: list[bytes]) -> Iterator[bytes]:
    above, below = min(group[0].start, _CONTEXT), min(len(old) - group[-1].end, _CONTEXT)
    done, new_start = group[0].start - above, group[0].new_start - above
    size, new_size = group[-1].end + below - done, group[-1].new_end + below - new_start
    yield f"@@ -{done + bool(size)},{size} +{new_start + bool(new_size)},{new_size} @@".encode()
    for hunk in group:
        yield from (b" " + line for line in old[done : hunk.start])
        yield from (b"-" + old[i] for i in hunk.old)
        yield from (b"+" + new[j] for j in hunk.new)
        done = hunk.end
    yield from (b" " + line for line in old[done : done + below])
