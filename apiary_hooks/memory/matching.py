"""Decides which memories a prompt clearly concerns.

BM25 always has a best hit, however poor, so a hit counts only by the telling words that it shares
with the prompt. The figures here were chosen on benchmarks/recall/prompts-tuning.tsv.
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

_THRESHOLD = 1.25
_NEARLY_AS_STRONG = 0.7
_COMMONPLACE = 0.35
_OPENING, _OPENING_BONUS = 5, 0.5  # a memory's first words tend to name its subject
_NAME_BONUS = 0.3
_LENGTH_POWER = 0.15  # a long prompt shares more by chance, and so does a long memory
_USUAL_MEMORY = 40

_MAX_PROMPT = 4000
_CANDIDATES = 12
_SMALLEST_STORE = 100  # among a few memories every word would seem common
_NAMES = r"(?<=[a-z,] )[A-Z]\w+|\b\w*[a-z][A-Z]\w*|\b[A-Z]{2,}\b"  # Twilio, iPhone, CSV
_FRAMES = r"(?s)<(apiary|hook_context|task-notification)>.*?</\1>"


def clear_matches(index: MemoryIndex, prompt: str) -> list[str]:
    typed = re.sub(_FRAMES, "", prompt) if "</" in prompt else prompt
    if not (words := _content_words(typed := typed[:_MAX_PROMPT])):
        return []

    def look(found: Engine) -> tuple[list[str], dict[str, float]]:
        matches = found.search(" ".join(words), _CANDIDATES, engine.Filter())
        return [match.id for match in matches], _weights(found, words) if matches else {}

    ids, weights = index.ask(look)
    for stem in weights.keys() & engine.stems(terms.of_text(" ".join(re.findall(_NAMES, typed)))):
        weights[stem] *= 1 + _NAME_BONUS
    with index.store.read() as tx:
        candidates = entries.confirmed_among(tx, index.project_id, ids)
    strengths = {memory.id: _strength(weights, searchable(memory)) for memory in candidates}
    enough = max(_THRESHOLD, _NEARLY_AS_STRONG * max(strengths.values(), default=0))
    strongest = sorted(strengths, key=strengths.__getitem__, reverse=True)[:MAX_MATCHES]
    return [memory_id for memory_id in strongest if strengths[memory_id] >= enough]


def _content_words(text: str) -> list[str]:
    return [word for word in terms.of_text(text) if word not in terms.STOP_WORDS and word[1:]]


def _weights(found: Engine, words: list[str]) -> dict[str, float]:
    """From 0 to 1: how rare each stem is among the memories, and in talk about any code."""
    with open(home.data("assets", "commonplace.txt"), encoding="utf-8") as stream:
        commonplace = set(engine.stems([stream.read().partition("\n")[2]]))
    scale = math.log(max(found.size, _SMALLEST_STORE) + 1)
    weights = {}
    for stem in set(engine.stems(words)):
        # Outside ASCII, a short term is a function word or a piece of a longer word.
        says_little = stem in commonplace or (len(stem) <= 3 and not stem.isascii())
        rarity = max(1 - math.log(found.holding(stem) or 1) / scale, 0)
        weights[stem] = rarity * (_COMMONPLACE if says_little else 1)
    return weights


def _strength(weights: dict[str, float], text: str) -> float:
    held = engine.stems(_content_words(text))
    evidence = sum(weights.get(stem, 0) for stem in set(held))
    evidence += _OPENING_BONUS * sum(weights.get(stem, 0) for stem in set(held[:_OPENING]))
    lengths = (1 + sum(weights.values())) * max(len(held) / _USUAL_MEMORY, 1) ** 2
    return evidence / math.pow(lengths, _LENGTH_POWER)
