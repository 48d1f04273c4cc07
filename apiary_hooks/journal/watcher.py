"""A background process that keeps what is saved while a discarding command waits for approval.

No hook fires between the approval and the command, so only polling can see such a save.
"""

import os
import sys
import time
from contextlib import suppress

from apiary_hooks.journal import calls, snapshots
from apiary_hooks.journal.calls import PendingCall
from apiary_hooks.journal.on_disk import is_scratch, stat_of
from apiary_hooks.text import real_path
from apiary_hooks.workspace import processes, status
from apiary_hooks.workspace.git import GitError

_LONGEST = 12 * 3600
_TICK, _PAUSE, _PAUSE_WHEN_LEFT, _LEFT_AFTER = 0.05, 0.2, 1.0, 600  # seconds
_REST = 5  # times as long as a round took
_TAKING_UNTRACKED = ("clean", "stash", "worktree")


def main(name: str, call_id: str, host_process: str) -> None:
    # First, or a call that ends just after it is loaded would look unchanged for ever.
    own_file, began = stat_of(calls.file_of(name)), time.monotonic()
    if not (call := calls.load(name)) or call.id != call_id or call.is_over:
        return
    seen: list[tuple[float, str, str]] = []
    signatures: dict[str, str] = {}
    due = began
    while stat_of(calls.file_of(name)) == own_file and (now := time.monotonic()) < began + _LONGEST:
        if now >= due:
            if host_process and processes.is_alive(host_process) is False:
                return
            with suppress(GitError, OSError):  # the command may be at work
                if saves := _new_saves(call, signatures):
                    calls.save_observations(call, seen := seen + saves)
            pause = _PAUSE if now < began + _LEFT_AFTER else _PAUSE_WHEN_LEFT
            due = now + max(pause, _REST * (time.monotonic() - now))
        time.sleep(_TICK)
    if not calls.load(name):
        calls.remove(call)  # observations that were saved a moment too late


def _new_saves(call: PendingCall, signatures: dict[str, str]) -> list[tuple[float, str, str]]:
    takes_untracked = any(verb.startswith(_TAKING_UNTRACKED) for verb in call.git_verbs)
    saves = []
    for path, entry in status.read(call.root, timeout=None).dirty.items():
        is_in_reach = call.git_verbs and (takes_untracked or not entry.is_untracked)
        if (is_in_reach or call.names(path)) and not is_scratch(path):
            stat = stat_of(file := os.path.join(call.root, real_path(path)))
            is_new = signatures.get(path) != stat.signature
            signatures[path] = stat.signature
            if is_new and stat.changed_at > call.began_at - _PAUSE_WHEN_LEFT:
                at, (state, content) = time.time(), snapshots.read(file)
                if content is not None:
                    snapshots.keep(state, content)
                    saves.append((at, path, state))
    return saves


if __name__ == "__main__":
    main(*sys.argv[1:])
