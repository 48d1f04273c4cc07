"""Cheaper ways to import, for a hook whose time goes mostly on that."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec, SourceFileLoader
    from types import ModuleType
else:  # the same classes, without importing the package around them
    from _frozen_importlib import ModuleSpec
    from _frozen_importlib_external import SourceFileLoader


class _OwnModules:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not (path and name.startswith("apiary_hooks.")):
            return None
        file = f"{path[0]}{os.sep}{name.rpartition('.')[2]}.py"
        if not os.access(file, os.F_OK):
            return None  # a package, which is left to Python
        spec = ModuleSpec(name, SourceFileLoader(name, file), origin=file)
        spec.has_location = True
        return spec


def skip_search_for_own_modules() -> None:
    """We know where they are. Asking each finder and listing each folder takes a millisecond."""
    sys.meta_path.insert(0, _OwnModules())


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
