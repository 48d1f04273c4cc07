"""Works out from an edit tool's arguments what it makes of a file.

An intent is `("content", TEXT)`, `("replace", [(OLD, NEW), ...])` or
`("patch", [(HEADING, OLD_LINES, NEW_LINES), ...])`.
"""

from collections import Counter
from typing import Any

from apiary_hooks.journal import diff

_BOM = b"\xef\xbb\xbf"


def applied(intent: Any, before: bytes, found: bytes) -> bytes | None:
    """None if it does not fit. It takes the line ends of what was `found` after the call."""
    kind, detail = intent
    text = before.replace(b"\r\n", b"\n") if (has_crlf := _is_all_crlf(before)) else before
    result: bytes | None
    if kind == "content":
        result, has_crlf = _encoded(detail), _is_all_crlf(found)
    else:
        result = _replaced(text, detail) if kind == "replace" else _patched(text, detail)
    if result is None:
        return None
    if diff.unformatted(result.removeprefix(_BOM)) == diff.unformatted(found.removeprefix(_BOM)):
        return found  # some hosts trim or format what they write
    return result.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") if has_crlf else result


def has_happened(before: bytes, wanted: bytes, found: bytes) -> bool:
    """Whether a file shows some of a change. Until it does, the tool may not have run."""
    was, meant, now = (
        Counter(map(diff.unspaced, text.splitlines())) for text in (before, wanted, found)
    )
    added, removed = (
        {x for x in lines if diff.is_telling(x)} for lines in (meant - was, was - meant)
    )
    if found == wanted or any(now[line] > was[line] for line in added):
        return True
    return not added and any(now[line] < was[line] for line in removed)


def is_unrelated(wanted: bytes, found: bytes) -> bool:
    """The host wrote something other than its arguments say."""
    return found != wanted and set(wanted.splitlines()).isdisjoint(found.splitlines())


def _replaced(text: bytes, pairs: list[tuple[str, str]]) -> bytes | None:
    for pair in pairs:
        old, new = map(_encoded, pair)
        if old not in text:
            return None
        text = text.replace(old, new)  # a tool refuses several matches, unless told to take all
    return text


def _patched(text: bytes, hunks: list[tuple[str, list[str], list[str]]]) -> bytes | None:
    lines, at = text.splitlines(), 0
    for heading, old, new in hunks:
        if heading.strip() and (below := _find(lines, [heading], at)) is not None:
            at = below
        if (start := _find(lines, old, at) if old else len(lines)) is None:
            return None
        lines[start : start + len(old)] = map(_encoded, new)
        at = start + len(new) if old else at
    return b"".join(line + b"\n" for line in lines)


def _find(lines: list[bytes], wanted: list[str], start: int) -> int | None:
    """As the hosts do: exactly, or failing that without regard to indentation."""
    for form in (bytes, bytes.strip):
        run, among = [form(_encoded(line)) for line in wanted], list(map(form, lines))
        for at in range(start, len(among)):
            if among[at] == run[0] and among[at : at + len(run)] == run:
                return at
    return None


def _is_all_crlf(text: bytes) -> bool:
    return text.count(b"\r\n") == text.count(b"\n") > 0


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")
