"""The sessions that are open on this machine: how each stands, and the way to wake it."""

import json
import os
import subprocess
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from apiary_hooks import home
from apiary_hooks.hook import events, handler
from apiary_hooks.hook.reply import Reply
from apiary_hooks.hosts import catalog, config_files, inbox, session_files
from apiary_hooks.hosts.model import Dialect, Wake
from apiary_hooks.hosts.session_files import SessionFile
from apiary_hooks.hosts.shapes import fill
from apiary_hooks.team import waking
from apiary_hooks.workspace import processes, terminals

_SETTLES = 0.7  # seconds, within which a host's hook would have told the same
_COMMAND_TAKES = 15


class OpenSession(NamedTuple):
    host: str
    session: str
    name: str
    root: str
    process: str  # the token of its terminal's, or else of its host's
    can_wake: bool


def look() -> list[OpenSession]:
    """On the way, it tells the hook what the hosts have not: an exit, an Esc, an approval."""
    watched = [x for x in session_files.read_all() if x.is_watched]
    found = []
    for file in (x for x in watched if x.host in catalog.names()):
        dialect, own = catalog.load(file.host), file.terminals or [file.process or ""]
        alive = [processes.is_alive(token) for token in own]
        if not any(alive):
            if None not in alive:
                _tell_hook(dialect, file, events.LEFT)
            continue
        _follow_status(dialect, file, processes.pid_of(own[0]))
        # The person has gone on to another session in its terminal, or may have closed that.
        is_left = not all(alive) or any(_replaces(other, file) for other in watched)
        can_wake = not is_left and _is_reachable(dialect.wake, own[0])
        found.append(OpenSession(file.host, file.session, file.name, file.root, own[0], can_wake))
    return found


def wake(session: OpenSession) -> None:
    """Only a prompt's hook shows that it arrived, so a failure here is noticed there."""
    way = catalog.load(session.host).wake
    assert way
    now = datetime.now().astimezone().time().isoformat("milliseconds")
    line = f"{waking.LINE} ({now})"  # a host may drop a text that repeats
    if way.by == "inbox":
        inbox.send(processes.pid_of(session.process), line)
    elif way.by == "plugin":
        home.publish(home.path("wakes", f"{home.file_name(session.session)}.wake"), line.encode())
    elif terminal := terminals.describe(session.process):
        words = fill(list(way.arguments), {"$session": session.session, "$text": line})
        with suppress(subprocess.TimeoutExpired):
            command = [terminal.program, *words]
            subprocess.run(command, env=terminal.environment, timeout=_COMMAND_TAKES)


def _is_reachable(way: Wake | None, process: str) -> bool:
    if way and way.by == "inbox":
        return os.name == "posix" and inbox.send(processes.pid_of(process))
    return way is not None


def _replaces(other: SessionFile, file: SessionFile) -> bool:
    is_same_terminal = len(file.terminals) == 1 and other.terminals == file.terminals
    return is_same_terminal and other.prompted_at > file.prompted_at


def _follow_status(dialect: Dialect, file: SessionFile, pid: int) -> None:
    if not (how := dialect.status_file) or file.state == "idle":
        return
    with suppress(OSError, ValueError, KeyError):
        path = Path(config_files.user_file(dialect, how), f"{pid}.json")
        changed_at, status = path.stat().st_mtime, json.loads(path.read_bytes())[how.field]
        if file.state_since < changed_at < time.time() - _SETTLES:
            if status == how.idle:
                _tell_hook(dialect, file, events.INTERRUPTED)
            elif status == how.working and file.state == "asking":
                _tell_hook(dialect, file, events.ANSWERED)


def _tell_hook(dialect: Dialect, file: SessionFile, event: str) -> None:
    cwd = file.cwd if os.path.isdir(file.cwd) else file.root
    payload = json.dumps(dialect.payload_for(event, file.session, cwd)).encode()
    reply = Reply(lambda _: None, time.monotonic())
    with handler.open_store() as store:
        reply.guarding(lambda: handler.handle(reply, [file.host, event], payload, 0, lambda: store))
    if event == events.LEFT:  # even if the store had no such agent
        session_files.remove(file.host, file.session)
