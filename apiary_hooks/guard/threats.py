"""What a git command would do to uncommitted work. Git itself resolves pathspecs and revisions."""

from __future__ import annotations

import os

from apiary_hooks.guard.arguments import UNKNOWN, Arguments
from apiary_hooks.guard.work import Threat
from apiary_hooks.text import storable_path
from apiary_hooks.workspace import checkout as checkouts
from apiary_hooks.workspace import git
from apiary_hooks.workspace import status as statuses

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence

    from apiary_hooks.guard.effects import GitCall
    from apiary_hooks.workspace.checkout import Checkout
    from apiary_hooks.workspace.status import Entry, Status

_MAX_COMMITS = 200


class _Git:
    """One git command, in the checkout where it would run."""

    def __init__(self, call: GitCall, checkout: Checkout, status: Status, unstaged: bool) -> None:
        self.cwd, self.words = call.cwd, call.words[1:]
        self.checkout, self.status = checkout, status
        self.after_unstaging = unstaged  # an earlier part of the command changes what is staged

    def ask(self, *arguments: str) -> list[str]:
        return git.output_of(["git", "--no-optional-locks", *arguments], self.cwd, separator="\n")

    def commit_named(self, name: str) -> str | None:
        found = self.ask("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}")
        return next(iter(found), None)

    def dirty(self, keep: Callable[[Entry], bool], pathspecs: Sequence[str] = ()) -> list[str]:
        known = [spec for spec in pathspecs if UNKNOWN not in spec]
        if not self.status.dirty or (pathspecs and not known):
            return []
        entries = statuses.read(self.cwd, known).dirty if known else self.status.dirty
        return [path for path, entry in entries.items() if keep(entry)]

    def threat(self, kind: str, paths: Iterable[str] = (), objects: Iterable[str] = ()) -> Threat:
        return Threat(kind=kind, checkout=self.checkout, paths=list(paths), objects=list(objects))


def _tracked(entry: Entry) -> bool:
    return not entry.is_untracked


def _unstaged(entry: Entry) -> bool:
    return entry.is_unstaged


def _reset(command: _Git) -> Iterator[Threat]:
    given = Arguments(command.words)
    if given.has("--hard"):
        yield command.threat("discard", command.dirty(_tracked))
    elif given.has("--merge"):
        yield command.threat("discard", command.dirty(lambda entry: entry.is_staged))
    is_whole = len(given.operands) == 1 and given.dashes != 0
    if is_whole and (target := command.commit_named(given.operands[0])):
        dropped = command.ask("rev-list", f"-{_MAX_COMMITS}", f"{target}..HEAD")
        yield command.threat("rewrite", objects=dropped)


def _restore(command: _Git) -> Iterator[Threat]:
    given = Arguments(command.words, "-s --source")
    staged, worktree = given.has("-S --staged"), given.has("-W --worktree")
    if given.operands and (worktree or not staged) and not given.has("-p --patch"):
        from_commit = staged or given.has("-s --source")
        yield command.threat(
            "discard", command.dirty(_tracked if from_commit else _unstaged, given.operands)
        )


def _checkout(command: _Git) -> Iterator[Threat]:
    given = Arguments(command.words, "-b -B --orphan")
    first = next(iter(given.operands), None)
    if given.has("-p --patch"):
        return
    names_commit = given.dashes != 0 and first is not None and _is_branch_or_commit(command, first)
    if paths := given.operands[names_commit:]:
        yield command.threat(
            "discard", command.dirty(_tracked if names_commit else _unstaged, paths)
        )
    else:
        yield from _move(command, given, first, creates=given.has("-b -B --orphan --detach"))


def _switch(command: _Git) -> Iterator[Threat]:
    given = Arguments(command.words, "-c -C --create --force-create --orphan")
    creates = given.has("-c -C --create --force-create --orphan -d --detach")
    first = next(iter(given.operands), None)
    if creates or (first and _is_branch_or_commit(command, first)):
        yield from _move(command, given, first, creates=creates)


def _is_branch_or_commit(command: _Git, name: str) -> bool:
    return name == "-" or bool(
        command.commit_named(name) or command.ask("for-each-ref", f"refs/remotes/*/{name}")
    )


def _move(command: _Git, given: Arguments, to: str | None, *, creates: bool) -> Iterator[Threat]:
    if given.has("-f --force --discard-changes"):
        yield command.threat("discard", command.dirty(_tracked))
    if creates or to not in (None, "HEAD", "@", command.checkout.branch):
        yield command.threat("move")


def _clean(command: _Git) -> Iterator[Threat]:
    given = Arguments(command.words, "-e --exclude")
    if not given.has("-f --force") or given.has("-n --dry-run -X -i") or UNKNOWN in given.operands:
        return
    # Without -d or a pathspec it stays out of untracked folders, which are then listed whole.
    options = [] if given.has("-d") or given.operands else ["--directory"]
    options += [f"--exclude={pattern}" for pattern in given.values("-e --exclude")]
    listing = ["git", "ls-files", "-z", "--others", "--full-name", "--exclude-standard", *options]
    listed = git.output_of([*listing, "--", *given.operands], command.cwd)
    yield command.threat(
        "discard", (storable_path(path) for path in listed if not path.endswith("/"))
    )


