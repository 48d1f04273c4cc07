"""One comparison of a checkout's files with their last steps."""

import os
import time
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from apiary_hooks.journal import attribution, bases, causes, losses, snapshots
from apiary_hooks.journal.attribution import Attributor, Observation
from apiary_hooks.journal.bases import Base
from apiary_hooks.journal.causes import BY_HAND
from apiary_hooks.journal.on_disk import is_scratch, stat_of
from apiary_hooks.journal.removals import Removal
from apiary_hooks.journal.snapshots import ABSENT
from apiary_hooks.journal.tracked_file import TrackedFile
from apiary_hooks.journal.working_tree import WorkingTree
from apiary_hooks.workspace import git_files, status
from apiary_hooks.workspace.status import StatusEntry

MAX_UNCOMMITTED = 1024**3  # bytes kept of one checkout; untracked bulk is the first to go without

_BATCH_FILES, _BATCH_BYTES = 250, 2 * 1024 * 1024  # in one transaction, so that hooks get a turn
_TIMES_SETTLE = 2  # seconds, within which a file can change again and keep its times
_MAX_MOVES_COMPARED = 8


class Look:
    """Files are read outside the store's lock, so another look may get to some of them first.

    Those are listed in `overtaken`, for another look. With `waits`, so are files being written.
    """

    def __init__(
        self, tree: WorkingTree, paths: Collection[str] | None, *, force: bool, waits: bool
    ) -> None:
        self._tree, self._force, self._waits = tree, force, waits
        self._began = time.time()
        self.overtaken: list[str] = []
        self._vacated: dict[str, list[Removal]] = {}  # by the state of a file that is gone
        self._rows = self._last_seen(paths)
        self._limits: dict[str, int] = {}  # on the size of each file that is kept
        self._sighted = set(attribution.observations_of(tree.pending_calls()))
        self._sighted &= self._sighted if paths is None else set(paths)
        known = {*self._rows, *self._sighted, *(paths or ())}
        self._stats = {path: stat_of(tree.on_disk(path)) for path in known}
        self._dirty = self._ask_git(paths)
        self._stats |= {path: stat_of(tree.on_disk(path)) for path in self._dirty.keys() - known}

    def run(self) -> bool:
        changed, unsure, budget = [], [], MAX_UNCOMMITTED
        for path in self._most_precious_first():
            size = self._stats[path].size
            budget -= size if size <= snapshots.MAX_FILE else 0
            self._limits[path] = snapshots.MAX_FILE if budget >= 0 else 0
            if self._has_changed(path):
                changed.append(path)
            elif self._rows[path]["seen_at"] < self._stats[path].changed_at + _TIMES_SETTLE:
                unsure.append(path)
        # Deleted files come first, so that one which was only moved takes its authors along.
        changed.sort(key=lambda path: self._stats[path].signature != ABSENT)
        is_complete = self._record_all(changed)
        self._record_all(unsure)
        return is_complete

    def _last_seen(self, paths: Collection[str] | None) -> dict[str, Any]:
        key = {"checkout_id": self._tree.place.checkout_id}
        with self._tree.store.read() as tx:
            if paths is None:
                rows = tx.all("files.dirty", **key)
            else:
                rows = [
                    row for path in paths for row in tx.all("files.dirty_one", path=path, **key)
                ]
        return {row["path"]: row for row in rows}

    def _ask_git(self, paths: Collection[str] | None) -> dict[str, StatusEntry]:
        tree = self._tree
        if not tree.checkout.is_git:
            there = (path for path, stat in self._stats.items() if stat.signature != ABSENT)
            return dict.fromkeys(there, StatusEntry(code="??", in_head=ABSENT, in_index=ABSENT))
        if paths is not None and self._are_known_to_be_dirty(paths):
            return {x: StatusEntry(".M", row["head"], row["head"]) for x, row in self._rows.items()}
        if paths is None:
            found = tree.status = status.read(tree.root, timeout=tree.timeout)
        else:
            found = status.of_paths(tree.root, paths, tree.timeout)
        return {
            path: entry
            for path, entry in found.dirty.items()
            if path in self._stats
            or (paths is None and not (entry.is_untracked and is_scratch(path)))
        }

    def _are_known_to_be_dirty(self, paths: Collection[str]) -> bool:
        """Most edits are to a file that was uncommitted already, and they need not start git.

        If one makes its file clean again, the next look finds that out.
        """
        call = self._tree.ended
        if not call or call.is_shell or not (set(paths) == call.states.keys() == self._rows.keys()):
            return False
        settled = git_files.last_moved(self._tree.root) + _TIMES_SETTLE
        return all(row["seen_at"] > settled for row in self._rows.values())

    def _most_precious_first(self) -> list[str]:
        """Tracked files, and then the untracked ones that are least like a heap of data."""

        def kind(path: str) -> tuple[str, str]:
            folder, slash, _ = path.partition("/")
            return folder if slash else "", os.path.splitext(path)[1]

        kinds = {path: kind(path) for path, entry in self._dirty.items() if entry.is_untracked}
        alike = Counter(kinds.values())
        return sorted(self._stats, key=lambda x: (alike[kinds[x]] if x in kinds else 0, x))

    def _has_changed(self, path: str) -> bool:
        row, entry = self._rows.get(path), self._dirty.get(path)
        if self._force or path in self._sighted or not (row and entry):
            return True
        return (row["signature"], row["head"]) != (self._stats[path].signature, entry.in_head)

    def _record_all(self, paths: list[str]) -> bool:
        for number, batch in enumerate(self._batches(paths)):
            if number and 0 < self._tree.deadline < time.monotonic():
                return False
            self._record(batch)
        return True

    def _batches(self, paths: list[str]) -> Iterator[list[str]]:
        batch, size = list[str](), 0
        for path in paths:
            batch.append(path)
            size += min(self._stats[path].size, self._limits[path])
            if len(batch) == _BATCH_FILES or size > _BATCH_BYTES:
                yield batch
                batch, size = [], 0
        yield from [batch] if batch else []

    def _record(self, paths: list[str]) -> None:
        tree, found = self._tree, dict(filter(None, map(self._read, paths)))
        # Only now: a call leaves its file before it writes, and removes it once it is recorded.
        pending = tree.pending_calls()
        earlier = attribution.observations_of(pending)
        for path in [x for x, now in found.items() if attribution.is_half_written(x, now, pending)]:
            if self._waits or attribution.editing(path, pending):
                self.overtaken.append(path)
                del found[path]
        quiet, ignored = self._of_no_interest(found, earlier)
        found = {path: now for path, now in found.items() if path not in quiet | ignored}
        based = self._bases(found, earlier)
        for path, now in found.items():
            for seen in (*earlier.get(path, ()), now, *([based[path]] if path in based else ())):
                tree.keep(path, seen.state, seen.content)
        if found or ignored:
            with tree.store.write() as tx:
                attributor = Attributor(tx, pending, tree.ended)
                for path in ignored & self._rows.keys():
                    tree.file(tx, path).save(is_dirty=False, signature="", seen_at=self._began)
                for path, now in found.items():
                    seen_before = [x for x in earlier.get(path, ()) if x.at < now.at]
                    self._advance(
                        tree.file(tx, path), attributor, [*seen_before, now], based.get(path)
                    )

    def _read(self, path: str) -> tuple[str, Observation] | None:
        tree, file = self._tree, self._tree.on_disk(path)
        at, stat = time.time(), stat_of(file)
        state, content = snapshots.read(
            file, may_keep=tree.checkout.is_git, limit=self._limits[path]
        )
        was_clean = stat != self._stats[path] and path not in self._dirty  # when git looked
        if was_clean or (self._waits and stat_of(file) != stat):
            self.overtaken.append(path)
            return None
        self._stats[path] = stat
        if stat.size > self._limits[path] and path in self._dirty:
            tree.too_large.append(path)
        return path, Observation(at, state, content, stat.changed_at)

    def _of_no_interest(
        self, found: dict[str, Observation], earlier: dict[str, list[Observation]]
    ) -> tuple[set[str], set[str]]:
        """Files that have always been clean, and those that are ignored."""
        clean = set() if self._force else found.keys() - self._dirty.keys()
        quiet = {
            path
            for path in clean - self._rows.keys()
            if all(seen.state == found[path].state for seen in earlier.get(path, ()))
        }
        tree = self._tree
        asked = clean - quiet if tree.checkout.is_git else set()
        return quiet, status.ignored(tree.root, asked, tree.timeout)

    def _bases(
        self, found: dict[str, Observation], earlier: dict[str, list[Observation]]
    ) -> dict[str, Base]:
        """Of the dirty files whose committed text the journal does not have."""
        at_hand, wanted = {}, {}
        for path in found.keys() & self._dirty.keys():
            head = self._dirty[path].in_head
            seen = [(x.state, x.content) for x in (*earlier.get(path, ()), found[path])]
            if self._has_base(path, any(bases.has_crlf(content) for _, content in seen)):
                continue
            if base := bases.among(head, seen):
                at_hand[path] = base
            else:
                wanted[path] = head
        on_disk = {path: (found[path].state, found[path].content) for path in wanted}
        return at_hand | bases.read(self._tree.root, wanted, on_disk, self._tree.timeout)

    def _has_base(self, path: str, has_crlf: bool) -> bool:
        """With a file's first CRLF its base is read again, to learn whether git converts that."""
        row = self._rows.get(path)
        if not row or row["head"] != self._dirty[path].in_head:
            return False
        if has_crlf and not bases.has_crlf(snapshots.load(row["state"])):
            return False
        return snapshots.has(row["base_state"]) or snapshots.is_withheld(row["base_state"])

    def _advance(
        self, file: TrackedFile, attributor: Attributor, seen: list[Observation], base: Base | None
    ) -> None:
        now, entry = seen[-1], self._dirty.get(file.path)
        if file.seen_at > self._began or (entry and not base and file.head != entry.in_head):
            self.overtaken.append(file.path)
            return
        seen = [observation for observation in seen[:-1] if observation.at > file.seen_at] + [now]
        signature = self._stats[file.path].signature
        if entry and file.is_dirty and not base and all(x.state == file.state for x in seen):
            file.tx.run("files.seen_again", signature=signature, seen_at=now.at, **file.key)
            return
        file.contents.add(now.state, now.content)
        if entry and base:
            file.contents.add(base.state, base.content)
            if base.converts_line_ends is not None:
                file.contents.converts_line_ends = base.converts_line_ends
            file.rebase(entry.in_head, base.state)
        elif not entry:
            if self._force and not file.step and now.state != ABSENT:
                file.insert_step(BY_HAND, now.state, now.state)  # git may not have it
            file.rebase("", now.state)
        for state, cause in attributor.steps(file, seen):
            if state not in (observation.state for observation in seen):
                self._tree.keep(file.path, state, file.contents.find(state))
            former = file.state
            is_new = former == file.base == ABSENT and cause.kind != causes.DISCARD
            file.add_step(state, cause, self._moved_to(state) if is_new else ())
            if state == ABSENT:
                self._vacated[former] = [
                    x for x in file.removed if x.step == file.step and x.is_work
                ]
            losses.tell_of_intrusion(file, self._tree.checkout, cause)
        file.save(is_dirty=entry is not None, signature=signature, seen_at=now.at)

    def _moved_to(self, state: str) -> list[Removal]:
        if state in self._vacated or len(self._vacated) > _MAX_MOVES_COMPARED:
            return self._vacated.pop(state, [])
        return [removal for removed in self._vacated.values() for removal in removed]
