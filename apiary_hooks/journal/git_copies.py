"""Keeps content that was only in the index or in a stash entry, when a command destroys it."""

from collections.abc import Mapping

from apiary_hooks.journal import authorship, bases, causes, removals, reversal, snapshots
from apiary_hooks.journal.attribution import Attributor
from apiary_hooks.journal.bases import Base
from apiary_hooks.journal.blame import Blame, Mark
from apiary_hooks.journal.calls import PendingCall
from apiary_hooks.journal.causes import Cause
from apiary_hooks.journal.journal import Journal
from apiary_hooks.journal.snapshots import ABSENT
from apiary_hooks.journal.tracked_file import TrackedFile
from apiary_hooks.workspace import git, status

Copies = Mapping[str, tuple[str, str]]  # by path: the blob, and the committed one under it


def only_staged(found: status.Status) -> dict[str, tuple[str, str]]:
    return {
        path: (entry.in_index, entry.in_head)
        for path, entry in found.dirty.items()
        if entry.is_staged and entry.is_unstaged and entry.in_index != ABSENT
    }


def stashes(root: str) -> list[str]:
    return git.run(root, "stash", "list", "--format=%H").decode().split()


def keep_destroyed(journal: Journal, call: PendingCall) -> bool:
    """Whether the command destroyed any. Git still has the blobs, though nothing names them."""
    dirty = journal.status.dirty
    gone = {
        x: blobs
        for x, blobs in call.staged.items()
        if x not in dirty or dirty[x].in_index != blobs[0]
    }
    dropped = []
    drops = {"stash drop", "stash clear"}.intersection(call.git_verbs)
    if drops or (call.discards and call.git_verbs[:1] == ["stash pop"]):
        remaining = stashes(journal.root)
        entries = (_in_stash(journal.root, oid) for oid in call.stashes if oid not in remaining)
        dropped = [{x: y for x, y in each.items() if drops or x not in dirty} for each in entries]
    if gone or dropped:
        with journal.store.read() as tx:
            cause = Attributor(tx, [call], None).discarding(call)
        is_accident = call.discards and "commit" not in call.git_verbs
        keep(journal, gone, cause, may_be_lost=is_accident, is_staged=True)
        for copies in reversed(dropped):
            keep(journal, copies, cause, may_be_lost=True, is_staged=False)
    return bool(gone or dropped)


def keep(
    journal: Journal, copies: Copies, cause: Cause, *, may_be_lost: bool, is_staged: bool
) -> None:
    on_disk = {path: snapshots.read(journal.on_disk(path)) for path in copies}
    found, under = (
        bases.read(journal.root, {x: y[side] for x, y in copies.items()}, on_disk, journal.timeout)
        for side in (0, 1)
    )
    for path in copies:
        for each in (found[path], under[path]):
            journal.keep(path, each.state, each.content)
        with journal.store.write() as tx:
            file = journal.file(tx, path)
            # Staged lines that were edited further in the file are only an earlier draft.
            is_draft = is_staged and _had_other_changes(file, cause)
            _keep_one(file, found[path], under[path], cause, may_be_lost and not is_draft)


def _keep_one(file: TrackedFile, copy: Base, base: Base, cause: Cause, may_be_lost: bool) -> None:
    earlier = file.recent_removals()
    text = file.lines(file.contents.add(copy.state, copy.content))
    same = [x for x in earlier if file.lines(x.before_state) == text]
    if text == file.lines(file.state) or any(
        x.status == removals.LOST or x.returned_by for x in same
    ):
        return  # it is in the file, or is accounted for
    step = file.insert_step(Cause(causes.COPY), base.state, copy.state)
    loss = file.insert_step(cause._replace(kind=causes.COPY, turn=None), copy.state, base.state)
    clean = Blame.unchanged(file.lines(file.contents.add(base.state, base.content)))
    known = [line for removal in earlier for line in file.lines_of(removal)]
    blame = authorship.fold(clean, text, Mark(step, None), is_exact=True, known=known)[0]
    edits = reversal.of_wipe(blame, cause.mark(loss))
    lost = [x for x in edits if may_be_lost and x.mark and x.mark.author != cause.author]
    file.note_removals(removals.LOST, lost, loss, copy.state, base.state)
    dropped = [edit for edit in edits if may_be_lost and edit not in lost]
    file.note_removals(removals.DROPPED, dropped, loss, copy.state, base.state)


def _had_other_changes(file: TrackedFile, cause: Cause) -> bool:
    step = file.tx.one("steps.of_call", call_id=cause.call_id, path=file.path)
    return bool(
        file.marks or (step and removals.find(file.tx, "removals.of_step", step=step["seq"]))
    )


def _in_stash(root: str, oid: str) -> Copies:
    found = {x: (new, old) for x, (old, new) in status.differences(root, f"{oid}^", oid).items()}
    if git.run(root, "rev-parse", "-q", "--verify", f"{oid}^3", also_fine=1):  # untracked files
        for line in status.split(git.run(root, "ls-tree", "-r", "-z", f"{oid}^3")):
            info, _, path = line.partition("\t")
            found[path] = (status.blob(*info.split()[::2]), ABSENT)
    return found
