"""Search over confirmed memories. Run as a module, it brings a project's index up to date."""

import os
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from apiary_hooks import home, names
from apiary_hooks.db.store import Store, Transaction
from apiary_hooks.knowledge.memory import entries
from apiary_hooks.knowledge.memory.entries import Memory
from apiary_hooks.knowledge.search import model_files
from apiary_hooks.knowledge.search.engine import Engine, Filter, IndexEntry, key_of
from apiary_hooks.knowledge.search.index import TIMEOUT, Index

if TYPE_CHECKING:
    from apiary_hooks.knowledge.search.vectors import Vectors

_NEAR_ENOUGH = 0.25  # for a search to list an entry that shares no word
_WORDS_WEIGH = 0.3
_SPARE = 5  # hits beyond the limit, among which a tie at its edge is broken


class MemoryIndex(Index):
    """One for each project and person, so that another's words do not weigh on its ranking."""

    def __init__(self, store: Store, project_id: str, timeout: float = TIMEOUT) -> None:
        guest = f".{store.access.person}" if store.access.person != names.PERSON else ""
        super().__init__(store, f"memory-{home.file_name(project_id)}{guest}", timeout)
        self.project_id = project_id

    def search(
        self, query: str, limit: int, vaults: Sequence[str] = (), *, by_meaning: bool = False
    ) -> list[tuple[Memory, float]]:
        """The best matches, checked against the store. The best scores 1; ties go to the newer."""
        only = Filter(labels=[[entries.label(vault) for vault in vaults]] if vaults else ())
        matches = self.ask(lambda engine: engine.search(query, limit + _SPARE, only))
        scores = {match.id: match.score / matches[0].score for match in matches}
        if by_meaning:
            allowed = set(self.ask(lambda engine: engine.keys_within(only))) if vaults else None
            near = self.nearness(query, limit, scores, allowed)
            wanted = (x for x in near if x in scores or near[x] >= _NEAR_ENOUGH)
            scores = {x: max(near[x], 0) + _WORDS_WEIGH * scores.get(x, 0) for x in wanted}
        top = max(scores.values(), default=1)
        scores = {memory_id: round(score / top, 4) for memory_id, score in scores.items()}
        found: list[Memory] = []
        with self.store.read() as tx:
            for _, tied in groupby(sorted(scores, key=lambda x: -scores[x]), scores.get):
                if len(found) < limit:
                    found += entries.confirmed_among(tx, self.project_id, list(tied))
        found.sort(key=lambda memory: (scores[memory.id], memory.confirmed_at), reverse=True)
        return [(memory, scores[memory.id]) for memory in found[:limit]]

    def nearness(
        self, text: str, depth: int, also: Iterable[str], allowed: set[int] | None = None
    ) -> dict[str, float]:
        """How much nearer in meaning some entries are than most. It needs a dense model."""
        found = self.vectors().nearest(
            text, depth, allowed, set(map(key_of, also)), above_median=True
        )
        return {match.id: match.score for match in found}

    def vectors(self) -> "Vectors":
        from apiary_hooks.knowledge.search.vectors import Vectors  # from an extra

        return Vectors(self)

    def newest(self, tx: Transaction) -> int:
        rows = tx.all("memories.revisions", project_id=self.project_id)
        return int(max(row["revision"] for row in rows))

    def expected_size(self, tx: Transaction) -> int:
        return entries.count_readable(tx, self.project_id)

    def changed(self, tx: Transaction, revision: int, after_id: str, limit: int) -> list[Any]:
        page = {"revision": revision, "id": after_id, "limit": limit}
        return tx.all("memories.changed_since", project_id=self.project_id, **page)

    def entry(self, row: Any) -> IndexEntry:
        memory = entries.from_row(row)
        return IndexEntry(
            id=memory.id,
            text=searchable(memory) if memory.state == "confirmed" and not memory.sealed else None,
            created_at=memory.created_at,
            labels=[entries.label(memory.vault)],
        )


def searchable(memory: Memory) -> str:
    return " ".join([memory.text, *memory.tags])


def rank(memories: Sequence[Memory], query: str, limit: int) -> list[tuple[Memory, float]]:
    """As a search among these alone, with nothing written to disk."""
    by_id = {memory.id: memory for memory in memories}
    engine = Engine.in_memory(
        IndexEntry(id=x.id, text=searchable(x), created_at=x.created_at) for x in memories
    )
    matches = engine.search(query, limit, Filter())
    return [(by_id[x.id], round(x.score / matches[0].score, 4)) for x in matches]


def remove_all(store: Store) -> None:
    """An index keeps the terms of what was deleted from it. They rebuild themselves."""
    folder = home.path("index")
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        if name.startswith("memory-") and os.path.isdir(os.path.join(folder, name)):
            Index(store, name).remove()


if __name__ == "__main__":
    import sys

    from apiary_hooks.db import store

    with store.Store() as opened:
        (index := MemoryIndex(opened, sys.argv[1], timeout=0)).catch_up()
        if model_files.is_usable():
            index.vectors().catch_up()
