"""How often a prompt brings the memory that it concerns, and how often an unrelated one brings any.

recall/ holds about 300 made-up memories for each of seven projects, and sets of prompts, all
model-written and model-labelled. The bars are judged on the held-out sets together.

A label is `-` for an unrelated prompt, or else the ids of its memories, after a `~` if seeing the
link takes an inference. The threshold was chosen on the tuning sets alone.
"""

import sys
from pathlib import Path
from statistics import fmean

import scratch

from apiary_hooks.memory import matching
from apiary_hooks.memory.index import MemoryIndex

MAX_UNRELATED, MIN_PLAIN = 0.05, 0.80
TUNING = ("tuning-1", "tuning-2", "tuning-3", "game", "data", "devices")
HELD_OUT = ("held-out-1", "held-out-2", "clinic", "editor", "freight")


def rows(name: str) -> list[list[str]]:
    file = Path(__file__).with_name("recall") / f"{name}.tsv"
    return [line.split("\t", 1) for line in file.read_text("utf-8").splitlines()]


def store_of(name: str) -> str:
    return "memories" if name[-1].isdigit() else f"memories-{name}"  # numbered ones are the shop's


def score(name: str) -> dict[str, list[bool]]:
    fired: dict[str, list[bool]] = {"unrelated": [], "plain": [], "oblique": []}
    labels, texts = zip(*rows(store_of(name)), strict=True)
    with scratch.project() as folder, scratch.visit(folder) as visit:
        label_of = dict(zip(scratch.remember(visit, texts), labels, strict=True))
        index = MemoryIndex(visit.store, visit.place.project_id)
        for label, prompt in rows(f"prompts-{name}"):
            found = matching.clear_matches(index, prompt)
            kind = {"-": "unrelated", "~": "oblique"}.get(label[0], "plain")
            fired[kind].append(any(label in "-" or label_of[x] in label for x in found))
    return fired


def main() -> int:
    asked, judged = sys.argv[1:], []
    for name in asked or (*TUNING, *HELD_OUT):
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
