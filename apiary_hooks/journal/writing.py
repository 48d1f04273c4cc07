"""The one routine with which apiary writes to a working tree."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from apiary_hooks.errors import RefusedError
from apiary_hooks.journal import diff_text, snapshots
from apiary_hooks.journal.blame import Blame, Mark
from apiary_hooks.journal.causes import Cause
from apiary_hooks.journal.journal import Journal
from apiary_hooks.journal.on_disk import DRAFT, stat_of
from apiary_hooks.journal.snapshots import ABSENT, SYMLINK
from apiary_hooks.journal.tracked_file import TrackedFile
from apiary_hooks.workspace import git
from apiary_hooks.workspace.targets import contains

NO_STEP = -1  # nothing had to change

_ATTEMPTS = 5
_SHARED_RIGHTS = 0o066


@dataclass
class WritePlan:
    """What a file is to become: a merge's blame, or without one exactly the first of `sources`."""

    blame: Blame | None
    sources: Sequence[str] = ()  # states that it draws on, for their permissions and line ends
    when_done: Callable[[int], None] = lambda step: None
    note: str = ""


@dataclass
class Written:
    path: str
    diff: str = ""  # empty if there was nothing to change
    problem: str = ""  # why it was left alone
    note: str = ""
    is_deleted: bool = False
    affected: set[str] = field(default_factory=set)  # the agents whose lines came or went


Planner = Callable[[TrackedFile, Mark], WritePlan]


def rewrite(
    journal: Journal, paths: Iterable[str], planner: Planner, cause: Cause, *, previews: bool
) -> list[Written]:
    """Each plan starts from its file as it is now. One that raises RefusedError changes nothing."""
    results, waiting = {}, sorted(paths)
    for _ in range(_ATTEMPTS):
        if waiting:
            journal.look(waiting, force=True)
        for path in waiting:
            try:
                results[path] = _rewrite(journal, path, planner, cause, previews)
            except RefusedError as error:
                results[path] = Written(path, problem=str(error))
        waiting = [path for path in waiting if not results[path]]
    if not previews and (changed := [x.path for x in results.values() if x and x.diff]):
        journal.look(changed)  # git says which of them are clean now
    busy = "it kept changing meanwhile. Try again"
    return [result or Written(path, problem=busy) for path, result in results.items()]


def _rewrite(
    journal: Journal, path: str, planner: Planner, cause: Cause, previews: bool
) -> Written | None:
    """None if the file has changed since the look."""
    with journal.store.read() if previews else journal.store.write() as tx:
        file, own = journal.file(tx, path), cause.mark(-1)
        present, content = snapshots.read(journal.on_disk(path))
        if present != file.state and not snapshots.is_withheld(file.state):
            return None
        file.contents.add(present, content)
        plan = planner(file, own)
        state = _state_for(file, plan)
        if state == file.state:
            if not previews:
                plan.when_done(NO_STEP)
            return Written(path, note=plan.note)
        if snapshots.is_withheld(file.state):
            raise RefusedError("what it holds now is secret or too large, and cannot be kept")
        wanted, before = file.contents.of(state), file.blame
        result = Written(path, diff_text.between(path, file.contents, file.state, state))
        result.note, result.is_deleted = plan.note, state == ABSENT
        if previews:
            return result
        journal.keep(path, state, wanted)
        if plan.blame:
            file.add_planned_step(state, plan.blame, cause, own)
        else:
            file.add_step(state, cause)
        if journal.store.is_copy:
            result.note = f"{plan.note} {_keep_in_git(journal, content)}".strip()
        plan.when_done(file.step)
        result.affected = {
            x.mark.author
            for x in set(before.lines) ^ set(file.blame.lines)
            if x.mark and x.mark.author
        }
        _put(journal, path, present, state, wanted)
        file.save(
            is_dirty=True, signature=stat_of(journal.on_disk(path)).signature, seen_at=time.time()
        )
        return result


def _state_for(file: TrackedFile, plan: WritePlan) -> str:
    if plan.blame:
        if (text := plan.blame.text) == file.lines(file.state):
            return file.state
        like = next((x for x in (file.state, *plan.sources) if x != ABSENT), ABSENT)
        exact = (x for x in (*plan.sources, file.base) if file.lines(x) == text)
        state = next(exact, None) or file.contents.state_of(text, like)
    else:
        state = plan.sources[0]
    if state == ABSENT or snapshots.mode_of(state) == SYMLINK:
        return state
    # A file that was private stays so, whichever side had it that way.
    mode = int(snapshots.mode_of(state), 8)
    for other in (file.state, *plan.sources[:1]):
        if other != ABSENT and snapshots.mode_of(other) != SYMLINK:
            closed = _SHARED_RIGHTS & ~int(snapshots.mode_of(other), 8)
            mode &= ~(closed | (closed & 0o044) >> 2)
    return f"{mode:o}:{state.partition(':')[2]}"


def _keep_in_git(journal: Journal, content: bytes | None) -> str:
    if not content:
        return ""
    oid = git.run(journal.root, "hash-object", "-w", "--stdin", stdin=content, timeout=None)
    return f"What it held before is in git: `git cat-file blob {oid.decode().strip()}`."


def _put(journal: Journal, path: str, present: str, state: str, content: bytes) -> None:
    file = Path(journal.on_disk(path))
    is_folder = file.is_dir() and not file.is_symlink()
    if is_folder or not contains(journal.root, os.path.realpath(file.parent)):
        raise RefusedError("a folder or a link is in its way. Move that, and try again")
    draft = file.with_name(f"{DRAFT}{os.getpid()}.tmp")
    try:
        if state != ABSENT:
            create(draft, snapshots.mode_of(state), content)
        if snapshots.read(str(file))[0] != present:  # as late as can be
            raise RefusedError("it was saved just now. Try again")
        if state == ABSENT:
            file.unlink()
            _remove_empty(file.parent, Path(journal.root))
        else:
            draft.replace(file)
    except OSError as error:
        raise RefusedError(
            f"it cannot be written ({error}). Correct that, and try again"
        ) from error
    finally:
        if os.path.lexists(draft):
            draft.unlink()


def create(file: Path, mode: str, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    if mode == SYMLINK:
        file.symlink_to(os.fsdecode(content))
    else:
        file.touch(0o600)
        file.write_bytes(content)
        file.chmod(int(mode, 8) & 0o777)


def _remove_empty(folder: Path, root: Path) -> None:
    """As git does. Somebody's working directory is left."""
    while folder not in (root, Path.cwd()) and not any(folder.iterdir()):
        folder.rmdir()
        folder = folder.parent
