"""The entries that go into a host's config.

They are part of the public interface. Codex revokes its approval of an entry that changes at all,
so what is built here must stay the same from release to release.
"""

from __future__ import annotations

import os
import re
import secrets
import shlex
import shutil
import sysconfig
from functools import cache
from typing import Any

from apiary_hooks import home, residents
from apiary_hooks.dialect.shapes import fill
from apiary_hooks.errors import ConfigError
from apiary_hooks.install.hosts import Host

_TOOL_MOMENTS = ("before_tool", "after_tool", "tool_failed")
_PROGRAM = re.compile(r"(^|[/\\])apiary-hook(\.exe)?$", re.IGNORECASE)
_POSIX_ENDING = " 2>/dev/null || echo '{}'"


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


def shell_of(host: Host) -> str:
    return host.install.windows_shell if os.name == "nt" else "posix"


def command_line(words: list[str], shell: str) -> str:
    """Ends in "no opinion" if the program is gone, which some hosts would take for a denial."""
    if shell == "powershell":
        quoted = " ".join(w if w.isalnum() else "'" + w.replace("'", "''") + "'" for w in words)
        return f"try {{ & {quoted} 2>$null }} catch {{ '{{}}' }}; exit 0"
    return shlex.join(words) + _POSIX_ENDING


def for_host(host: Host, *, resident: bool = False) -> dict[str, dict[str, Any]]:
    """The item to list under each event."""
    if any("$" in word for word in (program(), *home_option())):
        raise ConfigError(
            "Some hosts expand a $ even inside quotes, and the path of apiary or of APIARY_HOME "
            "has one. Move it to a folder without."
        )
    return items(host, program(), home_option(), shell_of(host), resident=resident)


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
            handler = fill(install.entry, {"$command": command_line(words, shell)})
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
    if command.startswith("try {"):
        found = re.findall(r"'((?:[^']|'')*)'|(\w+)", command.partition(" 2>$null")[0])
        words = [quoted.replace("''", "'") or plain for quoted, plain in found[1:]]
        is_plain = command == command_line(words, "powershell")
    else:
        try:
            words = shlex.split(bare := command.removesuffix(_POSIX_ENDING))
        except ValueError:
            return None
        is_plain = bare == shlex.join(words)
    return words if is_plain and words and _PROGRAM.search(words[0]) else None
