"""Reads and fills the JSON shapes that dialects describe."""

from collections.abc import Iterable
from typing import Any


def lookup(data: Any, paths: Iterable[str]) -> Any:
    """The first value that is present at one of the dotted paths; `.` is the data itself.

    A dot within a key has a backslash before it.
    """
    for path in paths:
        value = data
        for key in filter(None, path.replace("\\.", "\0").split(".")):
            key = key.replace("\0", ".")
            if isinstance(value, list):
                value = value[int(key)] if key.isdigit() and int(key) < len(value) else None
            else:
                value = value.get(key) if isinstance(value, dict) else None
        if value not in (None, ""):
            return value
    return None


def lookup_text(data: Any, paths: Iterable[str]) -> str | None:
    values = (lookup(data, [path]) for path in paths)
    return next((value for value in values if isinstance(value, str)), None)


def fill(template: Any, values: dict[str, Any]) -> Any:
    """The template with each whole value such as `$text` replaced. No text is ever expanded."""
    if isinstance(template, dict):
        return {key: fill(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [fill(item, values) for item in template]
    return values.get(template, template) if isinstance(template, str) else template
