"""What recall knows about words. The lists are in assets/."""

from bisect import bisect_left

import tantivy

from apiary_hooks import home
from apiary_hooks.formats import file_cache
from apiary_hooks.knowledge.search import engine

_FOREIGN = "danish dutch french german italian norwegian portuguese russian spanish swedish"


def _foreign_filter() -> tantivy.TextAnalyzer:
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.raw())
    for language in _FOREIGN.split():
        builder = builder.filter(tantivy.Filter.stopword(language))
    return builder.build()


_FOREIGN_FILTER = _foreign_filter()


def is_foreign_stop_word(word: str) -> bool:
    return not _FOREIGN_FILTER.analyze(word)


class UsageTable:
    """A `clues.Usage`. benchmarks/fit_recall.py writes the file, sorted, so it needs no parsing."""

    def __init__(self) -> None:
        with open(home.data("assets", "usage.txt"), "rb") as stream:
            self._lines = stream.read().splitlines()[1:]

    def __call__(self, stem: str) -> list[int] | None:
        at = bisect_left(self._lines, start := f"{stem} ".encode())
        line = b"".join(self._lines[at : at + 1])
        return [int(count) for count in line.split()[1:]] if line.startswith(start) else None


def equivalents() -> dict[str, list[str]]:
    """Each phrase, by its `key`, with all the ways of saying it."""
    return file_cache.load(home.data("assets", "equivalents.txt"), _groups) or {}


def key(words: list[str]) -> str:
    return " ".join(engine.stems(words))


def _groups(source: bytes) -> dict[str, list[str]]:
    groups = [line.split(",") for line in source.decode().splitlines()[1:]]
    return {key([phrase]): group for group in groups for phrase in group}
