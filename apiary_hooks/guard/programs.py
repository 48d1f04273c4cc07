"""What the usual programs do to the files that they are given. To teach it one, add a row.

A program with no row may write anything, which is found afterwards by comparing the tree.
"""

import filecmp
import os
from collections.abc import Callable

from apiary_hooks.guard import patches
from apiary_hooks.guard.arguments import UNKNOWN, Arguments
from apiary_hooks.guard.run import Run

Rule = Callable[[Run], None]

_MAX_COPIED = 5000  # files of a folder that are compared with where it goes
_EMPTYING_SCRIPTS = {"d", "1,$d", "/.*/d", "/^/d", "s/.*//", "s/.*//g", "s/^.*$//"}  # of sed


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


def _downloads(names: str) -> Rule:
    def rule(run: Run) -> None:
        run.writes("overwrites", set(Arguments(run.words, names).values(names)) - {"-"})
        run.is_understood = False

    return rule


def _copies(*, moves: bool = False, valued: str = "", spares: str = "-n --no-clobber") -> Rule:
    def rule(run: Run) -> None:
        given = Arguments(run.words, f"-t --target-directory -S --suffix {valued}")
        *sources, last = given.operands + given.values("-t --target-directory") or [UNKNOWN]
        into = not given.has("-T --no-target-directory") and os.path.isdir(run.path(last))
        for source in sources:
            target = os.path.join(last, os.path.basename(source.rstrip("/"))) if into else last
            if moves:
                run.renames(source, target)
            if given.has(spares) and os.path.lexists(run.path(target)):
                run.is_understood &= not os.path.isdir(run.path(source))
            elif moves and _was_made_from(run, source, target):
                run.writes("edits", [target])
            else:
                _copy(run, source, target, merges=not moves)

    return rule


def _copy(run: Run, source: str, target: str, *, merges: bool) -> None:
    origin, place = run.path(source), run.path(target)
    if merges and os.path.isdir(origin) and os.path.lexists(place):
        _merge_folder(run, source, target)
    elif merges and not os.path.lexists(origin) and (os.path.isdir(place) or "*" in source):
        # An earlier part of the command makes it, and it may hold anything.
        run.writes("removes", [place.partition("*")[0].rstrip("/") + f"/{UNKNOWN}"])
    else:
        run.writes("overwrites", [target])
        are_files = os.path.isfile(origin) and os.path.isfile(place)
        if not (are_files and filecmp.cmp(origin, place, shallow=False)):
            run.effects.copies.add(place)


def _compresses(run: Run) -> None:
    given = Arguments(run.words, "-S --suffix")
    for file in () if given.has("-c --stdout -k --keep -l --list -t --test") else given.operands:
        run.renames(file, f"{file}.gz")
    run.is_understood = False


def _was_made_from(run: Run, source: str, target: str) -> bool:
    """As in `sed s/a/b/ file > tmp && mv tmp file`."""
    return run.path(source) in run.effects.overwrites and run.path(target) in run.effects.reads


def _merge_folder(run: Run, source: str, target: str, *, deletes: bool = False) -> None:
    copied, there = (_files_under(run.path(folder)) for folder in (source, target))
    run.is_understood = False
    if copied is None or (deletes and there is None):
        run.effects.guesses.append(os.path.join(run.path(target), UNKNOWN))
        return
    replaced = (os.path.join(run.path(target), name) for name in sorted(copied))
    run.writes("overwrites", filter(os.path.lexists, replaced))
    if deletes and there:
        run.writes("removes", (os.path.join(target, name) for name in sorted(there - copied)))


def _files_under(folder: str) -> set[str] | None:
    """None if they are too many."""
    found: set[str] = set()
    for inner, _, names in os.walk(folder):
        found.update(os.path.relpath(os.path.join(inner, name), folder) for name in names)
        if len(found) > _MAX_COPIED:
            return None
    return found


def _rsync(run: Run) -> None:
    given = Arguments(run.words, "-e --rsh -f --filter --exclude --include --files-from")
    *sources, last = given.operands or [""]
    run.is_understood = False
    if given.has("-n --dry-run --ignore-existing") or not os.path.lexists(run.path(last)):
        return
    deletes = any(option.startswith("--del") for option in given.options)
    for source in sources:
        target = (
            os.path.join(last, os.path.basename(source)) if os.path.isdir(run.path(last)) else last
        )
        if os.path.isdir(run.path(source)):
            _merge_folder(run, source, target, deletes=deletes)
        elif os.path.isdir(run.path(target)):  # from another machine, or from what is not made yet
            run.effects.guesses.append(os.path.join(run.path(target), UNKNOWN))
        else:
            run.writes("overwrites", [target])


def _ln(run: Run) -> None:
    forces = Arguments(run.words).has("-f --force")
    _copies(spares="" if forces else "-s --symbolic")(run)


def _sed(run: Run) -> None:
    given = Arguments(run.words, "-e --expression -f --file -l", "-i")
    operands = list(filter(None, given.operands))  # macOS takes -i '' for no backup
    files = operands if given.has("-e --expression -f --file") else operands[1:]
    scripts = given.values("-e --expression") or operands[:1]
    if given.has("-i --in-place") and not _EMPTYING_SCRIPTS.isdisjoint(scripts):
        run.writes("overwrites", files)
        run.effects.copies.update(map(run.path, files))
    elif given.has("-i --in-place"):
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


def _patch(run: Run) -> None:
    given = Arguments(run.words, "-i --input -p -d -o")
    if given.has("-R --reverse") and not given.has("--dry-run"):
        run.commands.append(["git", "apply", "--reverse", *given.values("-i --input")])
    run.is_understood = False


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
    **dict.fromkeys(("bzip2", "gzip", "xz"), _compresses),
    **dict.fromkeys(("perl", "ruby"), _in_place_script),
    **dict.fromkeys(("sed", "gsed"), _sed),
    "apiary": _harmless,  # it keeps its own record
    "apply_patch": _apply_patch,
    "cp": _copies(),
    "curl": _downloads("-o --output"),
    "dd": _dd,
    "install": _copies(valued="-m -o -g"),
    "ln": _ln,
    "mv": _copies(moves=True),
    "patch": _patch,
    "rm": _rm,
    "rsync": _rsync,
    "shred": _writes_operands("removes", "-n -s"),
    "sort": _writes_option("-o --output", "-k -t"),
    "tee": _tee,
    "truncate": _writes_operands("overwrites", "-s --size -r"),
    "uniq": _uniq,
    "unlink": _writes_operands("removes"),
    "wget": _downloads("-O --output-document"),
}

# Programs that run another: their options that take a value, and how many operands are their own.
WRAPPERS = {
    "builtin": ("", 0),
    "command": ("", 0),
    "env": ("-u --unset -C --chdir", 0),
    "exec": ("-a", 0),
    "ionice": ("-c -n", 0),
    "nice": ("-n", 0),
    "nohup": ("", 0),
    "setsid": ("", 0),
    "stdbuf": ("-i -o -e", 0),
    "sudo": ("-u --user -g -h -p", 0),
    "time": ("-f -o", 0),
    "timeout": ("-s --signal -k --kill-after", 1),
}
SHELLS = ("bash", "sh", "zsh", "dash", "ksh")
