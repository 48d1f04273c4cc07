"""Splits a difference in a file into steps, and finds the tool call behind each."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from apiary_hooks.db.store import Transaction
from apiary_hooks.journal import calls, causes, diff, intents, snapshots
from apiary_hooks.journal.calls import PendingCall
from apiary_hooks.journal.causes import BY_HAND, Cause
from apiary_hooks.journal.snapshots import ABSENT
from apiary_hooks.journal.tracked_file import TrackedFile

# A command that has not reported back by now was probably refused, and the person is at work.
_LONGEST_UNREPORTED = 600
_SAVE_TAKES, _EDIT_TAKES = 0.05, 5  # seconds
_EMPTY = snapshots.digest(b"")
_CLOCK_SLACK = 0.02  # file times are coarser than the clock


class Observation(NamedTuple):
    """A state in which a file was seen."""

    at: float
    state: str
    content: bytes | None = None
    changed_at: float | None = None  # 0 for a file that is gone
    by_watcher: bool = False


def observations_of(pending: list[PendingCall]) -> dict[str, list[Observation]]:
    """By path: what the hooks before edits saw, and what watchers saw. Oldest first."""
    found: dict[str, list[Observation]] = {}
    for call in pending:
        for path, state in () if call.is_shell else call.states.items():
            if state != calls.UNSEEN and not _saw_it_emptied(call, path, pending):
                seen = Observation(call.began_at, state, call.contents.get(path))
                found.setdefault(path, []).append(seen)
        for at, path, state in calls.observations(call) if call.is_shell else ():
            found.setdefault(path, []).append(Observation(at, state, by_watcher=True))
    return {
        path: sorted(seen, key=lambda observation: observation.at) for path, seen in found.items()
    }


def _saw_it_emptied(call: PendingCall, path: str, pending: list[PendingCall]) -> bool:
    """By another edit, which was about to write it."""
    return call.states[path].endswith(_EMPTY) and any(
        other.began_at < call.began_at < (other.ended_at or other.began_at + _EDIT_TAKES)
        for other in pending
        if path in other.intents
    )


def is_half_written(path: str, now: Observation, pending: list[PendingCall]) -> bool:
    """Most programs empty a file and then write it, and a look can fall between the two."""
    if now.content != b"":
        return False
    # A file that is being emptied can still show its old time.
    began = [call.began_at for call in editing(path, pending)]
    return now.at - max([now.changed_at or 0, *began]) < (_EDIT_TAKES if began else _SAVE_TAKES)


def editing(path: str, pending: list[PendingCall]) -> list[PendingCall]:
    return [call for call in pending if path in call.intents and not call.is_over]


class Attributor:
    """`own` is the call whose last hook is looking, and so is known to have just run."""

    def __init__(
        self, tx: Transaction, pending: list[PendingCall], own: PendingCall | None
    ) -> None:
        self._tx, self._own = tx, own
        rows = (tx.one("agents.by_session", host=x.host, session=x.session) for x in pending)
        known = [(call, row) for call, row in zip(pending, rows, strict=True) if row]
        self._calls = [call for call, _ in known]
        self._authors = {call.id: (row["id"], call.turn or row["turn"]) for call, row in known}

    def steps(self, file: TrackedFile, seen: list[Observation]) -> Iterator[tuple[str, Cause]]:
        """Each step must be added to the file before the next is asked for."""
        for observation in seen:
            file.contents.add(observation.state, observation.content)
        for observation in seen:
            # What is still there at the end needs no saving, and may be the command's own output.
            last = set(file.lines(seen[-1].state)) if observation.by_watcher else None
            if last is not None and self._new_lines(file, observation) <= last:
                continue
            earlier = [call for call in self._calls if call.began_at < observation.at]
            for call in sorted(earlier, key=lambda call: _doubt(call, file.path)):
                if file.state != observation.state and not call.is_shell:
                    yield from self._edit(file, call, observation)
            if file.state != observation.state:
                commands = [] if observation.by_watcher else [x for x in earlier if x.is_shell]
                yield observation.state, self._command_behind(file, commands[::-1], observation)

    def discarding(self, call: PendingCall) -> Cause:
        return self._cause(call, causes.DISCARD) if call.id in self._authors else BY_HAND

    def _edit(
        self, file: TrackedFile, call: PendingCall, seen: Observation
    ) -> Iterator[tuple[str, Cause]]:
        """An edit tool's step, if it has run and was not yet credited."""
        path, cause = file.path, self._cause(call, _kind_of_named(call, file.path))
        if path not in call.states:
            return
        # Where its result is not known, a look while it ran may have credited only a part.
        may_have_more = call.ended_at and not call.intents.get(path)
        if not may_have_more and self._tx.one("steps.of_call", call_id=call.id, path=path):
            return
        # A patch that moves a file says only that it updates it.
        is_move = seen.state == ABSENT and not call.intents.get(path) and path not in call.whole
        if (path in call.removes) != (seen.state == ABSENT) and not is_move:
            return
        before, found = file.contents.find(file.state), file.contents.find(seen.state)
        if not (intent := call.intents.get(path)) or before is None or found is None:
            yield from [(seen.state, cause)] if self._was_running(call, seen) else ()
            return
        has_run = 0 < call.ended_at <= seen.at and self._was_running(call, seen)
        wanted = intents.applied(intent, before, found)
        if wanted is None or intents.is_unrelated(wanted, found):
            # It is not known which lines the agent meant, so it may have removed some unseen.
            kind = causes.COMMAND if cause.kind == causes.EDIT else cause.kind
            yield from [(seen.state, cause._replace(kind=kind))] if has_run else ()
        elif has_run or intents.has_happened(before, wanted, found):
            like = seen.state if file.state == ABSENT or wanted == found else file.state
            state = file.contents.add(*snapshots.describe(path, snapshots.mode_of(like), wanted))
            yield from [(state, cause)] if state != file.state else ()

    def _command_behind(
        self, file: TrackedFile, commands: list[PendingCall], seen: Observation
    ) -> Cause:
        """`commands` are newest first."""
        path, able = file.path, [call for call in commands if self._was_running(call, seen)]
        for call in able:
            is_named = call.names(path) and (
                seen.state == ABSENT or path in call.whole or not _removes(call, path)
            )
            if is_named or call.makes_folder_of(path):
                return self._cause(call, _kind_of_named(call, path))
        by_git = [call for call in able if call.discards or "commit" in call.git_verbs]
        if by_git and not self._new_lines(file, seen):
            call = max(by_git, key=lambda call: call.discards)
            return self._cause(call, causes.DISCARD if call.discards else causes.GIT)
        for call in able:
            if call.may_write and (call.listed is None or path in call.listed):
                return self._cause(call, causes.GIT if call.git_verbs else causes.INFERRED)
        return BY_HAND

    def _was_running(self, call: PendingCall, seen: Observation) -> bool:
        if (
            call.missed_its_start
            and seen.changed_at
            and not _is_later(seen, call.began_at - _CLOCK_SLACK)
        ):
            return False
        if call.ended_at:
            return call is self._own or not _is_later(seen, call.ended_at)
        is_recent = time.time() - call.began_at < _LONGEST_UNREPORTED
        return not call.is_abandoned and (is_recent or call.discards)

    def _new_lines(self, file: TrackedFile, seen: Observation) -> set[bytes]:
        lost = (x for loss in file.recent_removals(only_lost=True) for x in file.lines_of(loss))
        known = {line.text for line in (*file.blame.lines, *lost)}
        return set(filter(diff.is_telling, file.lines(seen.state))) - known

    def _cause(self, call: PendingCall, kind: str) -> Cause:
        return Cause(kind, *self._authors[call.id], call.text, call.id)


def _doubt(call: PendingCall, path: str) -> tuple[int, float]:
    """That an edit has run, where its arguments cannot show it.

    It may be about to be denied, or its host may have died and left the file to a later one.
    """
    if call.ended_at or call.intents.get(path):
        return 0, call.began_at
    return 1 if call.was_let_through else 2, -call.began_at


def _kind_of_named(call: PendingCall, path: str) -> str:
    return (
        causes.OVERWRITE if path in call.whole else causes.COMMAND if call.is_shell else causes.EDIT
    )


def _removes(call: PendingCall, path: str) -> bool:
    return path in call.removes or path not in call.states


def _is_later(seen: Observation, moment: float) -> bool:
    return (seen.at if seen.changed_at is None else seen.changed_at) > moment
