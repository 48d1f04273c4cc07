"""What the usual programs do to the files that they are given. To teach it one, add a row.

A program with no row may write anything, which is found afterwards by comparing the tree.
"""

from __future__ import annotations

import os

from apiary_hooks.guard import patches
from apiary_hooks.guard.arguments import UNKNOWN, Arguments

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from apiary_hooks.guard.effects import Effects

    Rule = Callable[["Run"], None]


class Run:
    """One program about to run, which its rule describes into `effects`."""

    def __init__(
        self, words: list[str], cwd: str | None, stdin: str | None, effects: Effects
    ) -> None:
        self.words, self.cwd, self.stdin, self.effects = words, cwd, stdin, effects
        self.is_understood = True

    def path(self, word: str) -> str | None:
        if UNKNOWN in word or not word or not (self.cwd or os.path.isabs(word)):
            return None
        return os.path.join(self.cwd or "", word)

    def reads(self, words: Iterable[str]) -> None:
        self.effects.reads += filter(None, map(self.path, words))

    def writes(self, kind: str, words: Iterable[str], *, folders: bool = False) -> None:
        """Without `folders`, a folder is passed over, as the program would refuse it."""
        for path in map(self.path, words):
            if path is None:
                self.is_understood = False
            elif kind == "removes" and os.path.islink(path):
                self.is_understood = False  # the link goes, and not the file that it leads to
            elif (folders or not os.path.isdir(path)) and os.path.dirname(path) not in ("/dev", "/dev/fd"):
                getattr(self.effects, kind).append(path)


def _harmless(run: Run) -> None:
    """It changes no file."""


def _shows(valued: str = "") -> Rule:
    return lambda run: run.reads(Arguments(run.words, valued).operands)


def _writes_operands(kind: str, valued: str = "") -> Rule:
    return lambda run: run.writes(kind, Arguments(run.words, valued).operands)


def _writes_option(names: str, valued: str = "") -> Rule:
    return lambda run: run.writes(
        "overwrites", Arguments(run.words, f"{names} {valued}").values(names)
    )


def _rm(run: Run) -> None:
    given = Arguments(run.words)
    run.writes("removes", given.operands, folders=given.has("-r -R --recursive"))


def _tee(run: Run) -> None:
    given = Arguments(run.words)
    run.writes("edits" if given.has("-a --append") else "overwrites", given.operands)


def _dd(run: Run) -> None:
    run.writes("overwrites", [word[3:] for word in run.words if word.startswith("of=")])


def _uniq(run: Run) -> None:
    run.writes("overwrites", Arguments(run.words, "-f -s -w").operands[1:])


def _copies(*, moves: bool = False, valued: str = "", spares: str = "-n --no-clobber") -> Rule:
    def rule(run: Run) -> None:
        given = Arguments(run.words, f"-t --target-directory -S --suffix {valued}")
        *sources, last = given.operands + given.values("-t --target-directory") or [UNKNOWN]
        into = not given.has("-T --no-target-directory") and os.path.isdir(run.path(last) or "")
        if moves:
            run.writes("removes", sources, folders=True)
        for source in sources:
            target = os.path.join(last, os.path.basename(source.rstrip("/"))) if into else last
            exists = os.path.lexists(run.path(target) or "")
            if exists and os.path.isdir(run.path(source) or "") and not moves:
                run.is_understood = False  # it merges folders, file by file
            elif not (given.has(spares) and exists):
                run.writes("overwrites", [target])

    return rule


def _ln(run: Run) -> None:
    forces = Arguments(run.words).has("-f --force")
    _copies(spares="" if forces else "-s --symbolic")(run)


def _sed(run: Run) -> None:
    given = Arguments(run.words, "-e --expression -f --file -l", "-i")
    operands = list(filter(None, given.operands))  # macOS takes -i '' for no backup
    files = operands if given.has("-e --expression -f --file") else operands[1:]
    if given.has("-i --in-place"):
        run.writes("edits", files)
    else:
        run.reads(files)


