"""Whether what an author changed is still to be found in a later state of the file."""

from __future__ import annotations

from collections import Counter

from apiary_hooks.guard import snapshots
from apiary_hooks.guard.snapshots import ABSENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from apiary_hooks.guard.ledger import Version
    from apiary_hooks.guard.tree import Contents

_UNSURE = 0.5
_MAX_COMPARED, _MAX_CANDIDATES, _MAX_LINE = 20, 200, 200


def share_in(version: Version, contents: Contents, state: str, *, exact: bool = False) -> float:
    """From 0 to 1. Unless `exact`, lines that were reworded or reformatted count in part."""
    if state == version.after_state or (state := contents.plain(state)) == version.after_state:
        return 1
    if ABSENT in (state, version.after_state) or state == contents.plain(version.before_state):
        return 0
    before, after, other = map(contents.of, (version.before_state, version.after_state, state))
    if before is None or after is None or other is None:
        return _UNSURE
    if before == after:
        return snapshots.mode_of(state) == snapshots.mode_of(version.after_state)
    return 0 if b"\0" in after else _share_of_lines(before, after, other, exact)


def _share_of_lines(before: bytes, after: bytes, other: bytes, exact: bool) -> float:
    was, wanted, now = (Counter(text.splitlines()) for text in (before, after, other))
    added = [line for line in wanted - was if line.strip()]
    still_removed = [now[line] < was[line] for line in was - wanted]
    # A replaced line that is gone proves nothing, so removals count only if nothing was added.
    kept = [now[line] > was[line] for line in added] or still_removed
    if not kept:
        return _UNSURE
    if not (any(kept) or exact) and all(still_removed) and _resemble(added, list(now - was)):
        return _UNSURE
    return sum(kept) / len(kept)


def _resemble(added: list[bytes], new: list[bytes]) -> bool:
    from difflib import get_close_matches

    def squeezed(lines: list[bytes]) -> list[str]:
        return [b"".join(line.split())[:_MAX_LINE].decode("latin-1") for line in lines]

    candidates = squeezed(new[:_MAX_CANDIDATES])
    return any(get_close_matches(line, candidates, n=1) for line in squeezed(added[:_MAX_COMPARED]))
