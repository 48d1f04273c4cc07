"""Creating, listing and revoking tokens: at the server's own terminal, or through a hub."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from apiary_hooks import tokens
from apiary_hooks.api import views
from apiary_hooks.api.operation import Outage, operation
from apiary_hooks.api.views import View
from apiary_hooks.api.visit import Visit
from apiary_hooks.coordination import names
from apiary_hooks.db.store import Store
from apiary_hooks.errors import ForbiddenError
from apiary_hooks.tokens import Token


@dataclass
class Order:
    verb: Literal["create", "list", "revoke"]
    name: str = ""
    role: Literal["agent", "person"] = "agent"
    lasts: int | None = None
    person: str | None = None
    projects: list[str] | None = None


def carry_out(store: Store, order: Order) -> list[View]:
    with store.write() as tx:
        if order.verb == "list":
            return [_view(token) for token in tokens.in_force(tx)]
        if order.verb == "revoke":
            return [_view(tokens.revoke(tx, order.name))]
        made, secret = tokens.create(
            tx, order.name, order.role, order.lasts, person=order.person, projects=order.projects
        )
    return [_view(made) | {"token": secret}]


# Without an idempotency key, since the answer that it keeps would hold the secret.
@operation("tokens.manage", Outage.REFUSE, is_keyed=False)
def on_the_hub(visit: Visit, order: Order) -> list[View]:
    with visit.store.write() as tx:
        is_owner = tx.access.person == names.PERSON and tx.access.projects is None
        if not (is_owner and visit.actor(tx).name == names.PERSON):
            raise ForbiddenError("Only the hub's owner manages its tokens. Ask them.")
    return carry_out(visit.store, order)


def _view(token: Token) -> View:
    return {
        "id": token.id,
        "name": token.name,
        "role": token.role,
        "created": views.iso(token.created_at),
        "expires": views.iso(token.expires_at),
        "person": token.person,
        "projects": token.projects,
    }
