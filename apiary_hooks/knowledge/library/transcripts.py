"""Reads hosts' transcripts. A dialect names one of these readers.

Tool results are left out: they are most of the bytes, and where secrets and whole files turn up.
"""

import json
import re
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from apiary_hooks.hosts.shapes import lookup, lookup_text
from apiary_hooks.redaction import redact

_FRAMES = "apiary|hook_context|session_context|system-reminder|task-notification"
_INJECTED = re.compile(rf"<({_FRAMES}|local-command-\w+|bash-std\w+)>.*?</\1>", re.DOTALL)
_SUBJECTS = ("file_path", "notebook_path", "path", "command")
_MAX_DEED = 300


@dataclass
class TranscriptLine:
    """What one line of a transcript adds. A later line with the same `id` replaces it."""

    role: str = ""  # User or Agent
    text: str = ""
    at: str | None = None
    id: str | None = None
    place: str | None = None  # the working directory, or a hash of it
    said: str = ""  # the text without the actions


@dataclass
class PromptTurn:
    """A prompt, and all that the agent said and did until the next."""

    at: str | None
    parts: list[str] = field(default_factory=list)


def exchanges(file: Path, reader: str, is_here: Callable[[str], bool]) -> list[PromptTurn]:
    """Nothing for a conversation that was held somewhere else."""
    lines: dict[object, TranscriptLine] = {}
    is_placed = False
    for number, line in enumerate(_lines(file, READERS[reader])):
        if line.place and not is_placed and not (is_placed := is_here(line.place)):
            return []
        lines[line.id or number] = line
    found: list[PromptTurn] = []
    for line in lines.values() if is_placed else ():
        if text := _INJECTED.sub("", line.text).strip():
            if line.role == "User" or not found:
                found.append(PromptTurn(line.at))
            found[-1].parts.append(f"{line.role}: {text}")
    return found


def last_words(file: Path, reader: str) -> str | None:
    said = (x.said for x in _lines(file, READERS[reader]) if x.role == "Agent" and x.said.strip())
    return next((redact(words)[0] for words in deque(said, maxlen=1)), None)


def _lines(file: Path, read: Callable[[Any], TranscriptLine]) -> Iterator[TranscriptLine]:
    with file.open("rb") as stream:
        for raw in stream:
            try:
                yield read(json.loads(raw))
            except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
                continue  # cut off while the host wrote it, or of a kind that we do not know


def _texts(content: Any) -> list[str]:
    if isinstance(content, str):
        return [content]
    return [part["text"] for part in content or [] if part.get("text") and not part.get("thought")]


def _action(tool: str, subject: object) -> str:
    """Redacted before it is cut, since half a secret has no shape to be known by."""
    return f"[{tool}] {redact(str(subject or ''))[0]:.{_MAX_DEED}}"


def _message(row: Any) -> TranscriptLine:
    line = TranscriptLine(at=row.get("timestamp"), place=row.get("cwd"))
    if row["type"] in ("user", "assistant") and not row.get("isMeta"):
        content = row["message"]["content"]
        calls = [x for x in content if isinstance(x, dict) and x["type"] == "tool_use"]
        actions = [_action(call["name"], lookup_text(call["input"], _SUBJECTS)) for call in calls]
        line.role = "User" if row["type"] == "user" else "Agent"
        line.text, line.said = "\n".join(_texts(content) + actions), "\n".join(_texts(content))
    return line


def _rollout(row: Any) -> TranscriptLine:
    if row["type"] == "session_meta":
        return TranscriptLine(place=row["payload"]["cwd"])
    item = row["payload"]["item"] if lookup(row, ["payload.type"]) == "item_completed" else {}
    line = TranscriptLine(
        "User" if item["type"] == "UserMessage" else "Agent", at=row.get("timestamp")
    )
    if item["type"] in ("UserMessage", "AgentMessage"):
        line.text = line.said = "\n".join(_texts(item["content"]))
    elif item["type"] == "FileChange":
        line.text = _action("edit", ", ".join(item["changes"]))
    elif item["type"] == "CommandExecution":
        line.text = _action("shell", item["command"][-1])
    return line


def _chat(row: Any) -> TranscriptLine:
    if "projectHash" in row:
        return TranscriptLine(place=row["projectHash"])
    role = {"user": "User", "gemini": "Agent"}[row["type"]]
    actions = [
        _action(x["name"], lookup_text(x["args"], _SUBJECTS)) for x in row.get("toolCalls", [])
    ]
    texts = _texts(row["content"])
    at, text = row.get("timestamp"), "\n".join(texts + actions)
    return TranscriptLine(role, text, at, row["id"], said="\n".join(texts))


READERS = {"messages": _message, "rollout": _rollout, "chat": _chat}