def _in_place_script(run: Run) -> None:
    given = Arguments(run.words, "-e -E", "-i -I -M -0 -l")
    if given.has("-i"):
        run.writes("edits", given.operands if given.has("-e -E") else given.operands[1:])
    run.is_understood = False


def _awk(run: Run) -> None:
    given = Arguments(run.words, "-F -v -f -i")
    files = given.operands if given.has("-f") else given.operands[1:]
    if "inplace" in given.values("-i"):
        run.writes("edits", files)
    script = "".join(given.operands[:1])
    run.is_understood = not (given.has("-f") or any(x in script for x in (">", "|", "system")))


def _apply_patch(run: Run) -> None:
    named = patches.effects_of(run.stdin or "".join(run.words))
    for kind in ("edits", "overwrites", "removes"):
        run.writes(kind, getattr(named, kind))
    run.is_understood = bool(named.writes)


def _find(run: Run) -> None:
    words = run.words
    first = next((i for i, w in enumerate(words) if w[:1] == "-" and w not in _FIND_LOOKS), None)
    run.is_understood = first is None
    if first is None or run.cwd is None or UNKNOWN in words:
        return
    if words[first:] == ["-delete"] or words[first : first + 2] == ["-exec", "rm"]:
        from apiary_hooks.workspace import git

        # All that comes before the action is known only to look, so it is safe to run.
        listed = git.output_of(["find", *words[:first], "-print0"], run.cwd)
        recurses = any(word in words[first:] for word in ("-r", "-rf", "-fr"))
        run.writes("removes", filter(None, listed), folders=recurses)


_FIND_TESTS = (
    "-a -and -depth -empty -iname -ipath -maxdepth -mindepth -mmin -mtime -name -newer -not -o -or "
    "-path -print -print0 -prune -regex -size -type"
)
_FIND_LOOKS = frozenset(_FIND_TESTS.split())

_READ_ONLY = (
    ": [ [[ basename cd cmp column comm cut date df diff dirname du echo egrep exit export "
    "false fgrep file grep hostname id jq ls md5sum mkdir od popd printenv printf ps pushd pwd "
    "read readlink realpath rg seq set sha1sum sha256sum shasum sleep stat test tr tree true type "
    "uname unset wait wc which whoami"
)

RULES: dict[str, Rule] = {
    **dict.fromkeys(_READ_ONLY.split(), _harmless),
    **dict.fromkeys(("cat", "bat", "less", "more", "nl", "tac"), _shows()),
    **dict.fromkeys(("head", "tail"), _shows("-n -c")),
    **dict.fromkeys(("awk", "gawk"), _awk),
    **dict.fromkeys(("perl", "ruby"), _in_place_script),
    **dict.fromkeys(("sed", "gsed"), _sed),
    "apiary": _harmless,  # it keeps its own record
    "apply_patch": _apply_patch,
    "cp": _copies(),
    "dd": _dd,
    "find": _find,
    "install": _copies(valued="-m -o -g"),
    "ln": _ln,
    "mv": _copies(moves=True),
    "rm": _rm,
    "shred": _writes_operands("removes", "-n -s"),
    "sort": _writes_option("-o --output", "-k -t"),
    "tee": _tee,
    "truncate": _writes_operands("overwrites", "-s --size -r"),
    "uniq": _uniq,
    "unlink": _writes_operands("removes"),
}

# Programs that run another: their options that take a value, and how many operands are their own.
WRAPPERS = {
    "builtin": ("", 0),
    "command": ("", 0),
    "env": ("-u --unset -C --chdir", 0),
    "exec": ("-a", 0),
    "nice": ("-n", 0),
    "nohup": ("", 0),
    "stdbuf": ("-i -o -e", 0),
    "sudo": ("-u --user -g -h -p", 0),
    "time": ("-f -o", 0),
    "timeout": ("-s --signal -k --kill-after", 1),
}
SHELLS = ("bash", "sh", "zsh", "dash", "ksh")
