"""Expands one word of a parsed command as bash would, where that needs nothing to be run."""

from __future__ import annotations

import os
import re
from itertools import islice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tree_sitter import Node

MAX_WORDS = 2000

# Quoted characters hide in a private-use block, out of reach of the expansions.
_SPECIAL = "*?[{},~"
_HIDE = {ord(c): 0xF0000 + ord(c) for c in _SPECIAL}
_SHOW = {hidden: chr(plain) for plain, hidden in _HIDE.items()}
_AS_GLOB = {hidden: f"[{plain}]" for hidden, plain in _SHOW.items()}


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def expand(nodes: list[Node], cwd: str | None, variables: dict[str, str]) -> list[str | None]:
    """The words that they become. None stands for what cannot be known."""
    texts: list[str | None] = []
    for previous, node in zip([None, *nodes], nodes, strict=False):
        text = _joined(node, variables, quoted=False)
        if previous and previous.end_byte == node.start_byte:  # the grammar parts 'a'\\b in two
            head = texts.pop()
            text = None if head is None or text is None else head + text
        texts.append(text)
    words: list[str | None] = []
    for text in texts:
        for word in _braces(text) if text is not None else [None]:
            words += [None] if word is None else _glob(os.path.expanduser(word), cwd)
    return words


def literal(node: Node, variables: dict[str, str]) -> str | None:
    text = _joined(node, variables, quoted=True)
    return None if text is None else text.translate(_SHOW)


def _joined(node: Node, variables: dict[str, str], *, quoted: bool) -> str | None:
    text = text_of(node)
    match node.type:
        case "word" | "number":
            return re.sub(r"\\(.)", lambda escape: escape[1].translate(_HIDE), text)
        case "raw_string":
            return text[1:-1].translate(_HIDE)
        case "string":
            return _double_quoted(node, variables)
        case "simple_expansion" | "expansion":
            value = variables.get(text.strip("${}"))
            splits = value is not None and not quoted and len(value.split()) != 1
            return None if value is None or splits else value.translate(_HIDE if quoted else {})
        case "concatenation" | "command_name":
            parts = [_joined(child, variables, quoted=quoted) for child in node.children]
            return None if None in parts else "".join(filter(None, parts))
    return None


def _double_quoted(node: Node, variables: dict[str, str]) -> str | None:
    source, start = node.text or b"", node.start_byte
    text, position = "", 1
    for child in node.named_children:
        if child.type != "string_content":
            if (value := _joined(child, variables, quoted=True)) is None:
                return None
            sign = source.index(b"$", child.start_byte - start)  # a node may take in spaces
            text += _unescaped(source[position:sign]) + value
            position = child.end_byte - start
    return text + _unescaped(source[position:-1])


def _unescaped(piece: bytes) -> str:
    return re.sub(r'\\([$`"\\])', r"\1", piece.decode(errors="replace")).translate(_HIDE)


def _braces(text: str) -> list[str]:
    pending = [text]
    done: list[str] = []
    while pending and len(done) + len(pending) <= MAX_WORDS:
        word = pending.pop()
        if "{" in word and (group := re.search(r"\{([^{},]*,[^{}]*)\}", word)):
            head, tail = word[: group.start()], word[group.end() :]
            pending += [head + choice + tail for choice in reversed(group[1].split(","))]
        else:
            done.append(word)
    return done


def _glob(word: str, cwd: str | None) -> list[str | None]:
    if not any(wildcard in word for wildcard in "*?["):
        return [word.translate(_SHOW)]
    if cwd is None:
        return [None]

    import glob

    matches = sorted(islice(glob.iglob(word.translate(_AS_GLOB), root_dir=cwd), MAX_WORDS))
    return [*matches] or [word.translate(_SHOW)]
