"""Finds the memories to give an agent that has not asked. None of it waits for the index."""

import os
import time
from collections.abc import Collection

from apiary_hooks import home
from apiary_hooks.db.store import Store
from apiary_hooks.errors import StoreError
from apiary_hooks.journal import changes
from apiary_hooks.knowledge.memory import entries, freshness, matching
from apiary_hooks.knowledge.memory.index import MemoryIndex
from apiary_hooks.knowledge.search import model_files, terms
from apiary_hooks.session.report import CheckoutSummary
from apiary_hooks.team import leases, projects, tasks
from apiary_hooks.workspace import detached, git, status
from apiary_hooks.workspace.checkout import Checkout

_MAX_RELEVANT = 20
_MAX_FILES = 40
_SMALL_BACKLOG = 100
_REBUILD_EVERY = 20  # seconds
_FRESHNESS_SECONDS = 0.3
# Found in most branches and paths, so they say nothing about this piece of work.
_COMMONPLACE = {"main", "master", "develop", "trunk", "feature", "feat", "fix", "src", "lib"}


def for_a_start(
    store: Store, checkout: Checkout, agent_id: str | None, told: CheckoutSummary | None = None
) -> list[str]:
    """The memories that best match the agent's tasks, the branch and the files in play."""
    if not (project_id := project_with_memories(store, checkout)):
        return []

    check_freshness(store, checkout, None)
    with store.read() as tx:
        if entries.count(tx, project_id, "confirmed") < 2:
            return []  # nothing to rank
        files = [lease.path for lease in leases.in_project(tx, project_id)[:_MAX_FILES]]
        own = [x for x in tasks.in_project(tx, project_id) if agent_id and x.owner_id == agent_id]
    if not (index := _index_at_hand(store, project_id)):
        return []

    changed = told.changed[:_MAX_FILES] if told else _changed_files(checkout)
    about_tasks = [f"{x.title} {' '.join(p[1] for p in x.paths)} {x.body[:1000]}" for x in own]
    around = [checkout.branch or "", *(os.path.splitext(file)[0] for file in changed + files)]
    found = []
    for texts in (about_tasks, around):
        words = (word for word in terms.of_text(" ".join(texts)) if word not in _COMMONPLACE)
        found += index.search(" ".join(words), _MAX_RELEVANT)
    return [memory.id for memory, _ in found]


def for_a_prompt(store: Store, checkout: Checkout, prompt: str) -> list[str]:
    """The ids of the few memories that a prompt clearly concerns. The prompt is not kept."""
    project_id = project_with_memories(store, checkout) if prompt else None
    if not (project_id and (index := _index_at_hand(store, project_id))):
        return []
    by_meaning = model_files.is_usable()
    if by_meaning and index.vectors().backlog(_SMALL_BACKLOG) == _SMALL_BACKLOG:
        _rebuild_in_background(index)
        by_meaning = False
    judged = matching.judge(index, prompt, by_meaning=by_meaning)
    return [each.memory.id for each in matching.chosen(judged)]


def checkout_summary(store: Store, checkout: Checkout) -> CheckoutSummary:
    """For a hub. Staleness is judged by the copy of its memory."""
    with store.read() as tx:
        place = projects.known(tx, checkout)
        unfinished = changes.unfinished(tx, place.checkout_id) if place else {}
    doubts = check_freshness(store, checkout, None) if place else {}
    return CheckoutSummary(changed=_changed_files(checkout), unfinished=unfinished, doubts=doubts)


def check_freshness(
    store: Store, checkout: Checkout, only: Collection[str] | None
) -> dict[str, str | None]:
    if not (checkout.is_present and (project_id := project_with_memories(store, checkout))):
        return {}
    with store.read() as tx:
        ties = entries.ties_to_check(tx, project_id, only)
    if not ties:
        return {}

    doubts = freshness.judge(checkout, ties, _FRESHNESS_SECONDS)
    if freshness.are_news(doubts, ties):
        with store.write() as tx:
            freshness.flag(tx, project_id, doubts)
    return doubts


def _changed_files(checkout: Checkout) -> list[str]:
    try:
        return [*status.read(checkout.root).dirty][:_MAX_FILES] if checkout.is_git else []
    except git.GitError:
        return []  # they only help to rank memories


def project_with_memories(store: Store, checkout: Checkout) -> str | None:
    if not checkout.identities:  # its folder is gone, or on another machine
        return None
    project_id = projects.find(store, checkout).project_id
    with store.read() as tx:
        return project_id if tx.one("memories.any_confirmed", project_id=project_id) else None


def _index_at_hand(store: Store, project_id: str) -> MemoryIndex | None:
    """None while it is far behind, or being written. Another process then sees to it."""
    index = MemoryIndex(store, project_id, timeout=0)
    is_served = bool(store.access.token)  # a server has threads to spare
    if (backlog := index.backlog(_SMALL_BACKLOG)) == _SMALL_BACKLOG and not is_served:
        _rebuild_in_background(index)
        return None
    try:
        if backlog:
            index.catch_up()
    except StoreError:
        return None
    return index


def _rebuild_in_background(index: MemoryIndex) -> None:
    stamp = f"{index.folder}.rebuilding"
    if os.path.exists(stamp) and 0 <= time.time() - os.path.getmtime(stamp) < _REBUILD_EVERY:
        return
    home.publish(stamp, b"")
    detached.start("knowledge.memory.index", index.project_id)
