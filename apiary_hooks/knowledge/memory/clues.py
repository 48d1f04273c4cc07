"""What suggests that a prompt concerns a memory. `matching` weighs these clues."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

from apiary_hooks.knowledge.memory import rewording, word_lists
from apiary_hooks.knowledge.search import engine, terms
from apiary_hooks.knowledge.search.engine import Engine

Usage = Callable[[str], Sequence[int] | None]

PER = 10_000

_UNKNOWN, _FRAGMENT = (0, 0, 0), (40, 40, 0)  # the usage of what the table lacks
_RARE = 10  # uses, added to both sides of a ratio, so that a handful proves little
_MOST_LOCAL = 2  # or one word that is in every memory would decide
_USUAL_STORE = 300  # memories; among a few, every word would seem common
_USUAL_PROMPT, _USUAL_MEMORY = 12, 40  # words; longer ones share more by chance
_MEMORY_DILUTES = 0.3  # as a power of its length
_FRAGMENTS_IN_A_WORD = 3
_RARE_HERE = 0.75  # a rarity: in at most four memories of 300
_MUCH_OF_A_PROMPT = 0.4
_HALVED_AT = 4  # words into a memory


class Prompt:
    def __init__(self, text: str, found: Engine, usage: Usage) -> None:
        self.words = [x for x in content(rewording.reworded(text, found)) if _tells(x, usage)]
        stems = engine.stems(self.words)
        held_by = {stem: found.holding(stem) for stem in stems}
        scale = math.log(max(found.size, _USUAL_STORE) + 1)
        self._rarity = {stem: max(1 - math.log(n or 1) / scale, 0) for stem, n in held_by.items()}
        self._usage = {x: usage(x) or (_FRAGMENT if _is_fragment(x) else _UNKNOWN) for x in held_by}
        self._pairs = set(pairwise(stems))

        length = sum(1 / _FRAGMENTS_IN_A_WORD if _is_fragment(stem) else 1 for stem in held_by)
        self._dilution = math.sqrt(max(length / _USUAL_PROMPT, 1))
        spread = math.sqrt(length + 1) * self._dilution  # how such sums grow by chance
        self._alone = {
            "generic": sum(map(self._genericness, held_by)) / spread,
            "local": sum(self._locality(x, n, found.size) for x, n in held_by.items()) / spread,
        }

    def clues(self, memory: str) -> dict[str, float]:
        held = stems_of(memory)
        dilution = self._dilution * math.pow(max(len(held) / _USUAL_MEMORY, 1), _MEMORY_DILUTES)
        shared = {stem: self._rarity[stem] / dilution for stem in held if stem in self._rarity}
        return self._alone | {
            "shared": sum(shared.values()),
            "everyday": sum(x * self._everydayness(stem) for stem, x in shared.items()),
            "early": sum(x / (1 + held.index(stem) / _HALVED_AT) for stem, x in shared.items()),
            "repeated": sum(x for stem, x in shared.items() if held.count(stem) > 1),
            "phrase": not self._pairs.isdisjoint(pairwise(held)),
        }

    def shared_with(self, memory: str) -> list[str]:
        held = set(stems_of(memory))
        return [word for word in dict.fromkeys(self.words) if held & {*engine.stems([word])}]

    def names_subject_of(self, memory: str) -> bool:
        """A short prompt has few clues, so two rare words that make up much of it will do."""
        shared = (x for x in set(stems_of(memory)) if not _is_fragment(x))
        rare = sum(self._rarity.get(stem, 0) > _RARE_HERE for stem in shared)
        return rare >= max(2, _MUCH_OF_A_PROMPT * len(self._rarity))

    def _genericness(self, stem: str) -> float:
        unrelated, related, _ = self._usage[stem]
        return math.log((unrelated + _RARE) / (related + _RARE))

    def _everydayness(self, stem: str) -> float:
        unrelated, related, _ = self._usage[stem]
        return math.log1p(2 * (unrelated + related) / _RARE)

    def _locality(self, stem: str, held_by: int, memories: int) -> float:
        """Above 0 if this project's memories use the word more than those of others do."""
        if _is_fragment(stem):
            return 0
        sample = min(memories, _USUAL_STORE)
        here, elsewhere = held_by * sample / (memories or 1), self._usage[stem][2] * sample / PER
        few = _RARE * _USUAL_STORE / PER
        return min(math.log((here + few) / (elsewhere + few)), _MOST_LOCAL)


def stems_of(text: str) -> list[str]:
    return engine.stems(content(terms.of_text(text)))


def content(words: list[str]) -> list[str]:
    return [word for word in words if word not in terms.STOP_WORDS and word[1:]]


def _tells(word: str, usage: Usage) -> bool:
    """The table is of English, where "ci" and "os" are no stop words."""
    is_english = any(map(usage, engine.stems([word])))
    return is_english or not word_lists.is_foreign_stop_word(word)


def _is_fragment(stem: str) -> bool:
    """Outside ASCII, a short term is a function word or a piece of a longer word."""
    return not (stem.isascii() or stem[3:])
