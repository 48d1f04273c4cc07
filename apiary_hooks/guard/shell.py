"""Breaks a shell command into the programs that it runs, each with its folder and redirects."""

import os
import re
from dataclasses import dataclass
from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from apiary_hooks.guard.arguments import UNKNOWN
from apiary_hooks.guard.shell_words import Scope, expand, literal, output_of, text_of
from apiary_hooks.workspace import windows_paths

MAX_LENGTH = 1024 * 1024
MAX_STEPS = 20_000

_PLAIN = "-_./=:@%+, "
_OWN_SCOPE = ("subshell", "command_substitution", "process_substitution")
_SHELL_KEYWORDS = ("if", "for", "while", "until", "case", "function", "export", "select")
_MAX_SKIMMED = 100
_FILE_TEST = re.compile(r"""(?:\[\[?|test) +(?:! +)?-[ef] +["']?([\w./-]+)["']?(?: +\]\]?)?""")


@dataclass
class SimpleCommand:
    words: list[str]
    cwd: str
    stdin: str | None
    redirects: list[tuple[str, str]]  # operator and file


def calls_in(command: str, cwd: str) -> list[SimpleCommand]:
    """In order. Both sides of a condition count, unless it is a first test for a file."""
    if _is_plain(command):
        return [
            SimpleCommand(words=command.split(), cwd=cwd, stdin=None, redirects=[])
        ]  # needs no parser
    if len(command) <= MAX_LENGTH:
        try:
            return _Walk(_parser().parse(command.encode(errors="replace")).root_node, cwd).calls
        except RecursionError:
            pass
    return skim(command, cwd)


def skim(text: str, cwd: str) -> list[SimpleCommand]:
    """For text that cannot be parsed: it may write anything, and discard what it seems to."""
    found = list(dict.fromkeys(re.findall(r"\b(?:git|rm)[ \t][^;&|\n)]{0,1000}", text)))
    seeming = [*found[:_MAX_SKIMMED], *([f"git {UNKNOWN}"] if found[_MAX_SKIMMED:] else [])]
    calls = [SimpleCommand(words=[UNKNOWN], cwd=cwd, stdin=None, redirects=[])]
    for words in (each.replace("'", "").replace('"', "").split() for each in seeming):
        known = [
            word if all(c.isalnum() or c in _PLAIN for c in word) else UNKNOWN for word in words
        ]
        calls.append(SimpleCommand(words=known, cwd=UNKNOWN, stdin=None, redirects=[]))
    return calls


def joined(cwd: str, word: str) -> str:
    """A word that begins with what is unknown may be an absolute path."""
    return word if word.startswith(UNKNOWN) else os.path.join(cwd, windows_paths.native(word))


def _is_plain(command: str) -> bool:
    first = next(iter(command.split(maxsplit=1)), "=")
    is_program = "=" not in first and first not in _SHELL_KEYWORDS
    return is_program and all(c.isalnum() or c in _PLAIN for c in command)


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))


