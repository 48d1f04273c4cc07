"""What git's commands do to uncommitted work. To teach it one, add a row to COMMANDS."""

from collections.abc import Callable
from typing import NamedTuple

from apiary_hooks.guard.arguments import UNKNOWN, Arguments
from apiary_hooks.guard.effects import GitCall
from apiary_hooks.guard.git_reach import Reach

ALWAYS = "always"


class Command(NamedTuple):
    """Options are listed with spaces between."""

    rule: Callable[[Reach, Arguments], None] | None = None  # finds its threats
    valued: str = ""  # options that take a value
    attached: str = ""  # and those that may
    writes: str = ALWAYS  # or the options with which it does more than look
    discards: str = ""  # ALWAYS, or the options with which it may
    brings_lines: bool = True  # it can leave uncommitted lines that were not there


def verb_of(call: GitCall) -> str:
    """With its second word, if the table has a row for the two."""
    second = next((word for word in call.words[1:] if word[:1] != "-"), "")
    is_option_first = call.words[0] == "stash" and call.words[1:2] != [second]
    pair = f"{call.words[0]} {second}"
    if UNKNOWN in call.words[0]:
        return UNKNOWN
    return pair if pair in COMMANDS and not is_option_first else call.words[0]


def parse(call: GitCall) -> tuple[Command, Arguments]:
    row = COMMANDS.get(verb := verb_of(call), Command())
    given = Arguments(call.words[1:], f"{row.valued} --pathspec-from-file", row.attached)
    given.operands = given.operands[" " in verb :]
    if given.has("--pathspec-from-file"):
        given.dashes = len(given.operands) if given.dashes is None else given.dashes
        given.operands.append(UNKNOWN)
    return row, given


def only_looks(call: GitCall) -> bool:
    row, given = parse(call)
    return not (row.writes == ALWAYS or given.has(row.writes))


def discards(call: GitCall) -> bool:
    """Whether it may, as far as its words tell."""
    row, given = parse(call)
    if row.rule is _checkout and given.has("-b"):
        return given.has("-f --force")
    is_dry = row.rule in (_clean, _rm) and given.has("-n --dry-run")
    return not is_dry and (row.discards == ALWAYS or given.has(row.discards))


def brings_lines(call: GitCall) -> bool:
    row, given = parse(call)
    if row.rule is _restore:
        return given.has("-s --source")
    if row.rule is _checkout:  # from a commit, if the first operand may name one
        return len(given.operands) > 1 and given.dashes != 0
    return row.brings_lines


def removed_by(call: GitCall) -> list[str]:
    row, given = parse(call)
    is_real = row.rule is _rm and not given.has("--cached -n") and UNKNOWN not in call.cwd
    return [word for word in given.operands if is_real and UNKNOWN not in word]


def _reset(git: Reach, given: Arguments) -> None:
    is_whole = len(given.operands) == 1 and given.dashes != 0
    target = git.commit_named(given.operands[0]) if is_whole else None
    if given.has("--hard"):
        git.discards("tracked", source=target)
    elif given.has("--merge"):
        git.discards("staged")
    if target:
        git.rewrites("HEAD", f"^{target}")
        if given.has("--hard --merge --keep"):
            git.drops(git.checkout.branch, "HEAD", f"^{target}")
    elif is_whole and UNKNOWN in given.operands[0] and given.has("--hard --soft --mixed --keep"):
        git.rewrites("HEAD", "-1")


def _restore(git: Reach, given: Arguments) -> None:
    staged, sources = given.has("-S --staged"), given.values("-s --source")
    if (given.operands or given.has("-p --patch")) and (given.has("-W --worktree") or not staged):
        source = git.commit_named(sources[-1]) if sources else None
        git.discards("tracked" if staged or sources else "unstaged", given.operands, source)


