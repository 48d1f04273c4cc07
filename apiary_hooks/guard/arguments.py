"""Sorts a program's arguments into options and operands, in the manner of getopt."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

UNKNOWN = "\0"  # a word that cannot be known; no file has this name


class Arguments:
    """`valued` lists the options that take a value, and `attached` those that may, as in -i.bak.

    With `stop`, options end at the first operand, as they do for a wrapper.
    """

    def __init__(
        self, words: Sequence[str], valued: str = "", attached: str = "", *, stop: bool = False
    ) -> None:
        self.options: dict[str, list[str]] = {}
        self.operands: list[str] = []
        self.dashes: int | None = None  # how many operands came before `--`
        self._valued, self._attached = valued.split(), attached.split()
        self._rest = list(reversed(words))
        while self._rest:
            word = self._rest.pop()
            if (
                self.dashes is not None
                or word == "-"
                or word[:1] != "-"
                or (stop and self.operands)
            ):
                self.operands.append(word)
            elif word == "--":
                self.dashes = len(self.operands)
            elif word.startswith("--"):
                name, equals, value = word.partition("=")
                self._add(name, value if equals or name not in self._valued else self._next())
            else:
                self._cluster(word)

    def has(self, names: str) -> bool:
        return any(name in self.options for name in names.split())

    def values(self, names: str) -> list[str]:
        return [value for name in names.split() for value in self.options.get(name, [])]

    def _cluster(self, word: str) -> None:
        for index, letter in enumerate(word[1:], start=2):
            name, rest = f"-{letter}", word[index:]
            if name in self._valued or name in self._attached:
                self._add(name, rest if rest or name in self._attached else self._next())
                return
            self._add(name, "")

    def _next(self) -> str:
        return self._rest.pop() if self._rest else ""

    def _add(self, name: str, value: str) -> None:
        self.options.setdefault(name, []).append(value)