class _Walk:
    """Uses a stack, since a long chain of && is a tree as deep as it is long."""

    def __init__(self, root: Node, cwd: str) -> None:
        self.calls: list[SimpleCommand] = []
        self._functions: dict[str, Node] = {}
        self._skipped: set[Node] = set()
        scope = Scope(cwd=cwd, variables={"PWD": cwd, "OLDPWD": UNKNOWN})
        self._stack: list[tuple[Node, Scope, list[Node]]] = [(root, scope, [])]
        for _ in range(MAX_STEPS):
            if not self._stack:
                return
            self._visit(*self._stack.pop())
        self.calls += skim(text_of(root), cwd)

    def _push(self, nodes: list[Node], scope: Scope) -> None:
        self._stack += [(node, scope, []) for node in reversed(nodes)]

    def _visit(self, node: Node, scope: Scope, redirects: list[Node]) -> None:
        children = node.named_children
        if node in self._skipped:
            return
        if node.type in ("test_command", "command") and self._finds_file(node, scope):
            self._skipped.update(_not_run_after(node))
        if node.type == "command":
            self._command(node, scope, redirects)
        elif node.type == "redirected_statement":
            self._redirected(node, scope, redirects)
        elif node.type in ("list", "pipeline") and children:
            # The grammar hangs a redirect on the whole chain, and bash on its last command.
            for at, child in reversed(list(enumerate(children))):
                own = scope.copy() if node.type == "pipeline" else scope
                if own is not scope and text_of(child).startswith(("xargs", "while", "git apply")):
                    own.stdin = output_of(children[:at], scope)
                self._stack.append((child, own, redirects if child == children[-1] else []))
        else:
            if redirects:
                self._command(None, scope, redirects)
            self._other(node, scope)

    def _finds_file(self, node: Node, scope: Scope) -> bool:
        """Whether it tests for a file that is there, as in `[ -f .env ] || cp example .env`."""
        test = _FILE_TEST.fullmatch(text_of(node))
        is_first = bool(test) and all(call.words[:1] == ["cd"] for call in self.calls)
        return bool(test and is_first and os.path.isfile(os.path.join(scope.cwd, test[1])))

    def _other(self, node: Node, scope: Scope) -> None:
        children = node.named_children
        reads = node.type == "while_statement" and re.fullmatch(
            r"(?:IFS=\S* +)?read +(?:-r +)?(?:-d +\S+ +)?(\w+)", text_of(children[0])
        )
        if node.type == "ERROR":
            self.calls += skim(text_of(node), scope.cwd)
        elif node.type == "variable_assignment":
            is_plain = children[1:] and b"+=" not in (node.text or b"")
            value = literal(children[1], scope) if is_plain else UNKNOWN
            scope.variables[text_of(children[0])] = value
            self._push(children[1:], scope)
        elif node.type == "for_statement":
            self._loop(text_of(children[0]), expand(children[1:-1], scope), children[-1], scope)
            self._push(children[1:-1], scope)
        elif reads:
            self._loop(reads[1], (scope.stdin or "").splitlines(), children[-1], scope)
        elif node.type == "function_definition":
            self._functions[text_of(children[0])] = children[-1]
        elif node.type != "comment":
            self._push(children, scope.copy() if node.type in _OWN_SCOPE else scope)

    def _loop(self, name: str, words: list[str], body: Node, scope: Scope) -> None:
        is_empty = words == [""] or scope.stdin == ""
        for word in reversed(words or ([UNKNOWN] if not is_empty else [])):
            turn = scope.copy()
            turn.variables[name], turn.stdin = word, None
            self._push([body], turn)

    def _redirected(self, node: Node, scope: Scope, outer: list[Node]) -> None:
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

    def _command(self, node: Node | None, scope: Scope, outer: list[Node]) -> None:
        call = SimpleCommand(words=[], cwd=scope.cwd, stdin=scope.stdin, redirects=[])
        children = node.named_children if node else []
        parts = [c for c in children if not c.type.endswith(("_redirect", "_assignment"))]
        for redirect in [*(c for c in children if c.type.endswith("_redirect")), *outer]:
            parts += _apply_redirect(call, redirect, scope)
        words = expand(parts, scope)
        assigned = [c.named_children for c in children if c.type == "variable_assignment"]
        settings = [f"{text_of(x[0])}={literal(x[-1], scope)}" for x in assigned]
        call.words = ["env", *settings, *words] if settings else words
        self.calls.append(call)
        for redirect in (redirect for redirect in outer if redirect.has_error):
            self.calls += skim(text_of(redirect), scope.cwd)
        if words and (body := self._functions.get(words[0])):
            inner = scope.copy()
            inner.variables |= {str(at): word for at, word in enumerate(words)}
            self._push([body], inner)
        nested = [c for c in children if c.type != "variable_assignment"]
        nested += [value for assignment in assigned for value in assignment[1:]]
        self._push(nested + [r for r in outer if r.type == "file_redirect"], scope.copy())
        _follow(words, scope)


def _not_run_after(test: Node) -> list[Node]:
    """What is passed over once a test has found its file."""
    holds = "!" not in text_of(test)
    while (
        (parent := test.parent)
        and parent.type in ("list", "negated_command")
        and not test.next_sibling
    ):
        holds, test = holds != (parent.type == "negated_command"), parent
    if parent and parent.type == "if_statement" and not holds and test == parent.named_children[0]:
        return [x for x in parent.named_children[1:] if not x.type.endswith("_clause")]
    is_cut_short = test.next_sibling and test.next_sibling.type == ("||" if holds else "&&")
    return [test.next_named_sibling] if is_cut_short and test.next_named_sibling else []


def _apply_redirect(call: SimpleCommand, node: Node, scope: Scope) -> list[Node]:
    """Returns the words after the file, which belong to the command."""
    if node.type == "heredoc_redirect":
        call.stdin = "".join(text_of(c) for c in node.children if c.type == "heredoc_body")
    elif node.type == "herestring_redirect":
        call.stdin = literal(node.named_children[-1], scope)
    elif targets := node.children_by_field_name("destination"):
        operator = "".join(child.type for child in node.children if not child.is_named)
        if not (operator.endswith("&") and targets[0].type == "number"):
            call.redirects.append((operator, expand(targets[:1], scope)[0]))
        return targets[1:]
    return []


def _follow(words: list[str], scope: Scope) -> None:
    """Keep up with the builtins that change what later words mean."""
    program, *arguments = words or [""]
    if program in ("read", "unset"):
        scope.variables |= dict.fromkeys(arguments, UNKNOWN)
    elif program in ("cd", "pushd", "popd"):
        folders = [word for word in arguments if word not in ("-L", "-P", "--")]
        folder = folders[0] if folders else os.path.expanduser("~") if program == "cd" else "-"
        folder = scope.variables["OLDPWD"] if folder == "-" else folder
        cwd = joined(scope.cwd, folder)
        scope.variables["OLDPWD"] = scope.cwd
        scope.cwd = scope.variables["PWD"] = cwd if UNKNOWN in cwd else os.path.normpath(cwd)
