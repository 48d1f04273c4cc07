"""Tool calls that are under way, so that whoever looks at a file can tell who changed it.

Each is a file, since the hook before an edit must leave one even while the store is locked.
"""

import marshal
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from apiary_hooks import home
from apiary_hooks.formats.records import build
from apiary_hooks.journal import snapshots

UNSEEN = ""  # in place of a state

_SEEN = "-seen"


@dataclass(kw_only=True)
class PendingCall:
    """One call, in one checkout. Paths are from its root. Marshal can write all the fields."""

    name: str  # of its file
    root: str
    host: str
    session: str
    text: str  # the tool's name, or the command
    is_shell: bool
    began_at: float
    states: dict[str, str]  # of the files that it names, as they were before it
    folders: list[str]  # that it names
    whole: list[str]  # files that it replaces
    removes: list[str]
    # Of an edit. Until git has said that a file is not ignored, its former content waits here.
    contents: dict[str, bytes]
    intents: dict[str, Any]
    was_let_through: bool = False  # noted only if an intent is unknown
    # Of a command.
    may_write: bool = False  # files that it does not name
    git_verbs: Sequence[str] = ()  # with the second word of a `stash`
    discards: bool = False
    head: str = ""
    staged: dict[str, tuple[str, str]]  # the blob in the index and in HEAD, by path
    stashes: Sequence[str] = ()
    secrets: Sequence[str] = ()  # ignored ones, which a commit that it fetches may replace
    missed_its_start: bool = False  # the look before it did not finish
    listed: Sequence[str] | None = None  # the files that the host says it changed
    # Set once it is over.
    ended_at: float = 0
    turn: int = 0
    is_abandoned: bool = False  # the person refused it, or cut it short

    @property
    def id(self) -> str:
        return f"{self.name.split('.')[2][:12]}-{self.began_at:.4f}"

    @property
    def is_over(self) -> bool:
        return bool(self.ended_at) or self.is_abandoned

    def makes_folder_of(self, path: str) -> bool:
        """As `mv src lib` does: before it ran, nothing told that `lib` would be a folder."""
        parents = (path[:at] for at, character in enumerate(path) if character == "/")
        return any(self.states.get(parent) == snapshots.ABSENT for parent in parents)

    def names(self, path: str) -> bool:
        return path in self.states or any(path.startswith(folder) for folder in self.folders)


def new(root: str, host: str, session: str, key: str, text: str, *, is_shell: bool) -> PendingCall:
    """`key` is the same in the hooks before and after one call."""
    return PendingCall(
        name=f"{_tag(root)}.{_tag(f'{host} {session}')}.{_tag(key)}",
        root=root,
        host=host,
        session=session,
        text=text,
        is_shell=is_shell,
        began_at=time.time(),
        states={},
        folders=[],
        whole=[],
        removes=[],
        contents={},
        intents={},
        staged={},
    )


def save(call: PendingCall) -> None:
    home.publish(file_of(call.name), marshal.dumps(vars(call)))


def set_aside(call: PendingCall) -> None:
    """Keep a finished call for a later look, out of the way of the same call made again."""
    name, call.name = call.name, f"{call.name}.{call.ended_at:.0f}"
    save(call)
    if os.path.exists(file_of(name + _SEEN)):
        os.replace(file_of(name + _SEEN), file_of(call.name + _SEEN))
    home.discard(file_of(name))


def abandon(host: str, session: str) -> None:
    """Their agent has ended. The next look still learns from them what it can, and removes them."""
    for call in (call for call in of_session(host, session) if not call.is_over):
        call.is_abandoned = True
        save(call)


def remove(call: PendingCall) -> None:
    home.discard(file_of(call.name))
    home.discard(file_of(call.name + _SEEN))


def load(name: str) -> PendingCall | None:
    try:
        return build(PendingCall, _read(name))
    except (AttributeError, TypeError):  # gone, or of another release
        return None


def in_checkout(root: str) -> list[PendingCall]:
    """Oldest first."""
    return _matching(0, _tag(root))


def everywhere() -> list[PendingCall]:
    return _matching(0, "")


def of_session(host: str, session: str, key: str | None = None) -> list[PendingCall]:
    return _matching(1, _tag(f"{host} {session}"), _tag(key) if key else "")


def observations(call: PendingCall) -> list[tuple[float, str, str]]:
    """When, which path and what state: the saves that a watcher saw while the call waited."""
    return _read(call.name + _SEEN) or []


def save_observations(call: PendingCall, seen: list[tuple[float, str, str]]) -> None:
    home.publish(file_of(call.name + _SEEN), marshal.dumps(seen))


def file_of(name: str) -> str:
    return home.path("watches", name)


def _matching(part: int, tag: str, ending: str = "") -> list[PendingCall]:
    try:
        names = os.listdir(home.path("watches"))
    except FileNotFoundError:
        return []
    ours = (name for name in names if name.count(".") >= 2)
    wanted = (x for x in ours if x.split(".")[part].startswith(tag) and x.endswith(ending))
    found = (load(name) for name in wanted if not name.endswith((_SEEN, ".tmp")))
    return sorted(filter(None, found), key=lambda call: call.began_at)


def _read(name: str) -> Any:
    try:
        with open(file_of(name), "rb") as stream:
            return marshal.loads(stream.read())
    except (OSError, EOFError, ValueError):  # over just now, or cut off by a crash
        return None


def _tag(text: str) -> str:
    return snapshots.digest(text.encode(errors="replace"))[:20]
