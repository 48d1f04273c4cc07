"""Kept file contents: compressed, and named by their hash.

A file's *state* says what it held: ABSENT, or `MODE:HASH` with git's modes. `MODE:@OID` is a blob
in git, and `MODE:~SIZE-TIME` a file too large to read.
"""

from __future__ import annotations

import os
import stat
from _blake2 import blake2b  # hashlib would load OpenSSL into every edit hook

from apiary_hooks import home

ABSENT = "absent"
REGULAR, EXECUTABLE, SYMLINK = "100644", "100755", "120000"
MAX_FILE = 10 * 1024 * 1024

_SECRET_NAMES = (".env", ".envrc", ".netrc", ".npmrc", ".pgpass", ".pypirc", ".git-credentials")
_SECRET_STARTS = (".env.", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")
_SECRET_ENDINGS = (".env", ".pem", ".key", ".p12", ".pfx", ".jks", ".keystore", ".tfvars")
_SECRET_STEMS = ("credentials", "secrets", "secret")
_DATA_ENDINGS = ("", "json", "yaml", "yml", "toml", "ini", "txt")


def read(file: str) -> tuple[str, bytes | None]:
    """A file's state and content. A folder or a device counts as absent."""
    try:
        info = os.lstat(file)
        if stat.S_ISLNK(info.st_mode):
            return _described(SYMLINK, os.fsencode(os.readlink(file)))
        if not stat.S_ISREG(info.st_mode):
            return ABSENT, None
        mode = EXECUTABLE if info.st_mode & stat.S_IXUSR and os.name == "posix" else REGULAR
        if info.st_size > MAX_FILE or not os.access(file, os.R_OK):
            return f"{mode}:~{info.st_size}-{info.st_mtime_ns}", None
        with open(file, "rb") as stream:
            return _described(mode, stream.read())
    except (FileNotFoundError, NotADirectoryError):
        return ABSENT, None


def digest(content: bytes) -> str:
    return blake2b(content, digest_size=20).hexdigest()


def mode_of(state: str) -> str:
    return state.partition(":")[0]


def is_secret(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    stem, _, ending = name.partition(".")
    return (
        name in _SECRET_NAMES
        or name.startswith(_SECRET_STARTS)
        or name.endswith(_SECRET_ENDINGS)
        or (stem in _SECRET_STEMS and ending in _DATA_ENDINGS)
    )


def keep(state: str, content: bytes) -> None:
    import zlib

    if not has(state):
        home.publish(file_of(state), zlib.compress(content, 1))


def has(state: str) -> bool:
    return os.path.exists(file_of(state))


def load(state: str) -> bytes | None:
    """None if it was never kept, or is no longer whole."""
    import zlib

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
    return os.path.join(folder(), name[:2] or "-", name)


def _described(mode: str, content: bytes) -> tuple[str, bytes]:
    return f"{mode}:{digest(content)}", content
