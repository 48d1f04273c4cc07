"""Records what tool calls did, from the hooks around them and at the ends of turns."""

import os
import time
from collections.abc import Collection
from contextlib import suppress

from apiary_hooks.db.store import Store
from apiary_hooks.errors import ApiaryError
from apiary_hooks.journal import background, calls, git_copies, wording
from apiary_hooks.journal.blame import Mark
from apiary_hooks.journal.calls import PendingCall
from apiary_hooks.journal.journal import Journal
from apiary_hooks.team import projects
from apiary_hooks.text import real_path
from apiary_hooks.workspace import checkout as checkouts
from apiary_hooks.workspace import git, secret_files, status
from apiary_hooks.workspace.checkout import Checkout
from apiary_hooks.workspace.git import GitError

_MAKE_COMMITS = {"am", "cherry-pick", "commit", "merge", "pull", "rebase", "revert"}


def before_command(journal: Journal, call: PendingCall) -> list[str]:
    """Keep every uncommitted file, whoever's it is. Returns what the person must be told."""
    is_git = journal.checkout.is_git
    call.missed_its_start = True  # unless the look gets through
    try:
        call.missed_its_start = not journal.look(None if is_git else list(call.states))
        call.head, call.staged = journal.status.head, git_copies.only_staged(journal.status)
        if any(verb.startswith("stash") for verb in call.git_verbs):
            call.stashes = git_copies.stashes(journal.root)
        if {"fetch", "pull"}.intersection(call.git_verbs):
            call.secrets = [*filter(secret_files.is_secret, status.all_ignored(journal.root))]
    finally:
        call.began_at = time.time()
        calls.save(call)
        if call.missed_its_start:
            background.finish_later(journal.root)
    return _too_large(journal)


def after_call(store: Store, call: PendingCall, here: Checkout, deadline: float) -> list[str]:
    """Returns what the person must be told. What time does not allow is left to the background."""
    with store.read() as tx:
        agent = tx.one("agents.by_session", host=call.host, session=call.session)
    call.ended_at, call.turn = time.time(), agent["turn"] if agent else 0
    if not agent:  # this very event will register it
        calls.set_aside(call)
        return []
    journal = _journal_for(store, call, here, deadline)
    journal.ended = call if journal.root == call.root else None
    is_done = False
    try:
        is_done = settle(journal, call)
    finally:
        if not is_done:
            calls.set_aside(call)
            background.finish_later(journal.root)
    return _too_large(journal) + _replaced_secrets(call)


def settle(journal: Journal, call: PendingCall) -> bool:
    """Record a call that is over, and forget it. False if time ran out."""
    is_git = journal.checkout.is_git
    if call.is_shell:
        is_done = journal.look(None if is_git else list(call.states))
    else:
        is_done = journal.look_after_edit(call.states)
    if is_done and call.is_shell and is_git and journal.root == call.root:
        _note_objects(journal, call)
        if git_copies.keep_destroyed(journal, call):
            journal.tell_of_losses()
    if is_done:
        calls.remove(call)
    return is_done


def between_turns(
    store: Store,
    pending: list[PendingCall],
    here: Checkout,
    deadline: float,
    *,
    was_cut_short: bool,
) -> None:
    """Settle the calls that never reported back. After an interruption they may never have run."""
    for call in pending:
        journal = _journal_for(store, call, here, deadline)
        if was_cut_short and not call.ended_at:
            call.is_abandoned = True
            calls.save(call)
            _disown(journal, call)
        try:
            is_done = settle(journal, call)
        except GitError:
            is_done = False
        if not is_done:
            call.ended_at = call.ended_at or (0 if was_cut_short else time.time())
            calls.set_aside(call)
            background.finish_later(journal.root)


def quick_look(
    store: Store, checkout: Checkout, deadline: float, paths: Collection[str] = ()
) -> None:
    """For a hook or a command that can do without. The next look catches up."""
    with store.read() as tx:
        place = projects.known(tx, checkout)
    with suppress(ApiaryError, OSError):
        if place and checkout.is_git:
            Journal(store, checkout, place, deadline).quick_look(paths)


def _journal_for(store: Store, call: PendingCall, here: Checkout, deadline: float) -> Journal:
    """If the call removed its own checkout, another of the project's notices that."""
    if call.root == here.root:
        return Journal(store, here, deadline=deadline)
    found = checkouts.holding(call.root)
    return Journal(store, found if found and found.root == call.root else here, deadline=deadline)


def _note_objects(journal: Journal, call: PendingCall) -> None:
    """Who made a commit or a stash entry, so that the guard can keep others off it."""
    made: dict[str, bool] = {}
    if "commit" in call.git_verbs and journal.status.head != call.head and call.ended_at:
        made[journal.status.head] = True
    if _MAKE_COMMITS.intersection(call.git_verbs) and journal.status.head != call.head:
        made = dict.fromkeys(_new_commits(journal, call), False) | made
    if any(verb.startswith("stash") for verb in call.git_verbs) and call.ended_at:
        made |= {oid: False for oid in git_copies.stashes(journal.root) if oid not in call.stashes}
    if made:
        with journal.store.write() as tx:
            agent = tx.one("agents.by_session", host=call.host, session=call.session)
            for oid, is_new_work in made.items() if agent else ():
                turn = call.turn if is_new_work else None
                tx.run("changes.add_object", oid=oid, agent_id=agent["id"], turn=turn)


def _new_commits(journal: Journal, call: PendingCall) -> list[str]:
    """Those that were made while it ran, as by a rebase, and not only brought in."""
    known = (*filter(None, [call.head]), "--remotes")
    others = (f"--exclude={checkouts.around(journal.root).branch or 'HEAD'}", "--branches")
    recent = (f"--since={int(call.began_at)}", "--ignore-missing", "HEAD")
    listed = git.run(journal.root, "rev-list", *recent, "--not", *known, *others, "--")
    return listed.decode().split() if call.ended_at else []


def _replaced_secrets(call: PendingCall) -> list[str]:
    """Git writes over an ignored file without a word, and no hook could see that commit coming."""
    files = [x for x in call.secrets if os.path.isfile(os.path.join(call.root, real_path(x)))]
    named = [f":(literal){real_path(path)}" for path in files]
    tracked = status.split(git.run(call.root, "ls-files", "-z", "--", *named)) if named else []
    return [wording.replaced_by_fetched(tracked, call.text)] if tracked else []


def _disown(journal: Journal, call: PendingCall) -> None:
    """Other looks took what changed meanwhile for the command's doing. It may be the person's."""
    if not call.is_shell or journal.root != call.root:
        return
    with journal.store.write() as tx:
        steps = tx.all("steps.all_of_call", call_id=call.id)
        numbers = {step["seq"] for step in steps}
        tx.run("steps.disown", call_id=call.id)
        for step in steps:
            tx.run("removals.disown", step=step["seq"])
        for file in (journal.file(tx, path) for path in {step["path"] for step in steps}):
            file.remark(lambda mark: Mark(mark.step, None) if mark.step in numbers else mark)


def _too_large(journal: Journal) -> list[str]:
    return [wording.too_large(journal.root, journal.too_large)] if journal.too_large else []
