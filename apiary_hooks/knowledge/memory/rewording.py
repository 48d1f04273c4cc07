"""Puts a prompt into the words that the memories use, where they say the same thing another way.

A word that some memory has is left alone: merging synonyms everywhere made rare words seem common.
"""

from collections.abc import Iterator

from apiary_hooks.knowledge.memory import word_lists
from apiary_hooks.knowledge.search import engine, terms
from apiary_hooks.knowledge.search.engine import Engine

_MAX_WORDS = 100  # each takes several look-ups, and the rest of a long prompt is mostly pasted
_LONGEST_PHRASE = 3  # words
_SHORTEST_PART, _LONGEST_COMPOUND = 3, 16  # letters


def reworded(text: str, found: Engine) -> list[str]:
    """The terms of the text, each after any other wording of it that the index has."""
    # Or else JavaScript would count three times, with "java" and "script".
    whole = [x.lower() if found.has_phrase([x.lower()]) else x for x in terms.as_written(text)]
    words = terms.of_text(" ".join(whole))
    equivalents = word_lists.equivalents()
    result = []
    for at, word in enumerate(words[:_MAX_WORDS]):
        for other in _others(words[at : at + _LONGEST_PHRASE], equivalents, found):
            if found.has_phrase(other):
                result += other
        result.append(word)
    return result + words[_MAX_WORDS:]


def _others(
    ahead: list[str], equivalents: dict[str, list[str]], found: Engine
) -> Iterator[list[str]]:
    """What a memory might have in place of the first of these words."""
    for size in range(len(ahead), 0, -1):
        if group := equivalents.get(word_lists.key(ahead[:size])):
            if not found.has_phrase(ahead[:size]):
                yield from (phrase.split() for phrase in group)
            break
    word = ahead[0]
    if word in terms.STOP_WORDS or not (word.isascii() and word.isalpha()):
        return
    if ahead[1:] and engine.stems([joined := word + ahead[1]]) != engine.stems([word]):
        yield [joined]  # "nav mesh" for navmesh
    if len(word) <= _LONGEST_COMPOUND and not found.has_phrase([word]):
        for cut in range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 1):
            yield [word[:cut], word[cut:]]  # "deeplink" for deep link
