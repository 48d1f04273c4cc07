"""Whether two leased paths can name the same file.

In a glob, `*` and `?` stay within one name and `**` spans folders. Brackets are literal, since
web frameworks put them in file names.
"""

from collections.abc import Callable, Sequence
from typing import Any

Name = tuple[str | int, ...]

_MANY = -1  # any run of characters in a name, or of names in a path
_ONE = -2  # any one character


def overlap(kind: str, path: str, other_kind: str, other_path: str) -> bool:
    if kind == other_kind == "file":
        return path == other_path
    return _meet(_parse(kind, path), _parse(other_kind, other_path), _names_meet)


def is_shared(kind: str, path: str, shared_files: Sequence[str]) -> bool:
    """As in .gitignore, a name with no slash is meant in any folder."""
    globs = (x if "/" in x else f"**/{x}" for x in shared_files)
    return kind == "file" and any(overlap("glob", glob, kind, path) for glob in globs)


def _parse(kind: str, path: str) -> list[Name | int]:
    names = [name for name in path.split("/") if name not in ("", ".")]
    anything_below: list[Name | int] = [(_MANY,), _MANY]
    if kind != "glob":
        return [*map(tuple, names), *(anything_below if kind == "folder" else [])]
    wildcards = {"*": _MANY, "?": _ONE}
    parsed = [_MANY if name == "**" else tuple(wildcards.get(c, c) for c in name) for name in names]
    # As in a shell, `src/*` takes in the folders that it matches.
    return [*parsed[:-1], *anything_below] if names[-1] in ("*", "**") else parsed


def _names_meet(left: Name, right: Name) -> bool:
    return left == right or _meet(left, right, lambda a, b: a == b or _ONE in (a, b))


def _meet(left: Sequence[Any], right: Sequence[Any], agree: Callable[[Any, Any], bool]) -> bool:
    """Whether some sequence matches both patterns: a walk over pairs of positions in them."""
    pending = [(0, 0)]
    seen = set()
    while pending:
        i, j = position = pending.pop()
        if position in seen or i > len(left) or j > len(right):
            continue
        if position == (len(left), len(right)):
            return True
        seen.add(position)
        heads = [*left[i : i + 1], *right[j : j + 1]]
        if _MANY in heads:  # it matches nothing more, or swallows the other side's next item
            pending += [(i + 1, j), (i, j + 1)]
        elif len(heads) == 2 and agree(*heads):
            pending.append((i + 1, j + 1))
    return False
