"""The facts that cost time to gather. Each joins what the store knows to what the machine shows."""

from __future__ import annotations

from apiary_hooks import tickets
from apiary_hooks.coordination import agents
from apiary_hooks.journal import calls
from apiary_hooks.workspace import badges, processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from apiary_hooks.coordination.report import Report
    from apiary_hooks.db.store import Store


def take_census(store: Store, *, confined: bool = False) -> None:
    """End the agents whose hosts are gone, or that have been silent too long.

    A `confined` caller may be in a sandbox, so it takes a process that it cannot see for alive.
    """
    with store.read() as tx:
        alive = {token: processes.is_alive(token) for token in agents.host_processes(tx)}
        if confined:
            alive = {token: seen is not False for token, seen in alive.items()}
        if not agents.absent(tx, alive):
            return  # without having queued for the write lock
    with store.write() as tx:
        for agent, reason in agents.absent(tx, alive):
            for ended in agents.end(tx, agent, reason):
                badges.remove(ended.host, ended.session)
                tickets.withdraw_all(ended.host, ended.session)
                calls.abandon(ended.host, ended.session)


def check_overwritten(store: Store, report: Report, deadline: float) -> None:
    """The hook before an edit takes no look, and a peer's lines may be committed by now."""
    for file in report.work.overwrites if report.work and not report.by_shell else ():
        from apiary_hooks.journal import recording

        recording.glance(store, file.checkout, deadline, [file.path])
        file.was_looked_at = True
