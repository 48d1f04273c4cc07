"""Reads a git command line: where it runs, and which command it is under any alias."""

import os
import shlex

from apiary_hooks.errors import ApiaryError
from apiary_hooks.guard import git_commands
from apiary_hooks.guard.arguments import UNKNOWN, Arguments
from apiary_hooks.guard.effects import GitCall
from apiary_hooks.guard.programs import RULES
from apiary_hooks.guard.run import Run
from apiary_hooks.workspace import checkout, git


def read(run: Run) -> None:
    given = Arguments(run.words, "-C -c --git-dir --work-tree --namespace --config-env", stop=True)
    for folder in given.values("-C"):
        run.cwd = run.path(folder)
    if not given.operands or {"-h", "--help"} & set(given.operands[1:2]):
        return
    pairs = (setting.partition("=") for setting in given.values("-c"))
    config = {key.lower(): value if equals else "true" for key, equals, value in pairs}
    call = GitCall(
        cwd=_folder(run, given),
        words=given.operands,
        stdin=run.stdin,
        config=config,
        earlier=[*run.effects.git_verbs],
    )
    if call.words[0] in git_commands.COMMANDS or not _expands(run, call):
        _describe(run, call)


def read_gh(run: Run) -> None:
    given = Arguments(run.words, "-R --repo -b --branch")
    if given.operands[:2] == ["pr", "checkout"] or given.operands[:1] == ["co"]:
        run.commands.append(
            ["git", "switch", *(["--force"] if given.has("-f --force") else []), UNKNOWN]
        )
    else:
        run.is_understood = False


def _folder(run: Run, given: Arguments) -> str:
    """Where it acts, or UNKNOWN."""
    trees = [*given.values("--work-tree"), run.environment.get("GIT_WORK_TREE", "")]
    if tree := next((os.path.normpath(run.path(tree)) for tree in trees if tree), None):
        run.cwd = run.cwd if os.path.join(run.cwd, "").startswith(os.path.join(tree, "")) else tree
    # After a `cd` that failed, it runs where the command began.
    may_be_made = run.effects.folders or run.effects.overwrites
    return run.cwd if may_be_made or os.path.isdir(run.cwd) else UNKNOWN


def _describe(run: Run, call: GitCall) -> None:
    run.effects.git_verbs.append(verb := git_commands.verb_of(call))
    if verb == "diff":
        run.reads(Arguments(call.words[1:]).operands)
    elif verb == "mv":
        run.words = call.words[1:]
        RULES["mv"](run)
    elif verb == "submodule foreach" and UNKNOWN not in call.cwd:
        script = " ".join(
            Arguments(call.words[call.words.index("foreach") + 1 :], stop=True).operands
        )
        run.scripts += [(script, x) for x in checkout.submodules(checkout.around(call.cwd).root)]
    if not git_commands.only_looks(call):
        run.is_understood = False
        run.effects.git.append(call)


def _expands(run: Run, call: GitCall) -> bool:
    """If it is an alias, leave what it stands for to be read."""
    key, folder = f"alias.{call.words[0].lower()}", call.cwd if os.path.isdir(call.cwd) else "."
    try:
        alias = call.config.get(key) or git.config(folder).get(key, "")
        words = [] if alias[:1] == "!" else shlex.split(alias)
    except (ApiaryError, ValueError):
        alias, words = UNKNOWN, [UNKNOWN]
    if alias[:1] == "!":
        root = UNKNOWN if UNKNOWN in call.cwd else checkout.around(call.cwd).root
        run.scripts.append((f"{alias[1:]} {shlex.join(call.words[1:])}", root))
    elif alias:
        settings = [word for pair in call.config.items() for word in ("-c", "=".join(pair))]
        run.commands.append(["git", "-C", call.cwd, *settings, *words, *call.words[1:]])
    return bool(alias)
