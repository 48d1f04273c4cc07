"""What recall knows about words. The lists in assets/ are parsed once, and cached."""

from __future__ import annotations

import tantivy

from apiary_hooks import file_cache, home
from apiary_hooks.search import engine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_FOREIGN = "danish dutch french german italian norwegian portuguese russian spanish swedish"


def _foreign_filter() -> tantivy.TextAnalyzer:
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.raw())
    for language in _FOREIGN.split():
        builder = builder.filter(tantivy.Filter.stopword(language))
    return builder.build()


_FOREIGN_FILTER = _foreign_filter()


def is_foreign_stop_word(word: str) -> bool:
    return not _FOREIGN_FILTER.analyze(word)


def usage() -> dict[str, tuple[int, ...]]:
    """See `clues.Usage`. benchmarks/fit_recall.py writes the file."""
    return _load("usage.txt", _counts)


def equivalents() -> dict[str, list[str]]:
    """Each phrase, by its `key`, with all the ways of saying it."""
    return _load("equivalents.txt", _groups)


def key(words: list[str]) -> str:
    return " ".join(engine.stems(words))


def _load(name: str, parse: Callable[[list[str]], dict[str, Any]]) -> dict[str, Any]:
    file = home.data("assets", name)
    return file_cache.load(file, lambda source: parse(source.decode().splitlines()[1:])) or {}


def _counts(lines: list[str]) -> dict[str, tuple[int, ...]]:
    return {stem: tuple(map(int, counts)) for stem, *counts in map(str.split, lines)}


def _groups(lines: list[str]) -> dict[str, list[str]]:
    groups = [line.split(",") for line in lines]
    return {key([phrase]): group for group in groups for phrase in group}
