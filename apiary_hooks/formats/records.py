"""Builds dataclasses from rows and from stored JSON."""

from typing import Any, TypeVar

_Record = TypeVar("_Record")


def build(kind: type[_Record], row: Any, **instead: Any) -> _Record:
    """Columns that are no field of `kind` are left out."""
    fields = vars(kind)["__dataclass_fields__"]
    return kind(**{name: row[name] for name in fields.keys() & row.keys()} | instead)
