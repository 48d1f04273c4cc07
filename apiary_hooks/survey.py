"""The facts that cost time to gather. Each joins what the store knows to what the machine shows."""

from __future__ import annotations

import os

from apiary_hooks.coordination import agents, projects
from apiary_hooks.guard import judging, ledger, snapshots
from apiary_hooks.guard.notes import Drawer
from apiary_hooks.guard.watch import Watch
from apiary_hooks.workspace import badges, git_files, processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from apiary_hooks.db.store import Store
    from apiary_hooks.workspace.checkout import Checkout

_MAX_COMPARED = 200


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
        if not checkout.is_git or _is_as_last_judged(store, checkout):
            continue

        from apiary_hooks.guard.review import review
        from apiary_hooks.workspace.git import GitError

        try:
            review(store, checkout)
        except GitError:
            continue  # the next review catches up


def _is_as_last_judged(store: Store, checkout: Checkout) -> bool:
    """With the same commit and the same contents, git could only repeat itself."""
    checkout_id = projects.find(store, checkout).checkout_id
    with store.read() as tx:
        closed = ledger.last_closed(tx, checkout_id)
        last = {(x.path, x.agent_id): x for x in ledger.open_versions(tx, checkout_id)}
    watched = [*last.values(), *(version for version in closed if version.status == "lost")]
    head = git_files.head(checkout.root) if watched else ""
    return len(watched) <= _MAX_COMPARED and all(
        x.checked == f"{head} {snapshots.read(os.path.join(checkout.root, x.path))[0]}"
        for x in watched
    )
