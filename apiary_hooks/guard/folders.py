"""Finds what goes when paths are removed: other checkouts, and files that apiary does not keep."""

import filecmp
import os
from collections import deque
from collections.abc import Iterator, Sequence

from apiary_hooks.guard.scene import Scene
from apiary_hooks.guard.work import EVERYTHING, Threat
from apiary_hooks.journal import snapshots
from apiary_hooks.text import real_path, storable_path
from apiary_hooks.workspace import build_folders, git_files, secret_files, status, targets
from apiary_hooks.workspace import checkout as checkouts
from apiary_hooks.workspace.checkout import Checkout

_HISTORY = (".git/", ".git/objects/", ".git/refs/", ".git/modules/", ".git/worktrees/")
_PERSONAL_ENDINGS = (".md", ".sqlite", ".sqlite3")
_MAX_PATHSPECS = 200
_SAVE_TAKES = 0.05  # seconds
_MAX_SEEN_IN_IGNORED = 5000  # entries of a folder that is removed by its name


def from_root(relative: str) -> str:
    """As the journal names it. A folder keeps its slash."""
    slash = "/" if relative.endswith(("/", os.sep)) else ""
    return storable_path(os.path.normpath(relative).replace(os.sep, "/")) + slash


def threats_to(checkout: Checkout, paths: Sequence[str], kind: str, scene: Scene) -> list[Threat]:
    """`kind` is remove or rename for paths that were named, and discard or replace for git's."""
    threat = Threat(kind="discard" if kind == "replace" else kind, checkout=checkout, paths=paths)
    if not checkout.is_git:
        return [threat]
    found = [file for path in paths for file in _files_at(checkout, path, kind, scene)]
    precious = [x for x in found if kind != "rename" and _is_precious(checkout, x, kind)]
    doubtful = [x for x in found if kind == "discard" and _may_be_personal(checkout, x)]
    ignored = status.ignored(checkout.root, {*precious, *doubtful}, scene.timeout)
    threat.unkept = sorted(ignored.intersection(precious))
    unexplained = sorted(ignored.difference(precious))
    threat.unexplained = [(x, os.path.getmtime(_on_disk(checkout, x))) for x in unexplained]
    if kind == "remove" and found:
        named = [f":(literal){real_path(x)}" for x in paths if len(paths) <= _MAX_PATHSPECS]
        hidden = hidden_changes(checkout.root, checkout.root, named, scene, skipped_too=True)
        threat.unkept = [*threat.unkept, *sorted(threat.reached(hidden))]
    secrets = filter(secret_files.is_secret, precious)
    threat.moved_secrets = [path for path in secrets if _was_moved(_on_disk(checkout, path))]
    threats = [threat]
    if EVERYTHING in paths:
        threats.append(Threat(kind="move", checkout=checkout, paths=[]))
    if {EVERYTHING, *_HISTORY} & set(paths) and os.path.isdir(_on_disk(checkout, ".git")):
        threat.paths, threat.unkept = [EVERYTHING], [".git", *threat.unkept]
    nested = {_on_disk(checkout, path) for path in found if path.endswith("/")}
    for folder in (path for path in paths if path.endswith("/")):
        nested.update(known_under(_on_disk(checkout, folder), scene))
    for inner in map(checkouts.around, sorted(nested - {checkout.root})):
        if targets.contains(checkout.root, inner.root):
            threats += threats_to(inner, [EVERYTHING], kind, scene)
        else:  # a worktree that loses its git folder
            threats.append(Threat(kind=threat.kind, checkout=inner, paths=[EVERYTHING]))
    return threats


def hidden_changes(
    root: str, cwd: str, pathspecs: Sequence[str], scene: Scene, *, skipped_too: bool = False
) -> list[str]:
    """Changed files that `git status` does not show, and that the journal therefore lacks.

    Git's own commands discard those under `--assume-unchanged`, and spare `--skip-worktree`.
    """
    listed = status.split(scene.git(cwd, "ls-files", "-vsz", "--full-name", "--", *pathspecs))
    marks = "hsS" if skipped_too else "h"
    marked = (line.partition("\t") for line in listed if line[0] in marks)
    staged = {
        path: info.split()[2]
        for info, _, path in marked
        if os.path.isfile(os.path.join(root, real_path(path)))
    }
    found = scene.git(root, "hash-object", "--", *map(real_path, staged)).split() if staged else []
    return [path for path, oid in zip(staged, found, strict=True) if oid.decode() != staged[path]]


