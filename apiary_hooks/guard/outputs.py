"""Foresees what a few programs print, where that becomes another program's operands."""

import os
import re
import subprocess

from apiary_hooks.guard.arguments import UNKNOWN, Arguments
from apiary_hooks.workspace import checkout

_FILTERS = ("egrep", "fgrep", "grep", "head", "sort", "tail", "uniq")
_FIND_ACTIONS = ("-delete", "-ls", "-print", "-print0")
_FIND_RUNNERS = ("-exec", "-execdir", "-ok", "-okdir")
_FIND_TESTS = (
    "-H -L -P -a -amin -and -atime -cmin -ctime -depth -empty -executable -false -iname -ipath "
    "-iregex -maxdepth -mindepth -mmin -mtime -name -newer -newermt -not -o -or -path -perm -prune "
    "-regex -regextype -size -true -type -user -wholename -xdev -xtype"
)
_TIMEOUT = 0.6  # seconds


def of(words: list[str], cwd: str, stdin: str) -> str:
    """All of its lines, and perhaps more."""
    program, *rest = words or [""]
    given = Arguments(rest)
    match program:
        case "echo":
            return " ".join(given.operands)
        case "pwd":
            return cwd
        case "mktemp" if not given.has("-p --tmpdir") and "/" not in "".join(rest):
            return os.path.join(os.environ.get("TMPDIR", "/tmp"), "not-made-yet")
        case "ls" if given.operands and set(given.options) <= {"-1", "-d"}:
            has_folder = any(os.path.isdir(os.path.join(cwd, word)) for word in given.operands)
            return UNKNOWN if has_folder and not given.has("-d") else "\n".join(given.operands)
        case "find":
            return UNKNOWN if "-printf" in rest else "\n".join(Find(rest).paths(cwd))
        case "git" if rest == ["rev-parse", "--show-toplevel"] and UNKNOWN not in cwd:
            return checkout.around(cwd).root
        case "git" if rest[:1] in (["diff"], ["ls-files"]):
            return _listed_by_git(rest[0], Arguments(rest[1:]), cwd)
        case _ if program in _FILTERS:
            searches = program.endswith("grep")
            is_filter = len(Arguments(rest, "-n -c" if not searches else "").operands) == searches
            return stdin if is_filter and not given.has("-o -r -R") else UNKNOWN
    return UNKNOWN


def _listed_by_git(verb: str, given: Arguments, cwd: str) -> str:
    """Whatever its pathspecs may match, by the time that it runs."""
    if verb == "diff" and given.dashes is None:
        specs = [word for word in given.operands if os.path.lexists(os.path.join(cwd, word))]
    else:
        specs = given.operands[given.dashes if verb == "diff" else 0 :]
    if not specs or any(spec.startswith(":") for spec in specs):
        return UNKNOWN
    is_patch = verb == "diff" and not given.has("--name-only")
    paths = (os.path.join(x, "*") if os.path.isdir(os.path.join(cwd, x)) else x for x in specs)
    return "\n".join(
        ("+++ b/" if is_patch else "") + re.sub(r"[*?]|\[.*?\]", UNKNOWN, x) for x in paths
    )


class Find:
    """A `find` command, parted into what it looks for and what it does."""

    def __init__(self, words: list[str]) -> None:
        self.commands: list[list[str]] = []  # with {} for each path
        self.deletes = "-delete" in words
        self._search: list[str] = []
        rest = iter(words)
        for word in rest:
            if word in _FIND_RUNNERS:
                self.commands.append(command := [])
                while (argument := next(rest, ";")) not in (";", "+"):
                    command.append(argument)
            self._search.append("-print0" if word in (*_FIND_ACTIONS, *_FIND_RUNNERS) else word)
        options = (x for x in self._search if x[:1] == "-" and not x[1:2].isdigit())
        self.only_looks = set(options) <= {*_FIND_TESTS.split(), "-print0"}

    def paths(self, cwd: str) -> list[str]:
        """Runs the search alone, if all of it is known only to look."""
        start = self._search[0] if self._search and self._search[0][:1] not in "-(!" else "."
        if not self.only_looks or UNKNOWN in "".join([cwd, *self._search]):
            return [os.path.join(start, UNKNOWN)]
        command = ["find", *self._search, *(["-print0"] if "-print0" not in self._search else [])]
        try:
            done = subprocess.run(command, cwd=cwd, capture_output=True, timeout=_TIMEOUT)
        except (OSError, subprocess.TimeoutExpired):
            return [os.path.join(start, UNKNOWN)]
        return list(dict.fromkeys(os.fsdecode(done.stdout).split("\0")[:-1]))
