"""Tells those whose work was lost, and those who removed it."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from apiary_hooks.db import log
from apiary_hooks.db.store import Store, Transaction
from apiary_hooks.formats.records import build
from apiary_hooks.journal import bases, causes, changes, contents, removals, snapshots, wording
from apiary_hooks.journal.causes import Cause
from apiary_hooks.journal.removals import Removal
from apiary_hooks.journal.tracked_file import TrackedFile
from apiary_hooks.team import agents, leases, notices
from apiary_hooks.team.agents import Agent
from apiary_hooks.team.projects import Place
from apiary_hooks.text import real_path, shell_words
from apiary_hooks.workspace import build_folders, git, targets
from apiary_hooks.workspace.checkout import Checkout
from apiary_hooks.workspace.targets import Target

_COMMITS_SEARCHED = 10


def tell(
    store: Store,
    root: str,
    place: Place,
    paths: Collection[str] | None,
    former: Sequence[str],
    timeout: float | None,
) -> None:
    """Of the new losses in the files that were just looked at, and in removed checkouts."""
    with store.read() as tx:
        found = removals.find(tx, "removals.untold", checkout_id=place.checkout_id)
        found = [loss for loss in found if paths is None or loss.path in paths]
        found += [
            loss
            for each in former
            for loss in removals.find(tx, "removals.untold", checkout_id=each)
        ]
        written = [tx.one("steps.by_seq", seq=loss.version) for loss in found]
    # Some git hooks set unstaged changes aside, and put them back when the commit is done.
    if not found or _is_committing(root):
        return
    since = min((step["created_at"] for step in written if step), default=0)
    committed = _in_recent_commits(root, found, since, timeout)
    with store.write() as tx:
        groups: dict[tuple[str | None, str | None], list[Removal]] = defaultdict(list)
        for loss in found:
            step = tx.one("steps.by_seq", seq=loss.step)
            if loss.seq in committed:
                tx.run("removals.set_status", seq=loss.seq, status=removals.COMMITTED)
            elif _was_built(loss):
                tx.run("removals.set_notice", seq=loss.seq, notice=0)
            else:
                groups[loss.agent_id, step["call_id"] if step else None].append(loss)
        for group in groups.values():
            # Of two hooks that find one loss, only the first tells anybody.
            notice = group[0].seq
            if new := [
                x for x in group if tx.changes("removals.set_notice", seq=x.seq, notice=notice)
            ]:
                _tell_of(tx, place, new, notice)


def tell_of_intrusion(file: TrackedFile, checkout: Checkout, cause: Cause) -> None:
    """A command changed a file that it did not name, and that a peer holds or has lines in."""
    if cause.kind != causes.INFERRED:
        return
    tx, path = file.tx, targets.recorded(real_path(file.path))
    agent = build(Agent, tx.one("agents.by_id", id=cause.author))
    slots = leases.slots_for(tx, [Target(checkout=checkout, kind="file", path=path)], file.place)
    peers = {x.lease.agent_id for x in leases.check(tx, agent, slots, "checkout").conflicts}
    peers |= {mark.author for mark in file.marks if mark.author and not mark.is_inferred}
    for owner in (changes.owner_of(tx, peer) for peer in sorted(peers)):
        if owner.id != agent.id and owner.status != "ended":
            notices.add(tx, owner.id, f"intruded {path}", wording.intruded_on(agent.name, path))
            notices.add(tx, agent.id, f"intruder {path}", wording.intruded(owner.name, path))


def remedy_for(author: str, lost: list[Removal]) -> str:
    """The one command that brings it back. Lines that were written over cannot be merged."""
    if not lost[1:] and any(edit.found and not edit.may_coexist for edit in lost[0].edits):
        return f"apiary restore --version {lost[0].version}"
    # A path in git's :/ form means the same from any folder of the checkout.
    named = shell_words(sorted({f":/{loss.path}" for loss in lost}))
    return f"apiary restore --agent {author} {named}".strip()


def _was_built(loss: Removal) -> bool:
    """Nobody's work, though the person's to the journal: a build folder that is not ignored."""
    is_gone = loss.after_state == snapshots.ABSENT
    return is_gone and not loss.agent_id and build_folders.holds(loss.path)


def _tell_of(tx: Transaction, place: Place, lost: list[Removal], notice: int) -> None:
    author, paths = lost[0].agent_id, [loss.path for loss in lost]
    step: Any = tx.one("steps.by_seq", seq=lost[0].step)
    owner, name = changes.owner_of(tx, author), changes.name_of(tx, author)
    remedy = remedy_for(name, lost) if all(snapshots.has(x.before_state) for x in lost) else None
    victim = author or agents.named(tx, place, name).id
    for path in dict.fromkeys(paths):
        log.append(
            tx, "change.lost", place.project_id, victim, detail=targets.recorded(real_path(path))
        )
    if owner.id:
        told = wording.vanished(paths, step["author"], step["kind"], remedy)
        notices.add(tx, owner.id, f"lost {notice}", told)
    seen = wording.loss_for_person(name, paths, step["author"], step["cause"], remedy)
    for agent_id in filter(None, {owner.id if owner.status != "ended" else "", step["agent_id"]}):
        notices.add_for_person(tx, agent_id, f"lost {notice}", seen)
    is_culprit = step["agent_id"] not in (None, owner.id)
    if is_culprit and (author or step["kind"] != causes.INFERRED):
        notices.add(tx, step["agent_id"], f"undid {notice}", wording.undid(name, paths, remedy))


def _in_recent_commits(
    root: str, lost: list[Removal], since: float, timeout: float | None
) -> set[int]:
    """Work that was committed to a branch which was then left has only seemed to vanish."""
    recent = (f"-{_COMMITS_SEARCHED}", f"--max-age={int(since)}", "--branches")
    commits = git.run(root, "rev-list", *recent, timeout=timeout).decode().split()
    lost = [loss for loss in lost if "\n" not in loss.path]
    found = set()
    for commit in commits if lost else ():
        texts = bases.objects(root, [f"{commit}:{loss.path}" for loss in lost], timeout)
        found |= {x.seq for x, text in zip(lost, texts, strict=True) if text and _is_in(x, text)}
    return found


def _is_in(loss: Removal, committed: bytes) -> bool:
    if (content := snapshots.load(loss.before_state)) in (None, committed):
        return content == committed
    codec = contents.Contents()
    before, after = (
        [line.rstrip(b"\r\n") for line in codec.lines(state)] if snapshots.has(state) else []
        for state in (loss.before_state, loss.after_state)
    )
    lines = {line for edit in loss.edits for line in before[edit.first : edit.last]}
    new = {line for line in lines if not contents.is_mode(line)} - set(after)
    return bool(new) and new <= set(committed.splitlines())


def _is_committing(root: str) -> bool:
    import psutil

    for process in psutil.process_iter(["name"]):
        if (process.info["name"] or "").removesuffix(".exe") == "git":
            try:
                if "commit" in process.cmdline() and os.path.samefile(process.cwd(), root):
                    return True
            except (OSError, psutil.Error):
                continue
    return False
