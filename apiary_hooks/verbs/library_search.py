"""Searching the library: once, or round by round without repeats."""

import json
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict

from apiary_hooks.db.store import new_id
from apiary_hooks.errors import InputError
from apiary_hooks.knowledge.library import collections
from apiary_hooks.knowledge.library.index import Hit, LibraryIndex, Where
from apiary_hooks.knowledge.search import dense
from apiary_hooks.verbs import library
from apiary_hooks.verbs.arguments import Arg
from apiary_hooks.verbs.context import Context
from apiary_hooks.verbs.definition import Outage, verb
from apiary_hooks.verbs.views import (
    View,
)

DEFAULT_HITS, MAX_HITS = 16, 1000
MAX_QUERY = 65_536
SESSION_LASTS = 600


class RoundState(BaseModel):
    """What the caller carries from one round to the next."""

    model_config = ConfigDict(extra="forbid")

    schema_version: Literal[1] = 1
    round: int = 0
    seen_doc_ids: list[str] = []
    injected_units: list[dict[str, Any]] = []
    used_chars_total: int = 0
    empty_rounds: int = 0
    low_gain_rounds: int = 0


TopK = Annotated[int, Arg("How many documents.", between=(1, MAX_HITS))]
Alpha = Annotated[
    float,
    Arg("With a dense model: 1 ranks by words alone, and 0 by meaning alone.", between=(0, 1)),
]


@verb("library.search", Outage.READ_HERE)
def search(
    ctx: Context,
    collection: str,
    query: str,
    top_k: TopK = DEFAULT_HITS,
    filter: Where | None = None,
    dense_alpha: Alpha = dense.DEFAULT_ALPHA,
    *,
    without: Sequence[str] = (),
) -> View:
    """Search a collection of documents, unconfirmed notes or past conversations. An unknown name
    lists the collections."""
    if len(query) > MAX_QUERY:
        raise InputError(f"The query is over {MAX_QUERY:,} characters. Ask with fewer words.")
    with ctx.store.read() as tx:
        if not (stored := collections.find(tx, ctx.project_id, collection)):
            return {"hits": [], "hint": collections.missing(tx, ctx.project_id, collection)}
    index = LibraryIndex(ctx.store, stored)
    return {"hits": index.search(query, top_k, filter, dense_alpha, without)}


@verb("library.search_on", Outage.READ_HERE)
def search_on(
    ctx: Context,
    collection: str,
    query: str,
    top_k: TopK = DEFAULT_HITS,
    session_id: Annotated[str, Arg("Leave out what this session has been shown.", "ID")] = "",
    filter: Where | None = None,
    *,
    dense_alpha: Alpha = dense.DEFAULT_ALPHA,
) -> View:
    """Search again without repeats: pass the session_id back within 10 minutes."""
    with ctx.store.read() as tx:
        stored = collections.get(tx, ctx.project_id, collection)
        key = {"id": session_id or new_id("search_"), "collection_id": stored.id}
        before = tx.one("library.session", **key)
    if session_id and not before:
        raise InputError("That session has lapsed, or is of another collection. Start without one.")
    seen = json.loads(before["seen"]) if before else []
    hits = search(ctx, collection, query, top_k, filter, dense_alpha, without=seen)["hits"]
    seen += [hit["doc_id"] for hit in hits]
    number = before["round"] + 1 if before else 1
    with ctx.store.write() as tx:
        tx.run("library.drop_lapsed_sessions")
        state = {"round": number, "seen": json.dumps(seen), "expires_at": tx.now + SESSION_LASTS}
        tx.run("library.put_session", **key, **state)
    progress = {"exhausted": len(hits) < top_k, "seen_doc_count": len(seen)}
    return {"session_id": key["id"], "round": number, "hits": hits, **progress}


@verb("library.drop_session", Outage.READ_HERE)
def drop_session(ctx: Context, session_id: str) -> View:
    """End a session of search_iterative."""
    with ctx.store.write() as tx:
        return {
            "session_id": session_id,
            "dropped": bool(tx.changes("library.drop_session", id=session_id)),
        }


