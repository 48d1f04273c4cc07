"""Search over one collection."""

import json
import shutil
from collections.abc import Collection as Among
from typing import Any

from pydantic import BaseModel, ConfigDict

from apiary_hooks.db.store import Store, Transaction
from apiary_hooks.errors import InputError
from apiary_hooks.knowledge.library import documents
from apiary_hooks.knowledge.library.collections import Collection
from apiary_hooks.knowledge.search import dense
from apiary_hooks.knowledge.search.engine import Filter, IndexEntry, Match
from apiary_hooks.knowledge.search.index import TIMEOUT, Index

Hit = dict[str, Any]


class Where(BaseModel):
    model_config = ConfigDict(extra="forbid")

    where_eq: dict[str, Any] | None = None
    where_in: dict[str, list[Any]] | None = None
    created_after: str | None = None
    created_before: str | None = None


class LibraryIndex(Index):
    def __init__(self, store: Store, collection: Collection, timeout: float = TIMEOUT) -> None:
        super().__init__(store, f"library-{collection.id}", timeout)
        self._key = {"collection_id": collection.id}

    def search(
        self, query: str, limit: int, where: Where | None, alpha: float, without: Among[str] = ()
    ) -> list[Hit]:
        """The best passage of each of the best documents, as the store has it now."""
        only = _filter(where or Where(), without)
        if alpha < 1:
            matches = self.ask(lambda engine: dense.blend(self, engine, query, limit, only, alpha))
        else:
            matches = self.ask(lambda engine: engine.search(query, limit, only))
        with self.store.read() as tx:
            key = {"applied": self.applied, **self._key}
            rows = [tx.one("library.passage", id=x.id, **vars(x.passage), **key) for x in matches]
        found = [(match, row) for match, row in zip(matches, rows, strict=True) if row]
        found.sort(key=lambda pair: (pair[0].score, pair[1]["created_at"]), reverse=True)
        best = found[0][0].score if found and alpha == 1 else 1
        return [_hit(match, row, best) for match, row in found]

    def delete(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def newest(self, tx: Transaction) -> int:
        row = tx.one("library.revision", id=self._key["collection_id"])
        return int(row["revision"]) if row else 0

    def expected_size(self, tx: Transaction) -> int:
        return int(tx.one("library.size", **self._key)["total"])

    def changed(self, tx: Transaction, revision: int, after_id: str, limit: int) -> list[Any]:
        page = {"revision": revision, "id": after_id, "limit": limit}
        return tx.all("library.changed_since", **page, **self._key)

    def entry(self, row: Any) -> IndexEntry:
        with self.store.read() as tx:
            stored = tx.one("library.document", id=row["id"], **self._key)
        if not stored:
            return IndexEntry(id=row["id"], text=None)
        labels = [
            _label(key, each)
            for key, value in json.loads(stored["metadata"]).items()
            for each in (value, *(value if isinstance(value, list) else ()))
        ]
        return IndexEntry(
            id=row["id"], text=stored["text"], created_at=stored["created_at"], labels=labels
        )


def _label(key: str, value: Any) -> str:
    number = int(value) if isinstance(value, float) and value.is_integer() else value
    return documents.digest(json.dumps([key, number], sort_keys=True))[:20]


def _filter(where: Where, without: Among[str]) -> Filter:
    choices = [
        *((k, [v]) for k, v in (where.where_eq or {}).items()),
        *(where.where_in or {}).items(),
    ]
    times = (where.created_after, where.created_before)
    try:
        after, before = (documents.seconds_of(time) if time else None for time in times)
    except ValueError as error:
        raise InputError(f"{error}. Write a time such as 2026-05-08T12:00:00Z.") from error
    labels = [[_label(key, value) for value in values] for key, values in choices]
    return Filter(labels=labels, after=after, before=before, without=without)


def _hit(match: Match, row: Any, best: float) -> Hit:
    first = match.passage.first_byte
    return {
        "doc_id": match.id,
        "chunk_idx": match.passage.number,
        "score": round(match.score / best, 4),
        "raw_score": round(match.score, 4),
        "snippet": row["snippet"],
        "char_offset": [first, first + len(row["snippet"].encode())],
        "metadata": json.loads(row["metadata"]),
    }
