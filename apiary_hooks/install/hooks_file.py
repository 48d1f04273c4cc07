"""Puts apiary's entries into a JSON config file and takes them out, as a guest."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from apiary_hooks import jsonc
from apiary_hooks.dialect.model import Install
from apiary_hooks.errors import ConfigError
from apiary_hooks.install.entries import own_command
from apiary_hooks.jsonc import KeyPath


@dataclass
class Scaffolding:
    """What had to be added around the entries, so that uninstalling removes that and no more."""

    root: str = ""  # the text that gave a blank or missing file its braces
    keys: list[list[str | int]] = field(default_factory=list)


class HooksFile:
    def __init__(self, text: str, install: Install, under: str | None) -> None:
        self._install = install
        self._under: KeyPath = (under,) if under else ()
        self.added = Scaffolding()
        if jsonc.is_blank(text):
            self.added.root = ("\n" if text.strip("\ufeff") else "") + "{}\n"
        self._original = text
        self._document = jsonc.Document(text + self.added.root)
        self._expect((), dict)
        if under in self._document.data:
            self._expect(self._under, dict)
        self._strangers = self._others_handlers()

    @property
    def events(self) -> dict[str, list[Any]]:
        data = self._document.data
        listed = data.get(self._under[0], {}) if self._under else data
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

    def with_entries(self, wanted: dict[str, Any], earlier: Scaffolding | None) -> str:
        """The text with exactly these entries of ours. Without any, `earlier` is taken down."""
        if not wanted and not self.own_commands():
            return self._original
        for key, value in (self._install.top_level or {}).items() if wanted else ():
            self._ensure((key,), value)
        for event, item in wanted.items():
            self._put(event, item)
        for event in self.events.keys() - wanted.keys():
            if self._remove_ours(event):
                self._prune((*self._under, event), earlier)
        if self._others_handlers() != self._strangers:
            raise ConfigError("editing it would disturb hooks that are not apiary's.")
        return self._document.text if wanted else self._without_scaffolding(earlier)

    def _put(self, event: str, item: Any) -> None:
        """In place or at the end, since Codex ties its approval of each hook to its position."""
        path = (*self._under, event)
        if self._under:
            self._ensure(self._under, {})
        self._ensure(path, [])
        self._expect(path, list)
        items = self._document.get(path)
        index = next((i for i, old in enumerate(items) if self._is_all_ours(old)), len(items))
        if index == len(items):
            self._document.append(path, item)
        elif items[index] != item:
            self._document.replace((*path, index), item)
        self._remove_ours(event, but=index)

    def _remove_ours(self, event: str, but: int | None = None) -> bool:
        depth = len(self._under) + 2
        ours = [p for p in self._handlers(event) if own_command(self._document.get(p))]
        doomed = dict.fromkeys(
            path[:depth] if self._is_all_ours(self._document.get(path[:depth])) else path
            for path in ours
            if path[depth - 1] != but
        )
        for path in reversed(doomed):
            self._document.remove(path)
        return bool(doomed)

    def _without_scaffolding(self, earlier: Scaffolding | None) -> str:
        if self._under:
            self._prune(self._under, earlier)
        if not earlier:
            return self._document.text
        for key in () if self.events else self._install.top_level or ():
            if [key] in earlier.keys and key in self._document.data:
                self._document.remove((key,))
        return self._document.text.removesuffix(earlier.root if not self._document.data else "")

    def _prune(self, path: KeyPath, earlier: Scaffolding | None) -> None:
        if not self._document.get(path) and (earlier is None or list(path) in earlier.keys):
            self._document.remove(path)

    def _ensure(self, path: KeyPath, value: Any) -> None:
        if path[-1] not in self._document.get(path[:-1]):
            self._document.append(path[:-1], value, key=str(path[-1]))
            self.added.keys.append(list(path))

    def _expect(self, path: KeyPath, kind: type) -> None:
        if not isinstance(self._document.get(path), kind):
            what = ".".join(map(str, path)) or "the top level"
            raise ConfigError(f"{what} should be {'an object' if kind is dict else 'a list'}.")

    def _handlers(self, event: str) -> list[KeyPath]:
        paths: list[KeyPath] = []
        for index, item in enumerate(self.events[event]):
            path = (*self._under, event, index)
            group = _group(item)
            paths += [(*path, "hooks", i) for i in range(len(group))] if group else [path]
        return paths

    def _is_all_ours(self, item: Any) -> bool:
        return all(map(own_command, _group(item) or [item]))

    def _others_handlers(self) -> list[tuple[str, Any]]:
        handlers = ((e, self._document.get(p)) for e in self.events for p in self._handlers(e))
        return [(event, handler) for event, handler in handlers if not own_command(handler)]


def _group(item: Any) -> list[Any]:
    inner = item.get("hooks") if isinstance(item, dict) else None
    return inner if isinstance(inner, list) else []
