"""What the hook before a tool call leaves for the hook after it."""

from __future__ import annotations

import marshal
import os

from apiary_hooks import home
from apiary_hooks.guard import snapshots
from apiary_hooks.guard.snapshots import ABSENT

_CALLING, _UNTOLD = "calling", "untold"


class Note:
    """Files are real paths. The fields hold only what marshal can write."""

    def __init__(self, named: list[str], *, is_shell: bool = False) -> None:
        self.is_shell = is_shell
        self.named = named  # the files and folders that the call was seen to write
        self.whole: list[str] = []  # those of them that it replaces
        self.states: dict[str, str] = {}  # of the named files
        # Until git has said that an edited file is not ignored, its former content waits here.
        self.contents: dict[str, bytes] = {}
        self.git_verbs: set[str] = set()
        self.git_removes: list[str] = []
        # By checkout: its head, and the state of each dirty path (None if time ran out).
        self.trees: dict[str, tuple[str, dict[str, str | None]]] = {}
        self.stashes: dict[str, list[str]] = {}
        # The state and content in which an edit left each file, if it is recorded only later.
        self.left: dict[str, tuple[str, bytes | None]] = {}

    def hold_what_was_left(self) -> bool:
        """False if a file is too large, or cannot be read."""
        try:
            self.left = {file: snapshots.read(file) for file in self.named}
        except OSError:
            return False
        return all(content is not None or x == ABSENT for x, content in self.left.values())


class Drawer:
    """The notes of one session, each under a key that tells its call from the others."""

    def __init__(self, host: str, session: str) -> None:
        self._folder = home.path("watches", f"{home.file_name(host)}.{home.file_name(session)}")

    @staticmethod
    def key_for(call: str) -> str:
        return snapshots.digest(call.encode(errors="replace"))

    def is_writable(self) -> bool:
        return os.access(self._folder, os.W_OK)

    def put(self, key: str, note: Note) -> None:
        home.publish(os.path.join(self._folder, key), marshal.dumps(vars(note)))

    def take(self, key: str) -> Note | None:
        note = Note([])
        try:
            vars(note).update(marshal.loads(self._read(key)))
        except (EOFError, TypeError, ValueError):
            return None
        home.discard(os.path.join(self._folder, key))
        return note

    def has(self, key: str) -> bool:
        return os.path.exists(os.path.join(self._folder, key))

    def mark_calling(self, key: str) -> None:
        """This call is a shell command that goes on to run apiary itself."""
        home.publish(os.path.join(self._folder, _CALLING), key.encode())

    def calling(self) -> str:
        return self._read(_CALLING).decode(errors="replace")

    def leave_untold(self, faults: list[str]) -> None:
        """What the person should have heard from a hook that had answered already."""
        lines = "\n".join([*self.take_untold(), *faults])
        home.publish(os.path.join(self._folder, _UNTOLD), lines.encode(errors="replace"))

    def take_untold(self) -> list[str]:
        if untold := self._read(_UNTOLD):
            home.discard(os.path.join(self._folder, _UNTOLD))
        return untold.decode(errors="replace").splitlines()

    def empty(self) -> None:
        """Drop the notes of calls that were cancelled."""
        try:
            for name in os.listdir(self._folder):
                home.discard(os.path.join(self._folder, name))
            os.rmdir(self._folder)
        except OSError:
            return  # there were none, or a late call has just added one

    def _read(self, name: str) -> bytes:
        try:
            with open(os.path.join(self._folder, name), "rb") as stream:
                return stream.read()
        except OSError:
            return b""
