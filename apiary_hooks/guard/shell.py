"""Breaks a shell command into the programs that it runs, each with its folder and redirects."""

from __future__ import annotations

import os
from functools import cache

from apiary_hooks.guard.shell_words import expand, literal, text_of
from apiary_hooks.record import Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tree_sitter import Node, Parser

MAX_LENGTH = 1024 * 1024
MAX_STEPS = 20_000

_PLAIN = "-_./=:@%+, "
_OWN_SCOPE = ("subshell", "command_substitution", "process_substitution")
_NOT_RUN = ("function_definition", "comment")
_SHELL_KEYWORDS = ("if", "for", "while", "until", "case", "function", "export", "select")


class Call(Record):
    words: list[str | None]  # None where a word cannot be known; [None] for an unreadable part
    cwd: str | None
    stdin: str | None
    redirects: list[tuple[str, str | None]]  # operator and file


class _Scope(Record):
    cwd: str | None
    variables: dict[str, str]

    def copy(self) -> _Scope:
        return _Scope(cwd=self.cwd, variables=dict(self.variables))


def calls_in(command: str, cwd: str | None) -> list[Call]:
    """In order. Both sides of a condition count, since either may run."""
    words = command.split()
    is_plain = all(c.isalnum() or c in _PLAIN for c in command)
    if is_plain and words and "=" not in words[0] and words[0] not in _SHELL_KEYWORDS:
        return [Call(words=[*words], cwd=cwd, stdin=None, redirects=[])]  # no parser to import
    if len(command) > MAX_LENGTH:
        return [_unreadable(cwd)]
    return _Walk(_parser().parse(command.encode(errors="replace")).root_node, cwd).calls


@cache
def _parser() -> Parser:
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


def _unreadable(cwd: str | None) -> Call:
    return Call(words=[None], cwd=cwd, stdin=None, redirects=[])


class _Walk:
    """Uses a stack, since a long chain of && is a tree as deep as it is long."""

    def __init__(self, root: Node, cwd: str | None) -> None:
        self.calls: list[Call] = []
        scope = _Scope(cwd=cwd, variables={"HOME": os.path.expanduser("~")})
        _assign(scope, "PWD", cwd)
        self._stack: list[tuple[Node, _Scope, list[Node]]] = [(root, scope, [])]
        for _ in range(MAX_STEPS):
            if self._stack:
                self._visit(*self._stack.pop())
            else:
                return
        self.calls.append(_unreadable(cwd))

    def _push(self, nodes: list[Node], scope: _Scope) -> None:
        self._stack += [(node, scope, []) for node in reversed(nodes)]

    def _visit(self, node: Node, scope: _Scope, redirects: list[Node]) -> None:
        children = node.named_children
        if node.type == "command":
            self._command(node, scope, redirects)
        elif node.type == "redirected_statement":
            self._redirected(node, scope, redirects)
        elif node.type in ("list", "pipeline") and children:
            # The grammar hangs a redirect on the whole chain, and bash on its last command.
            for child in reversed(children):
                own = scope.copy() if node.type == "pipeline" else scope
                self._stack.append((child, own, redirects if child == children[-1] else []))
        else:
            if redirects:
                self._command(None, scope, redirects)
            self._other(node, scope)

    def _other(self, node: Node, scope: _Scope) -> None:
        if node.type == "ERROR":
            self.calls.append(_unreadable(scope.cwd))
        elif node.type == "variable_assignment":
            name, *value = node.named_children
            known = (
                literal(value[0], scope.variables)
                if value and b"+=" not in (node.text or b"")
                else None
            )
            _assign(scope, text_of(name), known)
            self._push(value, scope)
        elif node.type == "for_statement":
            self._loop(node, scope)
        elif node.type not in _NOT_RUN:
            self._push(node.named_children, scope.copy() if node.type in _OWN_SCOPE else scope)

    def _loop(self, node: Node, scope: _Scope) -> None:
        name, *values, body = node.named_children
        words = expand(values, scope.cwd, scope.variables)
        for word in reversed(words or [None]):
            turn = scope.copy()
            _assign(turn, text_of(name), word)
            self._push([body], turn)
        self._push(values, scope)

    def _redirected(self, node: Node, scope: _Scope, outer: list[Node]) -> None:
        body = node.child_by_field_name("body")
        redirects = [*outer]
        for child in (child for child in node.named_children if child != body):
            redirects.append(child)
            if child.type == "heredoc_redirect":  # the rest of its line is nested in it
                inner = child.named_children
                redirects += [part for part in inner if part.type == "file_redirect"]
                self._push([part for part in inner if part.type != "file_redirect"], scope)
        if body:
            self._stack.append((body, scope, redirects))
        else:
            self._command(None, scope, redirects)

    def _command(self, node: Node | None, scope: _Scope, outer: list[Node]) -> None:
        call = Call(words=[], cwd=scope.cwd, stdin=None, redirects=[])
        children = node.named_children if node else []
        parts = [c for c in children if not c.type.endswith(("_redirect", "_assignment"))]
        for redirect in [*(c for c in children if c.type.endswith("_redirect")), *outer]:
            parts += _apply_redirect(call, redirect, scope)
        call.words = expand(parts, scope.cwd, scope.variables)
        self.calls.append(call)
        if any(redirect.has_error for redirect in outer):
            self.calls.append(_unreadable(scope.cwd))
        nested = [c for c in children if c.type != "variable_assignment"]
        nested += [value for c in children if c not in nested for value in c.named_children[1:]]
        self._push(nested + [r for r in outer if r.type == "file_redirect"], scope.copy())
        _follow(call, scope)


def _apply_redirect(call: Call, node: Node, scope: _Scope) -> list[Node]:
    """Returns the words after the file, which belong to the command."""
    if node.type == "heredoc_redirect":
        call.stdin = "".join(text_of(c) for c in node.children if c.type == "heredoc_body")
    elif node.type == "herestring_redirect":
        call.stdin = literal(node.named_children[-1], scope.variables)
    elif targets := node.children_by_field_name("destination"):
        operator = "".join(child.type for child in node.children if not child.is_named)
        if not (operator.endswith("&") and targets[0].type == "number"):
            call.redirects.append((operator, expand(targets[:1], scope.cwd, scope.variables)[0]))
        return targets[1:]
    return []


def _assign(scope: _Scope, name: str, value: str | None) -> None:
    if value is None:
        scope.variables.pop(name, None)
    else:
        scope.variables[name] = value


def _follow(call: Call, scope: _Scope) -> None:
    """Keep up with the builtins that change what later words mean."""
    program, *arguments = call.words or [None]
    if program in ("read", "unset"):
        for name in filter(None, arguments):
            _assign(scope, name, None)
    elif program in ("cd", "pushd", "popd"):
        folders = [word for word in arguments if word not in ("-L", "-P", "--")]
        folder = folders[0] if folders else os.path.expanduser("~") if program == "cd" else None
        if folder is None or folder == "-" or not (scope.cwd or os.path.isabs(folder)):
            scope.cwd = None
        else:
            scope.cwd = os.path.normpath(os.path.join(scope.cwd or "", folder))
        _assign(scope, "PWD", scope.cwd)
