"""Every operation, for a hub, which must know them all before it is asked for one."""

import pkgutil
from importlib import import_module

from apiary_hooks import api
from apiary_hooks.api.operation import OPERATIONS

for _module in pkgutil.iter_modules(api.__path__):
    import_module(f"{api.__name__}.{_module.name}")

__all__ = ["OPERATIONS"]
