"""The entry that has a host start `apiary mcp`, and the approval of its harmless tools."""

import re
from typing import Any

from apiary_hooks.errors import ConfigError
from apiary_hooks.hosts.model import ServerEntry
from apiary_hooks.hosts.shapes import fill
from apiary_hooks.install import entries
from apiary_hooks.install.json_file import JsonFile

NAME = "apiary"

_PROGRAM = re.compile(r"(^|[/\\])apiary(\.exe)?$", re.IGNORECASE)

# Not `restore` or `commit`, which write to the checkout from outside the host's sandbox.
PRE_APPROVED = (
    *("whoami", "register", "context", "claim_files", "release_files", "check_files"),
    *("task_list", "task_claim", "task", "plan", "decisions", "changes", "adopt", "say", "board"),
    *("recall", "propose", "get_context", "manage", "search", "fetch_doc"),
)


def words_of(entry: Any) -> list[str] | None:
    """The command of an entry that runs `apiary mcp`."""
    if not isinstance(entry, dict):
        return None
    parts = (entry.get("command"), entry.get("args", []))
    words = [str(word) for part in parts for word in (part if isinstance(part, list) else [part])]
    return words if words[1:2] == ["mcp"] and _PROGRAM.search(words[0]) else None


def filled(server: ServerEntry, words: list[str]) -> dict[str, Any]:
    values = {"$program": words[0], "$arguments": words[1:], "$words": words}
    return dict(fill(server.entry, values))


def updated(server: ServerEntry, old: Any, *, wanted: bool) -> Any:
    """The entry as it should be; None for none. Options and keys that the person added stay."""
    if old is not None and not words_of(old):
        if wanted:
            raise ConfigError(
                f"its MCP server {NAME} does not run `apiary mcp`, and must have another name "
                "unless you pass --no-mcp."
            )
        return old
    if not wanted:
        return None
    options = (words_of(old) or [])[2:]
    if "--home" in options:
        del options[options.index("--home") : options.index("--home") + 2]
    words = [entries.program("apiary"), "mcp", *options, *entries.home_option()]
    new = filled(server, words)
    entry = new | (old or {}) | {key: new[key] for key in ("command", "args") if key in new}
    if isinstance(entry.get("env_vars"), list):  # a later release may read more
        entry["env_vars"] = [
            *entry["env_vars"],
            *(x for x in new.get("env_vars", ()) if x not in entry["env_vars"]),
        ]
    if server.approve_with:
        if not isinstance(own := entry.pop("tools", {}), dict):
            raise ConfigError(f"{server.under}.{NAME}.tools should be a table.")
        entry["tools"] = dict.fromkeys(_approved(entry), server.approve_with) | own
    return entry


def _approved(entry: Any) -> list[str]:
    prefix = re.search(r"--prefix[= ]([\w-]+)", " ".join(words_of(entry) or []))
    return [(prefix[1] if prefix else "") + name for name in PRE_APPROVED]


def in_json(file: JsonFile, server: ServerEntry) -> Any:
    return (file.find((server.under,), dict) or {}).get(NAME)


def put_in_json(file: JsonFile, server: ServerEntry, *, wanted: bool) -> None:
    old = in_json(file, server)
    new = updated(server, old, wanted=wanted)
    file.holds_ours |= wanted
    if new == old:
        return
    if new is None:
        file.document.remove((server.under, NAME))
        file.prune((server.under,))
    elif old is None:
        file.ensure((server.under,), {})
        file.document.append((server.under,), new, key=NAME)
    else:
        for key in (key for key in new if new[key] != old.get(key)):  # comments on the rest stay
            file.ensure((server.under, NAME, key), new[key])
            file.document.replace((server.under, NAME, key), new[key])


def approve_in_json(file: JsonFile, how: dict[str, str], entry: Any, *, wanted: bool) -> None:
    path = tuple(how["list"].split("."))
    ours = [how["prefix"] + name for name in _approved(entry)]
    listed = list(file.find(path, list) or [])
    file.holds_ours |= wanted
    if wanted:
        file.ensure(path, [])
        for name in (name for name in ours if name not in listed):
            file.document.append(path, name)
    elif doomed := [index for index, name in enumerate(listed) if name in ours]:
        for index in reversed(doomed):
            file.document.remove((*path, index))
        file.prune(path)
