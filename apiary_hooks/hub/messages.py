"""What a client and a hub send each other. No prompt, content of a file or process id is in it."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

from apiary_hooks.errors import InputError
from apiary_hooks.guard.work import Work
from apiary_hooks.session.report import Report
from apiary_hooks.team.agents import BY_NAME
from apiary_hooks.workspace.checkout import Checkout
from apiary_hooks.workspace.targets import Target

PROTOCOL = 2  # raised only when a release can no longer work with an earlier one
PROTOCOL_HEADER, VERSION_HEADER = "Apiary-Protocol", "Apiary-Version"
RPC_PATH, EVENT_PATH = "/api/hub/errand", "/api/hub/event"


@dataclass
class CallerId:
    name: str  # of a session, only a wish: the hub gives out the names
    host: str = ""  # none, for a caller that goes by its name alone
    session: str = ""
    parent: str | None = None  # its session

    def __post_init__(self) -> None:
        if self.host:
            check_host(self.host)


@dataclass
class RpcCall:
    """One call of a verb. Queued ones are stored as JSON, so its fields keep their names."""

    key: str  # a write is applied once, however often it arrives
    operation: str
    arguments: dict[str, Any]
    who: CallerId | str  # or why that cannot be told
    checkout: Checkout
    lease_scope: str
    shared_files: list[str] = field(default_factory=list)


@dataclass
class LocalEvent:
    """An event of the client's own log."""

    seq: int
    at: float
    kind: str
    who: CallerId
    other: str | None
    detail: str | None
    lease: tuple[Target, Literal["edit", "turn", "timed"], float] | None = (
        None  # with its term and the seconds left
    )


@dataclass
class MemoryCursor:
    """Where a copy of confirmed memory ends."""

    store: str = ""
    revision: int = 0
    id: str = ""


@dataclass
class Backlog:
    """What rides along with any request, so that nothing needs one of its own."""

    origin: str = ""  # the id of the client's store
    events: list[LocalEvent] = field(default_factory=list)
    notices: dict[str, str] = field(default_factory=dict)  # for the caller, by topic
    calls: list[RpcCall] = field(default_factory=list)  # queued in an outage
    copied: MemoryCursor | None = None


@dataclass
class RpcRequest:
    call: RpcCall
    backlog: Backlog


@dataclass
class EventRequest:
    report: Report
    who: CallerId | None  # if the client knows the session
    backlog: Backlog


class HubAnswer(TypedDict, total=False):
    result: Any
    warnings: list[str]
    agent: dict[str, Any]  # the caller and its leases, as they now stand
    leases: list[dict[str, Any]]
    settled: dict[str, str | None]  # queued calls by key, each with any refusal
    memories: dict[str, Any]
    is_own_store: bool  # the hub serves the client's very store, and so did nothing


def check_host(host: str) -> None:
    """Briefings show it as it is."""
    if host in BY_NAME or not re.fullmatch(r"[\w.-]{1,40}", host):
        raise InputError(f"{host!r:.40} cannot name a host on a hub. Rename that dialect.")


def pack(message: object, machine: str = "", identity: str = "") -> bytes:
    """`identity` is that of the one project whose checkouts may be named."""

    def plain(value: Any) -> Any:
        if isinstance(value, Checkout):
            return _travelling(value, machine, identity)
        if isinstance(value, bytes):  # from a table that is being imported
            return value.decode(errors="replace")
        return {} if isinstance(value, Work) else vars(value)

    return json.dumps(message, default=plain, ensure_ascii=False).encode(errors="replace")


def _travelling(checkout: Checkout, machine: str, identity: str) -> dict[str, Any]:
    if checkout.identities[0] != identity:
        raise InputError(f"{checkout.root} is another project than the hub's. Run this there.")
    own = {"root": f"{machine}:{checkout.root}", "identities": checkout.shared_identities}
    return vars(checkout) | own | {"main_root": "", "problems": []}
