"""Decides which memories a prompt clearly concerns.

BM25 always has a best hit, however poor, so each hit is judged by the words that it shares with the
prompt. The weights are a logistic regression's, on benchmarks/recall/prompts-tuning-*.tsv.
"""

from __future__ import annotations

import math
import re

from apiary_hooks import home
from apiary_hooks.memory import entries
from apiary_hooks.memory.index import searchable
from apiary_hooks.search import engine, terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from apiary_hooks.memory.index import MemoryIndex
    from apiary_hooks.search.engine import Engine

MAX_MATCHES = 3

_THRESHOLD = 1.87  # the lowest at which no more than 4% of unrelated tuning prompts bring one
_NEARLY_AS_STRONG = 0.8

# A shared word counts its rarity among the memories, from 0 to 1, times the sum of these.
_TELLING, _COMMONPLACE = 1.0, 0.55
_IN_OPENING = 0.45  # a memory's first words tend to name its subject
_NAME = 0.4
_REPEATED = 0.4
# And the prompt as a whole counts these.
_COVERED = 0.45  # the share of its telling words that the memory has
_SPECIFIC = 0.8  # the share of its words that are telling
_LENGTH = -0.25  # for the logarithm of its telling words, since a long one shares more by chance
# A prompt in the vocabulary of the whole store is about this project; a general question is not.
_FAMILIAR, _USUALLY_FAMILIAR = 0.75, 0.61

_OPENING, _USUAL_MEMORY = 5, 40  # words
_MAX_PROMPT = 4000
_CANDIDATES = 12
_SMALLEST_STORE = 300  # among a few memories every word would seem common
_NAMES = r"(?<=[a-z,] )[A-Z]\w+|\b\w*[a-z][A-Z]\w*|\b[A-Z]{2,}\b"  # Twilio, iPhone, CSV
_FRAMES = r"(?s)<(apiary|hook_context|task-notification)>.*?</\1>"


def clear_matches(index: MemoryIndex, prompt: str) -> list[str]:
    typed = (re.sub(_FRAMES, "", prompt) if "</" in prompt else prompt)[:_MAX_PROMPT]
    if not (words := _content_words(typed)):
        return []

    def look(found: Engine) -> tuple[list[str], _Prompt]:
        matches = found.search(" ".join(words), _CANDIDATES, engine.Filter())
        return [match.id for match in matches], _Prompt(typed, words, found)

    ids, asked = index.ask(look)
    with index.store.read() as tx:
        candidates = entries.confirmed_among(tx, index.project_id, ids)
    strengths = {memory.id: asked.strength_of(searchable(memory)) for memory in candidates}
    enough = max(_THRESHOLD, _NEARLY_AS_STRONG * max(strengths.values(), default=0))
    strongest = sorted(strengths, key=strengths.__getitem__, reverse=True)[:MAX_MATCHES]
    return [memory_id for memory_id in strongest if strengths[memory_id] >= enough]


class _Prompt:
    def __init__(self, text: str, words: list[str], found: Engine) -> None:
        with open(home.data("assets", "commonplace.txt"), encoding="utf-8") as stream:
            commonplace = set(engine.stems([stream.read().partition("\n")[2]]))
        scale = math.log(max(found.size, _SMALLEST_STORE) + 1)
        held_by = {stem: found.holding(stem) for stem in engine.stems(words)}
        self._rarity = {stem: max(1 - math.log(n or 1) / scale, 0) for stem, n in held_by.items()}
        # Outside ASCII, a short term is a function word or a piece of a longer word.
        self._telling = {x for x in held_by if x not in commonplace and (x.isascii() or x[3:])}
        self._names = set(engine.stems(terms.of_text(" ".join(re.findall(_NAMES, text)))))
        self._familiarity = _familiarity([held_by[stem] for stem in self._telling], found.size)

    def strength_of(self, memory: str) -> float:
        held = engine.stems(_content_words(memory))
        shared = self._rarity.keys() & held
        evidence = sum(self._rarity[stem] * self._weight(stem, held) for stem in shared)
        asked = 1 + sum(self._rarity[stem] for stem in self._telling)
        covered = sum(self._rarity[stem] for stem in shared & self._telling) / asked
        return (
            evidence / math.pow(max(len(held) / _USUAL_MEMORY, 1), 0.3)
            + _COVERED * covered
            + _SPECIFIC * len(self._telling) / max(len(self._rarity), 1)
            + _LENGTH * math.log(asked)
            + _FAMILIAR * self._familiarity
        )

    def _weight(self, stem: str, held: list[str]) -> float:
        opening = _IN_OPENING * (stem in held[:_OPENING])
        if stem not in self._telling:
            return _COMMONPLACE + opening
        return (
            _TELLING + opening + _NAME * (stem in self._names) + _REPEATED * (held.count(stem) > 1)
        )


def _familiarity(held_by: list[int], memories: int) -> float:
    """Above 0 if many memories use these words. A small store has little to say on that."""
    share = memories / _SMALLEST_STORE
    mean = sum(math.log1p(n / max(share, 1)) for n in held_by) / (len(held_by) + 1)
    return (mean - _USUALLY_FAMILIAR) * min(share, 1)


def _content_words(text: str) -> list[str]:
    return [word for word in terms.of_text(text) if word not in terms.STOP_WORDS and word[1:]]
