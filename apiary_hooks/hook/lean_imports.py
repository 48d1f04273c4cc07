"""Loads two C modules without the Python modules that they import and hardly use."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType


def sqlite() -> None:
    """It imports `functools` for `lru_cache` and nothing else, at a tenth of a hook's time."""
    wrap = __import__("_functools")._lru_cache_wrapper
    stand_in = type(sys)("functools")
    vars(stand_in)["lru_cache"] = lambda size: lambda work: wrap(work, size, False, tuple)
    _load("_sqlite3", "functools", stand_in)


def tantivy() -> None:
    """Python 3.11's `datetime` defines each class in Python, and then replaces it with this."""
    _load("tantivy", "datetime", __import__("_datetime"))


def _load(module: str, needed: str, stand_in: ModuleType) -> None:
    if needed not in sys.modules:
        sys.modules[needed] = stand_in
        try:
            __import__(module)
        finally:
            del sys.modules[needed]
