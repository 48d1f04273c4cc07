"""Edits JSON by text position, so that comments, spacing and line ends stay as they were.

Removing what was appended gives the original text back.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import Any

from apiary_hooks.errors import ConfigError

MAX_DEPTH = 100

KeyPath = tuple[str | int, ...]

_GAP = re.compile(r"(?:[ \t\r\n\ufeff]+|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
_STRINGS_AND_COMMENTS = re.compile(r'"(?:[^"\\]|\\.)*"|//[^\r\n]*|/\*.*?\*/', re.DOTALL)
_SPACE = " \t\r\n"
_CLOSERS = {"{": "}", "[": "]"}
_SCALARS = json.JSONDecoder()


@dataclass
class _Node:
    """A value, with where it stands in the text."""

    start: int  # of its key, if it has one
    value_start: int
    end: int = 0
    key: str | int = 0
    value: Any = None
    comma: int | None = None
    children: list[_Node] = field(default_factory=list)


def decode(source: bytes) -> str:
    """A BOM is kept, so that an edited file keeps it too."""
    try:
        return source.decode()
    except UnicodeDecodeError as error:
        raise ConfigError("it is not saved as UTF-8.") from error


def is_blank(text: str) -> bool:
    return _skip(text, 0) == len(text)


class JsonDocument:
    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r'^([ \t]+)"', text, re.MULTILINE)
        self._step = indented[1] if indented else "  "
        self._load(text)

    @property
    def data(self) -> Any:
        return self._root.value

    def get(self, path: KeyPath) -> Any:
        value = self.data
        for key in path:
            value = value[key]
        return value

    def append(self, path: KeyPath, value: Any, key: str | None = None) -> None:
        """Add a last element to the array at `path`, or with `key` a member to the object."""
        parent = self._find(path)
        last = parent.children[-1] if parent.children else None
        outer = self._indent_at(parent.start)
        indent = outer + self._step
        if last and "\n" in self.text[parent.value_start : last.start]:
            indent = self._indent_at(last.start)
        label = "" if key is None else f"{json.dumps(key)}: "
        item = self._newline + indent + label + self._format(value, indent)
        at = self._before_gap(parent.end - 1)  # after any closing comment
        if last is None:
            self._splice(at, at, item + self._newline + outer)
        elif last.comma is not None:
            self._splice(at, at, item + ",")
        else:
            self._splice(last.end, at, "," + self.text[last.end : at] + item)

    def replace(self, path: KeyPath, value: Any) -> None:
        node = self._find(path)
        self._splice(node.value_start, node.end, self._format(value, self._indent_at(node.start)))

    def remove(self, path: KeyPath) -> None:
        parent, node = self._find(path[:-1]), self._find(path)
        end = node.end if node.comma is None else node.comma + 1
        start = node.start
        if self._may_join(lead := self._before_gap(start), end):
            start = lead
        if node.comma is not None:
            self._splice(start, end, self.text[node.end : node.comma])
        elif len(parent.children) > 1:
            comma = parent.children[-2].comma or 0
            self._splice(comma, end, self.text[comma + 1 : start])
        else:
            padding = self._newline + self._indent_at(parent.start)
            if self.text.startswith(padding, end) and self._may_join(start, end + len(padding)):
                end += len(padding)
            self._splice(start, end, "")

    def _may_join(self, left: int, right: int) -> bool:
        """Whether a cut between these positions leaves no comment to swallow what follows."""
        return not self._is_in_comment(left) or self.text[right : right + 1] in "\r\n"

    def _before_gap(self, position: int) -> int:
        """Where the spacing before a position begins. That at the end of a comment is its own."""
        at = len(self.text[:position].rstrip(_SPACE))
        gap = self.text[at:position]
        return at + len(gap) - len(gap.lstrip(" \t")) if self._is_in_comment(at) else at

    def _is_in_comment(self, position: int) -> bool:
        last = ["", *_STRINGS_AND_COMMENTS.findall(self.text[:position])][-1]
        return last.startswith("//") and self.text.endswith(last, 0, position)

    def _find(self, path: KeyPath) -> _Node:
        node = self._root
        for key in path:  # of repeated keys the last counts, as it does for the hosts
            node = next(child for child in reversed(node.children) if child.key == key)
        return node

    def _indent_at(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _format(self, value: Any, indent: str) -> str:
        text = json.dumps(value, indent=self._step, ensure_ascii=False)
        return text.replace("\n", self._newline + indent)

    def _splice(self, start: int, end: int, replacement: str) -> None:
        self._load(self.text[:start] + replacement + self.text[end:])

    def _load(self, text: str) -> None:
        try:
            self._root = _parse(text, _skip(text, 0), depth=0)
            if (end := _skip(text, self._root.end)) != len(text):
                raise json.JSONDecodeError("Unexpected text after the end", text, end)
        except json.JSONDecodeError as error:
            raise ConfigError(f"line {error.lineno}, column {error.colno}: {error.msg}.") from error
        self.text = text


def _skip(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _parse(text: str, start: int, depth: int) -> _Node:
    node = _Node(start, start)
    if not (closer := _CLOSERS.get(text[start : start + 1])):
        node.value, node.end = _SCALARS.raw_decode(text, start)
        return node
    if depth == MAX_DEPTH:
        raise json.JSONDecodeError(f"Nested deeper than {MAX_DEPTH} levels", text, start)
    position = _skip(text, start + 1)
    while not text.startswith(closer, position):
        if node.children and node.children[-1].comma is None:
            raise json.JSONDecodeError(f"Expecting ',' or '{closer}'", text, position)
        if closer == "}":
            child = _parse_member(text, position, depth + 1)
        else:
            child = _parse(text, position, depth + 1)
            child.key = len(node.children)
        node.children.append(child)
        position = _skip(text, child.end)
        if text.startswith(",", position):
            child.comma, position = position, _skip(text, position + 1)
    node.end = position + 1
    members = {child.key: child.value for child in node.children}
    node.value = members if closer == "}" else list(members.values())
    return node


def _parse_member(text: str, start: int, depth: int) -> _Node:
    if not text.startswith('"', start):
        raise json.JSONDecodeError("Expecting a key in double quotes", text, start)
    key, end = _SCALARS.raw_decode(text, start)
    if not text.startswith(":", colon := _skip(text, end)):
        raise json.JSONDecodeError("Expecting ':'", text, colon)
    node = _parse(text, _skip(text, colon + 1), depth)
    node.start, node.key = start, key
    return node
