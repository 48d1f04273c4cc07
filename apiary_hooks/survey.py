"""The facts that cost time to gather. Each joins what the store knows to what the machine shows."""

from __future__ import annotations

import os

from apiary_hooks.coordination import agents, leases, projects
from apiary_hooks.guard import judging
from apiary_hooks.guard.notes import Drawer
from apiary_hooks.guard.watch import Watch
from apiary_hooks.memory import entries
from apiary_hooks.workspace import badges, processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from apiary_hooks.db.store import Store
    from apiary_hooks.workspace.checkout import Checkout

_MAX_RELEVANT = 20
_MAX_FILES = 40
_INDEX_PATIENCE = 0.3
_INDEX_BACKLOG = 2000
# Found in most branches and paths, so they say nothing about this piece of work.
_COMMONPLACE = {"main", "master", "develop", "trunk", "feature", "feat", "fix", "src", "lib"}


def take_census(store: Store, *, confined: bool = False) -> None:
    """End the agents whose hosts are gone, or that have been silent too long.

    A `confined` caller may be in a sandbox, so it takes a process that it cannot see for alive.
    """
    with store.read() as tx:
        alive = {token: processes.is_alive(token) for token in agents.host_processes(tx)}
        if confined:
            alive = {token: seen is not False for token, seen in alive.items()}
        if not agents.absent(tx, alive):
            return  # without having queued for the write lock
    with store.write() as tx:
        for agent, reason in agents.absent(tx, alive):
            for ended in agents.end(tx, agent, reason):
                badges.remove(ended.host, ended.session)
                Drawer(ended.host, ended.session).empty()


def record_command_so_far(store: Store, checkout: Checkout, host: str, session: str) -> None:
    """In `sed -i ... && apiary commit`, no hook has yet seen what sed did."""
    drawer = Drawer(host, session)
    if (key := drawer.calling()) and (note := drawer.take(key)):
        from apiary_hooks.guard.comparing import Comparison

        watch = Watch(checkout.root, checkout)
        try:
            Comparison(store, watch, note, by=(host, session)).run()
        finally:
            drawer.put(key, note)  # for the rest of the command
        with store.write() as tx:
            if agent := agents.by_session(tx, host, session):
                judging.record_versions(tx, agent, watch.work)


def review_changes(store: Store, checkouts: list[Checkout]) -> None:
    """Catch the record up with what happened behind the hooks' backs, such as a person's commit."""
    for checkout in checkouts:
        with store.read() as tx:
            if not tx.one("versions.any", root_key=checkout.key(checkout.root)):
                continue

        from apiary_hooks.guard.review import review
        from apiary_hooks.workspace.git import GitError

        try:
            review(store, checkout)
        except GitError:
            continue  # the next review catches up


def relevant_memories(store: Store, checkout: Checkout) -> list[str]:
    """The ids of the memories that best match the branch and the files in play."""
    with store.write() as tx:
        project_id = projects.locate(tx, checkout).project_id
        if entries.count(tx, project_id, "confirmed") < 2:
            return []  # nothing to rank
        files = [lease.path for lease in leases.in_project(tx, project_id)[:_MAX_FILES]]

    from apiary_hooks.memory import terms
    from apiary_hooks.memory.index import MemoryIndex
    from apiary_hooks.workspace import git

    changed = git.changed_files(checkout.root)[:_MAX_FILES] if checkout.is_git else []
    names = [checkout.branch or "", *(os.path.splitext(file)[0] for file in changed + files)]
    query = " ".join(term for term in terms.for_query(" ".join(names)) if term not in _COMMONPLACE)
    index = MemoryIndex(store, _INDEX_PATIENCE, _INDEX_BACKLOG)
    return [memory.id for memory, _ in index.search(project_id, query, _MAX_RELEVANT)]
