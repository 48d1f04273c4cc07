"""A host's JSON config file, edited as a guest: what is added around our entries is remembered."""

from dataclasses import dataclass, field
from typing import Any

from apiary_hooks.errors import ConfigError
from apiary_hooks.formats import jsonc
from apiary_hooks.formats.jsonc import KeyPath


@dataclass
class Scaffolding:
    """What had to be added around the entries, so that uninstalling removes that and no more."""

    root: str = ""  # the text that gave a blank or missing file its braces
    keys: list[list[str | int]] = field(default_factory=list)


class JsonFile:
    """`earlier` is what past installs added. Without it, whatever we leave empty is removed."""

    def __init__(self, text: str, earlier: Scaffolding | None = None) -> None:
        self.added = Scaffolding()
        if jsonc.is_blank(text):
            self.added.root = ("\n" if text.strip("\ufeff") else "") + "{}\n"
        self.document = jsonc.JsonDocument(text + self.added.root)
        self.holds_ours = False
        self._original, self._earlier = text, earlier
        self.expect((), dict)

    @property
    def text(self) -> str:
        if self.document.text == self._original + self.added.root:
            return self._original
        braces = self._earlier.root if self._earlier and not self.document.data else ""
        return self.document.text.removesuffix(braces)

    def find(self, path: KeyPath, kind: type) -> Any:
        """The value at a path, or None if the path ends early."""
        for depth in range(len(path)):
            self.expect(path[:depth], dict)
            if path[depth] not in self.document.get(path[:depth]):
                return None
        self.expect(path, kind)
        return self.document.get(path)

    def ensure(self, path: KeyPath, value: Any) -> None:
        """Put `value` at a path that has none, and objects on the way there."""
        for depth, key in enumerate(path, start=1):
            self.expect(path[: depth - 1], dict)
            if key not in self.document.get(path[: depth - 1]):
                self.document.append(path[: depth - 1], {} if path[depth:] else value, key=str(key))
                self.added.keys.append(list(path[:depth]))

    def prune(self, path: KeyPath) -> None:
        """Remove the container at a path, and those above it, while they are empty and ours."""
        while path and not self.document.get(path):
            if self._earlier is not None and not self.was_added(path):
                return
            self.document.remove(path)
            path = path[:-1]

    def was_added(self, path: KeyPath) -> bool:
        return self._earlier is not None and list(path) in self._earlier.keys

    def expect(self, path: KeyPath, kind: type) -> None:
        if not isinstance(self.document.get(path), kind):
            what = ".".join(map(str, path)) or "the top level"
            raise ConfigError(f"{what} should be {'an object' if kind is dict else 'a list'}.")
