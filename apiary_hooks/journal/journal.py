"""One checkout's journal: bringing it up to date."""

import time
from collections.abc import Collection

from apiary_hooks.journal import calls, changes, checkouts, losses
from apiary_hooks.journal.look import Look
from apiary_hooks.journal.on_disk import stat_of
from apiary_hooks.journal.working_tree import WorkingTree
from apiary_hooks.workspace import git_files

_FEW_DIRTY = 500
_ROUNDS, _PAUSE = 5, 0.02


class Journal(WorkingTree):
    def look(self, paths: Collection[str] | None = None, *, force: bool = False) -> bool:
        """Record what has changed, in these files or in all. False if time ran out first.

        With `force` an ignored file counts too.
        """
        if not (self.checkout.is_present and self.store.is_local):
            return True
        self.former = checkouts.catch_up(self.store, self.checkout, self.place)
        sees_all = paths is None and not self.store.is_copy
        over = [x for x in calls.in_checkout(self.root) if x.is_over] if sees_all else []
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
        for call in over:
            takes_more_than_a_look = call.ended_at and (call.git_verbs or call.staged)
            if not takes_more_than_a_look:
                calls.remove(call)
        self.tell_of_losses(paths)
        return True

    def tell_of_losses(self, paths: Collection[str] | None = None) -> None:
        if self.checkout.is_git:
            losses.tell(self.store, self.root, self.place, paths, self.former, self.timeout)

    def look_after_edit(self, paths: Collection[str]) -> bool:
        """At its files, and at other uncommitted ones that have changed, which may be a loss."""
        key = {"checkout_id": self.place.checkout_id}
        with self.store.read() as tx:
            are_few = tx.one("files.count_dirty", **key)["count"] <= _FEW_DIRTY
            known = tx.all("files.signatures", **key) if are_few else []
        changed = {path for path, was in known if was != stat_of(self.on_disk(path)).signature}
        return self.look(changed.union(paths))

    def quick_look(self, paths: Collection[str] = ()) -> bool:
        """Look at everything if that is cheap. Otherwise only at `paths`, or at agents' changes."""
        with self.store.read() as tx:
            dirty = tx.one("files.count_dirty", checkout_id=self.place.checkout_id)["count"]
            if self.checkout.is_git and dirty <= _FEW_DIRTY and not git_files.is_large(self.root):
                wanted = None
            else:
                wanted = paths or {x.path for x in changes.observed(tx, self.place.checkout_id)}
        return self.look(wanted) if wanted is None or wanted else True
