"""Before a call that may write: looks at each checkout in its reach, and finds its threats."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from apiary_hooks.db.store import Store
from apiary_hooks.errors import ApiaryError
from apiary_hooks.guard import git_commands
from apiary_hooks.guard.effects import Effects, GitCall
from apiary_hooks.guard.scene import Scene
from apiary_hooks.guard.threats import threats_of
from apiary_hooks.guard.work import EVERYTHING, Threat, Work
from apiary_hooks.journal import background, calls, recording
from apiary_hooks.journal.calls import UNSEEN, PendingCall
from apiary_hooks.journal.journal import Journal
from apiary_hooks.journal.snapshots import ABSENT
from apiary_hooks.redaction import redact
from apiary_hooks.text import one_line, storable, storable_path
from apiary_hooks.workspace import build_folders, git_files, status
from apiary_hooks.workspace import checkout as checkouts
from apiary_hooks.workspace.checkout import Checkout
from apiary_hooks.workspace.git import GitError
from apiary_hooks.workspace.status import Status

_MAX_CHECKOUTS = 4  # of those that it does not threaten
_MAX_READ, _MAX_SHOWN = 2000, 120  # characters of a command
_FOR_THREATS = 0.6  # seconds beyond the time for looking
_MAX_LOOKED_AT_ALONE = 200
_UNFINISHED = "It has more changed files than a hook has time for; they are being kept just now."
_RAN_AHEAD = (
    "A command came before all uncommitted files were kept, as they are more than a hook has time "
    "for. If it overwrites one of the rest, that cannot be restored. Commit or ignore some."
)


class Inspection:
    """Without `call_in` no look is taken: that of an edit tool comes after it."""

    def __init__(
        self,
        store: Store | None,
        effects: Effects,
        call_in: Callable[[Checkout], PendingCall] | None,
        work: Work,
        deadline: float,
    ) -> None:
        self._store, self._effects, self._call_in = store, effects, call_in
        self._work, self._deadline = work, deadline
        self._statuses: dict[str, Status | GitError] = {}
        self._unkept: dict[str, str] = {}  # why a checkout's files are not all kept, by its root

    def look_around(self, named: list[Checkout]) -> None:
        real = map(os.path.realpath, dict.fromkeys(self._effects.folders))
        around = (
            checkout for checkout in map(checkouts.holding, real) if checkout and checkout.is_git
        )
        for checkout in list({x.root: x for x in (*around, *named)}.values())[:_MAX_CHECKOUTS]:
            self._look(checkout)
        for reason in self._unkept.values():
            if reason != _UNFINISHED:
                self._work.problems.append(f"A tool call was not fully recorded ({reason})")
            elif self._effects.edits or _runs_others(self._effects):  # whose reach nothing judges
                self._work.problems.append(_RAN_AHEAD)

    def find_threats(self, cwd: str, here: Checkout) -> list[Threat]:
        until = self._deadline + _FOR_THREATS
        scene = Scene(
            here=here, status_of=self._status_of, known_roots=self._roots(), deadline=until
        )
        threats = threats_of(self._effects, cwd, scene)
        for threat in (threat for threat in threats if threat.destroys and threat.checkout.is_git):
            if all(map(build_folders.holds, threat.paths)):
                threat.doubt = ""
            elif self._call_in and time.monotonic() < until:
                self._look(threat.checkout)
                threat.doubt = threat.doubt or self._why_not_kept(threat, scene.deadline)
            elif self._call_in:
                threat.doubt = threat.doubt or self._unkept.get(threat.checkout.root, _UNFINISHED)
        self._note_persons_stash(threats)
        return threats

    def _note_persons_stash(self, threats: list[Threat]) -> None:
        """An entry that no agent made holds the person's lines, whoever pops it."""
        popped = [threat for threat in threats if threat.kind == "take" and threat.objects]
        writers = [*filter(git_commands.brings_lines, self._effects.git)]
        is_alone = len(popped) == len(writers) == 1 and not _runs_others(self._effects)
        if is_alone and self._store and self._call_in:
            with self._store.read() as tx:
                has_maker = tx.one("changes.maker", oid=popped[0].objects[0])
            if not has_maker:
                (call := self._call_in(popped[0].checkout)).may_write = False
                calls.save(call)

    def _roots(self) -> list[str]:
        if not self._store:
            return []
        with self._store.read() as tx:
            return [row["root"] for row in tx.all("projects.roots")]

    def _status_of(self, checkout: Checkout) -> Status:
        self._look(checkout)
        if checkout.root not in self._statuses:
            self._statuses[checkout.root] = status.read(checkout.root)
        if isinstance(found := self._statuses[checkout.root], GitError):
            raise found
        return found

    def _look(self, checkout: Checkout) -> None:
        root = checkout.root
        if root in self._statuses or root in self._unkept or not self._call_in:
            return
        if not self._store:
            self._unkept[root] = "The store cannot be opened."
            return
        _describe(call := self._call_in(checkout), self._effects)
        try:
            journal = Journal(self._store, checkout, deadline=self._deadline)
            self._work.problems += recording.before_command(journal, call)
        except (ApiaryError, OSError) as error:  # git is slow, or the disk is full
            self._unkept[root] = str(error)
            if isinstance(error, GitError):
                self._statuses[root] = error
        else:
            self._statuses[root] = journal.status
            if call.missed_its_start:
                self._unkept[root] = _UNFINISHED

    def _why_not_kept(self, threat: Threat, until: float) -> str:
        """Where the whole checkout was too much, the few files at stake may not be."""
        if not (reason := self._unkept.get(threat.checkout.root, "")):
            return ""
        with suppress(ApiaryError, OSError):
            timeout = max(until - time.monotonic(), 0.1)
            named = () if EVERYTHING in threat.paths else threat.paths
            dirty = threat.reached(status.of_paths(threat.checkout.root, named, timeout).dirty)
            if not dirty:
                return ""
            if self._store and len(dirty) <= _MAX_LOOKED_AT_ALONE and time.monotonic() < until:
                return (
                    ""
                    if Journal(self._store, threat.checkout, deadline=until).look(dirty)
                    else reason
                )
        return reason