@verb("library.interleave", Outage.READ_HERE)
def interleave(
    ctx: Context,
    collection: str,
    query: str,
    state: RoundState | None = None,
    top_k: TopK = DEFAULT_HITS,
    fetch_top_n: Annotated[int, Arg(between=(1, 64))] = 4,
    max_chars_per_doc: Annotated[int, Arg(between=(1, 65_536))] = 2000,
    max_total_chars: Annotated[int, Arg(between=(1, 1_048_576))] = 16_000,
    max_rounds: Annotated[int, Arg(between=(1, 32))] = 5,
    low_gain_threshold: Annotated[float, Arg(between=(0, 1))] = 0.05,
    dense_alpha: Alpha = dense.DEFAULT_ALPHA,
    dedup_mode: Literal["id"] = "id",
    filter: Where | None = None,
) -> View:
    """Search, and fetch the best new documents within a budget. Pass each result's state to the
    next round, until stop_hints say to stop."""
    state, ask = (
        state or RoundState(),
        partial(search, ctx, collection, query, top_k, filter, dense_alpha),
    )
    is_over = state.round >= max_rounds
    seen = set(state.seen_doc_ids)
    found = {"hits": []} if is_over else ask(without=state.seen_doc_ids)
    hits: list[Hit] = found["hits"]
    repeats = sum(x["doc_id"] in seen for x in ask()["hits"]) if seen else 0
    room = max(max_total_chars - state.used_chars_total, 0)
    injected, errors = _fetch(ctx, collection, hits[:fetch_top_n], max_chars_per_doc, room)
    gained = sum(document["chars"] for document in injected)

    state.round += not is_over
    state.seen_doc_ids += [document["doc_id"] for document in injected]
    units = ({"doc_id": x["doc_id"], "chunk_idx": x["source_hit_chunk_idx"]} for x in injected)
    state.injected_units += units
    state.used_chars_total += gained
    state.empty_rounds = 0 if injected else state.empty_rounds + 1
    is_low = gained < low_gain_threshold * state.used_chars_total or not gained
    state.low_gain_rounds = state.low_gain_rounds + 1 if is_low else 0
    considered = len(hits) + repeats
    return (
        found
        | {
            "round": state.round,
            "injected_docs": injected,
            "state": state.model_dump(),
            "stats": {
                "candidates_considered": considered,
                "dedup_skipped_count": repeats,
                "supersede_skipped_count": 0,  # a document is replaced under its own id
                "budget_skipped_count": len(hits[:fetch_top_n]) - len(injected) - len(errors),
                "new_chars_injected": gained,
                "marginal_gain_chars": gained,
                "dedup_ratio": round(repeats / considered, 4) if considered else 0,
            },
            "budget": {
                "max_total_chars": max_total_chars,
                "used_chars_total": state.used_chars_total,
                "remaining_chars": room - gained,
                "max_chars_per_doc": max_chars_per_doc,
                "truncated_docs": sum(document["truncated"] for document in injected),
            },
            "stop_hints": _stop_hints(
                state, max_rounds, max_total_chars, is_exhausted=not (hits or is_over)
            ),
            "fetch_errors": errors,
        }
    )


def _fetch(
    ctx: Context, collection: str, hits: list[Hit], max_chars_per_doc: int, room: int
) -> tuple[list[View], list[View]]:
    injected, errors = [], []
    for hit in hits:
        if not (size := min(room, max_chars_per_doc)):
            break
        try:
            document = library.fetch(ctx, collection, hit["doc_id"])
        except InputError as error:
            errors.append({"doc_id": hit["doc_id"], "reason": str(error)})
            continue
        # A long document is cut around the passage that matched, and not after its beginning.
        whole, at = document["text"], max(document["text"].find(hit["snippet"]), 0)
        lead = max(size - len(hit["snippet"]), 0) // 2
        start = max(min(at - lead, len(whole) - size), 0)
        text = whole[start : start + size]
        cut = {"text": text, "chars": len(text), "truncated": text != whole}
        origin = {"doc_id": document.pop("id"), "source_hit_chunk_idx": hit["chunk_idx"]}
        injected.append(origin | document | cut)
        room -= len(text)
    return injected, errors


def _stop_hints(
    state: RoundState, max_rounds: int, max_total_chars: int, *, is_exhausted: bool
) -> View:
    hard = {
        "max_rounds": state.round >= max_rounds,
        "budget_exhausted": state.used_chars_total >= max_total_chars,
    }
    soft = {
        "exhausted_2_rounds": state.empty_rounds >= 2,
        "low_gain_2_rounds": state.low_gain_rounds >= 2,
        "exhausted": is_exhausted,
    }
    reason = next((name for name, applies in (hard | soft).items() if applies), None)
    return {"hard_stop": any(hard.values()), **soft, "reason": reason}
