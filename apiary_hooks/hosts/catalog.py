"""Finds dialects: the person's own in APIARY_HOME, then those that ship."""

import os
from typing import Any

from apiary_hooks import home
from apiary_hooks.errors import ConfigError
from apiary_hooks.formats import file_cache
from apiary_hooks.hosts.model import Dialect

_SUFFIXES = (".yaml", ".yml")
_shipped: dict[str, str] = {}
_built: dict[str, tuple[dict[str, Any], Dialect]] = {}


def load(name: str) -> Dialect:
    name = name.lower()
    file = _files().get(name)
    if file is None or (table := file_cache.load(file, _parse)) is None:
        raise ConfigError(
            f"Unknown dialect {name!r:.40}. Use one of {', '.join(names())}, or add a file to "
            f"{home.path('dialects')}."
        )
    if name not in _built or _built[name][0] is not table:
        _built[name] = table, Dialect(name, table)
    return _built[name][1]


def names() -> list[str]:
    return sorted(_files())


def usable() -> list[Dialect]:
    """Every dialect that loads. `apiary doctor` reports the others."""
    dialects = []
    for name in names():
        try:
            dialects.append(load(name))
        except ConfigError:
            continue
    return dialects


def _files() -> dict[str, str]:
    if not _shipped:
        _shipped.update(_listed(home.data("dialects")))
    own = home.path("dialects")
    return _shipped | _listed(own) if os.path.isdir(own) else _shipped


def _listed(folder: str) -> dict[str, str]:
    files = {}
    for file in sorted(os.listdir(folder)):
        name, suffix = os.path.splitext(file.lower())
        if suffix in _SUFFIXES and not name.startswith("."):
            files[name] = os.path.join(folder, file)
    return files


def _parse(source: bytes) -> dict[str, Any]:
    from apiary_hooks.formats import yaml_parsing
    from apiary_hooks.hosts import schema

    return schema.check(yaml_parsing.parse(source))
