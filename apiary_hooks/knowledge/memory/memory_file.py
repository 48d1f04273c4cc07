"""One memory as Markdown: the form in which it is shared through git, and shown in an editor."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from apiary_hooks.errors import InputError
from apiary_hooks.formats import front_matter
from apiary_hooks.knowledge.memory.entries import Memory, Tie

_HEADING = re.compile(r"# +(.+?)[ #]*\n\s*(?=\S)")
_CONFLICT = re.compile(r"(?ms)^<{7} .*^={7}$.*^>{7} ")
_TAGS, _PATHS = ("tags", "tag"), ("paths", "path", "globs")
_COMMANDS, _PINNED = ("commands", "command", "on"), ("pinned", "pin")


@dataclass
class MemoryFile:
    content: str
    title: str = ""
    tags: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    pinned: bool = False

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text().encode(errors="replace")).hexdigest()[:16]

    def text(self, *, with_empty_fields: bool = False, replacing: str = "") -> str:
        """Of the text that it is `replacing`, the fields that are not apiary's stay."""
        fields = {k: v for k, v in asdict(self).items() if v or with_empty_fields}
        del fields["content"]
        others = front_matter.all_but(replacing, {"title", *_TAGS, *_PATHS, *_COMMANDS, *_PINNED})
        if others.strip() and not fields:
            fields["tags"] = []  # comments alone would be read as a heading between two rules
        if fields or self.content.startswith(("---", "# ")):
            return front_matter.join(fields, self.content, others)
        return f"{self.content}\n"


def of(memory: Memory, ties: Sequence[Tie]) -> MemoryFile:
    title = memory.title if memory.title and memory.text != memory.content else ""
    paths = sorted(tie.path for tie in ties)
    return MemoryFile(
        memory.content, title, memory.tags, paths, memory.commands, bool(memory.pinned)
    )


def parse(text: str) -> MemoryFile:
    """In a file with no front matter, a heading on the first line is the title."""
    if _CONFLICT.search(text):
        raise InputError("it has the marks of a merge conflict. Settle that in the file first.")
    fields, body = front_matter.split(text)
    if not (body := body.strip("\ufeff \t\n")):
        raise InputError("it has no text. Write some, or delete the file.")
    if fields is None:
        heading = _HEADING.match(body)
        return MemoryFile(body[heading.end() :], heading[1]) if heading else MemoryFile(body)
    return MemoryFile(
        body,
        front_matter.text_of(fields, "title"),
        front_matter.list_of(fields, *_TAGS),
        sorted(front_matter.list_of(fields, *_PATHS)),
        front_matter.list_of(fields, *_COMMANDS),
        any(front_matter.flag_of(fields, key) for key in _PINNED),
    )
