"""Putting documents into the library and taking them out. Results are mcp-vl-msa-rs's."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict

from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import InputError, RefusedError, StoreError
from apiary_hooks.knowledge.library import collections, documents, notes
from apiary_hooks.knowledge.library.collections import Collection
from apiary_hooks.knowledge.library.documents import BatchOutcome, Document
from apiary_hooks.knowledge.library.index import LibraryIndex
from apiary_hooks.knowledge.search import chunks, engine
from apiary_hooks.redaction import redact
from apiary_hooks.text import LATEST
from apiary_hooks.verbs import views
from apiary_hooks.verbs.context import Context
from apiary_hooks.verbs.definition import Outage, operation
from apiary_hooks.verbs.views import View

DEFAULT_MANIFEST, MAX_MANIFEST = 1000, 5000

_PROFILE = documents.digest(f"{engine.FORMAT} {chunks.WORDS} {chunks.STRIDE}")[:16]
_HASHES = {"content_hash_algo": documents.HASH_NAME, "index_profile_hash": _PROFILE}
_STATUSES = ("indexed", "unchanged", "deleted", "not_found", "skipped_scope_mismatch")


class Upsert(BaseModel):
    model_config = ConfigDict(extra="forbid")

    doc_id: str
    text: str
    metadata: dict[str, Any] | None = None


class Delta(BaseModel):
    model_config = ConfigDict(extra="forbid")

    source_id: str | None = None
    skip_unchanged: bool = True
    if_manifest_digest: str | None = None
    if_index_profile_hash: str | None = None
    upsert_docs: list[Upsert] = []
    delete_doc_ids: list[str] = []


@operation("library.index", Outage.REFUSE)
def index(ctx: Context, name: str, given: Upsert) -> View:
    document = documents.prepare(given.doc_id, given.text, given.metadata)
    index_now(ctx, store(ctx, name, [document])[0])
    return {"collection": name, "doc_id": document.id, "num_chunks": document.chunks}


@operation("library.delete", Outage.REFUSE)
def delete(ctx: Context, name: str, doc_id: str) -> View:
    fetch(ctx, name, doc_id)
    index_now(ctx, store(ctx, name, deletes=[doc_id])[0])
    return {"deleted": doc_id}


@operation("library.fetch", Outage.READ_HERE)
def fetch(ctx: Context, name: str, doc_id: str) -> View:
    with ctx.store.read() as tx:
        collection = collections.get(tx, ctx.place.project_id, name)
        row = tx.one("library.document", collection_id=collection.id, id=redact(doc_id)[0])
    if not row:
        raise InputError(f"{name} has no document {doc_id!r:.80}. A search gives their ids.")
    details = {"metadata": json.loads(row["metadata"]), "created_at": views.iso(row["created_at"])}
    return {"id": row["id"], "text": row["text"], **details}


@operation("library.apply", Outage.REFUSE)
def apply_delta(ctx: Context, name: str, delta: Delta) -> View:
    size = sum(len(doc.text.encode(errors="replace")) for doc in delta.upsert_docs)
    if len(delta.upsert_docs) + len(delta.delete_doc_ids) > documents.MAX_BATCH:
        raise InputError(f"A batch has up to {documents.MAX_BATCH} documents. Send several.")
    if size > documents.MAX_BATCH_BYTES:
        raise InputError(f"A batch has up to {documents.MAX_BATCH_BYTES >> 20} MB. Send several.")
    source_id = source_label(delta.source_id)
    upserts = [documents.prepare(doc.doc_id, doc.text, doc.metadata) for doc in delta.upsert_docs]
    with ctx.store.write() as tx:
        collection = collections.find_or_blank(tx, ctx.place.project_id, name)
        _check_preconditions(tx, collection, source_id, delta)
        changes = (upserts, delta.delete_doc_ids, source_id)
        outcome = documents.apply(tx, collection, *changes, skip_unchanged=delta.skip_unchanged)
    _tell_of_redaction(ctx, upserts)
    index_now(ctx, collection)
    known = {x.id: {"content_hash": x.content_hash, "num_chunks": x.chunks} for x in upserts}
    results = [{"doc_id": k, "status": v} | known.get(k, {}) for k, v in outcome.statuses.items()]
    return (
        {"collection": name, "source_id": source_id, "atomic": True, "committed": True, **_HASHES}
        | {status: outcome.count(status) for status in _STATUSES}
        | {"new_manifest_digest": digest_now(ctx, name, source_id), "results": results}
    )


@operation("library.manifest", Outage.READ_HERE)
def manifest(
    ctx: Context, name: str, source_id: str | None, prefix: str, limit: int, cursor: str | None
) -> View:
    rows = [
        row for row in listed(ctx, name, source_label(source_id)) if row["id"].startswith(prefix)
    ]
    rest = [row for row in rows if row["id"] > (cursor or "")]
    fixed = {"index_profile_hash": _PROFILE, "hash_state": "ok"}
    return {
        "collection": name,
        "manifest_format_version": 3,
        **_HASHES,
        "source_id": source_id,
        "total_count": len(rows),
        "manifest_digest": documents.manifest_digest(rows),
        "next_cursor": rest[limit - 1]["id"] if rest[limit:] else None,
        "entries": [
            {"doc_id": x["id"], "content_hash": x["content_hash"], "source_id": x["source_id"]}
            | fixed
            for x in rest[:limit]
        ],
    }


@operation("library.remember", Outage.REFUSE)
def remember(
    ctx: Context, name: str, given: Upsert, kind: str, source: str | None, force: bool
) -> View:
    reason = notes.low_signal_reason(given.text[:100_000])
    view: View = {"collection": name, "doc_id": "", "deduplicated": False, "existing_doc_id": None}
    view |= {"forced": force, "low_signal_reason": reason}
    if reason and not force:
        ctx.caller.warn("Nothing was stored. Say more, or force it.")
        return view
    source_id = source_label(source)
    with ctx.store.read() as tx:
        facts = {"created_at": views.iso(tx.now), "source": "agent", "source_id": source_id}
    note = notes.prepare(given.text, kind, given.doc_id, given.metadata or {}, facts)
    with ctx.store.write() as tx:
        collection = collections.find_or_blank(tx, ctx.place.project_id, name)
        if twin := tx.one("library.by_signature", collection_id=collection.id, **vars(note)):
            return view | {
                "doc_id": twin["id"],
                "deduplicated": True,
                "existing_doc_id": twin["id"],
            }
        if not documents.apply(tx, collection, [note], (), source_id).count("indexed"):
            raise RefusedError(f"{note.id} belongs to another source. Give another doc_id.")
    _tell_of_redaction(ctx, [note])
    index_now(ctx, collection)
    return view | {"doc_id": note.id}


@operation("library.forget", Outage.REFUSE)
def forget(ctx: Context, name: str, doc_id: str | None, source_id: str | None) -> View:
    if bool(doc_id) == bool(source_id):
        raise InputError("Nothing was forgotten. Give a doc_id or a source_id, and not both.")
    with ctx.store.write() as tx:
        collection = collections.find_or_blank(tx, ctx.place.project_id, name)
        own = documents.manifest(tx, collection, source_label(source_id)) if source_id else []
        outcome = documents.apply(
            tx, collection, (), [doc_id] if doc_id else [x["id"] for x in own]
        )
    index_now(ctx, collection)
    given = {"doc_id": doc_id} if doc_id else {"source_id": source_id}
    return {"collection": name, "deleted": outcome.count("deleted"), **given}


@operation("library.names", Outage.READ_HERE)
def names(ctx: Context) -> list[str]:
    with ctx.store.read() as tx:
        return collections.names(tx, ctx.place.project_id)


@operation("library.drop", Outage.REFUSE)
def drop(ctx: Context, name: str) -> View:
    with ctx.store.write() as tx:
        if collection := collections.find(tx, ctx.place.project_id, name):
            collections.drop(tx, collection)
    if collection:
        LibraryIndex(ctx.store, collection).delete()
    return {"collection": name, "dropped": bool(collection)}


@operation("library.stats", Outage.READ_HERE)
def stats(ctx: Context, name: str) -> View:
    with ctx.store.read() as tx:
        collection = collections.find_or_blank(tx, ctx.place.project_id, name)
        totals = tx.one("library.totals", collection_id=collection.id)
    return {
        "collection": name,
        "num_documents": totals["documents"],
        "num_chunks": totals["chunks"],
        "total_tokens": totals["words"],
        "disk_bytes": LibraryIndex(ctx.store, collection).disk_bytes(),
    }


def _prepared_again(sent: Document) -> Document:
    """A hub takes no client's word for a document's size, hash or lack of secrets."""
    document = documents.prepare(sent.id, sent.text, sent.metadata)
    created_at = sent.created_at and min(max(sent.created_at, 0), LATEST)
    return replace(document, signature=sent.signature, created_at=created_at)


@operation("library.store", Outage.REFUSE)
def store(
    ctx: Context,
    name: str,
    upserts: Sequence[Annotated[Document, AfterValidator(_prepared_again)]] = (),
    deletes: Sequence[str] = (),
    source_id: str | None = None,
) -> tuple[Collection, BatchOutcome]:
    with ctx.store.write() as tx:
        collection = collections.find_or_blank(tx, ctx.place.project_id, name)
        outcome = documents.apply(tx, collection, upserts, deletes, source_id)
    _tell_of_redaction(ctx, upserts)
    return collection, outcome


def index_now(ctx: Context, collection: Collection) -> None:
    """Spares the next search the work. The write stands even if this fails."""
    with suppress(StoreError):
        if collection.revision and not (ctx.hub or ctx.store.commits_later):
            LibraryIndex(ctx.store, collection, timeout=30).catch_up()


@operation("library.listed", Outage.READ_HERE)
def listed(ctx: Context, name: str, source_id: str | None) -> list[View]:
    with ctx.store.read() as tx:
        collection = collections.find_or_blank(tx, ctx.place.project_id, name)
        return list(map(dict, documents.manifest(tx, collection, source_id)))


def digest_now(ctx: Context, name: str, source_id: str | None) -> str:
    return documents.manifest_digest(listed(ctx, name, source_id))


def source_label(source_id: str | None) -> str | None:
    return source_id and documents.label(source_id, "source_id", documents.MAX_SOURCE_BYTES)


def _check_preconditions(
    tx: Transaction, collection: Collection, source_id: str | None, delta: Delta
) -> None:
    is_stale = delta.if_index_profile_hash not in (None, _PROFILE)
    if expected := delta.if_manifest_digest:
        is_stale |= expected != documents.manifest_digest(
            documents.manifest(tx, collection, source_id)
        )
    if is_stale:
        raise RefusedError("The manifest has changed, so nothing was applied. Read it again.")


def _tell_of_redaction(ctx: Context, stored: Sequence[Document]) -> None:
    ctx.tell_of_redaction(sorted({kind for document in stored for kind in document.redacted}))
