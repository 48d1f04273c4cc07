"""The facts that cost time to gather. Each joins what the store knows to what the machine shows."""

from apiary_hooks.db.store import Store
from apiary_hooks.hosts import session_files
from apiary_hooks.journal import calls, recording
from apiary_hooks.session import call_markers
from apiary_hooks.session.report import Report
from apiary_hooks.team import presence
from apiary_hooks.workspace import processes


def end_absent_agents(store: Store, *, confined: bool = False) -> None:
    """End the agents whose hosts are gone, or that have been silent too long.

    A `confined` caller may be in a sandbox, so it takes a process that it cannot see for alive.
    """
    with store.read() as tx:
        alive = {token: processes.is_alive(token) for token in presence.host_processes(tx)}
        if confined:
            alive = {token: seen is not False for token, seen in alive.items()}
        if not presence.absent(tx, alive):
            return  # without having queued for the write lock
    with store.write() as tx:
        for agent, reason in presence.absent(tx, alive):
            for ended in presence.end(tx, agent, reason):
                session_files.remove(ended.host, ended.session)
                call_markers.withdraw_all(ended.host, ended.session)
                calls.abandon(ended.host, ended.session)


def check_overwritten(store: Store, report: Report, deadline: float) -> None:
    """The hook before an edit takes no look, and a peer's lines may be committed by now."""
    for file in report.work.overwrites if report.work and not report.by_shell else ():
        recording.quick_look(store, file.checkout, deadline, [file.path])
        file.was_looked_at = True
