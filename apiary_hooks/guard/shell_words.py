"""Expands the words of a parsed command as bash would. UNKNOWN stands for what cannot be known."""

from __future__ import annotations

import glob
import os
import re
from dataclasses import dataclass
from itertools import islice

from tree_sitter import Node

from apiary_hooks.guard import outputs
from apiary_hooks.guard.arguments import UNKNOWN

MAX_WORDS = 2000

# Quoted characters hide in a private-use block, out of reach of the expansions.
_SPECIAL = "*?[{},~ \t\n"
_HIDE = {ord(c): 0xF0000 + ord(c) for c in _SPECIAL}
_SHOW = {hidden: chr(plain) for plain, hidden in _HIDE.items()}
_AS_GLOB = {hidden: f"[{plain}]" for hidden, plain in _SHOW.items()}


@dataclass
class Scope:
    cwd: str
    variables: dict[str, str]  # beside those of the environment
    stdin: str | None = None

    def copy(self) -> Scope:
        return Scope(cwd=self.cwd, variables=dict(self.variables), stdin=self.stdin)


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def expand(nodes: list[Node], scope: Scope) -> list[str]:
    texts: list[str] = []
    for previous, node in zip([None, *nodes], nodes, strict=False):
        text = _joined(node, scope, quoted=False)
        if previous and previous.end_byte == node.start_byte:  # the grammar parts 'a'\\b in two
            texts[-1] += text
        else:
            texts.append(text)
    split = (word for text in texts for word in re.findall(r"[^ \t\n]+", text) or [""])
    braced = (word for text in split for word in _braces(text))
    return [word for text in braced for word in _glob(os.path.expanduser(text), scope.cwd)]


def literal(node: Node, scope: Scope) -> str:
    return _joined(node, scope, quoted=True).translate(_SHOW)


def output_of(nodes: list[Node], scope: Scope, stdin: str = UNKNOWN) -> str:
    """What the stages of a pipeline print, or more."""
    for node in nodes:
        if node.type == "pipeline":
            stdin = output_of(node.named_children, scope, stdin)
        elif node.type == "redirected_statement":
            stdin = output_of(node.named_children[:1], scope, stdin)
        elif node.type == "command":
            stdin = outputs.of(expand(node.named_children, scope), scope.cwd, stdin)
        else:
            stdin = UNKNOWN
    return stdin


def _joined(node: Node, scope: Scope, *, quoted: bool) -> str:
    text, hidden = text_of(node), _HIDE if quoted else {}
    match node.type:
        case "word" | "number":
            return re.sub(r"\\(.)", lambda escape: escape[1].translate(_HIDE), text)
        case "raw_string":
            return text[1:-1].translate(_HIDE)
        case "string":
            return _double_quoted(node, scope)
        case "simple_expansion" | "expansion":
            return _variable(text.strip("${} "), scope).translate(hidden)
        case "command_substitution" if node.named_child_count == 1:
            return output_of(node.named_children, scope).rstrip("\n").translate(hidden)
        case "concatenation" | "command_name":
            return "".join(_joined(child, scope, quoted=quoted) for child in node.children)
    return UNKNOWN


def _variable(written: str, scope: Scope) -> str:
    """Plain, or less a plain prefix or suffix, as in ${name%.example}."""
    if not (parts := re.fullmatch(r"(\w+)(?:([%#])\2?([\w./-]+))?", written)):
        return UNKNOWN
    name, side, piece = parts.groups("")
    value = scope.variables.get(name, os.environ.get(name, UNKNOWN))
    return value.removesuffix(piece) if side == "%" else value.removeprefix(piece)


def _double_quoted(node: Node, scope: Scope) -> str:
    source, start = node.text or b"", node.start_byte
    text, position = "", 1
    for child in node.named_children:
        if child.type != "string_content":
            sign = child.end_byte - start - len((child.text or b"").lstrip())  # it takes in spaces
            text += _unescaped(source[position:sign]) + _joined(child, scope, quoted=True)
            position = child.end_byte - start
    return text + _unescaped(source[position:-1])


def _unescaped(piece: bytes) -> str:
    return re.sub(r'\\([$`"\\])', r"\1", piece.decode(errors="replace")).translate(_HIDE)


def _braces(text: str) -> list[str]:
    pending = [text]
    done: list[str] = []
    while pending:
        word = pending.pop()
        if len(done) + len(pending) > MAX_WORDS:
            return [text.partition("{")[0] + UNKNOWN]
        if "{" in word and (group := re.search(r"\{([^{},]*,[^{}]*)\}", word)):
            head, tail = word[: group.start()], word[group.end() :]
            pending += [head + choice + tail for choice in reversed(group[1].split(","))]
        else:
            done.append(re.sub(r"\{\w+\.\.[\w.]+\}", "*", word))  # a range, as far as it exists
    return done


def _glob(word: str, cwd: str) -> list[str]:
    if not any(wildcard in word for wildcard in "*?["):
        return [word.translate(_SHOW)]
    if UNKNOWN not in os.path.join(cwd, word):
        found = glob.iglob(word.translate(_AS_GLOB), root_dir=cwd)
        if len(matches := sorted(islice(found, MAX_WORDS + 1))) <= MAX_WORDS:
            return matches or [word.translate(_SHOW)]
    return [re.sub(r"[*?]|\[[^]]*\]", UNKNOWN, word).translate(_SHOW)]