def may_discard(effects: Effects) -> bool:
    removed = (x.replace(os.sep, "/") + "/" for x in effects.removes if x not in effects.renames)
    removes_work = any(os.path.lexists(x[:-1]) and not build_folders.holds(x) for x in removed)
    return bool(removes_work or effects.guesses or any(map(git_commands.discards, effects.git)))


def watch(pending: Iterable[PendingCall], host_process: str | None) -> None:
    for call in (call for call in pending if git_files.git_folder(call.root)):
        destroyed = (call.states[path] for path in (*call.whole, *call.removes))
        is_destructive = call.discards or call.folders or set(destroyed) - {ABSENT, UNSEEN}
        # A pre-commit hook may roll the tree back.
        if is_destructive or "commit" in call.git_verbs:
            background.watch(call, host_process)


def _describe(call: PendingCall, effects: Effects) -> None:
    call.text = one_line(redact(storable(call.text[:_MAX_READ]))[0], _MAX_SHOWN)
    call.git_verbs = [git_commands.verb_of(each) for each in effects.git]
    call.discards = bool(effects.guesses) or any(map(git_commands.discards, effects.git))
    call.may_write |= _runs_others(effects) or any(map(git_commands.brings_lines, effects.git))
    for each in effects.git:
        _note_removed(call, each)


def _runs_others(effects: Effects) -> bool:
    return len(effects.folders) > len(effects.git)


def _note_removed(call: PendingCall, git_call: GitCall) -> None:
    for word in git_commands.removed_by(git_call):
        file = os.path.join(os.path.realpath(git_call.cwd), word)
        path = storable_path(os.path.relpath(file, call.root).replace(os.sep, "/"))
        if os.path.isdir(file):
            call.folders.append(f"{path}/".removeprefix("./"))
        else:
            call.states.setdefault(path, UNSEEN)
            call.removes.append(path)
