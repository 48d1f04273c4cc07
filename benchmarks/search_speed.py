"""Warm search time beside apiary-memory's, and what indexing costs as a collection grows.

Usage: search_speed.py FOLDER, as for retrieval.py. Entries are runs of LoCoMo's turns, and the
queries are its questions. A search is timed from the opened store to the finished hits, in turns.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import peer
import scratch

from apiary_hooks.verbs import library, library_search, recall

ENTRIES, CHUNKS = 1300, (25_000, 50_000, 100_000)
MIN_SPEED_UP, MAX_SLOW_DOWN, MAX_MB, MAX_BEND = 15, 5, 400, 1.5
CHUNKS_PER_FILE = 10

# A child starts with its parent's peak memory as its own, so a small parent asks.
PEAK = (
    "import os, sys; os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ); "
    "print(os.wait3(0)[2].ru_maxrss)"
)


def passages(turns: list[str], words: int) -> Iterator[str]:
    chance = random.Random(words)
    while True:
        found: list[str] = []
        while len(found) < words:
            found += chance.choice(turns).split()
        yield " ".join(found[:words])


def sync(project: Path, name: str, texts: Iterator[str], files: int) -> tuple[float, float]:
    """Seconds and peak megabytes of the command that indexes this many files."""
    (folder := project / name).mkdir()
    for number in range(files):
        (folder / f"{number}.txt").write_text(next(texts), "utf-8")
    apiary = str(Path(sys.executable).with_name("apiary"))
    command = [sys.executable, "-I", "-S", "-c", PEAK, apiary, "library", "sync-path", name, name]
    start = time.perf_counter()
    done = subprocess.run(command, cwd=project, capture_output=True, check=True)
    peak = int(done.stdout.split()[-1]) / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return time.perf_counter() - start, peak


def p95s(searches: dict[str, Callable[[str], object]], queries: list[str]) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in searches}
    for start in range(0, len(queries), 50):
        for name, search in searches.items():
            assert search(queries[0])
            for query in queries[start : start + 50]:
                began = time.perf_counter()
                search(query)
                times[name].append((time.perf_counter() - began) * 1000)
    return {name: statistics.quantiles(taken, n=20)[-1] for name, taken in times.items()}


def main() -> int:
    corpus, questions = (
        [
            json.loads(line)["text"]
            for line in Path(sys.argv[1], "locomo", file).read_bytes().splitlines()
        ]
        for file in ("corpus.jsonl", "queries.jsonl")
    )
    turns = [turn for text in corpus for turn in text.splitlines()]
    texts = [text for text, _ in zip(passages(turns, 64), range(ENTRIES), strict=False)]
    print(f"{os.cpu_count()} cores")
    with scratch.project() as project, scratch.ctx(project) as ctx:
        costs = {}
        for size in CHUNKS:
            long_texts = passages(turns, 32 * (CHUNKS_PER_FILE + 1))
            costs[size] = sync(project, f"c{size}", long_texts, size // CHUNKS_PER_FILE)
            assert library.stats(ctx, f"c{size}")["num_chunks"] >= size
            print(f"indexing {size:,} chunks: {costs[size][0]:.1f} s, {costs[size][1]:.0f} MB")
        sync(project, "small", iter(texts), ENTRIES)
        scratch.remember(ctx, texts)
        theirs, _ = peer.filled(project / "hive.db", texts)

        def in_collection(name: str) -> Callable[[str], object]:
            return lambda x: library_search.search(ctx, name, x, 10)["hits"]

        searches = {
            "apiary-memory": lambda query: theirs.recall(query, 10)["results"],
            "memory": lambda query: recall.search(ctx, query, 10).hits,
            "library": in_collection("small"),
            "large library": in_collection(f"c{CHUNKS[-1]}"),
        }
        p95 = p95s(searches, questions[::4])
    for name, milliseconds in p95.items():
        print(f"p95, {name:<16}{milliseconds:6.2f} ms")
    speed_up, slow_down = (
        p95["apiary-memory"] / p95["memory"],
        p95["large library"] / p95["library"],
    )
    bend = costs[CHUNKS[-1]][0] / costs[CHUNKS[0]][0] * CHUNKS[0] / CHUNKS[-1]
    print(
        f"at {ENTRIES:,} entries: {speed_up:.1f} x apiary-memory's speed (at least {MIN_SPEED_UP})"
    )
    print(f"at {CHUNKS[-1]:,} chunks: {slow_down:.1f} x our own time (at most {MAX_SLOW_DOWN})")
    is_lean = bend <= MAX_BEND and all(peak <= MAX_MB for _, peak in costs.values())
    return 0 if speed_up >= MIN_SPEED_UP and slow_down <= MAX_SLOW_DOWN and is_lean else 1


if __name__ == "__main__":
    sys.exit(main())
