"""The paths that a tool call writes. A dialect names one of these readers for each tool."""

from __future__ import annotations

import os

from apiary_hooks.dialect.shapes import lookup_text
from apiary_hooks.errors import InputError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from apiary_hooks.hook.events import Event

_PATCH_HEADERS = ("*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:")


def written_by(event: Event, cwd: str) -> list[str]:
    tool = event.tool
    if not tool or tool.does != "write":
        return []
    if reported := lookup_text(event.payload, tool.result_paths):
        return [reported]
    if not (text := lookup_text(event.arguments, tool.paths)):
        raise InputError(
            f"A tool that writes named no file in {' or '.join(tool.paths)}, so it was not "
            "checked. If this repeats, the host has changed its format: upgrade apiary."
        )
    return _READERS[tool.reader](text, cwd)


def in_patch(patch: str) -> list[str]:
    """The files that a patch adds, updates, deletes or moves to."""
    paths = []
    in_update = False
    for raw in patch.split("\n"):
        # The hosts forgive indentation, except in an update, where a space marks a context line.
        line = raw.rstrip() if in_update else raw.strip()
        if line.startswith(_PATCH_HEADERS):
            header, _, path = line.partition(":")
            in_update = header in ("*** Update File", "*** Move to")
            paths.append(path.strip())
    return list(dict.fromkeys(filter(None, paths)))


def _path(text: str, cwd: str) -> list[str]:
    return [text]


def _patch(text: str, cwd: str) -> list[str]:
    """Some hosts give one name to a tool that takes a patch and to one that takes a path."""
    return in_patch(text) if "\n" in text or text.startswith("***") else [text]


def _searched_path(text: str, cwd: str) -> list[str]:
    """A relative path that does not exist stands for the one file whose path ends in it."""
    if os.path.isabs(text) or os.path.lexists(os.path.join(cwd, text)):
        return [text]

    from apiary_hooks.workspace import git

    ending = "/" + text.replace(os.sep, "/")
    matches = [file for file in git.files_under(cwd) if file.endswith(ending)]
    return matches if len(matches) == 1 else [text]


_READERS = {"path": _path, "patch": _patch, "searched_path": _searched_path}
