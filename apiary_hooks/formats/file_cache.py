"""Reads small files through a cache keyed on their bytes, since YAML is slow to parse."""

import marshal
import os
from collections.abc import Callable
from typing import Any

from apiary_hooks import __version__, home
from apiary_hooks.errors import ConfigError
from apiary_hooks.single_flight import SingleFlight

MAX_BYTES = 64 * 1024

_WAIT_FOR_FIRST_COMER = 1.0
_loaded: dict[str, tuple[bytes, dict[str, Any]]] = {}  # for a process that stays


def load(file: str, parse: Callable[[bytes], dict[str, Any]]) -> dict[str, Any] | None:
    """What `parse` makes of the file, or None if there is no such file."""
    try:
        with open(file, "rb") as stream:
            source = stream.read(MAX_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise ConfigError(f"{file}: {error.strerror}. Make it a readable file.") from error

    if _loaded.get(file, (None,))[0] != source:
        _loaded[file] = source, _parsed(file, source, parse)
    return _loaded[file][1]


def _parsed(file: str, source: bytes, parse: Callable[[bytes], dict[str, Any]]) -> dict[str, Any]:
    cache = home.path("cache", home.file_name(file[-80:])[-80:])
    if (cached := _recall(cache, source)) is not None:
        return cached

    with SingleFlight(home.path("parsing"), _WAIT_FOR_FIRST_COMER):
        if (cached := _recall(cache, source)) is not None:
            return cached
        try:
            if len(source) > MAX_BYTES:
                raise ConfigError(f"it is larger than {MAX_BYTES // 1024} KB. Shorten it.")
            data = parse(source)
        except ConfigError as error:
            raise ConfigError(f"{file}: {error}") from error
        if os.path.isdir(home.path()):  # reading, as in a dry run, creates no home
            _remember(cache, source, data)
    return data


def _recall(cache: str, source: bytes) -> dict[str, Any] | None:
    try:
        with open(cache, "rb") as stream:
            key, data = marshal.loads(stream.read())
        return dict(data) if key == (__version__, source) else None
    except (OSError, EOFError, TypeError, ValueError):
        return None


def _remember(cache: str, source: bytes, data: dict[str, Any]) -> None:
    try:
        home.publish(cache, marshal.dumps(((__version__, source), data)))
    except OSError:
        return  # a sandbox may read the home and not write to it
