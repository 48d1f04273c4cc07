"""The library's verbs under the tool names of mcp-vl-msa-rs, whose arguments they share."""

from collections.abc import Callable
from typing import Any

from apiary_hooks.verbs import library, library_search, library_sync
from apiary_hooks.verbs.context import Context
from apiary_hooks.verbs.views import View

PREFIX = "msa_"  # under it a failure is a protocol error, as that server's clients expect


def _list_collections(ctx: Context) -> View:
    """The library's collections in this project."""
    return {"collections": library.names(ctx)}


TOOLS: dict[str, Callable[..., Any]] = {
    "search": library_search.search,
    "fetch_doc": library.fetch,
    "index": library.index,
    "delete": library.delete,
    "list_collections": _list_collections,
    "drop_collection": library.drop,
    "stats": library.stats,
    "remember": library.remember,
    "forget": library.forget,
    "sync_path": library_sync.sync_path,
    "search_iterative": library_search.search_on,
    "drop_session": library_search.drop_session,
    "interleave_round": library_search.interleave,
    "manifest": library.manifest,
    "sync_delta": library.apply_delta,
    "index_batch": library.index_batch,
    "delete_batch": library.delete_batch,
}
READ_ONLY = {
    *("search", "fetch_doc", "list_collections", "stats"),
    *("search_iterative", "interleave_round", "manifest"),
}
