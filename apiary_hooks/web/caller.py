"""Who sends a request, by their token."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Annotated

from fastapi import Depends, Request

from apiary_hooks import names
from apiary_hooks.db.access import Access
from apiary_hooks.db.store import Store
from apiary_hooks.errors import ForbiddenError
from apiary_hooks.hub.tokens import Token
from apiary_hooks.verbs import projects
from apiary_hooks.verbs.context import Context
from apiary_hooks.web.site import ServerState


@dataclass
class HttpCall:
    site: ServerState
    store: Store
    token: Token
    project_id: str
    warnings: list[str] = field(default_factory=list)

    @property
    def is_person(self) -> bool:
        return self.token.role == "person"

    def in_project(self, project_id: str) -> "HttpCall":
        return replace(self, project_id=project_id)

    def context(self, checkout_id: str | None = None) -> Context:
        ctx = projects.context_for(
            self.store,
            self.project_id,
            checkout_id or None,
            name=names.PERSON if self.is_person else self.token.name,
            keyring=self.site.keys,
            warn=self.warnings.append,
            require_person=self.require_person,
        )
        if self.store.is_local:  # or else no process of an agent can be seen from here
            ctx.end_absent_agents()
        return ctx

    def require_person(self, action: str, instead: str = "") -> None:
        if not self.is_person:
            raise ForbiddenError(f"Only the person can {action}, and this is an agent's token.")


def _call_of(request: Request) -> Iterator[HttpCall]:
    site, token = request.state.site, request.state.token
    with site.stores.lent(token.access if token else Access()) as store:
        yield HttpCall(site, store, token, "")


CurrentCall = Annotated[HttpCall, Depends(_call_of, scope="function")]
