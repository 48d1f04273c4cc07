"""Two tantivy indexes, of passages and of whole texts, and the ranking that adds them up."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from itertools import pairwise

import tantivy
from tantivy import Occur, Query

from apiary_hooks.knowledge.search import chunks, terms

FORMAT = 3  # raise it when the schema or the terms change, and indexes rebuild themselves
MAX_QUERY_TERMS = 200
PARTS = ("chunks", "wholes")  # apart, so that each has its own statistics

_DEPTH = 100
_PAIR_WEIGHT = 0.3
_WRITER_HEAP = 30_000_000
_LONGEST_TERM = 120
_STEMS_KEPT = 100_000


@dataclass
class IndexEntry:
    id: str
    text: str | None  # None: no longer to be found
    created_at: float = 0
    labels: Sequence[str] = ()


@dataclass
class Filter:
    """Applied during the search, so that a match is found however low it would rank."""

    labels: Sequence[Sequence[str]] = ()  # an entry needs one of each list
    after: float | None = None
    before: float | None = None
    without: Collection[str] = ()


@dataclass
class Passage:
    number: int = 0
    start: int = 0
    length: int = 0
    first_byte: int = 0


@dataclass
class Match:
    id: str
    score: float
    passage: Passage


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    # Adjacent words are terms of their own: phrase queries took ten times as long at scale.
    for name in ("terms", "pairs"):
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("labels", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("id", stored=True, tokenizer_name="raw", index_option="basic")
    builder.add_integer_field("key", indexed=True, fast=True)
    for name in ("created", "number", "start", "length", "first_byte"):
        builder.add_integer_field(name, fast=True)
    return builder.build()


def _stemmer() -> tantivy.TextAnalyzer:
    """Each stemmer leaves the words of other scripts as they are."""
    builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace())
    builder = builder.filter(tantivy.Filter.remove_long(_LONGEST_TERM))
    builder = builder.filter(tantivy.Filter.ascii_fold())
    for language in ("english", "russian", "arabic"):
        builder = builder.filter(tantivy.Filter.stemmer(language))
    return builder.build()


SCHEMA, _STEMMER = _schema(), _stemmer()
_STOP_STEMS = frozenset(_STEMMER.analyze(" ".join(terms.STOP_WORDS)))


_stems_of = lru_cache(_STEMS_KEPT)(_STEMMER.analyze)  # stemming is most of indexing


def stems(words: Iterable[str]) -> list[str]:
    return [stem for word in words for stem in _stems_of(word)]


def key_of(entry_id: str) -> int:
    return int.from_bytes(blake2b(entry_id.encode(), digest_size=7).digest())


class Engine:
    def __init__(self, indexes: list[tantivy.Index]) -> None:
        self._indexes = indexes
        for index in indexes:
            index.config_reader("manual")
        self._chunks, self._wholes = (index.searcher() for index in indexes)

    @staticmethod
    def at(folder: str, *, create: bool = False) -> Engine:
        paths = [os.path.join(folder, part) for part in PARTS]
        for path in paths if create else ():
            os.mkdir(path, 0o700)
        return Engine(
            [tantivy.Index(SCHEMA, x) if create else tantivy.Index.open(x) for x in paths]
        )

    @staticmethod
    def in_memory(entries: Iterable[IndexEntry]) -> Engine:
        indexes = [tantivy.Index(SCHEMA) for _ in PARTS]
        Engine(indexes).write(entries)
        return Engine(indexes)

    @property
    def size(self) -> int:
        return self._wholes.num_docs

    def holding(self, stem: str) -> int:
        """How many entries have this term."""
        return self._wholes.doc_freq("terms", stem)

    def has_phrase(self, words: Iterable[str]) -> bool:
        """Whether some entry has this word, or each of these words next to the one before."""
        stemmed = stems(words)
        if len(stemmed) == 1:
            return self.holding(stemmed[0]) > 0
        pairs = _pairs(stemmed)
        return bool(pairs) and all(self._chunks.doc_freq("pairs", pair) for pair in pairs)

    def write(self, entries: Iterable[IndexEntry]) -> None:
        """What is written shows once the engine is opened again."""
        for_chunks, for_wholes = writers = [x.writer(_WRITER_HEAP, 1) for x in self._indexes]
        for entry in entries:
            for writer in writers:
                writer.delete_documents_by_term("key", key_of(entry.id))
            if entry.text is not None:
                for number, chunk in enumerate(chunks.of(entry.text)):
                    place = {"start": chunk.start, "first_byte": chunk.first_byte}
                    place |= {"number": number, "length": len(chunk.text)}
                    for_chunks.add_document(_document(entry, chunk.text, place))
                for_wholes.add_document(_document(entry, entry.text, {}))
        for writer in writers:
            writer.commit()
            writer.wait_merging_threads()

    def search(self, query: str, limit: int, only: Filter) -> list[Match]:
        """By best passage + whole text + a part of the best passage for adjacent words."""
        words = terms.of_text(query)
        wanted = [word for word in dict.fromkeys(words) if word not in terms.STOP_WORDS]
        asked = dict.fromkeys(stems(wanted[:MAX_QUERY_TERMS]) + terms.dates_among(words))
        if not asked:
            return []
        any_word = _within(only, _each("terms", asked))
        depth = max(_DEPTH, limit)
        passages = _best_of_each(self._chunks, any_word, depth)
        wholes = _best_of_each(self._wholes, any_word, depth)
        scores = {key: score for key, (score, _) in passages.items()}
        for key, (score, _) in wholes.items():
            scores[key] = scores.get(key, 0) + score
        any_pair = _within(only, _each("pairs", _pairs(stems(words[:MAX_QUERY_TERMS]))))
        for key, (score, _) in _best_of_each(self._chunks, any_pair, depth).items():
            if key in scores:
                scores[key] += _PAIR_WEIGHT * score
        best = sorted(scores, key=scores.__getitem__, reverse=True)[:limit]
        for key in (key for key in best if key not in passages):
            own = Query.const_score_query(Query.term_query(SCHEMA, "key", key), 0)
            its_best = Query.boolean_query([(Occur.Must, own), (Occur.Should, any_word)])
            passages |= _best_of_each(self._chunks, its_best, 1)
        return self._matches([(scores[key], passages[key][1]) for key in best if key in passages])

    def keys_within(self, only: Filter) -> list[int]:
        everything = _within(only, [Query.all_query()])
        return list(_best_of_each(self._wholes, everything, self.size or 1))

    def _matches(self, hits: list[tuple[float, tantivy.DocAddress]]) -> list[Match]:
        addresses = [address for _, address in hits]
        names = ("number", "start", "length", "first_byte")
        places = zip(*(self._chunks.fast_field_values(x, addresses) for x in names), strict=True)
        return [
            Match(
                id=str(self._chunks.doc(address).get_first("id")),
                score=score,
                passage=Passage(**dict(zip(names, place, strict=True))),
            )
            for (score, address), place in zip(hits, places, strict=True)
        ]


def _document(entry: IndexEntry, text: str, place: dict[str, int]) -> tantivy.Document:
    document = tantivy.Document()
    stemmed = stems(terms.of_text(text))
    document.add_text("terms", " ".join(stemmed + terms.of_date(entry.created_at)))
    if place:
        document.add_text("pairs", " ".join(_pairs(stemmed)))
    document.add_text("id", entry.id)
    for label in entry.labels:
        document.add_text("labels", label)
    numbers = {"key": key_of(entry.id), "created": round(entry.created_at * 1000)}
    for name, number in (numbers | place).items():
        document.add_integer(name, number)
    return document


def _pairs(stemmed: list[str]) -> list[str]:
    pairs = pairwise(stemmed)
    return [f"{a}_{b}" for a, b in pairs if a not in _STOP_STEMS or b not in _STOP_STEMS]


def _each(field: str, values: Iterable[str]) -> list[Query]:
    return [Query.term_query(SCHEMA, field, value, "freq") for value in dict.fromkeys(values)]


def _within(only: Filter, choices: list[Query]) -> Query:
    query = Query.boolean_query([(Occur.Should, choice) for choice in choices])
    needed = [Query.term_set_query(SCHEMA, "labels", list(labels)) for labels in only.labels]
    if (only.after, only.before) != (None, None):
        low, high = (None if x is None else round(x * 1000) for x in (only.after, only.before))
        needed.append(Query.range_query(SCHEMA, "created", tantivy.FieldType.Integer, low, high))
    clauses = [(Occur.Must, Query.const_score_query(each, 0)) for each in needed]
    if only.without:
        seen = Query.term_set_query(SCHEMA, "key", [key_of(each) for each in only.without])
        clauses.append((Occur.MustNot, seen))
    return Query.boolean_query([(Occur.Must, query), *clauses]) if clauses else query


def _best_of_each(
    searcher: tantivy.Searcher, query: Query, depth: int
) -> dict[int, tuple[float, tantivy.DocAddress]]:
    hits = searcher.search(query, depth, count=False).hits[::-1]  # so that the best comes last
    keys = searcher.fast_field_values("key", [address for _, address in hits])
    return dict(zip(keys, hits, strict=True))  # type: ignore[arg-type]
