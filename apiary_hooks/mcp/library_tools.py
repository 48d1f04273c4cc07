"""The tools of mcp-vl-msa-rs, with its arguments, defaults and result fields."""

from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field

from apiary_hooks.knowledge.library import notes
from apiary_hooks.knowledge.library.index import Where
from apiary_hooks.knowledge.search import dense
from apiary_hooks.mcp import tool as tools
from apiary_hooks.mcp.tool import ToolSession
from apiary_hooks.verbs import library as api
from apiary_hooks.verbs import library_search
from apiary_hooks.verbs.checking import one_of
from apiary_hooks.verbs.library import Delta, Upsert
from apiary_hooks.verbs.library_search import Budget, RoundState, SearchQuery
from apiary_hooks.verbs.views import View

tool = partial(tools.tool, manner="library")

TopK = Annotated[int, Field(ge=1, le=library_search.MAX_HITS)]
Alpha = Annotated[float, Field(ge=0, le=1)]
Kind = Annotated[str, one_of(notes.KINDS)]

_BUDGET = Budget()


@tool(read_only=True)
def search(
    call: ToolSession,
    collection: str,
    query: str,
    top_k: TopK = library_search.DEFAULT_HITS,
    filter: Where | None = None,
    dense_alpha: Alpha = dense.DEFAULT_ALPHA,
) -> View:
    """Search a collection of documents, unconfirmed notes or past conversations. An unknown name
    lists the collections."""
    with call.quick_look() as ctx:
        return library_search.search(
            ctx, SearchQuery(collection, query, top_k, filter, dense_alpha)
        )


@tool(read_only=True)
def fetch_doc(call: ToolSession, collection: str, doc_id: str) -> View:
    """The whole text of a document that search found."""
    with call.quick_look() as ctx:
        return api.fetch(ctx, collection, doc_id)


@tool()
def index(
    call: ToolSession,
    collection: str,
    doc_id: str,
    text: str,
    metadata: dict[str, Any] | None = None,
) -> View:
    """Add a document to a collection, or replace the one with this id."""
    with call.quick_look() as ctx:
        return api.index(ctx, collection, Upsert(doc_id=doc_id, text=text, metadata=metadata))


@tool()
def delete(call: ToolSession, collection: str, doc_id: str) -> View:
    """Delete a document from a collection."""
    with call.quick_look() as ctx:
        return api.delete(ctx, collection, doc_id)


@tool(read_only=True)
def list_collections(call: ToolSession) -> View:
    """The library's collections in this project."""
    with call.quick_look() as ctx:
        return {"collections": api.names(ctx)}


@tool()
def drop_collection(call: ToolSession, collection: str) -> View:
    """Delete a collection and all its documents, for good."""
    with call.quick_look() as ctx:
        return api.drop(ctx, collection)


@tool(read_only=True)
def stats(call: ToolSession, collection: str) -> View:
    """A collection's size."""
    with call.quick_look() as ctx:
        return api.stats(ctx, collection)


@tool()
def remember(
    call: ToolSession,
    text: str,
    collection: str = notes.DEFAULT_COLLECTION,
    kind: Kind = notes.KINDS[0],
    source_id: str | None = None,
    doc_id: str = "",
    metadata: dict[str, Any] | None = None,
    force: bool = False,
) -> View:
    """Keep an unconfirmed note for search to find. Short or noisy text needs force."""
    given = Upsert(doc_id=doc_id, text=text, metadata=metadata)
    with call.quick_look() as ctx:
        return api.remember(ctx, collection, given, kind, source_id, force)


@tool()
def forget(
    call: ToolSession,
    collection: str = notes.DEFAULT_COLLECTION,
    doc_id: str | None = None,
    source_id: str | None = None,
) -> View:
    """Delete one note by doc_id, or all of a source_id."""
    with call.quick_look() as ctx:
        return api.forget(ctx, collection, doc_id, source_id)


@tool(read_only=True)
def manifest(
    call: ToolSession,
    collection: str,
    source_id: str | None = None,
    doc_id_prefix: str = "",
    limit: Annotated[int, Field(ge=1, le=api.MAX_MANIFEST)] = api.DEFAULT_MANIFEST,
    cursor: str | None = None,
) -> View:
    """A collection's document ids and hashes, in pages, for working out a sync_delta."""
    with call.quick_look() as ctx:
        return api.manifest(ctx, collection, source_id, doc_id_prefix, limit, cursor)


