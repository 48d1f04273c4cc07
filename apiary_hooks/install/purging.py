"""Deletes what apiary has stored in its home. APIARY_HOME may name a folder that holds more."""

import shutil
from contextlib import suppress
from pathlib import Path

from apiary_hooks import home


def delete_data() -> list[str]:
    """Returns the names of what is left."""
    folder = Path(home.path())
    with suppress(OSError):
        if (ignores := folder / ".gitignore").read_bytes().startswith(home.IGNORES_HEADING):
            ignores.unlink()
    for found in [path for pattern in home.STORED for path in folder.glob(pattern)]:
        if found.is_dir() and not found.is_symlink():
            shutil.rmtree(found)
        else:
            found.unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()  # if it is empty
    return sorted(path.name for path in folder.glob("*"))
