"""Over HTTP the token says who calls, and the address says in which project."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from apiary_hooks.db.store import Store
from apiary_hooks.errors import InputError
from apiary_hooks.knowledge.memory.keyrings import Keyring
from apiary_hooks.mcp.identity import ToolRequest
from apiary_hooks.verbs import projects
from apiary_hooks.verbs.context import Context


class TokenConnection:
    """Even the person's token acts as an agent of its name, so that no tool confirms anything."""

    named_by = "Your token"

    def __init__(self, http: Any, keyring: Keyring) -> None:
        self._name: str = http.state.token.name
        self._stores, self._access = http.state.site.stores, http.state.token.access
        self._query, self._keyring = http.query_params, keyring

    def own_arguments(self, request: ToolRequest) -> dict[str, Any]:
        return request.arguments

    def identify(self, request: ToolRequest) -> str:
        return self._name

    @contextmanager
    def open_light_context(
        self, request: ToolRequest, warn: Callable[[str], None]
    ) -> Iterator[Context]:
        with self._stores.lent(self._access) as store:
            place = (
                self._query.get("project") or _the_only_project(store),
                self._query.get("checkout"),
            )
            yield projects.context_for(
                store, *place, name=self._name, keyring=self._keyring, warn=warn
            )

    @contextmanager
    def open_context(
        self, request: ToolRequest, warn: Callable[[str], None], preferred_name: str | None
    ) -> Iterator[Context]:
        with self.open_light_context(request, warn) as ctx:
            ctx.end_absent_agents()
            yield ctx


def _the_only_project(store: Store) -> str:
    if len(found := projects.listing(store)) != 1:
        raise InputError(
            "This server's address names no project. Have the person set it to /mcp?project=ID, "
            "with the id that `apiary status` prints."
        )
    return str(found[0]["id"])
