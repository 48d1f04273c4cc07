"""The small identity file that the hook leaves for each live agent.

Commands in the agent's shell find out from it who they are, even in a sandbox that cannot open
the store.
"""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path

from apiary_hooks import home
from apiary_hooks.formats.records import build


@dataclass(kw_only=True)
class SessionFile:
    """An agent as its last hook left it."""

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
    main: str = ""  # the main branch's commit, for an agent in a linked worktree
    # The process at whose terminal the person sees it, or several if that is not known.
    terminals: list[str] = field(default_factory=list)
    state: str = "idle"  # or working, or asking
    state_since: float = 0
    prompted_at: float = 0  # or when it began

    @property
    def is_watched(self) -> bool:
        """By the waker. Nobody would see a headless session wake, or be told that it waits."""
        return bool(self.terminals) and not self.parent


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
        json.dumps(vars(session_file)).encode(),
    )


def remove(host: str, session: str) -> None:
    home.discard(_file(host, session))


def _file(host: str, session: str) -> str:
    return home.path("badges", f"{home.file_name(host)}.{home.file_name(session)}.json")


def _read(file: str) -> SessionFile | None:
    try:
        return build(SessionFile, json.loads(Path(file).read_bytes()))
    except (AttributeError, OSError, TypeError, ValueError):
        return None
