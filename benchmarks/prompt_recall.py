"""How often a prompt brings the memory that it concerns, and how often an unrelated one brings any.

The bars are judged on the held-out sets together, or on the sets that are named as arguments.
"""

import sys
from statistics import fmean

import recall_sets
import scratch
from recall_sets import CHECKING, FOREIGN, HELD_OUT, TUNING

from apiary_hooks.knowledge.memory import matching
from apiary_hooks.knowledge.memory.index import MemoryIndex

MAX_UNRELATED, MIN_PLAIN = 0.05, 0.80


def score(name: str) -> dict[str, list[bool]]:
    fired: dict[str, list[bool]] = {"unrelated": [], "plain": [], "oblique": []}
    memories = recall_sets.memories(name)
    with scratch.project() as folder, scratch.ctx(folder) as ctx:
        label_of = dict(zip(scratch.remember(ctx, memories.values()), memories, strict=True))
        index = MemoryIndex(ctx.store, ctx.place.project_id)
        for kind, wanted, prompt in recall_sets.prompts(name):
            found = matching.clear_matches(index, prompt)
            fired[kind].append(any(not wanted or label_of[x] in wanted for x in found))
    return fired


def main() -> int:
    asked, judged = sys.argv[1:], []
    for name in asked or (*TUNING, *FOREIGN, *CHECKING, *HELD_OUT):
        fired = score(name)
        judged += [fired] if asked or name in HELD_OUT else []
        print(name, *(f"{kind} {sum(x)} of {len(x)}" for kind, x in fired.items()), sep=", ")
    unrelated, plain = (
        fmean(x for each in judged for x in each[k]) for k in ("unrelated", "plain")
    )
    print(f"judged: unrelated {unrelated:.1%}, plain {plain:.1%}")
    return 0 if unrelated <= MAX_UNRELATED and plain >= MIN_PLAIN else 1


if __name__ == "__main__":
    sys.exit(main())