def _checkout(git: Reach, given: Arguments) -> None:
    first = next(iter(given.operands), "")
    creates = given.has("-b -B --orphan --detach")
    is_in_doubt = UNKNOWN in first and given.dashes is None and not creates
    names_commit = bool(first and given.dashes != 0 and (creates or git.may_be_commit(first)))
    paths = given.operands[names_commit:]
    if paths or given.has("-p --patch"):
        source = git.commit_named(first) if names_commit else None
        git.discards("tracked" if names_commit else "unstaged", paths, source)
        return
    if is_in_doubt:
        git.discards("unstaged")
    _move(git, given, first, creates=creates)


def _switch(git: Reach, given: Arguments) -> None:
    creates = given.has("-c -C --create --force-create --orphan -d --detach")
    first = next(iter(given.operands), "")
    if creates or (first and git.may_be_commit(first)):
        _move(git, given, first, creates=creates)


def _move(git: Reach, given: Arguments, to: str, *, creates: bool) -> None:
    target = git.commit_named(to) if to else None
    if given.has("-f --force --discard-changes"):
        git.discards("tracked", source=target)
    elif target:
        git.replaces_ignored("HEAD", target)
    if creates or to not in ("", "HEAD", "@", git.checkout.branch):
        git.moves()


def _clean(git: Reach, given: Arguments) -> None:
    is_forced = given.has("-f --force -i --interactive") or not git.is_set(
        "clean.requireforce", True
    )
    if is_forced and not given.has("-n --dry-run"):
        options = [option for option in ("-d", "-x", "-X") if given.has(option)]
        options += ["-f" for _ in given.values("-f --force")]  # twice, it removes repositories
        patterns = (x for x in given.values("-e --exclude") if UNKNOWN not in x)
        git.cleans([*options, *(f"--exclude={pattern}" for pattern in patterns)], given.operands)


def _stash(git: Reach, given: Arguments) -> None:
    which = "unstaged" if given.has("-k --keep-index") else "tracked"
    paths = [] if git.verb == "stash save" else given.operands
    git.takes("stash", "staged" if given.has("-S --staged") else which, paths)
    if given.has("-u --include-untracked -a --all"):
        git.takes("stash", "untracked", paths)
    if given.has("-a --all"):
        git.is_given_ignored(paths)


def _unstash(git: Reach, given: Arguments) -> None:
    name = next(iter(given.operands[git.verb == "stash branch" :]), "0")
    if git.verb == "stash clear" or UNKNOWN in name:
        git.takes_stash(None)
    elif not git.follows("stash", "stash push", "stash save"):  # or the newest is the caller's
        git.takes_stash(f"stash@{{{name}}}" if name.isdigit() else name)
    if git.verb in ("stash clear", "stash drop"):
        git.discards_what_it_was_given()


def _rm(git: Reach, given: Arguments) -> None:
    # Unless forced, git itself refuses to remove a file that has changes.
    if given.operands and not given.has("--cached -n --dry-run"):
        git.removes(git.submodules(given.operands), only_ignored=not given.has("-f --force"))
        if given.has("-f --force"):
            git.takes("discard", "tracked", given.operands)
            git.discards_what_it_was_given()


def _remove_worktree(git: Reach, given: Arguments) -> None:
    git.removes(git.worktrees(given.operands[-1:]), only_ignored=not given.has("-f --force"))


def _move_worktree(git: Reach, given: Arguments) -> None:
    git.removes(git.worktrees(given.operands[:1]), kind="rename")


def _update_submodules(git: Reach, given: Arguments) -> None:
    if given.has("-f --force"):
        git.discards_in(git.submodules(given.operands))


def _deinit_submodules(git: Reach, given: Arguments) -> None:
    git.removes(git.submodules(given.operands), only_ignored=not given.has("-f --force"))


