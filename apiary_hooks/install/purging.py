"""Deletes what apiary has stored in its home. APIARY_HOME may name a folder that holds more."""

import shutil
from contextlib import suppress
from pathlib import Path

from apiary_hooks import home

# Not config.yaml or dialects/, which the person wrote, nor installs.json, by which hooks that are
# still in some project can be removed exactly.
_OURS = (
    "apiary.db apiary.db-wal apiary.db-shm apiary.db.used apiary.db.lock apiary.db.damaged-* "
    "snapshots snapshots.pruned badges cache hubs index index-???????????? model outages residents "
    "tickets watches clock tidied pruning.paused resident.key hook.log hook.log.1 server.json "
    "server.log server.lock config.lock catching-up.lock "
    "daemons wakes branches approved commit.*.lock"
)


def delete_data() -> list[str]:
    """Returns the names of what is left."""
    folder = Path(home.path())
    for found in [path for pattern in _OURS.split() for path in folder.glob(pattern)]:
        if found.is_dir() and not found.is_symlink():
            shutil.rmtree(found)
        else:
            found.unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()  # if it is empty
    return sorted(path.name for path in folder.glob("*"))
