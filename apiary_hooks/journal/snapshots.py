"""Kept file contents: compressed, and named by their hash.

A file's *state* says what it held: ABSENT, or `MODE:HASH` with the mode in octal. A `~` after the
colon marks a content that is not kept, since it is secret or too large. `MODE:@OID` is a git blob.
"""

import os
import stat
import zlib
from hashlib import blake2b

from apiary_hooks import home
from apiary_hooks.workspace import secret_files

ABSENT = "absent"
REGULAR, EXECUTABLE, SYMLINK = "100644", "100755", "120000"
MAX_FILE = 10 * 1024 * 1024

# To open and close one would drop the locks that SQLite holds for this process.
_STORE_FILES = tuple(f"{os.sep}apiary.db{ending}" for ending in ("", "-wal", "-shm"))


def read(file: str, *, may_keep: bool = True, limit: int = MAX_FILE) -> tuple[str, bytes | None]:
    """A file's state, and its content if that may be kept. A folder or a device is absent."""
    try:
        info = os.lstat(file)
        if stat.S_ISLNK(info.st_mode):
            return describe(file, SYMLINK, os.fsencode(os.readlink(file)), may_keep=may_keep)
        if not stat.S_ISREG(info.st_mode):
            return ABSENT, None
        mode = f"{info.st_mode & 0o100777:o}" if os.name == "posix" else REGULAR
        if info.st_size > limit or file.endswith(_STORE_FILES) or not os.access(file, os.R_OK):
            return f"{mode}:~{info.st_size}-{info.st_mtime_ns}", None
        with open(file, "rb") as stream:
            return describe(file, mode, stream.read(), may_keep=may_keep)
    except (FileNotFoundError, NotADirectoryError):
        return ABSENT, None


def describe(
    path: str, mode: str, content: bytes, *, may_keep: bool = True
) -> tuple[str, bytes | None]:
    """As `read`, for a content that is at hand."""
    if not may_keep or secret_files.is_secret(path) or secret_files.is_key_file(content):
        return f"{mode}:~{digest(content)}", None
    return f"{mode}:{digest(content)}", content


def digest(content: bytes) -> str:
    return blake2b(content, digest_size=20).hexdigest()


def mode_of(state: str) -> str:
    return state.partition(":")[0]


def git_mode_of(state: str) -> str:
    """Git knows three modes, where a file can have hundreds."""
    mode = mode_of(state)
    return mode if mode == SYMLINK else EXECUTABLE if int(mode, 8) & stat.S_IXUSR else REGULAR


def is_withheld(state: str) -> bool:
    return ":~" in state


def keep(state: str, content: bytes) -> None:
    try:
        os.utime(file_of(state))  # pruning spares what was kept a moment ago
    except FileNotFoundError:
        home.publish(file_of(state), zlib.compress(content, 1))


def has(state: str) -> bool:
    return state == ABSENT or os.path.exists(file_of(state))


def load(state: str) -> bytes | None:
    """None if it was never kept, or is no longer whole."""
    try:
        with open(file_of(state), "rb") as stream:
            content = zlib.decompress(stream.read())
    except (OSError, zlib.error):
        return None
    return content if state.endswith(digest(content)) else None


def folder() -> str:
    return home.path("snapshots")


def file_of(state: str) -> str:
    name = state.partition(":")[2]
    return home.path("snapshots", name[:2] or "-", name)
