"""Tells an agent that its branch, its commit or its work has moved under it, whoever did that."""

from apiary_hooks.db.store import Store
from apiary_hooks.hosts.session_files import SessionFile
from apiary_hooks.journal import changes, contents, removals, wording
from apiary_hooks.journal.journal import Journal
from apiary_hooks.journal.removals import Removal
from apiary_hooks.journal.tracked_file import TrackedFile
from apiary_hooks.team import notices
from apiary_hooks.workspace import git
from apiary_hooks.workspace.checkout import Checkout

_MAX_COMMITS = 200


def tell(
    store: Store, checkout: Checkout, session_file: SessionFile, head: str, deadline: float
) -> None:
    """The session file says where HEAD was at the agent's last hook."""
    with store.read() as tx:
        agent = tx.one("agents.by_session", host=session_file.host, session=session_file.session)
    if not agent:
        return
    if session_file.branch != checkout.branch:
        with store.write() as tx:
            notices.add(
                tx, agent["id"], "branch", wording.switched(session_file.branch, checkout.branch)
            )
        return
    if not (session_file.head and head):
        return
    journal = Journal(store, checkout, deadline=deadline)
    journal.quick_look()
    compared = ("--left-right", "--ignore-missing", f"{session_file.head}...{head}")
    listed = git.run(checkout.root, "rev-list", f"-{_MAX_COMMITS}", *compared).decode().split()
    dropped, added = ([line[1:] for line in listed if line[0] == side] for side in "<>")
    with store.write() as tx:
        makers = {
            oid: changes.owner_of(tx, row["agent_id"])
            for oid in (*dropped, *added)
            if (row := tx.one("changes.maker", oid=oid))
        }
        own = {oid for oid, maker in makers.items() if maker.id == agent["id"]}
        by = makers[head].name if head in makers else None
        if dropped:
            told = wording.rewound(session_file.head, head, [oid for oid in dropped if oid in own])
            notices.add(tx, agent["id"], "rewound", told)
        where = {"checkout_id": journal.place.checkout_id, "since": agent["hooked_at"] or 0}
        found = removals.find(tx, "removals.committed", agent_id=agent["id"], **where)
        paths = [x.path for x in found if not _is_only_the_file(journal.file(tx, x.path), x)]
        if paths and set(added) - own:
            notices.add(
                tx, agent["id"], f"committed {head}", wording.committed(by, paths, head), once=True
            )


def _is_only_the_file(file: TrackedFile, removal: Removal) -> bool:
    """A peer's lines in a new file take its creation along, and none of its first lines."""
    lines = [line.text for line in file.lines_of(removal)]
    return bool(lines and file.marks) and all(map(contents.is_mode, lines))
