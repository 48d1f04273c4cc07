"""Keeps text from people and agents as text: on its way into the store, and on its way out."""

import shlex

from apiary_hooks.errors import InputError
from apiary_hooks.redaction import redact

MAX_TITLE, MAX_BODY = 200, 100_000
LATEST = 3e10  # seconds since 1970; a later time cannot be shown on every system

_MAX_PATHS, _MAX_IN_COMMAND = 6, 400

# Joiners do not print, but Persian, Indic scripts and emoji need them.
_JOINERS = "\u200c\u200d"
_ODD_BYTES, _TO_PRIVATE = range(0xDC80, 0xDD00), 0x100000  # as `os.fsdecode` gives them


class TextChecker:
    """Checks the texts of one write, and remembers what it redacted so the writer can be told."""

    def __init__(self) -> None:
        self.redacted: list[str] = []

    def accept(self, text: str, what: str, limit: int) -> str:
        if len(text) > limit:
            raise InputError(
                f"The {what} has {len(text):,} characters and the limit is {limit:,}. Nothing was "
                "stored: shorten it, or put the text in a file and name the file."
            )
        text = storable(text).replace("\r\n", "\n").strip("\ufeff \t\r\n")
        if not text:
            raise InputError(f"The {what} is empty. Give it some text.")
        text, found = redact(text)
        self.redacted += [kind for kind in found if kind not in self.redacted]
        return text

    def title(self, text: str) -> str:
        return " ".join(self.accept(text, "title", MAX_TITLE).split())

    def body(self, text: str) -> str:
        return self.accept(text, "body", MAX_BODY) if text.strip("\ufeff \t\r\n") else ""


def storable(text: str) -> str:
    """Without the lone surrogates and NULs that databases refuse."""
    return text.encode(errors="replace").decode().replace("\0", "")


def storable_path(path: str) -> str:
    """A name that is not UTF-8, with private-use characters for its odd bytes. Nothing is lost."""
    return path if path.isascii() else path.translate({x: x + _TO_PRIVATE for x in _ODD_BYTES})


def real_path(stored: str) -> str:
    """The reverse of `storable_path`."""
    return (
        stored if stored.isascii() else stored.translate({x + _TO_PRIVATE: x for x in _ODD_BYTES})
    )


def printable(text: str) -> str:
    """Without terminal escapes, direction overrides or hidden characters. Lines are kept."""
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() or c == "\n" or c in _JOINERS else " " if c.isspace() else "\ufffd"
        for c in text
    )


def is_one_word(text: str) -> bool:
    """Whether a header can carry it as it is."""
    return text.isascii() and text.isprintable() and " " not in text


def one_line(text: str, limit: int) -> str:
    return _clip(printable(" ".join(text.split())), limit)


def inline(text: str, limit: int = 100) -> str:
    """For a briefing: one capped line that can neither open nor close a tag."""
    return one_line(text.replace("<", "&lt;"), limit)


def quoted(text: str, limit: int) -> str:
    """For a briefing: someone's words, unable to leave their quotation marks."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{inline(escaped, limit)}"'


def blockquote(text: str) -> str:
    """Someone's words in full, with a bar that keeps their lines from passing for ours."""
    return "\n".join(f"  | {line}" for line in printable(text).split("\n"))


def duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 1.5 * size:
            return f"{round(seconds / size)} {unit}"
    return f"{max(round(seconds), 0)} s"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listing(items: list[str], budget: int, noun: str = "path", total: int = 0) -> str:
    """As many items as fit, and a count of the rest. With `total`, they are only the first."""
    total = total or len(items)

    def first(count: int) -> str:
        return ", ".join(items[:count]) + (f" and {total - count:,} more" if count < total else "")

    shown = 0
    while shown < len(items) and len(first(shown + 1)) <= budget:
        shown += 1
    return first(shown) if shown else counted(total, noun)


def some_paths(paths: list[str]) -> str:
    """For a briefing: the first few, and a count of the rest."""
    paths = list(dict.fromkeys(paths))
    rest = f" and {len(paths) - _MAX_PATHS:,} more" if paths[_MAX_PATHS:] else ""
    return ", ".join(inline(path, 60) for path in paths[:_MAX_PATHS]) + rest


def shell_words(words: list[str]) -> str:
    """For a suggested command. Empty if the words are too many, or cannot be shown as they are."""
    line = shlex.join(words)
    return line if inline(line, _MAX_IN_COMMAND) == line and "`" not in line else ""


def _clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