@tool()
def sync_delta(
    call: ToolSession,
    collection: str,
    source_id: str | None = None,
    skip_unchanged: bool = True,
    if_manifest_digest: str | None = None,
    if_index_profile_hash: str | None = None,
    upsert_docs: list[Upsert] | None = None,
    delete_doc_ids: list[str] | None = None,
) -> View:
    """Add, replace and delete up to 100 documents, all or none. Other sources' are left alone."""
    delta = Delta(
        source_id=source_id,
        skip_unchanged=skip_unchanged,
        if_manifest_digest=if_manifest_digest,
        if_index_profile_hash=if_index_profile_hash,
        upsert_docs=upsert_docs or [],
        delete_doc_ids=delete_doc_ids or [],
    )
    with call.quick_look() as ctx:
        return api.apply_delta(ctx, collection, delta)


@tool()
def index_batch(
    call: ToolSession,
    collection: str,
    source_id: str | None = None,
    skip_unchanged: bool = True,
    docs: list[Upsert] | None = None,
) -> View:
    """Add or replace up to 100 documents, all or none."""
    delta = Delta(source_id=source_id, skip_unchanged=skip_unchanged, upsert_docs=docs or [])
    with call.quick_look() as ctx:
        return api.apply_delta(ctx, collection, delta)


@tool()
def delete_batch(
    call: ToolSession,
    collection: str,
    source_id: str | None = None,
    doc_ids: list[str] | None = None,
) -> View:
    """Delete up to 100 documents, all or none."""
    with call.quick_look() as ctx:
        delta = Delta(source_id=source_id, delete_doc_ids=doc_ids or [])
        return api.apply_delta(ctx, collection, delta)


@tool()
def sync_path(
    call: ToolSession,
    collection: str,
    path: str,
    source_id: str | None = None,
    globs: list[str] | None = None,
    exclude_globs: list[str] | None = None,
    doc_id_prefix: str = "",
    prune: bool = False,
    follow_symlinks: bool = False,
    dry_run: bool = False,
) -> View:
    """Index a project folder's changed files (by default *.md and *.txt), as .gitignore allows.
    prune deletes what is gone, and needs a source_id."""
    from apiary_hooks.verbs import library_sync

    patterns = (globs or [], exclude_globs or [])
    sync = library_sync.Sync(
        collection, path, source_id, *patterns, doc_id_prefix, prune, follow_symlinks, dry_run
    )
    with call.quick_look() as ctx:
        return library_sync.sync_path(ctx, sync, confined=True, progress=call.tracked)


@tool(read_only=True)
def interleave_round(
    call: ToolSession,
    collection: str,
    query: str,
    state: RoundState | None = None,
    top_k: TopK = library_search.DEFAULT_HITS,
    fetch_top_n: int = _BUDGET.fetch_top_n,
    max_chars_per_doc: int = _BUDGET.max_chars_per_doc,
    max_total_chars: int = _BUDGET.max_total_chars,
    max_rounds: int = _BUDGET.max_rounds,
    low_gain_threshold: float = _BUDGET.low_gain_threshold,
    dense_alpha: Alpha = dense.DEFAULT_ALPHA,
    dedup_mode: Literal["id"] = "id",
    filter: Where | None = None,
) -> View:
    """Search, and fetch the best new documents within a budget. Pass each result's state to the
    next round, until stop_hints say to stop."""
    budget = Budget(
        fetch_top_n=fetch_top_n,
        max_chars_per_doc=max_chars_per_doc,
        max_total_chars=max_total_chars,
        max_rounds=max_rounds,
        low_gain_threshold=low_gain_threshold,
    )
    question = SearchQuery(collection, query, top_k, filter, dense_alpha)
    with call.quick_look() as ctx:
        return library_search.interleave(ctx, question, state or RoundState(), budget)


@tool(read_only=True)
def search_iterative(
    call: ToolSession,
    collection: str,
    query: str,
    top_k: TopK = library_search.DEFAULT_HITS,
    session_id: str | None = None,
    filter: Where | None = None,
) -> View:
    """Search again without repeats: pass the session_id back within 10 minutes."""
    with call.quick_look() as ctx:
        return library_search.search_on(
            ctx, SearchQuery(collection, query, top_k, filter), session_id
        )


@tool()
def drop_session(call: ToolSession, session_id: str) -> View:
    """End a session of search_iterative."""
    with call.quick_look() as ctx:
        return library_search.drop_session(ctx, session_id)
