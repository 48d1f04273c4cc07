"""Tells cheaply whether a file has changed, and whether it is worth recording."""

import os
from typing import NamedTuple

from apiary_hooks.journal.snapshots import ABSENT

DRAFT = ".apiary-"

_SCRATCH_ENDINGS = (".swp", ".swx", ".swo", "~")  # editors' own


class Stat(NamedTuple):
    signature: str
    size: int = 0
    changed_at: float = 0


def stat_of(file: str) -> Stat:
    try:
        info = os.lstat(file)
    except (FileNotFoundError, NotADirectoryError):
        return Stat(ABSENT)
    signature = f"{info.st_size} {info.st_mtime_ns} {info.st_ctime_ns} {info.st_ino}"
    return Stat(signature, info.st_size, info.st_ctime if os.name == "posix" else info.st_mtime)


def is_scratch(path: str) -> bool:
    """An editor's swap file, or a file that apiary is about to rename."""
    name = path.rpartition("/")[2]
    is_draft = name.startswith(DRAFT) and name.endswith(".tmp")
    return is_draft or name.startswith(".#") or name.endswith(_SCRATCH_ENDINGS)