def _stash(command: _Git) -> Iterator[Threat]:
    has_verb = command.words and not command.words[0].startswith("-")
    verb, *rest = command.words if has_verb else ["push", *command.words]
    given = Arguments(rest, "-m --message")
    if verb in ("push", "save") and not given.has("-p --patch"):
        everything = given.has("-u --include-untracked -a --all")

        def is_taken(entry: Entry) -> bool:
            if given.has("-S --staged"):
                return entry.is_staged
            if entry.is_untracked:
                return everything
            return entry.is_unstaged or not given.has("-k --keep-index")

        paths = command.dirty(is_taken, given.operands if verb == "push" else ())
        yield command.threat("stash", paths)
    elif verb in ("pop", "apply", "drop", "branch", "clear"):
        entries = command.ask("stash", "list", "--format=%H")
        name = next(iter(given.operands[verb == "branch" :]), "0")
        named = command.commit_named(f"stash@{{{name}}}" if name.isdigit() else name)
        threat = command.threat(
            "take", objects=entries if verb == "clear" else filter(None, [named])
        )
        threat.stashes = entries
        yield threat


def _rm(command: _Git) -> Iterator[Threat]:
    given = Arguments(command.words)
    # Unless forced, git itself refuses to remove a file that has changes.
    if given.operands and given.has("-f --force") and not given.has("--cached -n --dry-run"):
        yield command.threat("discard", command.dirty(_tracked, given.operands))


def _worktree(command: _Git) -> Iterator[Threat]:
    given = Arguments(command.words)
    if given.operands[:1] != ["remove"] or not given.has("-f --force"):
        return
    name = given.operands[-1]
    roots = [
        line[9:]
        for line in command.ask("worktree", "list", "--porcelain")
        if line[:9] == "worktree "
    ]
    wanted = None if UNKNOWN in name else os.path.realpath(os.path.join(command.cwd, name))
    for root in roots[1:]:
        if wanted == os.path.realpath(root) or root.endswith(f"/{name}"):
            paths = list(statuses.read(root).dirty)
            yield Threat(kind="discard", checkout=checkouts.around(root), paths=paths, objects=[])


def _add(command: _Git) -> Iterator[Threat]:
    given = Arguments(command.words, "--chmod")
    if given.has("-n --dry-run -N --intent-to-add -p --patch -i --interactive --refresh"):
        return
    if given.operands or given.has("-A --all -u --update"):
        new_too = not given.has("-u --update")
        paths = command.dirty(
            lambda x: x.is_unstaged or (new_too and x.is_untracked), given.operands
        )
        yield command.threat("sweep", paths)


def _commit(command: _Git) -> Iterator[Threat]:
    valued = "-m --message -F --file -C -c -t --author --date --fixup --squash --trailer --cleanup"
    given = Arguments(command.words, valued, "-S -u")
    if given.has("--dry-run --short --porcelain"):
        return
    if given.has("--amend"):
        yield command.threat("rewrite", objects=[command.status.head])
    if given.has("-a --all") or given.operands:
        yield command.threat("sweep", command.dirty(_tracked, given.operands))
    only_named = (given.operands or given.has("-o --only")) and not given.has("-i --include")
    if not (only_named or command.after_unstaging):
        yield command.threat("sweep", command.dirty(lambda entry: entry.is_staged))


def _rebase(command: _Git) -> Iterator[Threat]:
    given = Arguments(command.words)
    if given.has("--abort --skip"):
        yield command.threat("discard", command.dirty(_tracked))
    elif not given.has("--continue --quit --edit-todo --show-current-patch"):
        yield command.threat("move")


def _pull(command: _Git) -> Iterator[Threat]:
    given = Arguments(command.words)
    asked = given.values("-r --rebase") or command.ask("config", "pull.rebase")
    if set(asked) - {"false"} and not given.has("--no-rebase --ff-only"):
        yield command.threat("move")


def _abort(command: _Git) -> Iterator[Threat]:
    if "--abort" in command.words:
        yield command.threat("discard", command.dirty(lambda entry: entry.is_staged))


def _forced_checkout(command: _Git) -> Iterator[Threat]:
    given = Arguments(command.words)
    if given.has("-f --force") and (given.operands or given.has("-a --all")):
        yield command.threat("discard", command.dirty(_unstaged, given.operands))


_RULES: dict[str, Callable[[_Git], Iterator[Threat]]] = {
    "add": _add,
    "checkout": _checkout,
    "checkout-index": _forced_checkout,
    "cherry-pick": _abort,
    "clean": _clean,
    "commit": _commit,
    "merge": _abort,
    "pull": _pull,
    "rebase": _rebase,
    "reset": _reset,
    "restore": _restore,
    "revert": _abort,
    "rm": _rm,
    "stage": _add,
    "stash": _stash,
    "switch": _switch,
    "worktree": _worktree,
}


def threats_of(calls: list[GitCall], status_of: Callable[[Checkout], Status]) -> list[Threat]:
    threats: list[Threat] = []
    unstaged = False
    for call in calls:
        checkout = os.path.isdir(call.cwd) and checkouts.holding(os.path.realpath(call.cwd))
        rule = _RULES.get(call.words[0])
        if rule and checkout and checkout.is_git and not {"-h", "--help"} & set(call.words):
            try:
                threats += rule(_Git(call, checkout, status_of(checkout), unstaged))
            except git.GitError:
                continue  # such as a pathspec that the command itself will refuse
        unstaged |= call.words[0] == "reset" or bool({"--staged", "--cached"} & set(call.words))
    return [threat for threat in threats if threat.kind == "move" or threat.paths or threat.objects]
