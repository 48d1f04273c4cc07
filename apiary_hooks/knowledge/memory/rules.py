"""Cuts an instruction file, such as AGENTS.md, into rules that can each stand alone."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from apiary_hooks.formats import front_matter
from apiary_hooks.knowledge.memory.changing import MAX_TITLE

INCLUDE = re.compile(r"(?m)^[ \t]*(?:[-*] +)?@(\S+\.md)[ \t]*$")

_MARKER = re.compile(r" *(?:[-*+]|\d+[.)])[ \t]+")
# A line of an index or of a table of contents, and the one with which Claude Code begins its file.
_NO_RULE = re.compile(
    r"\[[^\]]*\]\((?:#[^)]*|[^):/]+\.md)\)(?: +[\u2013\u2014-] .*)?"
    r"|This file provides guidance to [^\n]* repository\."
)
_COMMENT = re.compile(r"(?s)<!--.*?-->")
_FILE_NAME = re.compile(r"(?i)\S+\.mdc?")
_LABEL = re.compile(r"(?s).*[:\uff1a](?:\*\*)?|\*\*[^*]+\*\*")
_BRACES = re.compile(r"\{([^{}]*)\}")
_MAX_GLOBS = 100


@dataclass
class Rule:
    content: str
    title: str = ""


@dataclass
class RuleFile:
    rules: list[Rule]
    globs: list[str] = field(default_factory=list)  # the files that its rules are for; none: all
    is_on_request: bool = False  # its host reads it only when asked to
    is_about_person: bool = False


def parse(text: str) -> RuleFile:
    fields, body = front_matter.split(text.replace("\xa0", " "))  # as pasted from a web page
    fields = fields or {}
    if "name" in fields and "type" in fields:  # a note of Claude Code's: one fact, with its reasons
        note = Rule(body.strip(), front_matter.text_of(fields, "name")[:MAX_TITLE])
        is_personal = front_matter.text_of(fields, "type") == "user"
        return RuleFile([note] if note.content else [], is_about_person=is_personal)
    is_for_all = front_matter.flag_of(fields, "alwaysapply")
    listed = [] if is_for_all else front_matter.list_of(fields, "globs", "paths", "applyto")
    globs = [x if "/" in x else f"**/{x}" for glob in listed for x in _without_braces(glob)]
    is_on_request = "alwaysapply" in fields and not (is_for_all or globs)
    return RuleFile(list(_told_apart(_Reader(body).rules())), globs, is_on_request)


def _told_apart(rules: Iterable[Rule]) -> Iterator[Rule]:
    """No text is stored twice, so one that comes again under another heading takes that in."""
    titles: dict[str, str] = {}
    for rule in rules:
        is_repeat = titles.setdefault(rule.content, rule.title) != rule.title
        yield Rule(f"{rule.title}: {rule.content}") if is_repeat and rule.title else rule


def _without_braces(glob: str) -> list[str]:
    globs = [glob]
    while len(globs) < _MAX_GLOBS and (choice := _BRACES.search(globs[0])):
        first, *rest = globs
        start, end = first[: choice.start()], first[choice.end() :]
        globs = [*rest, *(start + x.strip() + end for x in choice[1].split(","))]
    return globs


class _Reader:
    def __init__(self, text: str) -> None:
        self._lines = text.split("\n")
        self._blocks = SyntaxTreeNode(MarkdownIt().enable("table").parse(text)).children
        self._headings: dict[str, str] = {}  # those above the place that is being read, by tag

    def rules(self) -> Iterator[Rule]:
        for group in self._groups():
            first, last = group[0], group[-1]
            label = self._source(first, first) if group[1:] else ""
            if first.type == "heading":
                self._headings = {tag: x for tag, x in self._headings.items() if tag < first.tag}
                self._headings[first.tag] = first.children[0].content
            elif first is last and last.type.endswith("_list"):
                yield from self._items(last, self._title())
            elif (
                group[1:] == [last]
                and last.type == "bullet_list"
                and len(title := self._title(label)) <= MAX_TITLE
            ):  # "Never:" must stay with each item, or the item would say the opposite
                yield from self._items(last, title)
            else:
                yield from self._rule(self._source(first, last), self._title())

    def _groups(self) -> list[list[SyntaxTreeNode]]:
        """Code belongs to the text before it, and so does whatever a colon leads up to."""
        groups: list[list[SyntaxTreeNode]] = [[]]
        for block in (x for x in self._blocks if x.type != "hr"):
            before = groups[-1][-1] if groups[-1] else None
            kind = before.type if before else "heading"
            is_led = (
                before and kind == "paragraph" and _LABEL.fullmatch(self._source(before, before))
            )
            is_example = block.type in ("fence", "code_block") and kind in ("paragraph", "fence")
            if block.type != "heading" and (is_led or is_example):
                groups[-1].append(block)
            else:
                groups.append([block])
        return groups[1:]

    def _items(self, listing: SyntaxTreeNode, title: str) -> Iterator[Rule]:
        for number, item in enumerate(listing.children, start=1):
            place = f" ({number} of {len(listing.children)})" * (listing.type == "ordered_list")
            first, _, rest = self._source(item, item).partition("\n")
            opening = _MARKER.sub("", f"{first} ", count=1).rstrip()
            yield from self._rule(f"{opening}\n{textwrap.dedent(rest)}", title and title + place)

    def _rule(self, content: str, title: str) -> Iterator[Rule]:
        content = INCLUDE.sub("", content).strip()
        said = _COMMENT.sub("", content).strip()
        if any(map(str.isalnum, said)) and not _NO_RULE.fullmatch(said):
            yield Rule(content, title[-MAX_TITLE:])

    def _title(self, label: str = "") -> str:
        """The top heading names the document, and is kept only where there is no other."""
        above = [x for tag, x in self._headings.items() if tag > "h1"] or self._headings.values()
        parts = (" ".join(x.replace("**", "").split()).rstrip(":\uff1a") for x in (*above, label))
        return " / ".join(part for part in parts if part and not _FILE_NAME.fullmatch(part))

    def _source(self, first: SyntaxTreeNode, last: SyntaxTreeNode) -> str:
        assert first.map
        assert last.map
        return "\n".join(x.rstrip() for x in self._lines[first.map[0] : last.map[1]]).rstrip()
