"""Carries out planned changes to files that belong to the person."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from apiary_hooks import home
from apiary_hooks.errors import ConfigError
from apiary_hooks.install import plan
from apiary_hooks.install.plan import FileEdit
from apiary_hooks.install.receipts import Receipt, Receipts

_TIMEOUT = 10


@contextmanager
def editing(file: Path) -> Iterator[None]:
    """One config edit at a time."""
    try:
        home.make_folder(home.path())
        with FileLock(home.path("config.lock"), _TIMEOUT, mode=0o600):
            yield
    except Timeout as error:
        raise ConfigError("Another apiary command is editing config files. Try again.") from error
    except OSError as error:
        raise ConfigError(
            f"{file} was left alone: {error}. Make it writable and try again."
        ) from error


def apply(change: FileEdit) -> None:
    file = change.file
    with editing(file):
        with plan.naming(file):
            if (now := plan.read(file)) == change.after:
                return
        if now != change.before:
            raise ConfigError(f"{file} changed meanwhile and was left alone. Try again.")
        receipts = Receipts()
        receipt = receipts.get(file) if change.before is not None else None
        if not change.uninstalls:
            receipts.put(file, _extended(receipt, change))
        if change.after is None:
            _delete(file, receipt.folders if receipt else [])
        else:
            replace(file, change.after)
        if change.uninstalls:
            receipts.put(file, None)


def replace(file: Path, text: str) -> None:
    """Write by rename, through any symlink, keeping the file's mode."""
    real = file.resolve()
    if real.exists() and not os.access(real, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")
    real.parent.mkdir(parents=True, exist_ok=True)
    draft = real.with_name(f".{real.name}.{os.getpid()}.tmp")
    try:
        with open(draft, "wb", opener=home.private) as stream:
            stream.write(text.encode())
            stream.flush()
            os.fsync(stream.fileno())
        if real.exists():
            shutil.copymode(real, draft)
        draft.replace(real)
    finally:
        draft.unlink(missing_ok=True)


def _extended(receipt: Receipt | None, change: FileEdit) -> Receipt:
    if receipt is None:
        missing = [str(folder) for folder in change.file.resolve().parents if not folder.exists()]
        return Receipt(change.before is None, missing, change.added)
    receipt.scaffolding.keys += change.added.keys
    return receipt


def _delete(file: Path, folders: list[str]) -> None:
    file.resolve().unlink()
    with suppress(OSError):  # the host or the person has put something there since
        for folder in folders:
            os.rmdir(folder)
