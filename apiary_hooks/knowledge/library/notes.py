"""Notes that agents leave for later. Nobody has confirmed them, so they are never injected."""

import re
from typing import Any

from apiary_hooks.errors import InputError
from apiary_hooks.knowledge.library import documents
from apiary_hooks.knowledge.library.documents import Document
from apiary_hooks.redaction import redact

DEFAULT_COLLECTION = "agent-memory"
KINDS = ("fact", "episode", "preference", "task")
MIN_CHARACTERS, MIN_SHARE_OF_WORDS = 80, 0.4

_MAX_DETAILS = 30
# Code in backticks, paths and dotted names, snake_case and camelCase.
_DETAIL = re.compile(
    r"`([^`\n]{1,80})`|\b(\w{1,60}(?:[./_-]\w{2,60}){1,9}|[a-z]{1,40}[A-Z]\w{1,60})"
)


def low_signal_reason(text: str) -> str | None:
    text = text.strip()
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if len(text) < MIN_CHARACTERS:
        return f"too short: under {MIN_CHARACTERS} characters"
    if sum(map(str.isalnum, text)) < MIN_SHARE_OF_WORDS * len(text):
        return f"under {MIN_SHARE_OF_WORDS:.0%} letters and digits"
    return "its lines are all the same" if lines[1:] and len(set(lines)) == 1 else None


def prepare(
    text: str, kind: str, doc_id: str | None, metadata: dict[str, Any], facts: dict[str, Any]
) -> Document:
    """The text stays as it was written, and the metadata gains what can be filtered on."""
    clean = redact(text[: documents.MAX_TEXT_BYTES])[0]
    own_hash = documents.digest(" ".join(clean.split()))
    found = dict.fromkeys(quoted or bare for quoted, bare in _DETAIL.findall(clean[:100_000]))
    details = list(found)[:_MAX_DETAILS]
    added = facts | {
        "kind": kind,
        "confirmed": False,
        "details": details,
        "rich": bool(details),
        "detail_chars": sum(map(len, details)),
        "index_text_version": 1,
        "_raw_content_hash": own_hash,
    }
    if clash := next(
        (key for key in metadata if key in added.keys() - {"created_at", "source"}), None
    ):
        raise InputError(f"The metadata key {clash} is set by apiary. Use another.")
    note = documents.prepare(doc_id or f"mem-{own_hash[:32]}", text, added | metadata)
    note.signature = own_hash
    return note
