"""A base for plain values, typed like a keyword-only dataclass.

The hook starts on every tool call, and importing `dataclasses` or `typing` would cost it more
than all its work. For the same reason modules on its path define TYPE_CHECKING themselves.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import dataclass_transform

    @dataclass_transform(kw_only_default=True)
    class Record: ...

else:
    import sys

    Record = type(sys.implementation)  # SimpleNamespace, without importing `types`

__all__ = ["Record"]
