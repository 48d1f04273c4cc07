"""Projects and their checkouts."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

from apiary_hooks.db import log
from apiary_hooks.db.store import Store, Transaction, new_id
from apiary_hooks.formats.records import build
from apiary_hooks.text import storable
from apiary_hooks.workspace.checkout import DECLARED, Checkout

_HISTORY = (
    "checkouts",
    "agents",
    "leases",
    "waits",
    "synced_files",
    "cards",
    "tasks",
    "plans",
    "decisions",
    "imports",
    "collections",
    "memories",
    "events",
    "webhooks",
    "outbox",
    "links",
)


@dataclass
class Place:
    """A checkout as the store knows it."""

    project_id: str
    project_name: str
    checkout_id: str


def known(tx: Transaction, checkout: Checkout) -> Place | None:
    key = _full_key(checkout)
    if not (
        row := tx.places.get(name := tuple(key.values())) or tx.one("projects.checkout", **key)
    ):
        return None
    tx.places[name] = row
    tx.access.require(row["project_id"])
    return build(Place, row)


def look_up(tx: Transaction, checkouts: Iterable[Checkout]) -> None:
    """Several at once, so that `known` need not ask for each."""
    keys = {tuple(key.values()): key for key in map(_full_key, checkouts)}
    asked = {name: tx.ask("projects.checkout", **key) for name, key in keys.items()}
    tx.places |= {name: row for name, rows in asked.items() for row in rows()}


def was_looked_up(tx: Transaction, checkout: Checkout) -> bool:
    return tuple(_full_key(checkout).values()) in tx.places


def root_of(tx: Transaction, checkout_id: str) -> str:
    if checkout_id not in tx.places:
        tx.places[checkout_id] = tx.one("projects.root", checkout_id=checkout_id)
    return str(tx.places[checkout_id]["root"])


def find(store: Store, checkout: Checkout) -> Place:
    """As `locate`, without taking the write lock for a checkout that is known."""
    with store.read() as tx:
        if place := known(tx, checkout):
            return place
    with store.write() as tx:
        return locate(tx, checkout)


def locate(tx: Transaction, checkout: Checkout) -> Place:
    """Look a checkout up, recording it and its project if they are new."""
    if place := known(tx, checkout):
        return place
    tx.places.clear()  # others may be about to change project
    project_id, key = _project_for(tx, checkout), _key(checkout)
    root = storable(checkout.root)
    put = tx.one("projects.put_checkout", id=new_id(), project_id=project_id, root=root, **key)
    tx.run("projects.bring_leases", checkout_id=put["id"], new=project_id)
    tx.run("projects.bring_agents", checkout_id=put["id"], new=project_id)
    return build(Place, tx.one("projects.checkout", identity=checkout.identities[0], **key))


def import_salt(tx: Transaction, project_id: str, source: str) -> str:
    """The same for each import of one source into one project, whatever that is later called."""
    key = {"source": source, "project_id": project_id}
    if not tx.one("projects.import_salt", **key):
        tx.run("projects.add_import", salt=f"{project_id} {source}", **key)
    return str(tx.one("projects.import_salt", **key)["salt"])


def _full_key(checkout: Checkout) -> dict[str, str | None]:
    return {"identity": checkout.identities[0], **_key(checkout)}


def _key(checkout: Checkout) -> dict[str, str | None]:
    where = {"machine": checkout.machine, "repository": checkout.repository}
    return where | {"root_key": checkout.key(checkout.root)}


def _project_for(tx: Transaction, checkout: Checkout) -> str:
    """The project of a checkout, given the history that it has under any former identity."""
    identity, *weaker = checkout.identities
    if alias := tx.one("projects.by_alias", identity=identity):
        tx.access.require(alias["project_id"])
        return str(alias["project_id"])
    tx.access.require(project_id := id_for(identity))
    tx.run("projects.add", id=project_id, identity=identity, name=_name_for(identity))
    former = [row for other in weaker for row in tx.all("projects.by_identity", identity=other)]
    if checkout.repository and not checkout.machine:  # its remote was changed, or its folder moved
        former += tx.all("projects.only_of_repository", repository=checkout.repository)
    for old in {row["id"] for row in former if not row["identity"].startswith(DECLARED)}:
        if old != project_id:
            tx.access.require(old)
            _absorb(tx, old, project_id)
    # A limited token must not draw to its project those who come for another.
    if identity.startswith(DECLARED) and weaker and tx.access.allows(id_for(weaker[0])):
        tx.run("projects.put_alias", identity=weaker[0], project_id=project_id)
    return project_id


def id_for(identity: str) -> str:
    if identity.startswith(DECLARED):
        return f"id-{identity.removeprefix(DECLARED)}"  # not hex, so never equal to a derived id

    return hashlib.sha256(identity.encode()).hexdigest()[:12]


def _name_for(identity: str) -> str:
    return identity.removeprefix(DECLARED).replace("\\", "/").rpartition("/")[2] or identity


def _absorb(tx: Transaction, old: str, new: str) -> None:
    tx.run("projects.rename_namesakes", old=old, new=new)
    seq = log.append_numbered(tx, "project.merged", new, None, detail=old)
    for table in _HISTORY:
        tx.run(f"projects.move_{table}", old=old, new=new, seq=seq)
    tx.run("projects.remove", old=old)
