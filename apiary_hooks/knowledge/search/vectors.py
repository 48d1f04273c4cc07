"""The vectors of an index's passages, kept beside it and brought up to date in the same way."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from itertools import islice
from typing import Any

import numpy
from filelock import FileLock

from apiary_hooks import home
from apiary_hooks.knowledge.search import chunks, model
from apiary_hooks.knowledge.search.engine import FORMAT, Match, Passage, key_of
from apiary_hooks.knowledge.search.index import Index

_AT_ONCE = 256
_SCHEMA = """
CREATE TABLE IF NOT EXISTS applied (origin TEXT, revision INTEGER);
CREATE TABLE IF NOT EXISTS vectors (
    key INTEGER, id TEXT, number INTEGER, start INTEGER, length INTEGER, first_byte INTEGER,
    vector BLOB
);
CREATE INDEX IF NOT EXISTS vectors_by_key ON vectors (key);
"""

_loaded: dict[str, tuple[Any, list[Any], Any]] = {}


class Vectors:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._file = os.path.join(index.folder, "vectors.db")
        self._origin = f"{FORMAT} {model.identity()}"
        self._model = model.loaded(model.identity())

    def nearest(
        self,
        query: str,
        depth: int,
        allowed: set[int] | None,
        also: set[int],
        *,
        above_median: bool = False,
    ) -> list[Match]:
        """The best passage's cosine, for the `depth` nearest entries and those in `also`.

        `above_median` takes off the median, which is high in a language that the model lacks.
        """
        state = self._origin, self._index.applied
        if _loaded.get(self._file, (None,))[0] != state:
            self.catch_up()
            with closing(sqlite3.connect(self._file)) as database:
                rows = database.execute("SELECT * FROM vectors").fetchall()
            matrix = numpy.array([numpy.frombuffer(row[-1], numpy.float32) for row in rows])
            _loaded[self._file] = state, [row[:-1] for row in rows], matrix
        _, places, matrix = _loaded[self._file]
        cosines = matrix @ self._model.embed([query])[0] if places else numpy.empty(0)
        if above_median:  # the zeros keep one of very few entries from being its own median
            cosines = cosines - numpy.median([*cosines, 0, 0, 0, 0])
        found: dict[int, Match] = {}
        missing = set(also)
        for at in numpy.argsort(-cosines).tolist():
            key, entry_id, number, start, length, first_byte = places[at]
            is_wanted = key in missing or (
                len(found) < depth and (allowed is None or key in allowed)
            )
            if is_wanted and key not in found:
                passage = Passage(number=number, start=start, length=length, first_byte=first_byte)
                found[key] = Match(id=entry_id, score=min(float(cosines[at]), 1), passage=passage)
                missing.discard(key)
            elif len(found) >= depth and not missing:
                break
        return list(found.values())

    def backlog(self, limit: int) -> int:
        """How many changes wait to be embedded, counted up to `limit`."""
        origin, since = "", 0
        with suppress(sqlite3.Error), closing(sqlite3.connect(self._file, timeout=0)) as database:
            origin, since = database.execute("SELECT * FROM applied").fetchone() or ("", 0)
        with self._index.store.read() as tx:
            return len(
                self._index.changed(tx, since + 1 if origin == self._origin else 0, "", limit)
            )

    def catch_up(self, progress: Callable[[int], None] = lambda count: None) -> None:
        home.make_folder(self._index.folder)
        with FileLock(f"{self._file}.lock", mode=0o600):
            try:
                self._apply(progress)
            except sqlite3.DatabaseError:
                home.discard(self._file)
                self._apply(progress)

    def _apply(self, progress: Callable[[int], None]) -> None:
        with self._index.store.read() as tx:
            newest = self._index.newest(tx)
        with closing(sqlite3.connect(self._file)) as database, database:
            database.executescript(f"PRAGMA secure_delete = ON; {_SCHEMA}")
            origin, since = database.execute("SELECT * FROM applied").fetchone() or ("", 0)
            if origin != self._origin or since > newest:
                since = 0
                database.execute("DELETE FROM vectors")
            entries = self._index.entries_since(since)
            while batch := list(islice(entries, _AT_ONCE)):
                database.executemany(
                    "DELETE FROM vectors WHERE key = ?", [[key_of(x.id)] for x in batch]
                )
                cut = [(x.id, *each) for x in batch for each in enumerate(chunks.of(x.text or ""))]
                vectors = self._model.embed([chunk.text for _, _, chunk in cut]) if cut else []
                database.executemany(
                    "INSERT INTO vectors VALUES (?, ?, ?, ?, ?, ?, ?)",
                    (
                        (
                            key_of(id_),
                            id_,
                            number,
                            x.start,
                            len(x.text),
                            x.first_byte,
                            vector.tobytes(),
                        )
                        for (id_, number, x), vector in zip(cut, vectors, strict=True)
                    ),
                )
                progress(len(batch))
            database.execute("DELETE FROM applied")
            database.execute("INSERT INTO applied VALUES (?, ?)", [self._origin, newest])
