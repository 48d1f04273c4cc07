"""One checkout's journal: bringing it up to date."""

from __future__ import annotations

import os
import time
from collections.abc import Collection

from apiary_hooks.journal import calls, changes, checkouts, losses
from apiary_hooks.journal.look import Look
from apiary_hooks.journal.on_disk import stat_of
from apiary_hooks.journal.working_tree import WorkingTree
from apiary_hooks.workspace import git_files

_SMALL_INDEX, _FEW_DIRTY = 512 * 1024, 500  # about 5,000 tracked files
_ROUNDS, _PAUSE = 5, 0.02


class Journal(WorkingTree):
    def look(self, paths: Collection[str] | None = None, *, force: bool = False) -> bool:
        """Record what has changed, in these files or in all. False if time ran out first.

        With `force` an ignored file counts too.
        """
        if not (self.checkout.is_present and self.store.is_local):
            return True
        self.former = checkouts.catch_up(self.store, self.checkout, self.place)
        over = [call for call in calls.in_checkout(self.root) if call.is_over]
        left = paths
        for number in range(_ROUNDS):
            look = Look(self, left, force=force, waits=number < _ROUNDS - 1)
            if not look.run():
                return False
            if not (left := look.overtaken):
                break
            time.sleep(_PAUSE * number)
        if self.ended and left and any(map(self.ended.names, left)):
            return False
        for call in over if paths is None and not self.store.is_copy else ():
            if not (
                call.ended_at and (call.git_verbs or call.staged)
            ):  # which take more than a look
                calls.remove(call)
        self.tell_of_losses(paths)
        return True

    def tell_of_losses(self, paths: Collection[str] | None = None) -> None:
        if self.checkout.is_git:
            losses.tell(self.store, self.root, self.place, paths, self.former, self.timeout)

    def quick_look(self, paths: Collection[str] = ()) -> bool:
        """Look at everything if that is cheap. Otherwise only at `paths`, or at agents' changes."""
        with self.store.read() as tx:
            dirty = tx.one("files.count_dirty", checkout_id=self.place.checkout_id)["count"]
            index = stat_of(os.path.join(git_files.git_folder(self.root) or "", "index"))
            if self.checkout.is_git and dirty <= _FEW_DIRTY and index.size <= _SMALL_INDEX:
                wanted = None
            else:
                wanted = paths or {x.path for x in changes.observed(tx, self.place.checkout_id)}
        return self.look(wanted) if wanted is None or wanted else True
