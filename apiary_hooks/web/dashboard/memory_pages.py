"""The pages about memory."""

from collections.abc import Sequence
from itertools import islice

from apiary_hooks.errors import ApiaryError
from apiary_hooks.knowledge.memory import entries
from apiary_hooks.knowledge.memory.entries import Memory
from apiary_hooks.verbs import memory_history, memory_sync, recall, vaults
from apiary_hooks.verbs.context import Context
from apiary_hooks.verbs.views import View
from apiary_hooks.web.dashboard.request import PageRequest

_ROWS, _REVIEWED, _SIMILAR = 50, 20, 2
_FRESHNESS_SECONDS = 0.3
_TABS = ("review", "confirmed", "stale", "journal", "forgotten", "vaults", "sharing")


def memory_page(page: PageRequest) -> View:
    ctx, words = page.call.context(), page.query.get("q", "").strip()
    recall.check_freshness(ctx, _FRESHNESS_SECONDS)
    queue = recall.for_review(ctx)
    stale = [each for each in queue if each.state == "confirmed"]
    tab = "confirmed" if words else page.tab(*_TABS)
    frame = {"tab": tab, "words": words, "stale_count": len(stale)}
    if tab == "journal":
        lines = list(islice(memory_history.lines(ctx, page.position("before")), _ROWS + 1))
        further = lines[_ROWS - 1]["seq"] if lines[_ROWS:] else None
        return frame | {"lines": lines[:_ROWS], "further": further}
    if tab == "vaults":
        return frame | {"vaults": vaults.listing(ctx.store, ctx.keyring)}
    if tab == "sharing":
        return frame | _sharing(ctx)
    if tab in ("review", "stale"):
        part = page.cut("shown", stale if tab == "stale" else queue, _REVIEWED)
    else:
        part = page.cut("shown", _listed(ctx, tab, words), _ROWS)
    return frame | {"part": part, "entries": shown(ctx, part)}


def one_memory_page(page: PageRequest) -> View:
    ctx = page.call.context()
    return {"entry": shown(ctx, [recall.get(ctx, page.id)])[0]}


def shown(ctx: Context, memories: Sequence[Memory]) -> list[View]:
    """With what the person must see beside each in order to decide on it."""
    readable = recall.opened(ctx) if any(memory.sealed for memory in memories) else {}
    found = [readable.get(memory.id, memory) for memory in memories]
    views: list[View] = [{**view} for view in recall.in_full(ctx, found)]
    for memory, view in zip(found, views, strict=True):
        view["locked"] = bool(memory.sealed) and memory.id not in readable
        view["rival"], view["similar"] = None, []
        if memory.state == "pending":
            view["rival"], view["similar"] = recall.neighbours(ctx, memory, _SIMILAR)
        elif memory.superseded_by:
            view["rival"] = recall.rival(ctx, memory.id)
    return views


def _listed(ctx: Context, tab: str, words: str) -> list[Memory]:
    if not words:
        return recall.in_states(ctx, ["discarded" if tab == "forgotten" else "confirmed"])
    with ctx.store.read() as tx:
        everything = entries.count(tx, ctx.project_id, "confirmed")
    return [memory for memory, _ in recall.search(ctx, words, everything or 1).hits]


def _sharing(ctx: Context) -> View:
    try:
        synced, obstacle = memory_sync.sync(ctx, dry_run=True).view, ""
    except ApiaryError as error:
        synced, obstacle = None, str(error)
    return {"synced": synced, "obstacle": obstacle, "checkout": ctx.place.checkout_id}
