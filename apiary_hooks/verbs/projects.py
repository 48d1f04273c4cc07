"""Projects by id, for callers that have no working directory."""

import os
from collections.abc import Callable, Sequence

from typing_extensions import TypedDict

from apiary_hooks.db.store import Store, Transaction
from apiary_hooks.errors import NotFoundError
from apiary_hooks.knowledge.memory.keyrings import Keyring
from apiary_hooks.team import leases
from apiary_hooks.team.leases import Slot
from apiary_hooks.team.projects import Place
from apiary_hooks.verbs import views
from apiary_hooks.verbs.context import Caller, Context
from apiary_hooks.workspace import checkout
from apiary_hooks.workspace.checkout import Checkout
from apiary_hooks.workspace.targets import Target


class ProjectView(TypedDict):
    id: str
    name: str
    active_at: str


class CheckoutView(TypedDict):
    id: str
    root: str
    present: bool


class _Placed(Context):
    def slots(self, tx: Transaction, found: Sequence[Target]) -> tuple[list[Slot], str]:
        """Its checkout may be one that nothing here could identify."""
        return leases.slots_for(tx, found, self.place), self.lease_scope(found)


def listing(store: Store) -> list[ProjectView]:
    with store.read() as tx:
        return [
            {"id": row["id"], "name": row["name"], "active_at": views.iso(row["active_at"])}
            for row in tx.all("projects.all")
            if tx.access.allows(row["id"])
        ]


def checkouts(store: Store, project_id: str) -> list[CheckoutView]:
    """Those that are there to be read come first, and among them the one last worked in."""
    with store.read() as tx:
        return _checkouts(tx, project_id)


def _checkouts(tx: Transaction, project_id: str) -> list[CheckoutView]:
    rows = tx.all("projects.checkouts", project_id=project_id)
    found: list[CheckoutView] = [
        {
            "id": x["id"],
            "root": x["root"],
            "present": bool(x["is_here"]) and os.path.isdir(x["root"]),
        }
        for x in rows
    ]
    return sorted(found, key=lambda view: not view["present"])


def context_for(
    store: Store,
    project_id: str,
    checkout_id: str | None,
    *,
    name: str,
    keyring: Keyring,
    warn: Callable[[str], None],
    require_person: Callable[[str, str], None] = Caller.require_person,
) -> Context:
    store.access.require(project_id)
    with store.read() as tx:
        project = tx.one("projects.name", id=project_id)
        known = [x for x in _checkouts(tx, project_id) if checkout_id in (None, x["id"])]
    if not project:
        raise NotFoundError(f"There is no project {project_id!r:.40}. /api/projects lists them.")
    if checkout_id and not known:
        raise NotFoundError(f"The project has no checkout {checkout_id!r:.40}. Leave that out.")
    chosen = known[0] if known else CheckoutView(id=_any_checkout(store), root="", present=False)
    here = checkout.around(chosen["root"]) if chosen["present"] else _absent(chosen["root"])
    place = Place(project_id=project_id, project_name=project["name"], checkout_id=chosen["id"])
    caller = Caller(lambda: name, here.root, here, False, warn, True, require_person)
    return _Placed(store, caller, place, keyring)


def _any_checkout(store: Store) -> str:
    """Whoever writes is seated somewhere, even in a project whose folder went to another."""
    with store.read() as tx:
        return str(tx.one("projects.any_checkout")["id"])


def _absent(root: str) -> Checkout:
    return Checkout(
        root=root,
        main_root=root,
        identities=[],
        repository="",
        is_git=False,
        branch=None,
        ignores_case=False,
        problems=[],
        is_present=False,
    )