def known_under(folder: str, scene: Scene) -> list[str]:
    """The checkouts that are in a folder, or whose git folders are."""
    has_git = ".git" in folder.split(os.sep) or os.path.isdir(os.path.join(folder, ".git"))
    return [
        root
        for root in scene.known_roots
        if (is_inside := targets.contains(folder, root)) or has_git
        if (git := git_files.git_folder(root)) and (is_inside or targets.contains(folder, git))
    ]


def _files_at(checkout: Checkout, path: str, kind: str, scene: Scene) -> Iterator[str]:
    """Outside build folders, shallowest first. Another checkout comes as one path with a slash."""
    if build_folders.holds(path) or path.startswith(".git/"):
        return
    if not path.endswith("/"):
        yield path
        return
    waiting, seen = deque([path.removeprefix(EVERYTHING)]), 0
    while waiting and scene.timeout:
        with os.scandir(_on_disk(checkout, folder := waiting.popleft())) as listing:
            entries = {storable_path(x.name): x.is_dir(follow_symlinks=False) for x in listing}
        if folder and ".git" in entries and git_files.git_folder(_on_disk(checkout, folder)):
            yield folder
        elif build_folders.MARKERS.isdisjoint(entries):
            yield from (folder + name for name, is_folder in entries.items() if not is_folder)
            inner = (f"{folder}{name}/" for name, is_folder in entries.items() if is_folder)
            waiting += (x for x in inner if x != ".git/" and not build_folders.holds(x))
        was_few, seen = seen <= _MAX_SEEN_IN_IGNORED, seen + len(entries)
        is_heap = was_few and seen > _MAX_SEEN_IN_IGNORED and kind in ("remove", "rename")
        if is_heap and status.ignored(checkout.root, [path], scene.timeout):
            return


def _is_precious(checkout: Checkout, path: str, kind: str) -> bool:
    """If it is ignored. Most such files are made by a build, and are meant to be thrown away."""
    name, file = path.rpartition("/")[2].lower(), _on_disk(checkout, path)
    if kind == "replace" or secret_files.is_secret(path):
        is_precious = True
    elif kind == "remove" or build_folders.is_output(name):
        is_precious = False
    else:
        is_data = os.path.isfile(file) and not os.access(file, os.X_OK)
        is_personal = name.endswith(_PERSONAL_ENDINGS) or "local" in name.split(".")
        is_precious = is_personal or (is_data and os.path.getsize(file) > snapshots.MAX_FILE)
    return is_precious and os.path.isfile(file) and not _is_a_copy(checkout, path)


def _may_be_personal(checkout: Checkout, path: str) -> bool:
    """Nothing about it says that a build made it."""
    file = _on_disk(checkout, path)
    is_data = os.path.isfile(file) and (os.name == "nt" or not os.access(file, os.X_OK))
    is_output = build_folders.is_output(path)
    return is_data and not (is_output or not os.path.getsize(file) or _is_a_copy(checkout, path))


def _was_moved(file: str) -> bool:
    """Since it was last written. A rename changes the one time, and not the other."""
    info = os.stat(file)
    return abs(info.st_ctime - info.st_mtime) > _SAVE_TAKES


def _is_a_copy(checkout: Checkout, path: str) -> bool:
    """A link, or a worktree's copy of the main one's file."""
    file, main = _on_disk(checkout, path), os.path.join(checkout.main_root, real_path(path))
    has_twin = checkout.main_root != checkout.root and os.path.isfile(main)
    return os.path.islink(file) or (has_twin and filecmp.cmp(file, main, shallow=False))


def _on_disk(checkout: Checkout, path: str) -> str:
    return os.path.normpath(os.path.join(checkout.root, real_path(path)))
