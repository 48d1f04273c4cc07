"""Every operation, for a hub, which must know them all before it is asked for one."""

import pkgutil
from importlib import import_module

from apiary_hooks import verbs
from apiary_hooks.verbs.definition import OPERATIONS

for _module in pkgutil.iter_modules(verbs.__path__):
    import_module(f"{verbs.__name__}.{_module.name}")

__all__ = ["OPERATIONS"]
