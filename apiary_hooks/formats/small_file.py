"""Reads the small files that a hook looks at on every call, in a third of the time of `open`."""

import os

_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0)


def read(file: str, limit: int = 4096) -> bytes:
    """At most its first `limit` bytes."""
    descriptor = os.open(file, _FLAGS)
    try:
        return os.read(descriptor, limit)
    finally:
        os.close(descriptor)
