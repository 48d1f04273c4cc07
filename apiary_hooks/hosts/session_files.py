"""The small identity file that the hook leaves for each live agent.

Commands in the agent's shell find out from it who they are, even in a sandbox that cannot open
the store.
"""

from __future__ import annotations

import os

from apiary_hooks import home
from apiary_hooks.formats import quick_json, small_file
from apiary_hooks.record import Record

_MAX_BYTES = 64 * 1024  # two paths of the longest, each character escaped


class SessionFile(Record):
    name: str
    host: str
    session: str
    parent: str | None  # the session of the agent that started it
    project_id: str
    root: str
    cwd: str = ""
    process: str | None
    process_shared: bool
    inherited: list[list[str]]  # [host, session] of the agents whose variables its host inherited
    in_shell: bool  # it is running a shell command
    calling: bool  # and that command names apiary
    hub: str = ""  # the address of the one that its hooks use
    is_attended: bool = False  # someone is at its host's prompt
    # The checkout of its last hook, and where HEAD was there.
    last_root: str = ""
    branch: str | None = None
    head: str = ""


def read(host: str, session: str) -> SessionFile | None:
    return _read(_file(host, session))


def read_all() -> list[SessionFile]:
    folder = home.path("badges")
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    found = (_read(os.path.join(folder, name)) for name in names if name.endswith(".json"))
    return [x for x in found if x]


def write(session_file: SessionFile) -> None:
    home.publish(
        _file(session_file.host, session_file.session),
        quick_json.dumps(vars(session_file)).encode(),
    )


def remove(host: str, session: str) -> None:
    home.discard(_file(host, session))


def _file(host: str, session: str) -> str:
    return home.path("badges", f"{home.file_name(host)}.{home.file_name(session)}.json")


def _read(file: str) -> SessionFile | None:
    try:
        session_file = SessionFile(**quick_json.loads(small_file.read(file, _MAX_BYTES)))
    except (OSError, TypeError, ValueError):
        return None
    return (
        session_file
        if all(hasattr(session_file, field) for field in SessionFile.__annotations__)
        else None
    )
