"""The word lists in assets/, stemmed. They are cached, or each prompt would stem 2,000 words."""

from __future__ import annotations

from apiary_hooks import file_cache, home
from apiary_hooks.search import engine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def commonplace() -> dict[str, None]:
    return _load("commonplace.txt", _words)


def ordinary() -> dict[str, None]:
    return _load("ordinary.txt", _words)


def equivalents() -> dict[str, list[str]]:
    """Each phrase, by its `key`, with all the ways of saying it."""
    return _load("equivalents.txt", _groups)


def key(words: list[str]) -> str:
    return " ".join(engine.stems(words))


def _load(name: str, parse: Callable[[list[str]], dict[str, Any]]) -> dict[str, Any]:
    file = home.data("assets", name)
    return file_cache.load(file, lambda source: parse(source.decode().splitlines()[1:])) or {}


def _words(lines: list[str]) -> dict[str, None]:
    return dict.fromkeys(engine.stems(lines))


def _groups(lines: list[str]) -> dict[str, list[str]]:
    groups = [line.split(",") for line in lines]
    return {key([phrase]): group for group in groups for phrase in group}
