"""Decides which memories a prompt clearly concerns.

BM25 always has a best hit, however poor, so each hit is judged by the words that it shares with the
prompt. The weights were fitted to the tuning sets in benchmarks/recall.
"""

from __future__ import annotations

import math
from itertools import pairwise

from apiary_hooks.memory import entries, rewording, word_lists
from apiary_hooks.memory.index import searchable
from apiary_hooks.search import engine, terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from apiary_hooks.memory.index import MemoryIndex
    from apiary_hooks.search.engine import Engine

MAX_MATCHES = 3

_THRESHOLD = 1.45  # 3.5% of the unrelated tuning prompts bring one
_NEARLY_AS_STRONG = 0.7

# A shared word counts its rarity among the memories, from 0 to 1, times the sum of these.
_COMMONPLACE, _ORDINARY, _TELLING = 0.3, 0.65, 1.0
_FIRST, _HALVED_AT = 0.85, 4  # a memory's first words tend to name its subject
_NAME = 0.3
_REPEATED = 0.24  # in the memory
# And the prompt as a whole counts these.
_PHRASE = 0.35  # if it has two words in a row as the memory does
_SEVERAL = 0.32  # for the logarithm of the words shared, since one alone is often chance
_OURS = 0.3  # if it says "we", and so speaks of the team's own work
# For the logarithm of its words. Twice what the fit gave, or long prompts match by chance.
_LENGTH = -0.3
# A prompt in the vocabulary of the whole store is about this project; a general question is not.
_FAMILIAR, _USUALLY_FAMILIAR = 0.6, 0.61

_USUAL_MEMORY = 40  # words
_MAX_PROMPT = 4000
_CANDIDATES = 12
_SMALLEST_STORE = 300  # among a few memories every word would seem common
_FRAMES = r"(?s)<(apiary|hook_context|task-notification)>.*?</\1>"


def clear_matches(index: MemoryIndex, prompt: str) -> list[str]:
    typed = _without_frames(prompt)[:_MAX_PROMPT]
    if not _content(terms.of_text(typed)):
        return []

    def look(found: Engine) -> tuple[list[str], _Prompt]:
        words = _content(rewording.reworded(typed, found))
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
        stems = engine.stems(words)
        held_by = {stem: found.holding(stem) for stem in stems}
        scale = math.log(max(found.size, _SMALLEST_STORE) + 1)
        self._rarity = {stem: max(1 - math.log(n or 1) / scale, 0) for stem, n in held_by.items()}
        self._pairs = set(pairwise(stems))

        commonplace, ordinary = word_lists.commonplace(), word_lists.ordinary()
        names = set(engine.stems(terms.of_text(" ".join(_names(text)))))
        # Outside ASCII, a short term is a function word or a piece of a longer word.
        self._weights = {
            stem: (_ORDINARY if stem in ordinary or _is_count(stem) else _TELLING)
            + _NAME * (stem in names)
            for stem in held_by
            if stem not in commonplace and (stem.isascii() or stem[3:])
        }
        familiarity = _familiarity([held_by[stem] for stem in self._weights], found.size)
        self._prior = _FAMILIAR * familiarity + _LENGTH * math.log1p(len(held_by))
        self._prior += _OURS * (not {"we", "our", "us"}.isdisjoint(terms.of_text(text)))

    def strength_of(self, memory: str) -> float:
        held = engine.stems(_content(terms.of_text(memory)))
        shared = self._rarity.keys() & held
        evidence = sum(self._rarity[stem] * self._weight(stem, held) for stem in shared)
        evidence += _SEVERAL * math.log1p(len(shared))
        evidence += _PHRASE * (not self._pairs.isdisjoint(pairwise(held)))
        return self._prior + evidence / math.pow(max(len(held) / _USUAL_MEMORY, 1), 0.3)

    def _weight(self, stem: str, held: list[str]) -> float:
        prominence = _FIRST / (1 + held.index(stem) / _HALVED_AT)
        return (
            self._weights.get(stem, _COMMONPLACE) + prominence + _REPEATED * (held.count(stem) > 1)
        )


def _is_count(stem: str) -> bool:
    """A longer number may be a port, a status or a version."""
    return stem.isdigit() and len(stem) < 3


def _without_frames(prompt: str) -> str:
    if "</" not in prompt:
        return prompt

    import re  # slow to load, and few prompts need it

    return re.sub(_FRAMES, "", prompt)


def _names(text: str) -> list[str]:
    """Such as iPhone, CSV, and Twilio in the middle of a sentence."""
    inner = [word for word in terms.as_written(text) if word[1:] != word[1:].lower()]
    pairs = pairwise(text.split())
    after = [word for before, word in pairs if before[-1].islower() or before[-1] == ","]
    return inner + [terms.as_written(word)[0] for word in after if word[0].isupper()]


def _familiarity(held_by: list[int], memories: int) -> float:
    """Above 0 if many memories use these words. A small store has little to say on that."""
    share = memories / _SMALLEST_STORE
    mean = sum(math.log1p(n / max(share, 1)) for n in held_by) / (len(held_by) + 1)
    return (mean - _USUALLY_FAMILIAR) * min(share, 1)


def _content(words: list[str]) -> list[str]:
    return [word for word in words if word not in terms.STOP_WORDS and word[1:]]
