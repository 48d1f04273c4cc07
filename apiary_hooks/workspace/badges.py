"""The small identity file that the hook leaves for each live agent.

Commands in the agent's shell find out from it who they are, even in a sandbox that cannot open
the store.
"""

from __future__ import annotations

import os

from apiary_hooks import home, quick_json, small_file
from apiary_hooks.record import Record

_MAX_BYTES = 64 * 1024  # two paths of the longest, each character escaped


class Badge(Record):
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


def read(host: str, session: str) -> Badge | None:
    return _read(_file(host, session))


def read_all() -> list[Badge]:
    folder = home.path("badges")
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    badges = (_read(os.path.join(folder, name)) for name in names if name.endswith(".json"))
    return [badge for badge in badges if badge]


def write(badge: Badge) -> None:
    home.publish(_file(badge.host, badge.session), quick_json.dumps(vars(badge)).encode())


def remove(host: str, session: str) -> None:
    home.discard(_file(host, session))


def _file(host: str, session: str) -> str:
    return home.path("badges", f"{home.file_name(host)}.{home.file_name(session)}.json")


def _read(file: str) -> Badge | None:
    try:
        badge = Badge(**quick_json.loads(small_file.read(file, _MAX_BYTES)))
    except (OSError, TypeError, ValueError):
        return None
    return badge if all(hasattr(badge, field) for field in Badge.__annotations__) else None
