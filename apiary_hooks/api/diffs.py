"""Shows the difference between two states of a file."""

import difflib

from apiary_hooks.guard import snapshots
from apiary_hooks.guard.tree import Contents


def between(path: str, contents: Contents, before: str, after: str) -> str:
    if snapshots.is_secret(path):
        return f"{path}: not shown, since such a file holds secrets"
    old, new = contents.of(before), contents.of(after)
    if old is None or new is None:
        return f"{path}: the content was not kept"
    if b"\0" in old + new:
        return f"{path}: binary files differ"
    old_lines, new_lines = (text.decode(errors="replace").splitlines() for text in (old, new))
    lines = difflib.unified_diff(old_lines, new_lines, f"a/{path}", f"b/{path}", lineterm="")
    return "\n".join(lines) or f"{path}: only the mode or the line ends differ"
