"""The YAML that may open a Markdown file, between two lines of dashes."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

import yaml

from apiary_hooks.errors import ConfigError, InputError
from apiary_hooks.formats import yaml_parsing

_BLOCK = re.compile(r"\s*---[ \t]*\n(?P<fields>(?:.*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
_A_FIELD = re.compile(r"(?m)^[\w-]+:(?:\s|$)")
_KEY = re.compile(r"""(?![\s#]|-\s)["']?(.+?)["']?\s*:\s""")
# People, and Cursor, leave these unquoted. YAML takes `*` for an alias, and stumbles on `a: b`.
_GLOBS = re.compile(r"(?m)^([\w-]+:[ \t]+|[ \t]*-[ \t]+)(\[[^\"'\n]*\*[^\"'\n]*\]|[*{].*?)[ \t]*$")
_PROSE = re.compile(r"(?mi)^((?:title|name|description):[ \t]+)([^\s\"'|>].*?)[ \t]*$")


def split(text: str) -> tuple[dict[str, Any] | None, str]:
    """The fields, by their keys in lower case, and the rest. Every value stays text."""
    block = _BLOCK.match(text)
    if not block or (block["fields"].strip() and not _A_FIELD.search(block["fields"])):
        return None, text
    source = block["fields"].replace("\xa0", " ")
    for unquoted in (_PROSE, _GLOBS):
        source = unquoted.sub(lambda x: x[1] + json.dumps(x[2], ensure_ascii=False), source)
    try:
        fields = yaml_parsing.parse(f"\n{source}".encode(), as_text=True) or {}
    except ConfigError as error:
        raise InputError(f"its front matter is wrong in {error}") from error
    if not isinstance(fields, dict):
        raise InputError("its front matter is no list of fields. Write each as `name: value`.")
    return {key.lower(): value for key, value in fields.items()}, text[block.end() :]


def all_but(text: str, keys: Collection[str]) -> str:
    """The other fields and the comments between fields, as they were typed."""
    block = _BLOCK.match(text)
    if not block or split(text)[0] is None:
        return ""
    kept, is_kept = [], True
    for line in block["fields"].splitlines(keepends=True):
        if key := _KEY.match(line):
            is_kept = key[1].lower() not in keys
        kept += [line] if is_kept or line.startswith("#") else []
    return "".join(kept)


def join(fields: Mapping[str, object], body: str, as_typed: str = "") -> str:
    options: dict[str, Any] = {"allow_unicode": True, "sort_keys": False, "width": 10_000}
    dumped = yaml.safe_dump(dict(fields), **options) if fields else ""
    return f"---\n{dumped}{as_typed}---\n{body}\n"


def text_of(fields: Mapping[str, Any], key: str) -> str:
    if not isinstance(value := fields.get(key, ""), str):
        raise InputError(f"`{key}` in its front matter is not text. Put it in quotation marks.")
    return value.strip()


def flag_of(fields: Mapping[str, Any], key: str) -> bool:
    if (word := text_of(fields, key).lower()) not in ("", "true", "yes", "false", "no"):
        raise InputError(f"`{key}` in its front matter is {word!r:.40}. Write true or false.")
    return word in ("true", "yes")


def list_of(fields: Mapping[str, Any], *keys: str) -> list[str]:
    """What stands under any of these keys, as a list or with commas between."""
    found: list[Any] = []
    for value in (fields.get(key, []) for key in keys):
        if isinstance(value, str):
            bare = value[1:-1] if value[:1] + value[-1:] == "[]" else value
            value = re.split(r",(?![^{]*\})", bare)  # not within a glob's braces
        found += value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) for item in found):
        raise InputError(f"`{keys[0]}` in its front matter is no plain list. Write it as [a, b].")
    return [item.strip() for item in found if item.strip()]
