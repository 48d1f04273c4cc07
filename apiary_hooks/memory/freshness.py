"""Ties memories to files, and notices when such a file is gone or much changed."""

from __future__ import annotations

import os
import re
import time
import zlib

from apiary_hooks.coordination import log
from apiary_hooks.memory.entries import Tie

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from apiary_hooks.db.store import Store
    from apiary_hooks.workspace.checkout import Checkout

_SAMPLE = 48
_ENOUGH_LEFT = 0.5
_MAX_READ = 2 * 1024 * 1024


def tie(checkout: Checkout, kind: str, path: str) -> Tie:
    """With no sketch if there is nothing there yet, which is then no sign of staleness."""
    file = os.path.join(checkout.root, path)
    sample = sorted(_line_hashes(file))[:_SAMPLE]
    sketch = " ".join(map(str, sample)) if os.path.exists(file) else None
    return Tie(kind=kind, path=path, path_key=checkout.key(path), sketch=sketch)


def files_named_in(text: str, checkout: Checkout) -> list[str]:
    words = dict.fromkeys(word.rstrip(".") for word in re.findall(r"[\w.@\[\]/-]{3,300}", text))
    paths = (word.removeprefix("./") for word in words if "." in word or "/" in word)
    inside = (path for path in paths if not {"", ".."} & set(path.split("/")))
    return [path for path in inside if os.path.isfile(os.path.join(checkout.root, path))]


def check(
    store: Store,
    checkout: Checkout,
    project_id: str,
    only: Collection[str] | None = None,
    seconds: float = 30,
) -> dict[str, str | None]:
    """Flag confirmed memories by the checkout as it is, or clear their flags."""
    if not checkout.is_present:
        return {}
    with store.read() as tx:
        if only is None:
            rows = tx.all("memories.confirmed_ties", project_id=project_id)
        else:
            rows = [row for memory_id in only for row in tx.all("memories.ties", id=memory_id)]
    deadline = time.monotonic() + seconds
    before: dict[str, str | None] = {}
    now: dict[str, str | None] = {}
    for row in rows:
        if (memory_id := row["memory_id"]) not in now and time.monotonic() > deadline:
            break
        before[memory_id] = row["stale"]
        now[memory_id] = now.get(memory_id) or _doubt(checkout.root, row["path"], row["sketch"])
    if now != before:
        with store.write() as tx:
            for memory_id, doubt in now.items():
                if tx.run("memories.set_stale", id=memory_id, stale=doubt) and doubt:
                    log.append(tx, "memory.doubted", project_id, None, memory_id, doubt)
    return now


def _doubt(root: str, path: str, sketch: str | None) -> str | None:
    file = os.path.join(root, path)
    if sketch is None:
        return None
    if not os.path.exists(file):
        return f"{path} is gone"
    sample = set(map(int, sketch.split()))
    is_rewritten = sample and len(sample & _line_hashes(file)) < _ENOUGH_LEFT * len(sample)
    return f"{path} has changed much" if is_rewritten else None


def _line_hashes(file: str) -> set[int]:
    """Without spacing and line ends, which formatters change."""
    try:
        if not os.path.isfile(file):
            return set()
        with open(file, "rb") as stream:
            lines = stream.read(_MAX_READ).removeprefix(b"\xef\xbb\xbf").splitlines()
    except OSError:
        return set()
    return {zlib.crc32(bare) for line in lines if (bare := b"".join(line.split()))}
