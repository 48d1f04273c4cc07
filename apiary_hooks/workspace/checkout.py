"""Finds the checkout that holds a path, and the project that it belongs to."""

import os
import sys
import unicodedata
from dataclasses import dataclass

from apiary_hooks.errors import ConfigError
from apiary_hooks.formats import file_cache, jsonc
from apiary_hooks.redaction import redact
from apiary_hooks.text import storable
from apiary_hooks.workspace import git_files, remotes

DECLARED = "id:"

_PROJECT_FILE = os.path.join(".apiary", "project.json")
_MAX_ID = 64


@dataclass
class Checkout:
    """A working tree, or a plain folder that stands in for one."""

    root: str
    main_root: str  # of the main worktree
    identities: list[str]  # of its project: the one in force, then those it would fall back to
    repository: str  # a fingerprint of its git folder, or empty
    is_git: bool
    branch: str | None
    ignores_case: bool
    problems: list[str]
    is_present: bool = True  # or else its folder is gone, or on another machine
    machine: str | None = None  # None: that of the store

    @property
    def policy_roots(self) -> list[str]:
        """Where its project's settings may be. An untracked file is in the main worktree only."""
        return list(dict.fromkeys([self.main_root, self.root])) if self.is_present else []

    @property
    def shared_identities(self) -> list[str]:
        """Without its local path, unless nothing else names the project."""
        return self.identities[:-1] or self.identities

    def key(self, path: str) -> str:
        """The form in which the file system compares this path."""
        if self.ignores_case and not path.isascii():
            path = unicodedata.normalize("NFC", path)
        return storable(path.lower() if self.ignores_case else path)


def around(folder: str) -> Checkout:
    """The checkout of a working directory. Outside git, that is the directory itself."""
    real = os.path.realpath(folder)
    return holding(real) or _describe(real, None)


def holding(real_path: str, known: Checkout | None = None) -> Checkout | None:
    """The nearest working tree at or above a path, else the nearest declared project."""
    folders = [real_path]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    for folder in folders:
        if known and known.is_git and folder == known.root:
            return known
        if git := git_files.git_folder(folder):
            return _describe(folder, git)
    for folder in folders:
        if os.path.isfile(os.path.join(folder, _PROJECT_FILE)):
            return _describe(folder, None)
    return None


def submodules(root: str) -> list[str]:
    """The roots of those that are checked out, at any depth."""
    listed = git_files.read_config_file(os.path.join(root, ".gitmodules"))
    paths = (
        os.path.realpath(os.path.join(root, y)) for x, y in listed.items() if x.endswith(".path")
    )
    found = [x for x in paths if x.startswith(os.path.join(root, "")) and git_files.git_folder(x)]
    return [each for inner in found for each in (inner, *submodules(inner))]


def _describe(root: str, git: str | None) -> Checkout:
    common = git_files.common_folder(git) if git else root
    config = git_files.read_config_file(os.path.join(common, "config")) if git else {}
    local = remotes.local_identity(common)
    url = remotes.main_remote(config)
    branch = git_files.branch(git) if git else None
    usually_ignores_case = str(sys.platform in ("darwin", "win32") and not git)
    ignores_case = config.get("core.ignorecase", usually_ignores_case).lower() == "true"
    problems: list[str] = []
    # An untracked project file exists in the main worktree only.
    declared = _declared_id(root, problems) or (local != root and _declared_id(local, problems))
    identities = (declared, url and remotes.normalise(url, root), local)
    return Checkout(
        root=root,
        main_root=local if common != local else root,
        identities=[storable(x.lower() if ignores_case else x) for x in identities if x],
        repository=git_files.fingerprint(common) if git else "",
        is_git=git is not None,
        branch=redact(storable(branch))[0] if branch else None,
        ignores_case=ignores_case,
        problems=problems,
    )


def _declared_id(root: str, problems: list[str]) -> str | None:
    try:
        declared = file_cache.load(os.path.join(root, _PROJECT_FILE), _parse_project_file)
    except ConfigError as error:
        problems.append(f"{error} The file is ignored for now.")
        return None
    return DECLARED + declared["id"] if declared else None


def _parse_project_file(source: bytes) -> dict[str, str]:
    form = (
        f'Write {{"id": "my-project"}}, with up to {_MAX_ID} letters, digits, dots, dashes and '
        "underscores."
    )
    try:
        document = jsonc.JsonDocument(jsonc.decode(source)).data
    except ConfigError as error:
        raise ConfigError(f"{error} {form}") from error
    members = document.items() if isinstance(document, dict) else ()
    given = {key.lower(): value for key, value in members}.get("id")
    text = given.strip().lower() if isinstance(given, str) else ""
    if not (0 < len(text) <= _MAX_ID and all(c.isalnum() or c in "._-" for c in text)):
        raise ConfigError(f"it has no valid id. {form}")
    return {"id": text}
