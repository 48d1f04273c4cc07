"""Decides which memories a prompt clearly concerns.

BM25 always has a best hit, however poor, so each hit is judged by its `clues`.
benchmarks/fit_recall.py gives the weights and the threshold.
"""

import re

from apiary_hooks.knowledge.memory import clues, entries, word_lists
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
_NEARLY_AS_STRONG = 2  # below the strongest; weaker ones are seldom wanted too

_MAX_PROMPT = 4000
_CANDIDATES = 12
_FRAMES = r"(?s)<(apiary|hook_context|task-notification)>(?:(?!<\1>).)*?</\1>"


def clear_matches(index: MemoryIndex, prompt: str) -> list[str]:
    judged = (match for text in _readings(prompt) for match in _strengths(index, text))
    strengths = {memory_id: strength for strength, memory_id in sorted(judged)}
    enough = max(_THRESHOLD, max(strengths.values(), default=0) - _NEARLY_AS_STRONG)
    strongest = sorted(strengths, key=strengths.__getitem__, reverse=True)[:MAX_MATCHES]
    return [memory_id for memory_id in strongest if strengths[memory_id] >= enough]


def candidates(found: Engine, asked: clues.Prompt) -> list[str]:
    return [match.id for match in found.search(" ".join(asked.words), _CANDIDATES, engine.Filter())]


def weighed(found: dict[str, float], weights: dict[str, float] = _WEIGHTS) -> float:
    return sum(weights[clue] * amount for clue, amount in found.items())


def _strengths(index: MemoryIndex, text: str) -> list[tuple[float, str]]:
    def look(found: Engine) -> tuple[clues.Prompt, list[str]]:
        asked = clues.Prompt(text, found, word_lists.UsageTable())
        return asked, candidates(found, asked)

    asked, ids = index.ask(look)
    with index.store.read() as tx:
        memories = entries.confirmed_among(tx, index.project_id, ids)
    return [(weighed(asked.clues(searchable(memory))), memory.id) for memory in memories]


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
