"""What a command's git calls can do to the files, as the journal needs to know it."""

from __future__ import annotations

from apiary_hooks.guard.arguments import Arguments
from apiary_hooks.guard.effects import GitCall

_DISCARDING = ("checkout", "checkout-index", "clean", "reset", "restore", "rm", "stash", "switch")
_UNDOING = ("--abort", "--skip", "--autostash")
_WRITING_NO_NEW_LINES = (
    *("add", "stage", "clean", "commit", "mv", "reset", "rm", "switch", "worktree"),
    *("stash", "stash push", "stash save", "stash drop", "stash clear"),
)


def verb_of(call: GitCall) -> str:
    has_second = call.words[0] == "stash" and call.words[1:] and call.words[1][:1] != "-"
    return " ".join(call.words[:2]) if has_second else call.words[0]


def discards(call: GitCall) -> bool:
    verb, given = verb_of(call), Arguments(call.words[1:])
    if verb == "reset":
        return given.has("--hard --merge --keep")
    if verb in ("checkout", "switch") and given.has("-b -c"):
        return given.has("-f --force")
    if verb == "worktree":
        return given.operands[:1] == ["remove"]
    is_stashing = verb in ("stash push", "stash save")
    return is_stashing or verb in _DISCARDING or any(word in _UNDOING for word in call.words)


def brings_lines(call: GitCall) -> bool:
    """Whether it can leave uncommitted lines that were not there, as a merge or a patch does."""
    given = Arguments(call.words[1:], "-s --source -b -B")
    if call.words[0] == "restore":
        return given.has("-s --source")
    if call.words[0] == "checkout":  # from a commit, if the first operand may name one
        return len(given.operands) > 1 and given.dashes != 0
    return verb_of(call) not in _WRITING_NO_NEW_LINES


def removed_by(call: GitCall) -> list[str]:
    given = Arguments(call.words[1:])
    return given.operands if call.words[0] == "rm" and not given.has("--cached -n") else []
