"""The entries that go into a host's config.

They are part of the public interface. Codex revokes its approval of an entry that changes at all,
so what is built here must stay the same from release to release.
"""

from __future__ import annotations

import os
import re
import secrets
import shutil
import sysconfig
from functools import cache
from typing import Any

from apiary_hooks import home
from apiary_hooks.errors import ConfigError
from apiary_hooks.hosts import residents
from apiary_hooks.hosts.shapes import fill
from apiary_hooks.install import shells
from apiary_hooks.install.hosts import Host

_TOOL_MOMENTS = ("before_tool", "after_tool", "tool_failed")
_PROGRAM = re.compile(r"(^|[/\\])apiary-hook(\.exe)?$", re.IGNORECASE)


def program(name: str = "apiary-hook") -> str:
    """The absolute path of a program that was installed with this package."""
    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    folders = [sysconfig.get_path("scripts", scheme) for scheme in schemes]
    if not (found := shutil.which(name, path=os.pathsep.join(folders)) or shutil.which(name)):
        raise ConfigError(f"The program {name} was not found. Install the package again.")
    return os.path.abspath(found)


def home_option() -> list[str]:
    """A host started from a launcher lacks APIARY_HOME, and must still use the same store."""
    is_default = home.path() == os.path.abspath(os.path.expanduser(home.DEFAULT))
    return [] if is_default else ["--home", home.path()]


def for_host(host: Host, *, resident: bool = False) -> dict[str, dict[str, Any]]:
    """The item to list under each event."""
    expanded = "$%^" if shells.of(host) == "cmd" else "$"
    if sign := next((x for x in expanded if x in "".join([program(), *home_option()])), None):
        raise ConfigError(
            f"Some hosts expand a {sign} even inside quotes, and the path of apiary or of "
            "APIARY_HOME has one. Move it to a folder without."
        )
    return items(host, program(), home_option(), shells.of(host), resident=resident)


def items(
    host: Host, hook: str, options: list[str], shell: str, *, resident: bool = False
) -> dict[str, dict[str, Any]]:
    install, by_event = host.install, {}
    for row in host.dialect.events:
        if not row.install or row.when:
            continue
        lane = host.dialect.resident if resident else None
        if lane and row.moment in _TOOL_MOMENTS:
            ours = {"apiary_dialect": host.dialect.name, "apiary_key": resident_key()}
            given = ours | {host.dialect.payload.event[0]: row.name} | lane.input
            handler = fill(lane.entry, {"$tool": residents.TOOL, "$input": given})
        else:
            watches = ["--resident"] if lane and row.moment == "prompt" else []
            words = [hook, host.dialect.name, row.name, *watches, *options]
            handler = fill(install.entry, {"$command": shells.command_line(words, shell)})
        handler |= row.entry or {}
        matcher = row.matcher or (install.matcher if row.moment in _TOOL_MOMENTS else None)
        filters = {"matcher": matcher} if matcher else {}
        is_grouped = install.layout == "grouped"
        by_event[row.name] = filters | {"hooks": [handler]} if is_grouped else handler | filters
    return by_event


@cache
def resident_key() -> str:
    """This home's, or else a new one, which is for whoever writes the entries to save."""
    return residents.key() or secrets.token_hex(16)


def is_resident(handler: Any) -> bool:
    return isinstance(handler, dict) and residents.TOOL in handler.values()


def is_ours(handler: Any) -> bool:
    return is_resident(handler) or bool(own_command(handler))


def own_command(handler: Any) -> str | None:
    """The command of a handler that runs apiary-hook and nothing else."""
    values = handler.values() if isinstance(handler, dict) else ()
    return next((value for value in values if isinstance(value, str) and words_of(value)), None)


def words_of(command: str) -> list[str] | None:
    """The program and arguments of one of our commands. None if it does anything more."""
    words = shells.words_of(command)
    return words if words and _PROGRAM.search(words[0]) else None
