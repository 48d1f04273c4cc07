"""What the hooks add to a write inside the real Claude Code.

It needs the hosts of `tests/hosts/install`, and is run under `tests/hosts/offline`.
"""

import statistics
import sys
import time
from itertools import pairwise
from pathlib import Path

from hooked import Scratch, events, medians_of

sys.path.append(str(Path(__file__).parents[1]))
from tests.hosts.drivers import claude

RUNS, WRITES = 7, 40
CASES = {
    "daemon": ["config", "set", "daemon", "on"],
    "no daemon": ["config", "set", "daemon", "off"],
    "no hooks": ["uninstall", "--yes"],
}


def one_round() -> dict[str, float]:
    with Scratch() as scratch:
        times = {case: one_write(scratch, case) for case in CASES}
        assert events(scratch, "change.observed") == 20 + 2 * WRITES
    return times


def one_write(scratch: Scratch, case: str) -> float:
    """The time from one request to the model to the next, which spans one write and its hooks."""
    scratch.run([scratch.apiary, *CASES[case]])
    steps = [{"write": scratch.repo / f"{case}{n}.py", "content": "x = 1\n"} for n in range(WRITES)]
    asked, answer = [], claude.Model.__call__
    claude.Model.__call__ = lambda *given: asked.append(time.perf_counter()) or answer(*given)
    try:
        claude.run(steps, cwd=scratch.repo, home=scratch.repo.parent)
    finally:
        claude.Model.__call__ = answer
    return 1000 * statistics.median(later - earlier for earlier, later in pairwise(asked))


if __name__ == "__main__":
    medians = medians_of([one_round() for _ in range(RUNS)])
    for case, median in medians.items():
        added = median - medians["no hooks"]
        print(f"A write in Claude Code, {case:<12}{median:6.1f} ms{added:+7.1f}")
