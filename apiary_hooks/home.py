"""Where apiary keeps its own files."""

import os
from threading import get_ident

_PACKAGE = os.path.dirname(__file__)
_IN_WHEEL = os.path.join(_PACKAGE, "_data")
_DATA = _IN_WHEEL if os.path.isdir(_IN_WHEEL) else os.path.dirname(_PACKAGE)

DEFAULT = os.path.join("~", ".apiary")

# What a purge deletes. Not config.yaml or dialects/, which the person wrote, nor installs.json,
# by which hooks that are still in some project can be removed exactly.
STORED = (
    *("apiary.db", "apiary.db-wal", "apiary.db-shm", "apiary.db.used", "apiary.db.damaged-*"),
    *("apiary.db.lock", "config.lock", "catching-up.lock", "server.lock", "commit.*.lock"),
    *("snapshots", "snapshots.pruned", "pruning.paused", "tidied", "clock", "hubs", "outages"),
    *("badges", "tickets", "watches", "daemons", "wakes", "branches", "approved"),
    *("cache", "index", "index-????????????", "model", "residents", "resident.key"),
    *("hook.log", "hook.log.1", "server.json", "server.log"),
)
IGNORES_HEADING = b"# By apiary, should this folder lie in a repository.\n"

_USER_HOME = "USERPROFILE" if os.name == "nt" else "HOME"
_roots: dict[tuple[str, str | None], str] = {}


def data(*parts: str) -> str:
    """A path in the shipped `dialects`, `store` or `assets`."""
    return os.path.join(_DATA, *parts)


def path(*parts: str) -> str:
    """A path under APIARY_HOME."""
    given = os.environ.get("APIARY_HOME") or DEFAULT
    key = given, os.environ.get(_USER_HOME)
    if not (root := _roots.get(key)):  # an event asks a dozen times
        expanded = os.path.expanduser(given)
        root = os.path.abspath(expanded)
        if os.path.isabs(expanded):
            _roots[key] = root
    return os.sep.join((root, *parts))


def make_folder(folder: str) -> None:
    """Create a folder under APIARY_HOME. It and those above it there are for their owner only."""
    if not os.path.isdir(folder):
        if folder != path() and folder.startswith(path()):
            make_folder(os.path.dirname(folder))
        os.makedirs(folder, 0o700, exist_ok=True)


def hide_from_git() -> None:
    """Or a repository of dotfiles would commit the store, and the journal would record itself."""
    if not os.path.exists(file := path(".gitignore")):
        names = (*STORED, "installs.json", ".gitignore", "*.tmp")
        publish(file, IGNORES_HEADING + "".join(f"/{name}\n" for name in names).encode())


def private(file: str, flags: int) -> int:
    """An `opener` for files that only their owner may read."""
    return os.open(file, flags, 0o600)


def publish(file: str, content: bytes) -> None:
    """Write a private file by rename, so that no reader sees half of it."""
    make_folder(os.path.dirname(file))
    draft = f"{file}.{os.getpid()}-{get_ident()}.tmp"
    try:
        with open(draft, "wb", opener=private) as stream:
            stream.write(content)
        os.replace(draft, file)
    except OSError:
        discard(draft)
        raise


def discard(file: str) -> None:
    try:
        os.unlink(file)
    except FileNotFoundError:
        return


def file_name(text: str) -> str:
    """A file name that stands for `text`, whatever characters that holds."""
    if text.replace("-", "").isalnum():
        return text
    return "".join(c if c.isalnum() or c in "-_" else f"%{ord(c):02x}" for c in text)
