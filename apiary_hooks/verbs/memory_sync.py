"""Keeps a project's memories and the files in .apiary/memory in step, in both directions."""

import difflib
import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal

from typing_extensions import TypedDict

from apiary_hooks.errors import InputError, RefusedError
from apiary_hooks.knowledge.memory import entries, memory_file, shared_folder
from apiary_hooks.knowledge.memory.entries import Memory
from apiary_hooks.knowledge.memory.memory_file import MemoryFile
from apiary_hooks.knowledge.memory.shared_folder import FOLDER, SharedFolder, SyncedFile
from apiary_hooks.text import counted, some_paths
from apiary_hooks.verbs import memory_ties, memory_writes, recall
from apiary_hooks.verbs.arguments import Arg
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.definition import verb
from apiary_hooks.verbs.memory_writes import MemoryAction, NewMemory
from apiary_hooks.workspace import status


class Incoming(TypedDict):
    key: str  # changes with either side, so that nothing is decided unseen
    file: str
    change: Literal["added", "edited", "removed"]
    conflict: bool  # the file's author did not have `mine` before them
    mine: str | None
    theirs: str | None
    diff: str


class Synced(TypedDict):
    written: list[str]
    deleted: list[str]
    accepted: list[str]
    waiting: list[Incoming]
    elsewhere: list[str]  # files that only another branch or checkout has
    problems: list[str]


@verb(
    "sync_memories", route="POST /memories/sync", person_only="sync memories", is_idempotent=False
)
def sync(
    ctx: Context,
    accept: Annotated[Sequence[str], Arg("The keys of changes to take from the files.")] = (),
    keep: Annotated[Sequence[str], Arg("The keys of changes to overrule.")] = (),
    *,
    dry_run: bool = False,
) -> Result[Synced]:
    """Write the project's memories to .apiary/memory, and list what came in. For the person."""
    done = _Sync(ctx, accept, keep, dry_run).run()
    if done["written"] and status.ignored(ctx.checkout.root, done["written"][:1]):
        ctx.caller.warn(f"Git ignores {FOLDER}, so nobody gets it. Take it out of .gitignore.")
    return Result(done, summary(done), ok=not done["problems"])


def summary(done: Synced) -> str:
    changed = [path.removeprefix(f"{FOLDER}/") for path in done["written"] + done["deleted"]]
    lines = (
        *done["problems"],
        changed
        and f"Changed {counted(len(changed), 'file')} in {FOLDER}: {some_paths(changed)}. "
        "Commit that to share it.",
        done["accepted"] and f"Accepted {counted(len(done['accepted']), 'change')}.",
        done["waiting"] and f"{counted(len(done['waiting']), 'change waits', 'changes wait')}.",
        done["elsewhere"]
        and f"Left for a merge to bring: {counted(len(done['elsewhere']), 'file')} that only "
        "another branch, checkout or stash has.",
    )
    return "\n".join(str(line) for line in lines if line) or f"Memory and {FOLDER} agree."


