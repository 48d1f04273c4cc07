"""How often a prompt brings the memory that it concerns, and how often an unrelated one brings any.

Usage: prompt_recall.py [--model FOLDER_OR_NAME] [SET...]

Each set is scored by apiary's rule for words, and by a plain rule that has no fitted table. With a
model, it is scored with that too. The bars are judged on the first set.
"""

import argparse
import math
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial

import recall_sets
import scratch

from apiary_hooks.knowledge.memory import clues, matching
from apiary_hooks.knowledge.memory.index import MemoryIndex

MAX_UNRELATED, MIN_RELATED = 0.05, 0.70

Rule = Callable[[str], list[str]]


def plain_rule(memories: dict[str, str]) -> Rule:
    """The rarities of the shared words, added up. Its threshold was the best for `DEVELOPMENT`."""
    stems = {label: set(clues.stems_of(text)) for label, text in memories.items()}
    held_by = Counter(stem for held in stems.values() for stem in held)
    scale = math.log(max(len(memories), 100) + 1)

    def recall(prompt: str) -> list[str]:
        asked = set(clues.stems_of(prompt))
        sums = Counter(
            {
                label: sum(1 - math.log(held_by[x]) / scale for x in asked & held)
                for label, held in stems.items()
            }
        )
        return [label for label, total in sums.most_common(3) if total >= 1.4]

    return recall


def score(name: str, model: str | None) -> bool:
    memories, prompts = recall_sets.memories(name), recall_sets.prompts(name)
    with scratch.project() as folder, scratch.ctx(folder) as ctx:
        label_of = dict(zip(scratch.remember(ctx, memories.values()), memories, strict=True))
        index = MemoryIndex(ctx.store, ctx.place.project_id)

        def own_rule(prompt: str, by_meaning: bool = False) -> list[str]:
            judged = matching.judge(index, prompt, by_meaning=by_meaning)
            return [label_of[each.memory.id] for each in matching.chosen(judged)]

        rules = {"plain rule": plain_rule(memories), "words": own_rule}
        if model:
            from apiary_hooks.knowledge.search.model import set_up

            set_up(model)
            rules["words and model"] = partial(own_rule, by_meaning=True)
        for title, rule in rules.items():
            related = [bool(x & set(rule(text))) for kind, x, text in prompts if kind == "plain"]
            unrelated = [bool(rule(text)) for kind, _, text in prompts if kind == "unrelated"]
            counts = (f"{sum(found)} of {len(found)}" for found in (related, unrelated))
            print("{}, {}: related {}, unrelated {}".format(name, title, *counts))
    is_precise = sum(unrelated) <= MAX_UNRELATED * len(unrelated)
    return is_precise and sum(related) >= MIN_RELATED * len(related)


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--model")
    parser.add_argument("sets", nargs="*", default=recall_sets.HELD_OUT)
    given = parser.parse_args()
    met = [score(name, given.model) for name in given.sets]
    return 0 if met[0] else 1


if __name__ == "__main__":
    sys.exit(main())