def _add(git: Reach, given: Arguments) -> None:
    if given.has("-n --dry-run -N --intent-to-add -p --patch -i --interactive --refresh"):
        return
    if given.operands or given.has("-A --all -u --update"):
        git.takes("sweep", "unstaged", given.operands)
        if not given.has("-u --update"):
            git.takes("sweep", "untracked", given.operands)
        if given.has("-f --force"):
            git.is_given_ignored(given.operands)


def _commit(git: Reach, given: Arguments) -> None:
    if given.has("--dry-run --short --porcelain"):
        return
    if given.has("--amend"):
        git.rewrites("HEAD", "-1")
    if given.has("-a --all") or given.operands:
        git.takes("sweep", "tracked", given.operands)
    only_named = (given.operands or given.has("-o --only")) and not given.has("-i --include")
    if not (only_named or git.follows("reset", "restore", "rm")):
        git.takes("sweep", "staged")


def _rebase(git: Reach, given: Arguments) -> None:
    if given.has("--abort --skip"):
        _abort(git, given)
    elif not given.has("--continue --quit --edit-todo --show-current-patch"):
        git.moves()
        _bring_in(git, given, "rebase", [*given.values("--onto"), *given.operands][:1])


def _merge(git: Reach, given: Arguments) -> None:
    if given.has("--abort --continue --quit"):
        _abort(git, given)
    else:
        _bring_in(git, given, "merge", given.operands)


def _pull(git: Reach, given: Arguments) -> None:
    asked = given.values("-r --rebase")
    is_usual = git.is_set(f"branch.{git.checkout.branch}.rebase", git.is_set("pull.rebase"))
    rebases = asked[-1] != "false" if asked else is_usual and not given.has("--no-rebase --ff-only")
    if rebases:
        git.moves()
    fetched = ["/".join(given.operands[:2])] if given.operands[1:] else []
    _bring_in(git, given, "rebase" if rebases else "merge", fetched)


def _bring_in(git: Reach, given: Arguments, how: str, names: list[str]) -> None:
    is_usual = git.is_set(f"{git.verb}.autostash", git.is_set(f"{how}.autostash"))
    if given.has("--autostash") or (is_usual and not given.has("--no-autostash")):
        git.takes("autostash", "tracked")
    for target in filter(None, map(git.commit_named, names or ["@{upstream}"])):
        git.replaces_ignored(f"HEAD...{target}")


def _abort(git: Reach, given: Arguments) -> None:
    if given.has("--abort --skip") and git.is_in_the_middle():
        git.takes("discard", "tracked" if git.verb in ("am", "rebase") else "staged")


def _checkout_index(git: Reach, given: Arguments) -> None:
    is_forced = given.has("-f --force") and not given.has("--prefix --temp")
    if is_forced and (given.operands or given.has("-a --all --stdin")):
        git.takes("discard", "unstaged", given.operands)


def _read_tree(git: Reach, given: Arguments) -> None:
    if given.has("-u") and given.has("--reset") and not given.has("-n --dry-run"):
        git.discards(
            "tracked", source=git.commit_named(given.operands[-1]) if given.operands else None
        )


def _apply(git: Reach, given: Arguments) -> None:
    if given.has("-R --reverse") and not given.has("--cached --check --stat --numstat"):
        git.takes("discard", "all", git.patched_by(given.operands))


def _delete_branch(git: Reach, given: Arguments) -> None:
    if given.has("-D -f --force"):
        for name in (x for x in given.operands if git.commit_named(f"refs/heads/{x}")):
            git.rewrites(
                f"refs/heads/{name}", "--not", f"--exclude={name}", "--branches", "--remotes"
            )
            git.drops(name, f"refs/heads/{name}")


def _set_head(git: Reach, given: Arguments) -> None:
    own = ("HEAD", f"refs/heads/{git.checkout.branch}")
    if given.operands[1:] and given.operands[0] in own:
        git.moves()


def _bisect(git: Reach, given: Arguments) -> None:
    if given.operands[:1] not in ([], ["log"], ["terms"], ["view"], ["visualize"]):
        git.moves()


