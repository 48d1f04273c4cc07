"""Turns a call's effects into threats to each checkout. What cannot be told is judged widely."""

import glob
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache, partial

from apiary_hooks.errors import ApiaryError
from apiary_hooks.guard import folders, git_commands
from apiary_hooks.guard.arguments import UNKNOWN
from apiary_hooks.guard.effects import Effects, GitCall
from apiary_hooks.guard.git_reach import Reach
from apiary_hooks.guard.scene import Scene
from apiary_hooks.guard.work import EVERYTHING, Threat
from apiary_hooks.text import real_path
from apiary_hooks.workspace import build_folders, secret_files, targets
from apiary_hooks.workspace import checkout as checkouts
from apiary_hooks.workspace.checkout import Checkout

_MAX_OVERWRITES = 200  # as many as a command line is sure to hold


def threats_of(effects: Effects, cwd: str, scene: Scene) -> list[Threat]:
    threats = [*_of_removals(effects, cwd, scene)]
    threats += [*_of_overwrites(effects, scene), *_of_secrets_moved_out(effects, scene)]
    for pattern in dict.fromkeys(effects.guesses):
        threats += _of_guess(pattern, scene)
    scene.note_changing([*effects.overwrites, *effects.removes])
    for call in effects.git:
        threats += (found := _of_git(call, scene))
        scene.note_changing(git_commands.removed_by(call))
        scene.note_changing(path for threat in found if threat.destroys for path in threat.paths)
    return [x for x in threats if x.kind == "move" or x.paths or x.objects or x.unkept]


def _or_widely(find: Callable[[], list[Threat]], widely: Threat) -> list[Threat]:
    try:
        return find()
    except (ApiaryError, OSError) as error:
        widely.doubt = str(error)
        return [widely]


def _of_removals(effects: Effects, cwd: str, scene: Scene) -> Iterator[Threat]:
    @cache
    def holding(folder: str) -> tuple[str, Checkout | None]:
        real = os.path.realpath(folder)
        is_here = targets.contains(scene.here.root, real)  # which need not be a repository
        return real, checkouts.holding(real, scene.here) or (scene.here if is_here else None)

    found: dict[tuple[str, str], tuple[Checkout, list[str]]] = {}
    for named in dict.fromkeys(effects.removes):
        kind = "rename" if named in effects.renames else "remove"
        file = os.path.join(cwd, os.path.expanduser(named))
        if not os.path.lexists(file):
            continue
        folder, name = (file, "") if os.path.isdir(file) else os.path.split(file)
        real, checkout = holding(folder)
        if checkout:
            path = folders.from_root(os.path.join(os.path.relpath(real, checkout.root), name))
            found.setdefault((checkout.root, kind), (checkout, []))[1].append(path)
        for root in () if checkout or name else folders.known_under(real, scene):
            found[root, kind] = checkouts.around(root), [EVERYTHING]
    for (_, kind), (checkout, paths) in found.items():
        find = partial(folders.threats_to, checkout, paths, kind, scene)
        yield from _or_widely(find, Threat(kind=kind, checkout=checkout, paths=paths))


def _of_overwrites(effects: Effects, scene: Scene) -> Iterator[Threat]:
    """Of the files that the journal does not have. Others are judged by who wrote in them."""
    existing = [*filter(os.path.isfile, dict.fromkeys(effects.overwrites))][:_MAX_OVERWRITES]
    by_root: dict[str, tuple[Checkout, list[str]]] = {}
    for file in existing:
        real = os.path.realpath(file)
        if (checkout := checkouts.holding(os.path.dirname(real), scene.here)) and checkout.is_git:
            by_root.setdefault(checkout.root, (checkout, []))[1].append(f":(literal){real}")
        elif os.path.islink(file):  # to a secret that is shared between checkouts
            yield from _of_secret(file, scene)
    for checkout, named in by_root.values():
        with suppress(ApiaryError, OSError):  # a write is an ordinary command, and still runs
            root = checkout.root
            hidden = folders.hidden_changes(root, root, named, scene, skipped_too=True)
            yield Threat(kind="discard", checkout=checkout, paths=[], unkept=hidden)


def _of_secrets_moved_out(effects: Effects, scene: Scene) -> Iterator[Threat]:
    """Outside a checkout nothing guards them."""
    for source, new in effects.renames.items():
        is_guarded = checkouts.holding(os.path.realpath(os.path.dirname(new)), scene.here)
        if os.path.isfile(source) and not (is_guarded or os.path.islink(source)):
            yield from _of_secret(source, scene)


def _of_secret(file: str, scene: Scene) -> Iterator[Threat]:
    folder, name = os.path.split(file)
    checkout = checkouts.holding(real := os.path.realpath(folder), scene.here)
    if checkout and secret_files.is_secret(name):
        path = folders.from_root(os.path.join(os.path.relpath(real, checkout.root), name))
        if not build_folders.holds(path):
            yield Threat(kind="discard", checkout=checkout, paths=[], unkept=[path])


def _of_guess(pattern: str, scene: Scene) -> list[Threat]:
    """Its unknown parts may be anything, so it stands for all in the checkout that fits it."""
    known, _, rest = pattern.partition(UNKNOWN)
    folder, start = os.path.split(known)
    folder = os.path.realpath(folder) if known else ""
    checkout = checkouts.holding(folder) if known else scene.here
    if not (checkout and checkout.is_git):
        return []
    parts = f"{os.path.join(folder, start)}{UNKNOWN}{rest}".replace(os.sep, "/").split("/")
    # After a folder that is unknown, `.` and `..` are unknown too.
    whole = glob.escape("/".join(x for x in parts if x not in (".", ".."))).replace(UNKNOWN, "*")
    forms = [whole.rstrip("/"), *([f"{whole}*"] if whole.endswith("/") else [])]

    def fitting(root: str, paths: list[str]) -> list[str]:
        files = {x: os.path.join(root, real_path(x)).replace(os.sep, "/") for x in paths}
        return [x for x, file in files.items() if any(fnmatchcase(file, form) for form in forms)]

    def find() -> list[Threat]:
        paths = fitting(checkout.root, [*scene.status_of(checkout).dirty])
        threat = Threat(kind="remove", checkout=checkout, paths=paths, is_guess=True)
        if whole.endswith("/"):
            unkept = folders.threats_to(checkout, [EVERYTHING], "remove", scene)[0].unkept
            threat.unkept = fitting(checkout.root, [path for path in unkept if path != ".git"])
        return [threat]

    return _or_widely(find, Threat(kind="remove", checkout=checkout, paths=[EVERYTHING]))


def _of_git(call: GitCall, scene: Scene) -> list[Threat]:
    row, given = git_commands.parse(call)
    checkout: Checkout | None = scene.here
    if UNKNOWN not in call.cwd:
        checkout = (
            checkouts.holding(os.path.realpath(call.cwd)) if os.path.isdir(call.cwd) else None
        )
    if not (row.rule and checkout and checkout.is_git) or given.has("-h --help"):
        return []
    reach = Reach(call, git_commands.verb_of(call), given, checkout, scene)
    try:
        row.rule(reach, given)
    except (ApiaryError, OSError) as error:
        is_sweep = reach.verb in ("add", "stage", "commit")
        kind = "discard" if git_commands.discards(call) else "sweep" if is_sweep else "move"
        reach.threats.append(
            Threat(kind=kind, checkout=checkout, paths=[EVERYTHING], doubt=str(error))
        )
    return reach.threats
