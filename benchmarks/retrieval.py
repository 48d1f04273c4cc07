"""Ranking quality through apiary's own search, beside apiary-memory and plain tantivy.

Usage: retrieval.py FOLDER [--no-dense]. Each subfolder is a set, with corpus.jsonl (id, text,
group, perhaps created_at) and queries.jsonl (text, group, relevant). Groups are searched apart.
"""

import json
import math
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy
import peer
import scratch
import tantivy

from apiary_hooks.knowledge.library import documents
from apiary_hooks.knowledge.search import model, model_files
from apiary_hooks.verbs import library, library_search

BARS = {"locomo": (94, 85), "cmrc2018": (99, 0), "xquad": (96, 0), "cosqa": (46, 0)}
DENSE_BARS = {"cosqa": 63}
DENSE_ALPHA = 0.2
RESAMPLES = 2000

Search = Callable[[str], list[str]]


def read(file: Path) -> dict[str, list[dict]]:
    groups = defaultdict(list)
    for row in map(json.loads, file.read_bytes().splitlines()):
        groups[row["group"]].append(row)
    return groups


def fill(ctx, name: str, docs: list[dict]) -> None:
    prepared = [
        documents.prepare(x["id"], x["text"], {"created_at": x.get("created_at")}) for x in docs
    ]
    library.store(ctx, name, prepared)


def ours(ctx, name: str, alpha: float) -> Search:
    def search(query: str) -> list[str]:
        found = library_search.search(ctx, name, query, 10, dense_alpha=alpha)
        return [hit["doc_id"] for hit in found["hits"]]

    return search


def apiary_memory(file: Path, docs: list[dict]) -> Search:
    store, theirs = peer.filled(file, (doc["text"] for doc in docs))
    ids = dict(zip(theirs, (doc["id"] for doc in docs), strict=True))
    return lambda query: [ids[hit["id"]] for hit in store.recall(query, 10)["results"]]


def plain_tantivy(docs: list[dict]) -> Search:
    """Whole documents, with its default tokenizer and query parser."""
    schema = (
        tantivy.SchemaBuilder().add_text_field("text").add_text_field("id", stored=True).build()
    )
    index = tantivy.Index(schema)
    with index.writer(num_threads=1) as writer:
        for doc in docs:
            writer.add_document(tantivy.Document(id=doc["id"], text=doc["text"]))
    index.reload()
    searcher = index.searcher()

    def search(query: str) -> list[str]:
        words = "".join(c if c.isalnum() or not c.isascii() else " " for c in query.lower())
        hits = searcher.search(index.parse_query_lenient(words, ["text"])[0], 10).hits
        return [searcher.doc(address).get_first("id") for _, address in hits]

    return search


def scores(found: list[str], relevant: list[str]) -> tuple[float, float]:
    """Recall@5, as any relevant document among the first five, and nDCG@10."""
    gains = [1 / math.log2(rank + 2) for rank in range(10)]
    gained = sum(gain for gain, doc in zip(gains, found, strict=False) if doc in relevant)
    return 100 * any(doc in relevant for doc in found[:5]), 100 * gained / sum(
        gains[: len(relevant)]
    )


def interval(differences: numpy.ndarray) -> str:
    """95%, by a paired bootstrap over queries."""
    chance = numpy.random.default_rng(0)
    means = [chance.choice(differences, len(differences)).mean() for _ in range(RESAMPLES)]
    return "[{:+.1f}, {:+.1f}]".format(*numpy.percentile(means, [2.5, 97.5]))


def measure(folder: Path, with_dense: bool) -> dict[str, numpy.ndarray]:
    corpus, results = read(folder / "corpus.jsonl"), defaultdict(list)
    with scratch.project() as project, scratch.ctx(project) as ctx:
        if with_dense:
            model.set_up(model_files.DEFAULT_MODEL)
        for number, (group, queries) in enumerate(read(folder / "queries.jsonl").items()):
            fill(ctx, name := f"group{number}", docs := corpus[group])
            systems = {
                "apiary": ours(ctx, name, 1),
                "apiary-memory": apiary_memory(project / f"{name}.db", docs),
                "plain tantivy": plain_tantivy(docs),
            } | ({"apiary, dense": ours(ctx, name, DENSE_ALPHA)} if with_dense else {})
            for system, search in systems.items():
                results[system] += [scores(search(x["text"]), x["relevant"]) for x in queries]
    return {system: numpy.array(rows) for system, rows in results.items()}


def main() -> int:
    within_bars = True
    for folder in sorted(file.parent for file in Path(sys.argv[1]).glob("*/corpus.jsonl")):
        results = measure(folder, folder.name in DENSE_BARS and "--no-dense" not in sys.argv)
        own = results["apiary"]
        print(f"{folder.name}, {len(own):,} queries: recall@5 / nDCG@10, and each less apiary's")
        for system, rows in results.items():
            gaps = "" if rows is own else " / ".join(interval(x) for x in (rows - own).T)
            print(
                f"  {system:<16}{rows[:, 0].mean():5.1f} / {rows[:, 1].mean():4.1f}  {gaps}",
                flush=True,
            )
        within_bars &= all(own.mean(axis=0) >= BARS.get(folder.name, (0, 0)))
        if "apiary, dense" in results:
            within_bars &= results["apiary, dense"][:, 0].mean() >= DENSE_BARS[folder.name]
    return 0 if within_bars else 1


if __name__ == "__main__":
    sys.exit(main())
