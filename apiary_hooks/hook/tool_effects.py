"""What a tool call does to files. A dialect names one of these readers for each tool."""

import os

from apiary_hooks.errors import InputError
from apiary_hooks.guard import patches
from apiary_hooks.guard.effects import Effects
from apiary_hooks.hook.events import Event
from apiary_hooks.hosts.model import HostTool
from apiary_hooks.hosts.shapes import lookup, lookup_text
from apiary_hooks.workspace import git


def of_file_tool(event: Event, tool: HostTool, cwd: str) -> Effects:
    text = lookup_text(event.payload, tool.result_paths) or lookup_text(event.arguments, tool.paths)
    effects = Effects()
    if tool.does == "read":
        effects.reads += [text] if text else []
    elif not text:
        raise InputError(
            f"A tool that writes named no file in {' or '.join(tool.paths)}, so it was not "
            "checked. If this repeats, the host has changed its format: upgrade apiary."
        )
    # Some hosts give one name to a tool that takes a patch and to one that takes a path.
    elif tool.reader == "patch" and ("\n" in text or text.startswith("***")):
        return patches.effects_of(text)
    else:
        path = _searched(text, cwd) if tool.reader == "searched_path" else text
        getattr(effects, tool.effect).append(path)
        effects.intents[path] = _intent(event.arguments, tool)
    return effects


def _intent(arguments: object, tool: HostTool) -> object:
    """None if the arguments do not say what the file will hold."""
    if (content := lookup_text(arguments, tool.content)) is not None:
        return ("content", content)
    several = lookup(arguments, tool.edits)
    pairs = [
        (lookup_text(edit, tool.old), lookup_text(edit, tool.new) or "")
        for edit in (several if isinstance(several, list) else [arguments])
    ]
    return ("replace", pairs) if all(old for old, _ in pairs) else None


def _searched(text: str, cwd: str) -> str:
    """A relative path that does not exist stands for the one file whose path ends in it."""
    if os.path.isabs(text) or os.path.lexists(os.path.join(cwd, text)):
        return text

    ending = "/" + text.replace(os.sep, "/")
    matches = [file for file in git.files_under(cwd) if file.endswith(ending)]
    return matches[0] if len(matches) == 1 else text
