"""Cuts text into search terms. The index stems them."""

import unicodedata
from collections.abc import Iterator
from itertools import groupby

# Scripts written without spaces, or with endings joined on: Thai and Lao, Myanmar, Khmer, kana,
# Han and Hangul.
_UNSPACED = (
    (0x0E00, 0x0EFF),
    (0x1000, 0x109F),
    (0x1780, 0x17FF),
    (0x3040, 0x30FF),
    (0x3400, 0x9FFF),
    (0xAC00, 0xD7AF),
    (0xF900, 0xFAFF),
    (0x20000, 0x323AF),
)

_STOP_LIST = (
    "a about an and are as at be but by can do does for from has have how i if in into is it its "
    "of on or our s so t than that the their then there these they this to was we were what when "
    "where which who why will with you your"
)
_STOP_WORDS = frozenset(_STOP_LIST.split())


def for_index(text: str) -> list[str]:
    """Single characters of unspaced scripts are kept too, so that a query of one finds them."""
    return [term for run, unspaced in _runs(text) for term in _terms(run, unspaced, singles=True)]


def for_query(text: str) -> list[str]:
    terms = (term for run, unspaced in _runs(text) for term in _terms(run, unspaced, singles=False))
    return [term for term in dict.fromkeys(terms) if term not in _STOP_WORDS]


def _terms(run: str, unspaced: bool, *, singles: bool) -> list[str]:
    if not unspaced or len(run) == 1:
        return [run]
    pairs = [run[i : i + 2] for i in range(len(run) - 1)]
    return [*pairs, *run] if singles else pairs


def _runs(text: str) -> Iterator[tuple[str, bool]]:
    for script, characters in groupby(unicodedata.normalize("NFKC", text).casefold(), _script):
        if script:
            yield "".join(characters), script == "unspaced"


def _script(character: str) -> str | None:
    if character.isascii():
        return "spaced" if character.isalnum() else None
    if unicodedata.category(character)[0] not in "LMN":
        return None
    code = ord(character)
    return "unspaced" if any(low <= code <= high for low, high in _UNSPACED) else "spaced"
