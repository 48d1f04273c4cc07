"""Before a command that may write: looks at each checkout in its reach, and finds its threats."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable

from apiary_hooks.db.store import Store
from apiary_hooks.guard import git_effects
from apiary_hooks.guard.effects import Effects, GitCall
from apiary_hooks.guard.work import Work
from apiary_hooks.journal import background, recording
from apiary_hooks.journal.calls import UNSEEN, PendingCall
from apiary_hooks.journal.journal import Journal
from apiary_hooks.journal.snapshots import ABSENT
from apiary_hooks.redaction import redact
from apiary_hooks.text import one_line, storable, storable_path
from apiary_hooks.workspace import checkout as checkouts
from apiary_hooks.workspace import git_files
from apiary_hooks.workspace.checkout import Checkout
from apiary_hooks.workspace.status import Status

_MAX_CHECKOUTS = 4
_MAX_READ, _MAX_SHOWN = 2000, 120  # characters of a command


def before(
    store: Store,
    effects: Effects,
    named: list[Checkout],
    call_in: Callable[[Checkout], PendingCall],
    work: Work,
    deadline: float,
) -> None:
    statuses: dict[str, Status] = {}

    def status_of(checkout: Checkout) -> Status:
        if checkout.root not in statuses:
            _describe(call := call_in(checkout), effects)
            journal = Journal(store, checkout, deadline=deadline)
            work.problems += recording.before_command(journal, call)
            statuses[checkout.root] = journal.status
        return statuses[checkout.root]

    around = (
        checkouts.holding(os.path.realpath(folder)) for folder in dict.fromkeys(effects.folders)
    )
    in_reach = {x.root: x for x in (*(y for y in around if y and y.is_git), *named)}
    for checkout in list(in_reach.values())[:_MAX_CHECKOUTS]:
        status_of(checkout)
    if effects.git:
        from apiary_hooks.guard.threats import threats_of

        work.threats += threats_of(effects.git, status_of)
        for threat in work.threats:
            status_of(threat.checkout)


def watch(pending: Iterable[PendingCall], host_process: str | None) -> None:
    for call in (call for call in pending if git_files.git_folder(call.root)):
        destroyed = (call.states[path] for path in (*call.whole, *call.removes))
        is_destructive = call.discards or call.folders or set(destroyed) - {ABSENT, UNSEEN}
        # A pre-commit hook may roll the tree back.
        if is_destructive or "commit" in call.git_verbs:
            background.watch(call, host_process)


def _describe(call: PendingCall, effects: Effects) -> None:
    call.text = one_line(redact(storable(call.text[:_MAX_READ]))[0], _MAX_SHOWN)
    call.git_verbs = [git_effects.verb_of(each) for each in effects.git]
    call.discards = any(map(git_effects.discards, effects.git))
    runs_others = len(effects.folders) > len(effects.git)
    call.may_write = runs_others or any(map(git_effects.brings_lines, effects.git))
    for each in effects.git:
        _note_removed(call, each)


def _note_removed(call: PendingCall, git_call: GitCall) -> None:
    for word in git_effects.removed_by(git_call):
        file = os.path.join(os.path.realpath(git_call.cwd), word)
        path = storable_path(os.path.relpath(file, call.root).replace(os.sep, "/"))
        if os.path.isdir(file):
            call.folders.append(f"{path}/".removeprefix("./"))
        else:
            call.states.setdefault(path, UNSEEN)
            call.removes.append(path)