class _Sync:
    def __init__(
        self, ctx: Context, accept: Sequence[str], keep: Sequence[str], dry_run: bool
    ) -> None:
        self._ctx, self._accept, self._keep, self._is_dry = ctx, accept, keep, dry_run
        self._folder = SharedFolder(ctx.git_root())
        self._memories = {x.id: x for x in recall.in_states(ctx, entries.STATES)}
        shared = list(filter(_is_shared, self._memories.values()))
        forms = map(memory_file.of, shared, recall.ties(ctx, [x.id for x in shared]))
        self._mine = {memory.id: form for memory, form in zip(shared, forms, strict=True)}
        with ctx.store.read() as tx:
            known = shared_folder.last_synced(tx, ctx.project_id).values()
        self._last = {x.name: x for x in known if x.memory_id in self._memories}
        self._in_files: set[str] = set()  # the memories that have a file
        self._agreed: list[SyncedFile] = []
        self._done = Synced(
            written=[], deleted=[], accepted=[], waiting=[], elsewhere=[], problems=[]
        )

    def run(self) -> Synced:
        present = self._folder.blobs
        try:
            # Those that are there come first, so that a renamed file is not taken for a removal.
            for name in (*present, *(name for name in self._last if name not in present)):
                try:
                    self._reconcile(name)
                except (InputError, OSError, RefusedError) as error:
                    self._done["problems"].append(f"{FOLDER}/{name} was left alone: {error}")
            for memory_id in [x for x in self._mine if x not in self._in_files]:
                if (name := shared_folder.name_for(self._memories[memory_id])) not in present:
                    self._write(name, memory_id)
        finally:
            if not self._is_dry:
                self._record()
        return self._done

    def _reconcile(self, name: str) -> None:
        blob, last = self._folder.blobs.get(name), self._last.get(name)
        memory_id = self._now_in_force(last.memory_id) if last else ""
        is_renamed = not blob and memory_id in self._in_files
        mine = None if is_renamed else self._mine.get(memory_id)
        self._in_files.add(memory_id)
        is_mine_new = bool(last and last.digest != (mine.digest if mine else ""))
        if last and blob == last.blob:
            return self._write(name, memory_id) if is_mine_new and not is_renamed else None
        theirs = self._folder.read(name) if blob else None
        if theirs and not mine and (twin := self._twin(name, theirs)):
            memory_id, mine, last = twin, self._mine[twin], None
            self._in_files.add(twin)
        if theirs == mine:
            return self._agree(name, memory_id, blob, mine)
        has_moved_on = self._folder.has_moved_on(last) if last else not self._was_known(theirs)
        has_moved_on &= bool(last or not mine)
        if last and not blob and not has_moved_on:
            if self._folder.is_kept_elsewhere(last) and not is_mine_new:
                return self._done["elsewhere"].append(f"{FOLDER}/{name}")
            if not self._folder.path.is_dir() or self._folder.is_kept_elsewhere(last):
                return self._write(name, memory_id)
        return self._decide(name, memory_id, theirs, is_conflict=is_mine_new or not has_moved_on)

    def _decide(
        self, name: str, memory_id: str, theirs: MemoryFile | None, *, is_conflict: bool
    ) -> None:
        blob, mine = self._folder.blobs.get(name), self._mine.get(memory_id)
        key = hashlib.sha256(ascii((name, blob, mine)).encode()).hexdigest()[:16]
        if key in self._accept:
            memory = self._take(memory_id, theirs)
            now = memory_file.of(memory, recall.ties(self._ctx, [memory.id])[0])
            self._agree(name, memory.id, blob, now if theirs else None)
            self._done["accepted"].append(f"{FOLDER}/{name}")
        elif key in self._keep:
            overruled = self._store(theirs, "reject").id if theirs else ""
            self._write(name, memory_id or overruled)
        else:
            change = Incoming(
                key=key,
                file=f"{FOLDER}/{name}",
                change="removed" if not theirs else "edited" if mine else "added",
                conflict=is_conflict,
                mine=mine.text() if mine else None,
                theirs=theirs.text() if theirs else None,
                diff=_diff(mine, theirs),
            )
            self._done["waiting"].append(change)

    def _take(self, memory_id: str, theirs: MemoryFile | None) -> Memory:
        if not theirs:
            return memory_writes.decide(self._ctx, [memory_id], MemoryAction("forget"))[0]
        # As a replacement, so that `memory restore` can bring back what it said before.
        return self._store(theirs, "approve", memory_id if memory_id in self._mine else None)

    def _store(
        self, form: MemoryFile, then: Literal["approve", "reject"], former: str | None = None
    ) -> Memory:
        draft = NewMemory(form.content, form.title, tags=form.tags, commands=form.commands)
        ties = memory_ties.from_root(self._ctx, form.paths)
        return memory_writes.take_in(
            self._ctx, replace(draft, supersedes=former), ties, MemoryAction(then, form.pinned)
        )

    def _write(self, name: str, memory_id: str) -> None:
        if self._is_dry:
            return
        mine = self._mine.get(memory_id)
        self._folder.write(name, mine)
        self._agree(name, memory_id, None, mine)
        self._done["written" if mine else "deleted"].append(f"{FOLDER}/{name}")

    def _agree(self, name: str, memory_id: str, blob: str | None, mine: MemoryFile | None) -> None:
        digest = mine.digest if mine else ""
        self._agreed.append(SyncedFile(name, memory_id, blob, digest, self._folder.root))

    def _record(self) -> None:
        written = self._folder.blobs_of([x.name for x in self._agreed if x.digest and not x.blob])
        with self._ctx.store.write() as tx:
            for each in self._agreed:
                each.blob = written.get(each.name, each.blob)
                tx.run("synced_files.put", project_id=self._ctx.project_id, **vars(each))
        memory_writes.index_now(self._ctx)

    def _now_in_force(self, memory_id: str) -> str:
        """A replacement takes over the file, so that git shows it as a change to that."""
        seen = [memory_id]
        while seen[-1] not in self._mine:
            successor = self._memories[seen[-1]].superseded_by
            if not successor or successor in seen or successor not in self._memories:
                return memory_id
            seen.append(successor)
        has_own_file = any(x.memory_id == seen[-1] and x.blob for x in self._last.values())
        return memory_id if has_own_file else seen[-1]

    def _twin(self, name: str, theirs: MemoryFile) -> str | None:
        """The memory that a file stands for, though no sync here has paired them."""
        for memory_id, mine in self._mine.items():
            ending = shared_folder.ending_for(self._memories[memory_id])
            is_unpaired = name.endswith(ending) and not self._is_paired(memory_id)
            if mine.content == theirs.content or is_unpaired:
                return memory_id
        return None

    def _was_known(self, theirs: MemoryFile | None) -> bool:
        known = (x.content for x in self._memories.values() if x.confirmed_at and x.project_id)
        return bool(theirs and theirs.content in known)

    def _is_paired(self, memory_id: str) -> bool:
        pairs = self._last.values()
        return any(x.memory_id == memory_id and x.name in self._folder.blobs for x in pairs)


def _diff(mine: MemoryFile | None, theirs: MemoryFile | None) -> str:
    old, new = (side.text().splitlines() if side else [] for side in (mine, theirs))
    return "\n".join([*difflib.unified_diff(old, new, n=len(old), lineterm="")][3:])


def _is_shared(memory: Memory) -> bool:
    """What an agent has forgotten stays until the person agrees."""
    is_in_force = memory.state == "confirmed" or bool(memory.forgotten_by)
    is_open = entries.label(memory.vault) == entries.DEFAULT_VAULT and not memory.sealed
    return is_in_force and is_open and bool(memory.project_id)
