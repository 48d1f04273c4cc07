"""Putting documents into the library and taking them out. Results are mcp-vl-msa-rs's."""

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
from apiary_hooks.verbs.arguments import Arg
from apiary_hooks.verbs.context import Context
from apiary_hooks.verbs.definition import Outage, verb
from apiary_hooks.verbs.paging import Cursor
from apiary_hooks.verbs.views import (
    View,
)

_PROFILE = documents.digest(f"{engine.FORMAT} {chunks.WORDS} {chunks.STRIDE}")[:16]
_HASHES = {"content_hash_algo": documents.HASH_NAME, "index_profile_hash": _PROFILE}
_STATUSES = ("indexed", "unchanged", "deleted", "not_found", "skipped_scope_mismatch")


Source = Annotated[str, Arg("Where the documents come from.", "ID")]
NotesCollection = Annotated[str, Arg("Where notes go.")]


class Upsert(BaseModel):
    model_config = ConfigDict(extra="forbid")

    doc_id: str
    text: str
    metadata: dict[str, Any] | None = None


@verb("library.index", Outage.REFUSE)
def index(
    ctx: Context, collection: str, doc_id: str, text: str, metadata: dict[str, Any] | None = None
) -> View:
    """Add a document to a collection, or replace the one with this id."""
    document = documents.prepare(doc_id, text, metadata)
    index_now(ctx, store(ctx, collection, [document])[0])
    return {"collection": collection, "doc_id": document.id, "num_chunks": document.chunks}


@verb("library.delete", Outage.REFUSE)
def delete(ctx: Context, collection: str, doc_id: str) -> View:
    """Delete a document from a collection."""
    fetch(ctx, collection, doc_id)
    index_now(ctx, store(ctx, collection, deletes=[doc_id])[0])
    return {"deleted": doc_id}


@verb("library.fetch", Outage.READ_HERE)
def fetch(ctx: Context, collection: str, doc_id: str) -> View:
    """The whole text of a document that search found."""
    with ctx.store.read() as tx:
        stored = collections.get(tx, ctx.project_id, collection)
        row = tx.one("library.document", collection_id=stored.id, id=redact(doc_id)[0])
    if not row:
        raise InputError(f"{collection} has no document {doc_id!r:.80}. A search gives their ids.")
    details = {"metadata": json.loads(row["metadata"]), "created_at": views.iso(row["created_at"])}
    return {"id": row["id"], "text": row["text"], **details}


@verb("library.apply", Outage.REFUSE)
def apply_delta(
    ctx: Context,
    collection: str,
    source_id: Source | None = None,
    skip_unchanged: bool = True,
    if_manifest_digest: str | None = None,
    if_index_profile_hash: str | None = None,
    upsert_docs: Sequence[Upsert] = (),
    delete_doc_ids: Sequence[str] = (),
) -> View:
    """Add, replace and delete up to 100 documents, all or none. Other sources' are left alone."""
    size = sum(len(doc.text.encode(errors="replace")) for doc in upsert_docs)
    if len(upsert_docs) + len(delete_doc_ids) > documents.MAX_BATCH:
        raise InputError(f"A batch has up to {documents.MAX_BATCH} documents. Send several.")
    if size > documents.MAX_BATCH_BYTES:
        raise InputError(f"A batch has up to {documents.MAX_BATCH_BYTES >> 20} MB. Send several.")
    source_id = source_label(source_id)
    upserts = [documents.prepare(doc.doc_id, doc.text, doc.metadata) for doc in upsert_docs]
    with ctx.store.write() as tx:
        stored = collections.find_or_blank(tx, ctx.project_id, collection)
        _check_preconditions(tx, stored, source_id, if_manifest_digest, if_index_profile_hash)
        changes = (upserts, delete_doc_ids, source_id)
        outcome = documents.apply(tx, stored, *changes, skip_unchanged=skip_unchanged)
    _tell_of_redaction(ctx, upserts)
    index_now(ctx, stored)
    known = {x.id: {"content_hash": x.content_hash, "num_chunks": x.chunks} for x in upserts}
    results = [{"doc_id": k, "status": v} | known.get(k, {}) for k, v in outcome.statuses.items()]
    return (
        {
            "collection": collection,
            "source_id": source_id,
            "atomic": True,
            "committed": True,
            **_HASHES,
        }
        | {status: outcome.count(status) for status in _STATUSES}
        | {"new_manifest_digest": digest_now(ctx, collection, source_id), "results": results}
    )


