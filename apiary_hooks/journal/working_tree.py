"""One checkout's files, on disk and in the store. `Journal` brings the two into step."""

import os

from apiary_hooks.db.store import Store, Transaction
from apiary_hooks.journal import calls, snapshots
from apiary_hooks.journal.calls import PendingCall
from apiary_hooks.journal.snapshots import ABSENT
from apiary_hooks.journal.tracked_file import TrackedFile
from apiary_hooks.team import projects
from apiary_hooks.team.projects import Place
from apiary_hooks.text import real_path
from apiary_hooks.workspace import git
from apiary_hooks.workspace.checkout import Checkout
from apiary_hooks.workspace.status import Status


class WorkingTree:
    """A hook gives a `deadline`, on the monotonic clock, and is then also impatient with git."""

    def __init__(
        self, store: Store, checkout: Checkout, place: Place | None = None, deadline: float = 0
    ) -> None:
        self.store, self.checkout, self.root = store, checkout, checkout.root
        self._prefix = os.path.join(self.root, "")
        self.place = place or projects.find(store, checkout)
        self.deadline, self.timeout = deadline, git.TIMEOUT if deadline else None
        self.status = Status(head="", dirty={})  # as of the last look
        self.too_large: list[str] = []
        self.former: list[str] = []  # ids of the project's removed checkouts
        self.ended: PendingCall | None = None  # the call whose last hook is looking
        self._unstored: dict[str, dict[str, bytes]] = {}  # by path, if the store is only a copy

    def pending_calls(self) -> list[PendingCall]:
        others = [
            x for x in calls.in_checkout(self.root) if not self.ended or x.id != self.ended.id
        ]
        return [*others, self.ended] if self.ended else others

    def file(self, tx: Transaction, path: str) -> TrackedFile:
        file = TrackedFile(tx, self.place, path, self.former)
        for state, content in self._unstored.get(path, {}).items():
            file.contents.add(state, content)
        return file

    def on_disk(self, path: str) -> str:
        return self._prefix + real_path(path)

    def keep(self, path: str, state: str, content: bytes | None) -> None:
        if content is None or state == ABSENT:
            return
        if self.store.is_copy:
            self._unstored.setdefault(path, {})[state] = content
        else:
            snapshots.keep(state, content)
