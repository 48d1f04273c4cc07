"""Has a hub run one verb."""

from collections.abc import Callable
from typing import Any

from apiary_hooks import settings
from apiary_hooks.db.store import Store, new_id
from apiary_hooks.errors import StoreError, UnreachableError
from apiary_hooks.hosts.caller import UnidentifiedError
from apiary_hooks.hosts.session_files import SessionFile
from apiary_hooks.hub import client, links, messages
from apiary_hooks.hub.client import UnansweredError
from apiary_hooks.hub.exchange import Exchange
from apiary_hooks.hub.links import Link
from apiary_hooks.hub.messages import RPC_PATH, Backlog, CallerId, HubAnswer, RpcCall, RpcRequest
from apiary_hooks.workspace.checkout import Checkout

TIMEOUT = 30

_BACK_WITHIN = 3  # seconds


def greet(link: Link, checkout: Checkout, timeout: float = TIMEOUT) -> dict[str, Any]:
    """What the hub says of the token and the project. It needs no local store."""
    call = RpcCall(new_id(), "hub.hello", {}, "", checkout, "checkout")
    body = messages.pack(RpcRequest(call, Backlog()), link.machine, checkout.identities[0])
    return dict(client.post(link, RPC_PATH, body, timeout)["result"])


class OutgoingCall:
    def __init__(
        self,
        store: Store,
        link: Link,
        checkout: Checkout,
        identify: Callable[[], SessionFile | str],
        verb: str,
        arguments: dict[str, Any],
    ) -> None:
        who, in_force = _who(identify), settings.load(checkout.policy_roots)
        rules = in_force.values["lease_scope"], in_force.shared_files
        self.message = RpcCall(new_id() + new_id(), verb, arguments, who, checkout, *rules)
        self.exchange = Exchange(store, link, checkout, who if isinstance(who, CallerId) else None)
        self._link = link

    def send(self, warn: Callable[[str], None], *, may_queue: bool) -> HubAnswer:
        if may_queue and links.has_just_failed(self._link):
            try:  # what was never sent to a frozen hub can be queued
                greet(self._link, self.message.checkout, _BACK_WITHIN)
            except UnansweredError as error:
                raise UnreachableError(f"The hub {self._link.url} does not answer.") from error
        answer = self._post(RpcRequest(self.message, self.exchange.gather(with_memories=True)))
        for warning in answer.get("warnings", ()):
            warn(warning)
        try:
            self.exchange.settle(answer)
        except (OSError, StoreError) as error:  # the hub has acted, so this is no failure
            warn(f"The local copy of that is behind. {error}")
        return answer

    def _post(self, request: RpcRequest) -> HubAnswer:
        """A dropped connection is tried once more, which the call's key makes safe."""
        try:
            return self.exchange.send(RPC_PATH, request, TIMEOUT)
        except UnansweredError as error:
            if error.timed_out:
                raise
            try:
                return self.exchange.send(RPC_PATH, request, TIMEOUT)
            except UnreachableError:
                raise error from None


def _who(identify: Callable[[], SessionFile | str]) -> CallerId | str:
    try:
        who = identify()
    except UnidentifiedError as error:
        return error.reason
    if isinstance(who, SessionFile):
        return CallerId(who.name, who.host, who.session, who.parent)
    return CallerId(who)
