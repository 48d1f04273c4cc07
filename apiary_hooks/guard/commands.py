"""Reads a shell command for its effects. What cannot be read may write anything."""

from __future__ import annotations

import os

from apiary_hooks.guard import shell
from apiary_hooks.guard.arguments import UNKNOWN, Arguments
from apiary_hooks.guard.effects import Effects, GitCall
from apiary_hooks.guard.programs import RULES, SHELLS, WRAPPERS, Run

MAX_NESTING = 8

_GIT_LOOKS = (
    "blame branch cat-file check-ignore config describe diff fetch for-each-ref grep help log "
    "ls-files ls-remote ls-tree merge-base push reflog remote rev-list rev-parse shortlog show "
    "show-ref status tag version"
)
_GIT_LOOKS_WITH = (["stash", "list"], ["stash", "show"], ["worktree", "list"])


def effects_of(command: str, cwd: str) -> Effects:
    effects = Effects()
    _read(command.replace("\0", ""), cwd, cwd, effects, MAX_NESTING)  # as a shell drops them
    return effects


def _read(command: str, cwd: str | None, start: str, effects: Effects, depth: int) -> None:
    for call in shell.calls_in(command, cwd):
        run = Run([UNKNOWN if w is None else w for w in call.words], call.cwd, call.stdin, effects)
        for operator, file in call.redirects:
            if operator == "<":
                run.reads([file or UNKNOWN])
            elif ">" in operator:
                run.writes("edits" if ">>" in operator else "overwrites", [file or UNKNOWN])
        redirects_understood = run.is_understood
        if (script := _describe(run)) is not None and depth:
            _read(script, run.cwd, start, effects, depth - 1)
        elif script is not None or not (run.is_understood and redirects_understood):
            effects.folders.append(run.cwd or start)


def _describe(run: Run) -> str | None:
    """Apply the program's rule. For a shell, return the script that it will run instead."""
    while run.words:
        program, *run.words = run.words
        name = os.path.basename(program).removesuffix(".exe")
        if name in WRAPPERS:
            _unwrap(name, run)
            continue
        if name in SHELLS or name == "eval":
            return _script_of(name, run)
        if name == "git":
            _git(run)
        elif rule := RULES.get(name):
            rule(run)
        else:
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
        del run.words[0]


def _script_of(name: str, run: Run) -> str | None:
    given = Arguments(run.words, "-o -O", stop=True)
    if name == "eval":
        script: str | None = " ".join(run.words)
    elif given.has("-c"):
        script = "".join(given.operands[:1])
    else:
        script = None if given.operands else run.stdin
    run.is_understood = script is not None and UNKNOWN not in script
    return script if run.is_understood else None


def _git(run: Run) -> None:
    given = Arguments(run.words, "-C -c --git-dir --work-tree --namespace", stop=True)
    for folder in given.values("-C"):
        run.cwd = run.path(folder)
    words = given.operands
    if not words or words[0] in _GIT_LOOKS.split() or words[:2] in _GIT_LOOKS_WITH:
        if words[:1] == ["diff"]:
            run.reads(Arguments(words[1:]).operands)
        return
    if words[0] == "mv":
        run.words = words[1:]
        RULES["mv"](run)
    run.is_understood = False
    if run.cwd and not given.has("--git-dir --work-tree"):
        run.effects.git.append(GitCall(cwd=run.cwd, words=words))
