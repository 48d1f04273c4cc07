"""Where a host keeps its config, and whether `apiary install` has been there."""

import json
import os
from collections.abc import Sequence

from apiary_hooks import home
from apiary_hooks.errors import ConfigError
from apiary_hooks.hosts.model import Dialect, Install, ServerEntry, StatusFile, Transcripts
from apiary_hooks.workspace import checkout

RESIDENT_TOOL = "apiary_hook"


def first_of(places: Sequence[str]) -> str | None:
    """The first of the places whose variable, if it has one, is set."""
    for place in places:
        variable, _, rest = place.partition("/")
        if not variable.startswith("$"):
            return os.path.expanduser(place)
        if folder := os.environ.get(variable[1:]):
            return os.path.abspath(os.path.expanduser(os.path.join(folder, rest)))
    return None


def user_file(dialect: Dialect, section: Install | ServerEntry | StatusFile | Transcripts) -> str:
    if place := first_of(section.user):
        return place
    raise ConfigError(
        f"None of {', '.join(section.user)} is set for {dialect.title}. "
        "Add a path that starts with ~ to that list in its dialect."
    )


def hook_files(dialect: Dialect, here: checkout.Checkout) -> list[str]:
    """The real paths of the files from which a host takes its hooks."""
    if not (install := dialect.install):
        return []
    inside = (install.project, *install.also_reads)
    in_project = (os.path.join(root, file) for root in here.policy_roots for file in inside)
    return [os.path.realpath(file) for file in (user_file(dialect, install), *in_project)]


def has_own_hooks(dialect: Dialect) -> bool:
    """Whether the person's own config runs the hook, and a plugin need not.

    A project's file does not count, since hosts skip it in some folders.
    """
    return bool(dialect.install and b"apiary-hook" in _read(user_file(dialect, dialect.install)))


def outdated(dialect: Dialect, here: checkout.Checkout) -> list[str]:
    """Entries of `apiary install --resident` name a tool that is gone, and so guard nothing."""
    files = hook_files(dialect, here) if os.path.exists(home.path("resident.key")) else []
    step = "Run `apiary install`, with `--scope project` for a project's file, and restart."
    return [
        f"Tool calls are not guarded: {file} has resident hooks, which are gone. {step}"
        for file in dict.fromkeys(files)
        if RESIDENT_TOOL.encode() + b'"' in _read(file)
    ]


def has_own_server(dialect: Dialect, cwd: str) -> bool:
    if not (server := dialect.server):
        return False
    in_project = os.path.join(checkout.around(cwd).root, server.project)
    for file in (user_file(dialect, server), in_project):
        try:
            if "apiary" in json.loads(_read(file))[server.under]:
                return True
        except (KeyError, TypeError, ValueError):
            continue
    return False


def _read(file: str) -> bytes:
    try:
        with open(file, "rb") as stream:
            return stream.read()
    except OSError:
        return b""
