"""Starts the work that outlasts a hook. Each such process ends by itself when that is done."""

from apiary_hooks.journal.calls import PendingCall
from apiary_hooks.workspace import detached


def finish_later(root: str) -> None:
    """Record the files of a checkout that a hook had no time for."""
    detached.start("journal.catching_up", root)


def watch(call: PendingCall, host_process: str | None) -> None:
    """Keep what is saved while a discarding command waits for approval."""
    detached.start("journal.watcher", call.name, call.id, host_process or "")
