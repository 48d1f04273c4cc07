"""Fits recall by prompt to the tuning sets. Run it with `make fit-recall`.

It writes assets/usage.txt, and prints the weights and the threshold for memory/matching.py. Each
project's clues come from a table made without it, as a user's will, and for the threshold it is
left out of the weights too. prompt_recall.py measures the result in the product.
"""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import recall_sets
from recall_sets import TUNING, project_of
from sklearn.linear_model import LogisticRegression

from apiary_hooks.knowledge.memory import clues, matching
from apiary_hooks.knowledge.search.engine import Engine, IndexEntry

UNRELATED_ALLOWED = 0.025  # half the bar, since projects differ widely
FEWEST_PROJECTS = 3  # a word that fewer use is those projects' own
RIVALS = 4  # an unrelated prompt's best hits, which the fit learns to refuse

Hits = list[tuple[dict[str, float], bool]]  # the clues of each, and whether it is the right memory


def usage(names: Iterable[str]) -> dict[str, list[int]]:
    """Without the shop, whose three sets would count its memories three times."""
    texts: dict[str, list[set[str]]] = {"unrelated": [], "related": [], "memory": []}
    projects: Counter[str] = Counter()
    for name in set(names) - set(recall_sets.SHOP):
        own = [(kind, text) for kind, _, text in recall_sets.prompts(name)]
        own += [("memory", text) for text in recall_sets.memories(name).values()]
        for kind, text in own:
            texts.get(kind, texts["related"]).append(set(clues.stems_of(text)))
        projects.update({stem for _, text in own for stem in clues.stems_of(text)})
    counts = [(Counter(x for stems in kind for x in stems), len(kind)) for kind in texts.values()]
    shared = sorted(stem for stem, count in projects.items() if count >= FEWEST_PROJECTS)
    return {x: [round(clues.PER * count[x] / total) for count, total in counts] for x in shared}


def hits_of(name: str) -> list[tuple[bool, Hits]]:
    """For each prompt, whether it is related, and what a search finds."""
    memories, table = recall_sets.memories(name), usage(others(name))
    found = Engine.in_memory(IndexEntry(id=key, text=text) for key, text in memories.items())
    result = []
    for kind, wanted, text in recall_sets.prompts(name):
        if kind != "oblique":
            asked = clues.Prompt(text, found, table.get)
            hits = [
                (asked.clues(memories[x]), x in wanted) for x in matching.candidates(found, asked)
            ]
            result.append((kind == "plain", hits))
    return result


def others(name: str) -> list[str]:
    return [other for other in TUNING if project_of(other) != project_of(name)]


def fit(prompts: Iterable[tuple[bool, Hits]]) -> dict[str, float]:
    examples = []
    for is_related, hits in prompts:
        examples += [hit for hit in hits if hit[1]][:1] if is_related else hits[:RIVALS]
    amounts, rights = zip(*examples, strict=True)
    model = LogisticRegression(C=3, solver="newton-cholesky")
    model.fit([list(each.values()) for each in amounts], rights)
    return dict(zip(amounts[0], model.coef_[0].round(2).tolist(), strict=True))


def main() -> None:
    hits = {name: hits_of(name) for name in TUNING}
    best: dict[bool, list[float]] = {False: [], True: []}
    for name, prompts in hits.items():
        weights = fit(prompt for other in others(name) for prompt in hits[other])
        for is_related, found in prompts:
            ranked = sorted((matching.weighed(x, weights), is_right) for x, is_right in found)
            shown = ranked[-matching.MAX_MATCHES :]
            counted = (strength for strength, is_right in shown if is_right == is_related)
            best[is_related].append(max(counted, default=-99))
    threshold = np.quantile(best[False], 1 - UNRELATED_ALLOWED).round(2)
    print(fit(prompt for prompts in hits.values() for prompt in prompts))
    print(f"Threshold {threshold}, with which projects left out of the fit give:")
    for kind, strengths in (("unrelated", best[False]), ("plain", best[True])):
        passed = sum(strength >= threshold for strength in strengths)
        print(f"  {kind} {passed} of {len(strengths)}")

    lines = [f"# Stem, and its uses in {clues.PER} unrelated prompts, related ones and memories."]
    lines += [" ".join(map(str, [stem, *counts])) for stem, counts in usage(TUNING).items()]
    file = Path(__file__).parents[1] / "assets" / "usage.txt"
    file.write_text("\n".join(lines) + "\n", "utf-8", newline="\n")


if __name__ == "__main__":
    main()
