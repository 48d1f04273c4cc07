"""Cuts a text into overlapping passages."""

import re
from dataclasses import dataclass

from apiary_hooks.knowledge.search.terms import UNSPACED

WORDS, STRIDE = 64, 32


@dataclass
class Chunk:
    text: str
    start: int  # in characters
    first_byte: int  # in UTF-8


def of(text: str) -> list[Chunk]:
    """Two characters of an unspaced script count as a word, and so do 80 of any other."""
    word = r"\S{1,80}" if text.isascii() else f"[{UNSPACED}]{{1,2}}|[^\\s{UNSPACED}]{{1,80}}"
    strides = [
        x.span() for x in re.finditer(f"(?:{word})(?:\\s*+(?:{word})){{0,{STRIDE - 1}}}", text)
    ]
    reach = WORDS // STRIDE - 1
    chunks, counted, first_byte = [], 0, 0
    for at, (start, _) in enumerate(strides[: max(len(strides) - reach, 1)]):
        first_byte += len(text[counted:start].encode())
        end, counted = strides[min(at + reach, len(strides) - 1)][1], start
        chunks.append(Chunk(text=text[start:end], start=start, first_byte=first_byte))
    return chunks
