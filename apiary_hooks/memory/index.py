"""The search index over confirmed memories. It is derived: only the store needs a backup."""

from __future__ import annotations

import os
import shutil

import tantivy

from apiary_hooks import home
from apiary_hooks.errors import StoreError
from apiary_hooks.memory import entries, terms
from apiary_hooks.memory.entries import Memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from apiary_hooks.db.store import Store

MAX_QUERY_TERMS = 200

_FORMAT = 1  # raise it when the schema or the terms change, and indexes rebuild themselves
_EVERY_PROJECT = "*"
_WRITER_HEAP = 15_000_000  # the least that tantivy accepts


class MemoryIndex:
    """`patience` is how long to wait for another writer, and `max_backlog` how much to index."""

    def __init__(self, store: Store, patience: float = 30, max_backlog: int = 2**31) -> None:
        self._store = store
        self._patience = patience
        self._max_backlog = max_backlog
        self._folder = home.path("index", "memory")
        self._marker = os.path.join(self._folder, "applied")
        builder = tantivy.SchemaBuilder()
        builder.add_text_field("id", stored=True, tokenizer_name="raw")
        builder.add_text_field("project", tokenizer_name="raw")
        builder.add_text_field("terms", tokenizer_name="stemmed", index_option="freq")
        self._schema = builder.build()
        splitter = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace())
        self._stemmer = splitter.filter(tantivy.Filter.stemmer("english")).build()

    def search(self, project_id: str, query: str, limit: int) -> list[tuple[Memory, float]]:
        """The best matches by BM25, checked against the store."""
        words = self._stemmer.analyze(" ".join(terms.for_query(query)[:MAX_QUERY_TERMS]))
        if not words:
            return []
        self.catch_up()
        try:
            scores = self._find(project_id, words, limit)
        except BaseException as error:
            if not _is_damage(error):
                raise
            home.discard(self._marker)
            self.catch_up()
            scores = self._find(project_id, words, limit)
        with self._store.read() as tx:
            found = entries.confirmed_among(tx, project_id, list(scores))
        return [(memory, scores[memory.id]) for memory in found]

    def catch_up(self) -> None:
        """Apply what has changed in the store, rebuilding if the index is missing or damaged."""
        if self._applied() == self._newest()[1]:
            return

        from filelock import FileLock, Timeout

        try:
            home.make_folder(os.path.dirname(self._folder))
            with FileLock(f"{self._folder}.lock", self._patience, mode=0o600):
                try:
                    self._apply(since=self._applied())
                except BaseException as error:
                    if not _is_damage(error):
                        raise
                    self._apply(since=None)
        except Timeout as error:
            raise StoreError("Another process is updating the search index. Try again.") from error
        except OSError as error:
            raise StoreError(f"The search index cannot be written ({error}). Free it.") from error

    def _newest(self) -> tuple[str, int]:
        with self._store.read() as tx:
            return f"{_FORMAT} {tx.one('store.id')['id']}", tx.one("memories.revision")["revision"]

    def _applied(self) -> int | None:
        """The last revision in the index. None if it is missing, or not of this store."""
        source, newest = self._newest()
        try:
            with open(self._marker, encoding="ascii") as stream:
                built_from, _, revision = stream.read().rpartition(" ")
            return int(revision) if built_from == source and int(revision) <= newest else None
        except (OSError, ValueError):
            return None

    def _apply(self, since: int | None) -> None:
        source, newest = self._newest()
        if since == newest:
            return
        with self._store.read() as tx:
            rows = tx.all("memories.changed_since", revision=since or 0, limit=self._max_backlog)
        if len(rows) == self._max_backlog:
            raise StoreError("The search index is far behind. Run `apiary doctor` to rebuild it.")
        if since is None:
            shutil.rmtree(self._folder, ignore_errors=True)
            home.make_folder(self._folder)
            tantivy.Index(self._schema, self._folder)
        writer = self._open().writer(_WRITER_HEAP, num_threads=1)
        for memory in (Memory(**row) for row in rows):
            writer.delete_documents_by_term("id", memory.id)
            if memory.state == "confirmed":
                writer.add_document(_document(memory))
        writer.commit()
        writer.wait_merging_threads()
        home.publish(self._marker, f"{source} {newest}".encode())

    def _open(self) -> tantivy.Index:
        index = tantivy.Index.open(self._folder)
        index.register_tokenizer("stemmed", self._stemmer)
        return index

    def _find(self, project_id: str, words: list[str], limit: int) -> dict[str, float]:
        query, occur = tantivy.Query, tantivy.Occur
        any_word = [
            (occur.Should, query.term_query(self._schema, "terms", w, "freq")) for w in words
        ]
        in_scope = query.term_set_query(self._schema, "project", [project_id, _EVERY_PROJECT])
        both = [query.boolean_query(any_word), query.const_score_query(in_scope, 0)]
        searcher = self._open().searcher()
        hits = searcher.search(query.boolean_query([(occur.Must, q) for q in both]), limit).hits
        return {str(searcher.doc(address).get_first("id")): score for score, address in hits}


def _document(memory: Memory) -> tantivy.Document:
    return tantivy.Document(
        id=memory.id,
        project=memory.project_id or _EVERY_PROJECT,
        terms=" ".join(terms.for_index(memory.text)),
    )


def _is_damage(error: BaseException) -> bool:
    """tantivy reports bad files as ValueError, or as a Rust panic, which has no class to import."""
    return isinstance(error, ValueError) or type(error).__name__ == "PanicException"
