"""Ties memories to files, and notices when such a file is gone or much changed."""

import os
import re
import time
import zlib
from typing import Any

from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction
from apiary_hooks.knowledge.memory.entries import Tie
from apiary_hooks.text import one_line
from apiary_hooks.workspace.checkout import Checkout
from apiary_hooks.workspace.secret_files import is_secret
from apiary_hooks.workspace.targets import contains

_SAMPLE = 48
_ENOUGH_LEFT = 0.5
_MAX_DOUBT = 5000
_MAX_READ = 2 * 1024 * 1024


def tie(checkout: Checkout, kind: str, path: str) -> Tie:
    """With no sketch if there is nothing there yet, which is then no sign of staleness."""
    file = os.path.join(checkout.root, path)
    sample = sorted(_line_hashes(checkout.root, path))[:_SAMPLE]
    sketch = " ".join(map(str, sample)) if os.path.exists(file) else None
    return Tie(kind=kind, path=path, path_key=checkout.key(path), sketch=sketch)


def paths_in(text: str) -> list[str]:
    """The words that could be paths from the root."""
    words = dict.fromkeys(word.rstrip(".") for word in re.findall(r"[\w.@\[\]/-]{3,300}", text))
    paths = (word.removeprefix("./") for word in words if "." in word or "/" in word)
    return [path for path in paths if not {"", ".", ".."} & set(path.split("/"))]


def judge(checkout: Checkout, ties: list[dict[str, Any]], seconds: float) -> dict[str, str | None]:
    """Why each memory may be stale, by the checkout as it is, as far as time allows."""
    deadline = time.monotonic() + seconds
    doubts: dict[str, str | None] = {}
    for row in ties:
        if (key := row["memory_id"]) not in doubts and time.monotonic() > deadline:
            break
        doubts[key] = doubts.get(key) or _doubt(checkout.root, row["path"], row["sketch"])
    return doubts


def are_news(doubts: dict[str, str | None], ties: list[dict[str, Any]]) -> bool:
    return any(doubts.get(row["memory_id"], row["stale"]) != row["stale"] for row in ties)


def flag(tx: Transaction, project_id: str, doubts: dict[str, str | None]) -> None:
    for memory_id, doubt in doubts.items():
        stale = doubt and one_line(doubt, _MAX_DOUBT)
        if (
            tx.changes("memories.set_stale", id=memory_id, project_id=project_id, stale=stale)
            and stale
        ):
            log.append(tx, "memory.doubted", project_id, None, memory_id, stale)


def _doubt(root: str, path: str, sketch: str | None) -> str | None:
    file = os.path.join(root, path)
    if sketch is None:
        return None
    if not os.path.exists(file):
        return f"{path} is gone"
    sample = {int(word) for word in sketch.split() if word.isdecimal()}
    is_rewritten = sample and len(sample & _line_hashes(root, path)) < _ENOUGH_LEFT * len(sample)
    return f"{path} has changed much" if is_rewritten else None


def _line_hashes(root: str, path: str) -> set[int]:
    """Without spacing and line ends, which formatters change."""
    file = os.path.realpath(os.path.join(root, path))
    try:
        # A sketch may go to a hub, and a short line can be guessed from its hash.
        if is_secret(path) or not (contains(root, file) and os.path.isfile(file)):
            return set()
        with open(file, "rb") as stream:
            lines = stream.read(_MAX_READ).removeprefix(b"\xef\xbb\xbf").splitlines()
    except OSError:
        return set()
    return {zlib.crc32(bare) for line in lines if (bare := b"".join(line.split()))}
