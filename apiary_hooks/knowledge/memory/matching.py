"""Decides which memories a prompt clearly concerns.

BM25 always has a best hit, however poor, so each hit is judged by its `clues`.
benchmarks/fit_recall.py gives the weights and the threshold.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from apiary_hooks.knowledge.memory import clues, entries, word_lists
from apiary_hooks.knowledge.memory.entries import Memory
from apiary_hooks.knowledge.memory.index import MemoryIndex, searchable
from apiary_hooks.knowledge.search import engine
from apiary_hooks.knowledge.search.engine import Engine
from apiary_hooks.text import storable

MAX_MATCHES = 3

_WEIGHTS = {
    "generic": -2.13,  # the prompt's words are those of general questions and chat
    "local": 1.43,  # they are this project's own
    "shared": 4.08,  # words that both have, each by its rarity among the memories
    "everyday": -0.73,  # those are common in any prompt
    "early": 3.43,  # they open the memory, and so tend to name its subject
    "repeated": 1.23,  # the memory has them twice
    "phrase": 0.65,  # both have two words in a row
}
_THRESHOLD = 8.41
_NEAR_ENOUGH, _WORDS_ADD = 0.48, 0.2  # with a dense model
_NEARLY_AS_STRONG = 0.24  # below the strongest; weaker ones are seldom wanted too

_MAX_PROMPT = 4000
_CANDIDATES = 12
_FRAMES = r"(?s)<(apiary|hook_context|task-notification)>(?:(?!<\1>).)*?</\1>"


@dataclass
class Judged:
    """How well a prompt fits one memory. A strength of 1 is enough."""

    memory: Memory
    shared: list[str]
    by_words: float
    nearness: float | None  # None: there is no dense model

    @property
    def strength(self) -> float:
        """With a model, words alone no longer suffice: most wrong recalls are far in meaning."""
        if self.nearness is None:
            return self.by_words
        return (self.nearness + _WORDS_ADD * max(self.by_words, 0)) / _NEAR_ENOUGH


def judge(index: MemoryIndex, prompt: str, *, by_meaning: bool) -> list[Judged]:
    """The memories that come into question, strongest first."""
    found = (each for text in _readings(prompt) for each in _judged(index, text, by_meaning))
    best = {x.memory.id: x for x in sorted(found, key=lambda each: each.strength)}
    return sorted(best.values(), key=lambda each: each.strength, reverse=True)


def chosen(judged: list[Judged]) -> list[Judged]:
    enough = max(1, judged[0].strength - _NEARLY_AS_STRONG) if judged else 1
    return [each for each in judged[:MAX_MATCHES] if each.strength >= enough]


def candidates(found: Engine, asked: clues.Prompt) -> list[str]:
    return [match.id for match in found.search(" ".join(asked.words), _CANDIDATES, engine.Filter())]


def weighed(found: dict[str, float], weights: dict[str, float] = _WEIGHTS) -> float:
    return sum(weights[clue] * amount for clue, amount in found.items())


def _judged(index: MemoryIndex, text: str, by_meaning: bool) -> Iterator[Judged]:
    def look(found: Engine) -> tuple[clues.Prompt, list[str]]:
        asked = clues.Prompt(text, found, word_lists.UsageTable())
        return asked, candidates(found, asked)

    asked, ids = index.ask(look)
    near = index.nearness(text, MAX_MATCHES, ids) if by_meaning else {}
    with index.store.read() as tx:
        memories = entries.confirmed_among(tx, index.project_id, list(dict.fromkeys([*ids, *near])))
    for memory in memories:
        words = searchable(memory)
        by_words = weighed(asked.clues(words)) / _THRESHOLD if memory.id in ids else 0
        by_words = max(by_words, 1) if asked.names_subject_of(words) else by_words
        yield Judged(memory, asked.shared_with(words), by_words, near.get(memory.id))


def _readings(prompt: str) -> list[str]:
    """The whole, and the first and last lines that say more than "Hi" or "Thanks".

    Pasted text would drown the question beside it.
    """
    typed = _without_frames(storable(prompt)).strip()
    start, end = typed[:_MAX_PROMPT], typed[-_MAX_PROMPT:]
    outermost = (
        next((line for line in lines if clues.stems_of(line)[1:]), "")
        for lines in (start.splitlines(), reversed(end.splitlines()))
    )
    return [text for text in dict.fromkeys([start, *outermost]) if clues.stems_of(text)]


def _without_frames(prompt: str) -> str:
    if "</" not in prompt:
        return prompt

    return re.sub(_FRAMES, "", prompt)
