"""Puts apiary's entries into a JSON config file and takes them out, as a guest."""

from typing import Any

from apiary_hooks.errors import ConfigError
from apiary_hooks.formats.jsonc import KeyPath
from apiary_hooks.hosts.model import Install
from apiary_hooks.install.entries import is_ours, own_command
from apiary_hooks.install.json_file import JsonFile


class HooksFile:
    def __init__(self, file: JsonFile, install: Install, under: str | None) -> None:
        self._file, self._document, self._install = file, file.document, install
        self._under: KeyPath = (under,) if under else ()
        self._strangers = self._others_handlers()

    @property
    def events(self) -> dict[str, list[Any]]:
        listed = self._file.find(self._under, dict) or {}
        return {event: items for event, items in listed.items() if isinstance(items, list)}

    def own_commands(self) -> list[tuple[str, str]]:
        """Each event that runs apiary-hook, and the command with which it does."""
        found = (
            (e, own_command(self._document.get(p))) for e in self.events for p in self._handlers(e)
        )
        return [(event, command) for event, command in found if command]

    def is_used_for(self, event: str) -> bool:
        """Whether the person lists this event here, with hooks of their own or with none."""
        return self.events.get(event) == [] or any(listed == event for listed, _ in self._strangers)

    def set_entries(self, wanted: dict[str, Any]) -> None:
        """Have exactly these entries of ours."""
        top_level = self._install.top_level or {}
        self._file.holds_ours |= bool(wanted)
        for key, value in top_level.items() if wanted else ():
            self._file.ensure((key,), value)
        for event, item in wanted.items():
            self._put(event, item)
        for event in self.events.keys() - wanted.keys():
            if self._remove_ours(event):
                self._file.prune((*self._under, event))
        if self._others_handlers() != self._strangers:
            raise ConfigError("editing it would disturb hooks that are not apiary's.")
        for key in () if self.events else top_level:
            if self._file.was_added((key,)) and key in self._document.data:
                self._document.remove((key,))

    def _put(self, event: str, item: Any) -> None:
        """In place or at the end, since Codex ties its approval of each hook to its position."""
        path = (*self._under, event)
        self._file.ensure(path, [])
        self._file.expect(path, list)
        items = self._document.get(path)
        index = next((i for i, old in enumerate(items) if self._is_all_ours(old)), len(items))
        if index == len(items):
            self._document.append(path, item)
        elif items[index] != item:
            self._document.replace((*path, index), item)
        self._remove_ours(event, but=index)

    def _remove_ours(self, event: str, but: int | None = None) -> bool:
        depth = len(self._under) + 2
        ours = [p for p in self._handlers(event) if is_ours(self._document.get(p))]
        doomed = dict.fromkeys(
            path[:depth] if self._is_all_ours(self._document.get(path[:depth])) else path
            for path in ours
            if path[depth - 1] != but
        )
        for path in reversed(doomed):
            self._document.remove(path)
        return bool(doomed)

    def _handlers(self, event: str) -> list[KeyPath]:
        paths: list[KeyPath] = []
        for index, item in enumerate(self.events[event]):
            path = (*self._under, event, index)
            group = _group(item)
            paths += [(*path, "hooks", i) for i in range(len(group))] if group else [path]
        return paths

    def _is_all_ours(self, item: Any) -> bool:
        return all(map(is_ours, _group(item) or [item]))

    def _others_handlers(self) -> list[tuple[str, Any]]:
        handlers = ((e, self._document.get(p)) for e in self.events for p in self._handlers(e))
        return [(event, handler) for event, handler in handlers if not is_ours(handler)]


def _group(item: Any) -> list[Any]:
    inner = item.get("hooks") if isinstance(item, dict) else None
    return inner if isinstance(inner, list) else []
