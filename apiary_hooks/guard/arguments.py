"""Sorts a program's arguments into options and operands, in the manner of getopt."""

from collections.abc import Sequence

UNKNOWN = "\U000f0000"  # stands in a word for any part that cannot be known

_NOT_ABBREVIATIONS = ("--all", "--ff", "--force")  # though longer options begin so


class Arguments:
    """`valued` lists the options that take a value, and `attached` those that may, as in -i.bak.

    With `stop`, options end at the first operand, as they do for a wrapper. A long option may be
    abbreviated. Where that is ambiguous the program itself refuses it.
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
                takes_next = not equals and any(_spells(name, each) for each in self._valued)
                self._add(name, self._next() if takes_next else value)
            else:
                self._cluster(word)

    def has(self, names: str) -> bool:
        return bool(self.values(names))

    def values(self, names: str) -> list[str]:
        given = (x for x in self.options if any(_spells(x, name) for name in names.split()))
        return [value for option in given for value in self.options[option]]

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


def _spells(given: str, name: str) -> bool:
    may_be_short = given.startswith("--") and given not in _NOT_ABBREVIATIONS
    return given == name or (may_be_short and name.startswith(given))
