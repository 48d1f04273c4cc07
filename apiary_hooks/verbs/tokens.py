"""Creating, listing and revoking tokens: at the server's own terminal, or through a hub."""

from dataclasses import dataclass
from typing import Literal

from apiary_hooks import names
from apiary_hooks.db.store import Store
from apiary_hooks.errors import ForbiddenError
from apiary_hooks.hub import tokens
from apiary_hooks.hub.tokens import Token
from apiary_hooks.verbs import views
from apiary_hooks.verbs.context import Context
from apiary_hooks.verbs.definition import Outage, verb
from apiary_hooks.verbs.views import View


@dataclass
class TokenRequest:
    verb: Literal["create", "list", "revoke"]
    name: str = ""
    role: Literal["agent", "person"] = "agent"
    lasts: int | None = None
    person: str | None = None
    projects: list[str] | None = None


def carry_out(store: Store, order: TokenRequest) -> list[View]:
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
@verb("tokens.manage", Outage.REFUSE, is_idempotent=False)
def on_the_hub(ctx: Context, order: TokenRequest) -> list[View]:
    with ctx.store.write() as tx:
        is_owner = tx.access.person == names.PERSON and tx.access.projects is None
        if not (is_owner and ctx.actor(tx).name == names.PERSON):
            raise ForbiddenError("Only the hub's owner manages its tokens. Ask them.")
    return carry_out(ctx.store, order)


def _view(token: Token) -> View:
    return {
        "id": token.id,
        "name": token.name,
        "role": token.role,
        "created": views.iso(token.created_at),
        "expires": views.iso_or_none(token.expires_at),
        "person": token.person,
        "projects": token.projects,
    }