def _anything(git: Reach, given: Arguments) -> None:
    git.takes("discard", "all")


_LOOKS = (
    "blame cat-file check-ignore config describe diff diff-tree fetch for-each-ref grep help log "
    "ls-files ls-remote ls-tree merge-base push reflog remote rev-list rev-parse shortlog show "
    "show-ref status tag version"
)
_ENDING = "--abort --skip --autostash"
_MERGING = "-m -F -s --strategy -X --strategy-option"
_STASH = Command(rule=_stash, valued="-m --message", discards=ALWAYS, brings_lines=False)
_ADD = Command(rule=_add, valued="--chmod", brings_lines=False)

# A command with no row may be an alias. If it is not, it may write anything.
COMMANDS = {
    **dict.fromkeys(_LOOKS.split(), Command(writes="")),
    **dict.fromkeys(("stash list", "stash show", "worktree list"), Command(writes="")),
    **dict.fromkeys(("add", "stage"), _ADD),
    **dict.fromkeys(("am", "cherry-pick", "revert"), Command(rule=_abort, discards=_ENDING)),
    **dict.fromkeys(("clone", "init", "submodule", "submodule foreach"), Command()),
    **dict.fromkeys(("mv", "stash create", "stash store", "worktree"), Command(brings_lines=False)),
    **dict.fromkeys(("stash", "stash push", "stash save"), _STASH),
    **dict.fromkeys(("stash apply", "stash branch", "stash pop"), Command(rule=_unstash)),
    **dict.fromkeys(("stash clear", "stash drop"), Command(rule=_unstash, brings_lines=False)),
    **dict.fromkeys(("symbolic-ref", "update-ref"), Command(rule=_set_head, valued="-m")),
    "apply": Command(
        rule=_apply, valued="-p -C --directory --exclude --include", discards="-R --reverse"
    ),
    "bisect": Command(rule=_bisect),
    "branch": Command(rule=_delete_branch, writes="-D -f --force -m -M --move", brings_lines=False),
    "checkout": Command(rule=_checkout, valued="-b -B --orphan --conflict", discards=ALWAYS),
    "checkout-index": Command(rule=_checkout_index, valued="--prefix", discards=ALWAYS),
    "clean": Command(rule=_clean, valued="-e --exclude", discards=ALWAYS, brings_lines=False),
    "commit": Command(
        rule=_commit,
        valued="-m --message -F --file -C --reuse-message -c --reedit-message -t --template "
        "--author --date --fixup --squash --trailer --cleanup",
        attached="-S -u",
        brings_lines=False,
    ),
    "merge": Command(rule=_merge, valued=_MERGING, discards=_ENDING),
    "pull": Command(rule=_pull, valued=_MERGING, discards=_ENDING),
    "read-tree": Command(rule=_read_tree, discards="--reset"),
    "rebase": Command(rule=_rebase, valued="--onto -x --exec -s -X", discards=_ENDING),
    "reset": Command(rule=_reset, discards="--hard --merge --keep", brings_lines=False),
    "restore": Command(rule=_restore, valued="-s --source", discards=ALWAYS),
    "rm": Command(rule=_rm, discards=ALWAYS, brings_lines=False),
    "submodule deinit": Command(rule=_deinit_submodules, discards=ALWAYS),
    "submodule update": Command(
        rule=_update_submodules, valued="-j --jobs --depth", discards="-f --force"
    ),
    "switch": Command(
        rule=_switch,
        valued="-c -C --create --force-create --orphan",
        discards="-f --force --discard-changes -m --merge",
        brings_lines=False,
    ),
    "worktree move": Command(rule=_move_worktree, brings_lines=False),
    "worktree remove": Command(rule=_remove_worktree, discards=ALWAYS, brings_lines=False),
    UNKNOWN: Command(rule=_anything, discards=ALWAYS),
}