def index_batch(
    ctx: Context,
    collection: str,
    source_id: Source | None = None,
    skip_unchanged: bool = True,
    docs: Sequence[Upsert] = (),
) -> View:
    """Add or replace up to 100 documents, all or none."""
    return apply_delta(ctx, collection, source_id, skip_unchanged, upsert_docs=docs)


@verb("library.delete_batch")
def delete_batch(
    ctx: Context, collection: str, source_id: Source | None = None, doc_ids: Sequence[str] = ()
) -> View:
    """Delete up to 100 documents, all or none."""
    return apply_delta(ctx, collection, source_id, delete_doc_ids=doc_ids)


@verb("library.manifest", Outage.READ_HERE)
def manifest(
    ctx: Context,
    collection: str,
    source_id: Source | None = None,
    doc_id_prefix: Annotated[str, Arg("Only ids that begin so.")] = "",
    limit: Annotated[int, Arg("Documents on a page.", between=(1, 5000))] = 1000,
    cursor: Cursor | None = None,
) -> View:
    """A collection's document ids and hashes, in pages, for working out a sync_delta."""
    rows = [
        row
        for row in listed(ctx, collection, source_label(source_id))
        if row["id"].startswith(doc_id_prefix)
    ]
    rest = [row for row in rows if row["id"] > (cursor or "")]
    fixed = {"index_profile_hash": _PROFILE, "hash_state": "ok"}
    return {
        "collection": collection,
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


@verb("library.remember", Outage.REFUSE)
def remember(
    ctx: Context,
    text: Annotated[str, Arg(stdin_limit=documents.MAX_TEXT_BYTES)],
    collection: NotesCollection = notes.DEFAULT_COLLECTION,
    kind: Annotated[str, Arg("What it is.", choices=notes.KINDS)] = notes.KINDS[0],
    source_id: Source | None = None,
    doc_id: Annotated[str, Arg("An id, in place of one made from its text.")] = "",
    metadata: dict[str, Any] | None = None,
    force: Annotated[bool, Arg("Keep it even if it is short or noisy.")] = False,
) -> View:
    """Keep an unconfirmed note for search to find. Short or noisy text needs force."""
    reason = notes.low_signal_reason(text[:100_000])
    view: View = {
        "collection": collection,
        "doc_id": "",
        "deduplicated": False,
        "existing_doc_id": None,
    }
    view |= {"forced": force, "low_signal_reason": reason}
    if reason and not force:
        ctx.caller.warn("Nothing was stored. Say more, or force it.")
        return view
    source_id = source_label(source_id)
    with ctx.store.read() as tx:
        facts = {"created_at": views.iso(tx.now), "source": "agent", "source_id": source_id}
    note = notes.prepare(text, kind, doc_id, metadata or {}, facts)
    with ctx.store.write() as tx:
        stored = collections.find_or_blank(tx, ctx.project_id, collection)
        if twin := tx.one("library.by_signature", collection_id=stored.id, **vars(note)):
            return view | {
                "doc_id": twin["id"],
                "deduplicated": True,
                "existing_doc_id": twin["id"],
            }
        if not documents.apply(tx, stored, [note], (), source_id).count("indexed"):
            raise RefusedError(f"{note.id} belongs to another source. Give another doc_id.")
    _tell_of_redaction(ctx, [note])
    index_now(ctx, stored)
    return view | {"doc_id": note.id}


@verb("library.forget", Outage.REFUSE)
def forget(
    ctx: Context,
    collection: NotesCollection = notes.DEFAULT_COLLECTION,
    doc_id: str | None = None,
    source_id: Source | None = None,
) -> View:
    """Delete one note by doc_id, or all of a source_id."""
    if bool(doc_id) == bool(source_id):
        raise InputError("Nothing was forgotten. Give a doc_id or a source_id, and not both.")
    with ctx.store.write() as tx:
        stored = collections.find_or_blank(tx, ctx.project_id, collection)
        own = documents.manifest(tx, stored, source_label(source_id)) if source_id else []
        outcome = documents.apply(tx, stored, (), [doc_id] if doc_id else [x["id"] for x in own])
    index_now(ctx, stored)
    given = {"doc_id": doc_id} if doc_id else {"source_id": source_id}
    return {"collection": collection, "deleted": outcome.count("deleted"), **given}


@verb("library.names", Outage.READ_HERE)
def names(ctx: Context) -> list[str]:
    """The library's collections in this project."""
    with ctx.store.read() as tx:
        return collections.names(tx, ctx.project_id)


@verb("library.drop", Outage.REFUSE)
def drop(ctx: Context, collection: str) -> View:
    """Delete a collection and all its documents, for good."""
    with ctx.store.write() as tx:
        if stored := collections.find(tx, ctx.project_id, collection):
            collections.drop(tx, stored)
    if stored:
        LibraryIndex(ctx.store, stored).delete()
    return {"collection": collection, "dropped": bool(stored)}


@verb("library.stats", Outage.READ_HERE)
def stats(ctx: Context, collection: str) -> View:
    """A collection's size."""
    with ctx.store.read() as tx:
        stored = collections.find_or_blank(tx, ctx.project_id, collection)
        totals = tx.one("library.totals", collection_id=stored.id)
    return {
        "collection": collection,
        "num_documents": totals["documents"],
        "num_chunks": totals["chunks"],
        "total_tokens": totals["words"],
        "disk_bytes": LibraryIndex(ctx.store, stored).disk_bytes(),
    }


def _prepared_again(sent: Document) -> Document:
    """A hub takes no client's word for a document's size, hash or lack of secrets."""
    document = documents.prepare(sent.id, sent.text, sent.metadata)
    created_at = sent.created_at and min(max(sent.created_at, 0), LATEST)
    return replace(document, signature=sent.signature, created_at=created_at)


@verb("library.store", Outage.REFUSE)
def store(
    ctx: Context,
    collection: str,
    upserts: Sequence[Annotated[Document, AfterValidator(_prepared_again)]] = (),
    deletes: Sequence[str] = (),
    source_id: str | None = None,
) -> tuple[Collection, BatchOutcome]:
    with ctx.store.write() as tx:
        stored = collections.find_or_blank(tx, ctx.project_id, collection)
        outcome = documents.apply(tx, stored, upserts, deletes, source_id)
    _tell_of_redaction(ctx, upserts)
    return stored, outcome


def index_now(ctx: Context, collection: Collection) -> None:
    """Spares the next search the work. The write stands even if this fails."""
    with suppress(StoreError):
        if collection.revision and not (ctx.hub or ctx.store.commits_later):
            LibraryIndex(ctx.store, collection, timeout=30).catch_up()


@verb("library.listed", Outage.READ_HERE)
def listed(ctx: Context, collection: str, source_id: str | None) -> list[View]:
    with ctx.store.read() as tx:
        stored = collections.find_or_blank(tx, ctx.project_id, collection)
        return list(map(dict, documents.manifest(tx, stored, source_id)))


def digest_now(ctx: Context, collection: str, source_id: str | None) -> str:
    return documents.manifest_digest(listed(ctx, collection, source_id))


def source_label(source_id: str | None) -> str | None:
    return source_id and documents.label(source_id, "source_id", documents.MAX_SOURCE_BYTES)


def _check_preconditions(
    tx: Transaction,
    collection: Collection,
    source_id: str | None,
    expected: str | None,
    profile: str | None,
) -> None:
    is_stale = profile not in (None, _PROFILE)
    if expected:
        is_stale |= expected != documents.manifest_digest(
            documents.manifest(tx, collection, source_id)
        )
    if is_stale:
        raise RefusedError("The manifest has changed, so nothing was applied. Read it again.")


def _tell_of_redaction(ctx: Context, found: Sequence[Document]) -> None:
    ctx.tell_of_redaction(sorted({kind for document in found for kind in document.redacted}))
