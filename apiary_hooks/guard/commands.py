"""Reads a shell command for its effects. What cannot be read may write anything."""

import os
import shlex

from apiary_hooks.guard import git_arguments, outputs, shell
from apiary_hooks.guard.arguments import UNKNOWN, Arguments
from apiary_hooks.guard.effects import Effects
from apiary_hooks.guard.programs import RULES, SHELLS, WRAPPERS
from apiary_hooks.guard.run import Run

MAX_NESTING = 8

_MAX_EACH = 50  # runs of one command, each with another path, that are read one by one


def effects_of(command: str, cwd: str) -> Effects:
    reader = _Reader(cwd)
    reader.read(command.replace("\0", ""), cwd, MAX_NESTING)  # as a shell drops them
    return reader.effects


class _Reader:
    def __init__(self, start: str) -> None:
        self.effects, self._start = Effects(), start

    def read(self, command: str, cwd: str, depth: int) -> None:
        for call in (shell.calls_in if depth >= 0 else shell.skim)(command, cwd):
            run = Run(call.words, call.cwd, call.stdin, self.effects)
            for operator, file in call.redirects:
                if operator == "<":
                    run.reads([file])
                elif ">" in operator:
                    run.writes("edits" if ">>" in operator else "overwrites", [file])
            self._follow(run, depth)

    def _follow(self, run: Run, depth: int) -> None:
        redirects_understood = run.is_understood
        _describe(run)
        if not (run.is_understood and redirects_understood):
            self.effects.folders.append(self._start if UNKNOWN in run.cwd else run.cwd)
        for script, cwd in run.scripts if depth >= 0 else ():
            self.read(script, cwd, depth - 1)
        for words in run.commands if depth >= 0 else ():
            self._follow(Run(words, run.cwd, None, self.effects), depth - 1)


def _describe(run: Run) -> None:
    """Apply the rule of the program, under any wrappers."""
    while run.words:
        program, *run.words = run.words
        name = os.path.basename(program).removesuffix(".exe")
        if name in WRAPPERS:
            _unwrap(name, run)
            continue
        run.effects.programs.append([name, *run.words])
        if rule := _RUNNERS.get(name) or RULES.get(name):
            return rule(run)
        run.is_understood = False
        break
    return None


def _unwrap(name: str, run: Run) -> None:
    valued, own = WRAPPERS[name]
    given = Arguments(run.words, valued, stop=True)
    for folder in given.values("-C --chdir"):
        run.cwd = run.path(folder)
    run.words = [] if name == "command" and given.has("-v -V") else given.operands[own:]
    while run.words and "=" in run.words[0]:
        variable, _, value = run.words.pop(0).partition("=")
        run.environment[variable] = value


def _shell(run: Run) -> None:
    given = Arguments(run.words, "-o -O", stop=True)
    if given.has("-c") and given.operands:
        # It is read as a function, so that $1 and the like have their values.
        script, arguments = given.operands[0], shlex.join(given.operands[2:])
        run.scripts.append(
            (f"main() {{ {script}\n}}; main {arguments}" if arguments else script, run.cwd)
        )
    elif run.stdin and not given.operands:
        run.scripts.append((run.stdin, run.cwd))
    else:
        run.is_understood = False


def _eval(run: Run) -> None:
    run.scripts.append((" ".join(run.words), run.cwd))


def _xargs(run: Run) -> None:
    given = Arguments(run.words, "-a -d -E -I -L -n -P -s --max-args --max-procs", "-i", stop=True)
    text = UNKNOWN if run.stdin is None or given.has("-a --arg-file") else run.stdin
    marks = [mark or "{}" for mark in given.values("-I -i --replace")]
    paths = text.splitlines() if marks or given.has("-0 --null -d") else text.split()
    _run_with(
        run, given.operands + ([UNKNOWN] if not marks else []), next(iter(marks), None), paths
    )


def _find(run: Run) -> None:
    find = outputs.Find(run.words)
    run.is_understood = find.only_looks
    if find.deletes or find.commands:
        paths = find.paths(run.cwd)
        run.writes("removes", paths if find.deletes else ())  # of folders, only empty ones
        for command in find.commands:
            _run_with(run, command, "{}", [run.path(path) for path in paths])


def _run_with(run: Run, words: list[str], mark: str | None, paths: list[str]) -> None:
    """The paths take the place of the mark, or without one of the last word."""
    if paths and (not mark or (words[-1:] == [mark] and "".join(words).count(mark) == 1)):
        run.commands.append(words[:-1] + paths)
    elif mark:
        for path in paths if len(paths) <= _MAX_EACH else [UNKNOWN]:
            run.commands.append([word.replace(mark, path) for word in words])


# Programs that run what their arguments name.
_RUNNERS = {
    **dict.fromkeys(SHELLS, _shell),
    "eval": _eval,
    "find": _find,
    "gh": git_arguments.read_gh,
    "git": git_arguments.read,
    "xargs": _xargs,
}
