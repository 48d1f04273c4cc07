"""A scratch home and project, opened in this process as the MCP server opens them."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from apiary_hooks import names
from apiary_hooks.knowledge.memory import changing
from apiary_hooks.verbs import memory_writes
from apiary_hooks.verbs.context import Caller, Context, open_light_context
from apiary_hooks.workspace import checkout


@contextmanager
def project() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["APIARY_HOME"] = str(Path(folder, "home"))
        Path(folder, "project").mkdir()
        yield Path(folder, "project")


def ctx(folder: Path) -> AbstractContextManager[Context]:
    here = checkout.around(str(folder))
    return open_light_context(
        Caller(lambda: names.PERSON, str(folder), here, False, lambda warning: None)
    )


def remember(opened: Context, texts: Iterable[str]) -> list[str]:
    with opened.store.write() as tx:
        person = opened.actor(tx)
        proposals = (changing.Proposal(text, opened.place.project_id, "bench") for text in texts)
        stored = (changing.propose(tx, person, proposal).memory for proposal in proposals)
        ids = [changing.confirm(tx, person, memory).id for memory in stored]
    memory_writes.index_now(opened)
    return ids
