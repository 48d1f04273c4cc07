"""Projects and their checkouts."""

from __future__ import annotations

from apiary_hooks.coordination import log
from apiary_hooks.db.store import new_id
from apiary_hooks.record import Record
from apiary_hooks.text import storable
from apiary_hooks.workspace.checkout import DECLARED

TYPE_CHECKING = False
if TYPE_CHECKING:
    from apiary_hooks.db.store import Transaction
    from apiary_hooks.workspace.checkout import Checkout

_HISTORY = ("checkouts", "agents", "leases", "cards", "memories", "events")


class Place(Record):
    """A checkout as the store knows it."""

    project_id: str
    project_name: str
    checkout_id: str


def locate(tx: Transaction, checkout: Checkout) -> Place:
    """Look a checkout up, recording it and its project if they are new."""
    identity, *weaker = checkout.identities
    root_key = checkout.key(checkout.root)
    if not (row := tx.one("projects.checkout", root_key=root_key, identity=identity)):
        project_id = _id_for(identity)
        tx.run("projects.add", id=project_id, identity=identity, name=_name_for(identity))
        for former in weaker:
            if (old := tx.one("projects.by_identity", identity=former)) and old["id"] != project_id:
                _absorb(tx, old["id"], project_id)
        tx.run(
            "projects.put_checkout",
            id=new_id(),
            project_id=project_id,
            root=storable(checkout.root),
            root_key=root_key,
        )
        row = tx.one("projects.checkout", root_key=root_key, identity=identity)
    return Place(**row)


def _id_for(identity: str) -> str:
    if identity.startswith(DECLARED):
        return f"id-{identity.removeprefix(DECLARED)}"  # not hex, so never equal to a derived id

    import hashlib

    return hashlib.sha256(identity.encode()).hexdigest()[:12]


def _name_for(identity: str) -> str:
    return identity.removeprefix(DECLARED).replace("\\", "/").rpartition("/")[2] or identity


def _absorb(tx: Transaction, old: str, new: str) -> None:
    """Keep a project's history when it gains a remote or a declared id."""
    tx.run("projects.rename_namesakes", old=old, new=new)
    seq = log.append(tx, "project.merged", new, None, detail=old)
    for table in _HISTORY:
        tx.run(f"projects.move_{table}", old=old, new=new, seq=seq)
    tx.run("projects.remove", old=old)
