"""Finds the events of a batch that can be decided side by side.

No two of them claim one path, act for one agent or replay one backlog. They do see part of each
other's work, so a piece of news may be told twice, or an offer start with the next batch.
"""

from collections.abc import Iterator, Sequence

from apiary_hooks.db.store import Transaction
from apiary_hooks.hub.messages import EventRequest
from apiary_hooks.team import patterns, projects
from apiary_hooks.team.leases import Slot

_ROUTINE = ("prompt", "before_tool", "after_tool", "tool_failed", "turn_end")
_ONLY_LOGGED = ("change.", "work.")


class _Paths:
    """Each is a kind and a key."""

    def __init__(self) -> None:
        self._all: set[tuple[str, str]] = set()
        self._wide: set[tuple[str, str]] = set()

    def add(self, paths: set[tuple[str, str]]) -> None:
        self._all |= paths
        self._wide |= {path for path in paths if path[0] != "file"}

    def may_meet(self, paths: set[tuple[str, str]]) -> bool:
        return any(
            path[0] != "file"
            or path in self._all
            or any(patterns.overlap(*path, *x) for x in self._wide)
            for path in paths
        )


def groups(
    tx: Transaction, messages: Sequence[EventRequest], awaited: Sequence[Slot]
) -> Iterator[list[int]]:
    """Runs of their positions. `awaited` is what agents queue for."""
    paths = _Paths()
    paths.add({(slot.kind, slot.path_key) for slot in awaited})
    group: list[int] = []
    taken: set[str] = set()
    is_closed = False
    for at, message in enumerate(messages):
        named = (*message.report.targets, *message.report.spent)
        own = {(target.kind, target.checkout.key(target.path)) for target in named}
        is_alone = paths.may_meet(own) or not _is_routine(tx, message)
        if group and (is_alone or is_closed or taken & _parties(message)):
            yield group
            group, taken = [], set()
        group.append(at)
        taken |= _parties(message)
        paths.add(own)  # later ones may find it held, or queued for
        is_closed = is_alone
    yield group


def _is_routine(tx: Transaction, message: EventRequest) -> bool:
    """Whether it concerns only its own agent and the paths that it names."""
    report, who = message.report, message.who
    checkouts = [report.checkout, *(x.checkout for x in (*report.targets, *report.touched))]
    return (
        report.moment in _ROUTINE
        and who is not None
        and (who.host, who.session) == (report.host, report.session)
        and all(x.kind.startswith(_ONLY_LOGGED) and not x.lease for x in message.backlog.events)
        and all(projects.was_looked_up(tx, checkout) for checkout in checkouts)
    )


def _parties(message: EventRequest) -> set[str]:
    """Its agent, that one's parent, and the machine's store if it carries any of its log."""
    report, backlog = message.report, message.backlog
    origin = backlog.origin[:40] if backlog.events else None
    return {x for x in (report.session, report.parent_session, origin) if x}
