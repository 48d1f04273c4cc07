"""Checks and redacts documents, and stores them in batches that apply whole or not at all."""

import hashlib
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import InputError
from apiary_hooks.knowledge.library import collections
from apiary_hooks.knowledge.library.collections import Collection
from apiary_hooks.knowledge.search import chunks
from apiary_hooks.redaction import redact
from apiary_hooks.text import LATEST, storable

MAX_TEXT_BYTES = 10 * 1024 * 1024
MAX_ID_BYTES, MAX_SOURCE_BYTES, MAX_METADATA_BYTES, MAX_METADATA_DEPTH = 512, 256, 65_536, 16
MAX_BATCH, MAX_BATCH_BYTES = 100, 32 * 1024 * 1024
HASH_NAME = "blake2b-doc-v1"


@dataclass
class Document:
    id: str
    text: str
    metadata: dict[str, Any]
    content_hash: str
    chunks: int
    words: int
    created_at: float | None
    redacted: list[str]
    signature: str | None = None


@dataclass
class BatchOutcome:
    """`statuses` are indexed, unchanged, deleted, not_found or skipped_scope_mismatch, by id."""

    statuses: dict[str, str] = field(default_factory=dict)

    def count(self, status: str) -> int:
        return sum(each == status for each in self.statuses.values())


def prepare(doc_id: str, text: str, metadata: dict[str, Any] | None = None) -> Document:
    """All the slow work, so that none is done under the store's write lock."""
    text = storable(text)
    if len(text.encode()) > MAX_TEXT_BYTES:
        raise InputError(f"The text is over {MAX_TEXT_BYTES >> 20} MB. Index it in parts.")
    if not text.strip():
        raise InputError("The text is empty. To remove a document, delete it.")
    if "_msa" in (metadata or {}) or (metadata or {}).get("confirmed"):
        raise InputError("The metadata keys _msa and confirmed are reserved. Use another.")
    text, redacted = redact(text)
    clean = _clean(metadata or {}, redacted, depth=0)
    if len(as_json := json.dumps(clean, sort_keys=True)) > MAX_METADATA_BYTES:
        raise InputError(f"The metadata is over {MAX_METADATA_BYTES >> 10} KB. Put it in the text.")
    return Document(
        id=label(doc_id, "doc_id", MAX_ID_BYTES),
        text=text,
        metadata=clean,
        content_hash=digest(as_json + text),
        chunks=len(chunks.of(text)),
        words=len(text.split()),
        created_at=_date_in(clean),
        redacted=redacted,
    )


def label(text: str, what: str, limit: int) -> str:
    if not 0 < len(text.encode(errors="replace")) <= limit:
        raise InputError(
            f"A {what} has 1 to {limit} bytes, and {text!r:.40} does not. Give another."
        )
    return redact(storable(text))[0]


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=32).hexdigest()


def seconds_of(text: str) -> float:
    """An ISO 8601 time, in UTC unless it names a zone."""
    when = datetime.fromisoformat(text.strip().upper())
    return (when if when.tzinfo else when.replace(tzinfo=UTC)).timestamp()


def apply(
    tx: Transaction,
    collection: Collection,
    upserts: Sequence[Document] = (),
    deletes: Sequence[str] = (),
    source_id: str | None = None,
    *,
    skip_unchanged: bool = True,
) -> BatchOutcome:
    """With a `source_id`, the documents of other sources are left alone."""
    outcome, revision = BatchOutcome(), 0
    changes = [*((x.id, x) for x in upserts), *((redact(doc_id)[0], None) for doc_id in deletes)]
    for doc_id, new in changes:
        if doc_id in outcome.statuses:
            raise InputError(f"{doc_id} is named twice, so nothing was changed. Name it once.")
        key = {"collection_id": collection.id, "id": doc_id}
        old = tx.one("library.summary", **key)
        status = outcome.statuses[doc_id] = _verdict(old, new, source_id, skip_unchanged)
        if status in ("indexed", "deleted"):
            revision = revision or collections.advance(tx, collection)
        if status == "deleted":
            tx.run("library.delete", revision=revision, **key)
        elif new and status == "indexed":
            stored = {"metadata": json.dumps(new.metadata), "created_at": new.created_at or tx.now}
            source = source_id or (old["source_id"] if old else None)
            tx.run("library.put", **vars(new) | stored | key, revision=revision, source_id=source)
        elif new and new.signature and status == "unchanged":
            tx.run("library.resign", signature=new.signature, **key)
    return outcome


def manifest(tx: Transaction, collection: Collection, source_id: str | None) -> list[Any]:
    rows = tx.all("library.manifest", collection_id=collection.id, source_id=source_id or "")
    return sorted(rows, key=lambda row: row["id"])


def manifest_digest(rows: list[Any]) -> str:
    return digest(json.dumps([[row["id"], row["content_hash"]] for row in rows]))


def _verdict(old: Any, new: Document | None, source_id: str | None, skip_unchanged: bool) -> str:
    if old and source_id and old["source_id"] != source_id and (old["source_id"] or not new):
        return "skipped_scope_mismatch"
    if not new:
        return "deleted" if old else "not_found"
    is_same = old and old["content_hash"] == new.content_hash
    is_same = is_same and source_id in (None, old["source_id"])
    return "unchanged" if is_same and skip_unchanged else "indexed"


def _clean(value: Any, redacted: list[str], depth: int, key: str = "") -> Any:
    if depth > MAX_METADATA_DEPTH:
        raise InputError(f"The metadata nests over {MAX_METADATA_DEPTH} levels. Flatten it.")
    if isinstance(value, dict):
        named = ((redact(storable(name))[0], member) for name, member in value.items())
        return {name: _clean(member, redacted, depth + 1, name) for name, member in named}
    if isinstance(value, list):
        return [_clean(item, redacted, depth + 1, key) for item in value]
    if isinstance(value, str):
        # With its key, since `"token": "a1b2..."` is a secret that the value does not show.
        label = re.sub(r"\W", "_", key) + "="
        text, kinds = redact(label + storable(value))
        redacted += kinds
        return text.partition("=")[2]
    return value


def _date_in(metadata: dict[str, Any]) -> float | None:
    with suppress(ValueError):
        if 0 < (seconds := seconds_of(str(metadata.get("created_at")))) < LATEST:
            return seconds
    return None
