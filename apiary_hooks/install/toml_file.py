"""Sets or removes one table of a host's TOML config, and leaves the rest of its text alone."""

import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any

import tomlkit

from apiary_hooks.errors import ConfigError


def parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text.removeprefix("\ufeff"), parse_float=_comparable)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"{error}.") from error


def table_in(text: str, under: str, name: str) -> Any:
    if not isinstance(holder := parse(text).get(under, {}), dict):
        raise ConfigError(f"{under} should be a table.")
    return holder.get(name)


def with_table(text: str, under: str, name: str, table: dict[str, Any] | None) -> str:
    """tomlkit can move the keys of others, so each edit is checked, and text is preferred."""
    if (old := table_in(text, under, name)) == table:
        return text
    for edit in (_under_its_header, _in_place) if old and table else (_as_a_block, _in_place):
        edited = edit(text, under, name, table)
        try:
            is_right = table_in(edited, under, name) == table
        except ConfigError:
            continue
        if is_right and _others(edited, under, name) == _others(text, under, name):
            return edited
    raise ConfigError(f"{under} cannot be edited safely. Write each server as a [{under}.NAME].")


def _others(text: str, under: str, name: str) -> dict[str, Any]:
    data = parse(text)
    return data | {under: {key: x for key, x in data.get(under, {}).items() if key != name}}


def _as_a_block(text: str, under: str, name: str, table: dict[str, Any] | None) -> str:
    """The block begins with a line end and has none after it, so removal is the exact reverse."""
    newline = "\r\n" if "\r\n" in text else "\n"
    header = rf"(?:(?:\r?\n){{1,2}}|\A|(?<=\A\ufeff))\[{under}\.{name}(?:\.[^\]\r\n]+)?\][^\r\n]*"
    pair = r"[ \t]*+[^\[#\r\n][^\r\n]*"
    pairs = rf"(?:(?:\r?\n(?:[ \t]*(?:#[^\r\n]*)?\r?\n)*){pair})*"
    rest = re.sub(header + pairs, "", text)
    if table is None:
        was_alone = not rest.strip("\ufeff\r\n") and text.lstrip("\ufeff").startswith("[")
        return rest.rstrip() if was_alone else rest
    block = newline.join([f"[{under}.{name}]", *_lines(table)])
    if not rest.strip("\ufeff"):
        return rest + block + newline
    body = rest.removesuffix(newline)
    return body + newline * 2 + block + rest[len(body) :]


def _under_its_header(text: str, under: str, name: str, table: dict[str, Any] | None) -> str:
    """tomlkit would put new keys last, below any comment that belongs to the next table."""
    old, new = table_in(text, under, name), table or {}
    changed = {key: x for key, x in new.items() if key in old and not isinstance(x, dict)}
    had = set(_lines(old | changed))
    added = [line for line in _lines(new) if line not in had]
    newline = "\r\n" if "\r\n" in text else "\n"
    header = re.compile(rf"\[{under}\.{name}\][^\r\n]*")
    text = _in_place(text, under, name, changed)
    return header.sub(lambda found: newline.join([found[0], *added]), text, count=1)


def _in_place(text: str, under: str, name: str, table: dict[str, Any] | None) -> str:
    bom = text[: text.startswith("\ufeff")]
    document: Any = tomlkit.parse(text.removeprefix(bom))
    if table is None:
        del document[under][name]
    else:
        _merge(document, {under: {name: table}})
    edited = bom + tomlkit.dumps(document)
    return re.sub("\r?\n", "\r\n", edited) if "\r\n" in text else edited


def _merge(old: Any, new: dict[str, Any]) -> None:
    """Only what differs is written, so that comments on the rest stay."""
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            _merge(old[key], value)
        elif old.get(key) != value:
            old[key] = value


def _comparable(number: str) -> float | str:
    return number if number.endswith("nan") else float(number)


def _lines(table: dict[str, Any], above: str = "") -> Iterator[str]:
    for key, value in table.items():
        dotted = above + (key if re.fullmatch(r"[\w-]+", key, re.ASCII) else json.dumps(key))
        if value and isinstance(value, dict):
            yield from _lines(value, f"{dotted}.")
        else:
            yield f"{dotted} = {json.dumps(value, ensure_ascii=False, default=str)}"
