"""Cuts text into search terms, which the index then stems."""

import re
import time
import unicodedata

# Scripts written without spaces, or with endings joined on.
_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_IN_PAIRS = f"{_HAN}\u3040-\u30fa\u30fc-\u30ff\uac00-\ud7af"  # with kana and Hangul
_IN_TRIPLES = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Myanmar, Khmer
UNSPACED = _IN_PAIRS + _IN_TRIPLES
# The combining marks of Latin, Hebrew, Arabic and Indic scripts, which \w leaves out.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u0670\u0900-\u0963\u0966-\u0dff"
_RUNS = f"([{_IN_PAIRS}]+)|([{_IN_TRIPLES}]+)|((?:[^\\W_{UNSPACED}]|[{_MARKS}])+)"
# With the dashes, quotation marks and arrows that English is often written with.
_SIGNS = (*range(128), *range(0x2010, 0x2028), *range(0x2190, 0x2200))
_AS_SPACES = {code: chr(code) if chr(code).isalnum() else " " for code in _SIGNS}

_STOP_LIST = (
    "a about an and are as at be been but by can could did do does for from had has have he her "
    "his how i if in into is it its me my of on or our s she should so t than that the their them "
    "then there these they this to was we were what when where which who whom why will with would "
    "you your"
)
STOP_WORDS = frozenset(_STOP_LIST.split())

_MONTH_LIST = (
    "january february march april may june july august september october november december"
)
_MONTHS = _MONTH_LIST.split()


def of_text(text: str) -> list[str]:
    """In their order. A camelCase word gives itself and its parts."""
    if (spaced := text.translate(_AS_SPACES)).isascii():
        return [term for word in spaced.split() for term in _with_parts(word)]

    found = []
    for pairs, triples, word in re.findall(_RUNS, unicodedata.normalize("NFKC", text)):
        if pairs:  # single characters too, since many are words
            found += _grams(pairs, 2) + (re.findall(f"[{_HAN}]", pairs) if pairs[1:] else [])
        else:
            found += _grams(triples, 3) if triples else _with_parts(word)
    return found


def as_written(text: str) -> list[str]:
    """The runs between spaces and common signs, in their own case."""
    return text.translate(_AS_SPACES).split()


def of_date(seconds: float) -> list[str]:
    """Marked, so that "port 25" does not find all that was written on a 25th."""
    day = time.gmtime(seconds)
    return [f"@{day.tm_mday}", f"@{_MONTHS[day.tm_mon - 1]}", f"@{day.tm_year}"]


def dates_among(words: list[str]) -> list[str]:
    """The date terms that a query asks for, as in "8 May", "May 2023" or "in June"."""
    found = []
    for at, word in enumerate(words):
        is_after_in = at > 0 and words[at - 1] in ("in", "of", "during", "since")
        if word in _MONTHS:
            numbers = _numbers_among(words[max(at - 1, 0) : at + 3])
            found += [word, *numbers] if numbers or is_after_in else []
        elif is_after_in and len(word) == 4 and word.isdigit():
            found.append(word)
    return [f"@{word}" for word in found]


def _numbers_among(words: list[str]) -> list[str]:
    found = (re.fullmatch(r"0?(\d{1,4})(?:st|nd|rd|th)?", word) for word in words)
    return [number[1] for number in found if number]


def _with_parts(word: str) -> list[str]:
    if word[1:].islower() or word.isupper() or word.isdigit():
        return [word.casefold()]
    if word[-1] == "s" and word[1:-1] and word[:-1].isupper():  # PDFs, which no stemmer shortens
        return [word.casefold(), word[:-1].casefold()]
    parts = _parts(word) if word.isascii() else []
    return [each.casefold() for each in ([word, *parts] if parts[1:] else [word])]


def _parts(word: str) -> list[str]:
    """parseHTTPReply gives parse, HTTP and Reply, and S3bucket gives S3 and bucket."""
    starts = [0]
    for at in range(1, len(word)):
        before, here, after = word[at - 1], word[at], word[at + 1 : at + 2]
        begins_word = here.isupper() and (not before.isupper() or after.islower())
        if begins_word or (here.islower() and before.isdigit() and word[starts[-1] : at].isupper()):
            starts.append(at)
    return [word[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]


def _grams(run: str, size: int) -> list[str]:
    return [run[at : at + size] for at in range(max(len(run) - size + 1, 1))]
