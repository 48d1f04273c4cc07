"""The entries that go into a host's config.

They are part of the public interface. Codex revokes its approval of an entry that changes at all,
so what is built here must stay the same from release to release.
"""

import os
import re
import shlex
import shutil
import sysconfig
from pathlib import Path
from typing import Any

from apiary_hooks import home
from apiary_hooks.errors import ConfigError
from apiary_hooks.hosts.config_files import RESIDENT_TOOL
from apiary_hooks.hosts.shapes import fill
from apiary_hooks.install import shells
from apiary_hooks.install.hosts import Host

_TOOL_MOMENTS = ("before_tool", "after_tool", "tool_failed")
_PROGRAM = re.compile(r"(^|[/\\])apiary-hook(\.exe)?$", re.IGNORECASE)
_STATUS_LINE = re.compile(
    r"(\S*|'.*)/apiary(\.exe)?'? statusline( --home (\S+|'.*'))?", re.IGNORECASE
)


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


def for_host(host: Host) -> dict[str, dict[str, Any]]:
    """The item to list under each event."""
    expanded = "$%^" if shells.of(host) == "cmd" else "$"
    if sign := next((x for x in expanded if x in "".join([program(), *home_option()])), None):
        raise ConfigError(
            f"Some hosts expand a {sign} even inside quotes, and the path of apiary or of "
            "APIARY_HOME has one. Move it to a folder without."
        )
    return items(host, program(), home_option(), shells.of(host))


def items(host: Host, hook: str, options: list[str], shell: str) -> dict[str, dict[str, Any]]:
    install, by_event = host.install, {}
    for row in host.dialect.events:
        if not row.install or row.when:
            continue
        words = [hook, host.dialect.name, row.name, *options]
        handler = fill(install.entry, {"$command": shells.command_line(words, shell)})
        handler |= row.entry or {}
        matcher = row.matcher or (install.matcher if row.moment in _TOOL_MOMENTS else None)
        filters = {"matcher": matcher} if matcher else {}
        is_grouped = install.layout == "grouped"
        by_event[row.name] = filters | {"hooks": [handler]} if is_grouped else handler | filters
    return by_event


def status_line(template: Any) -> Any:
    words = [Path(program("apiary")).as_posix(), "statusline", *home_option()]
    return fill(template, {"$command": shlex.join(words)})


def is_own_status_line(entry: Any) -> bool:
    values = entry.values() if isinstance(entry, dict) else ()
    return any(isinstance(value, str) and _STATUS_LINE.fullmatch(value) for value in values)


def is_ours(handler: Any) -> bool:
    """Older releases could also write one that called a tool."""
    is_resident = isinstance(handler, dict) and RESIDENT_TOOL in handler.values()
    return is_resident or bool(own_command(handler))


def own_command(handler: Any) -> str | None:
    """The command of a handler that runs apiary-hook and nothing else."""
    values = handler.values() if isinstance(handler, dict) else ()
    return next((value for value in values if isinstance(value, str) and words_of(value)), None)


def words_of(command: str) -> list[str] | None:
    """The program and arguments of one of our commands. None if it does anything more."""
    words = shells.words_of(command)
    return words if words and _PROGRAM.search(words[0]) else None
