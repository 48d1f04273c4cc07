"""Changes one line of a settings file, keeping its comments and line ends."""

import json
import re
from pathlib import Path

from apiary_hooks import settings
from apiary_hooks.errors import ConfigError
from apiary_hooks.formats.yaml_parsing import parse
from apiary_hooks.install import plan, writing


def put(file: Path, key: str, value: str | None) -> None:
    """Set a setting, or with None remove it."""
    with writing.editing(file), plan.naming(file):
        before = plan.read(file) or ""
        after = _edited(before, key, value)
        written = parse(before.encode())
        kept = written.items() if isinstance(written, dict) else ()
        # The old value is not checked, since this is how a wrong one gets corrected.
        others = {name: old for name, old in kept if settings.spelt(name) != key}
        wanted = settings.check_document(others) | ({} if value is None else {key: value})
        if settings.parse(after.encode()) != wanted:
            raise ConfigError(f"{key} is not on a line of its own.")
        if after != before:
            writing.replace(file, after)


def _edited(text: str, key: str, value: str | None) -> str:
    name, is_text = key.replace("_", "[-_]"), not settings.SETTINGS[key].choices
    # A text runs to the end of its line, and a list on over the lines of its items.
    old = r"[^\r\n]*(?:\r?\n[ \t]*- [^\r\n]*)*" if is_text else r"[^\s#]*"
    line = re.compile(
        rf"""^(\ufeff?)([ \t]*["']?{name}["']?[ \t]*:)[ \t]*{old}([^\n]*\n?)""",
        re.IGNORECASE | re.MULTILINE,
    )
    written = json.dumps(value, ensure_ascii=False) if is_text else value
    if line.search(text) or value is None:
        return line.sub(lambda x: x[1] if value is None else f"{x[1]}{x[2]} {written}{x[3]}", text)
    newline = "\r\n" if "\r\n" in text else "\n"
    gap = newline if text.strip("\ufeff") and not text.endswith("\n") else ""
    return f"{text}{gap}{key}: {written}{newline}"
