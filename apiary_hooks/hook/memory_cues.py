"""What an event shows about memory. It is judged here, so no prompt or command goes to a hub."""

import os

from apiary_hooks.db.store import Store
from apiary_hooks.hosts.model import Dialect
from apiary_hooks.knowledge.memory import command_ties, entries
from apiary_hooks.session.report import Report
from apiary_hooks.team import projects
from apiary_hooks.workspace import git


def note(
    store: Store, report: Report, dialect: Dialect, prompt: str | None, programs: list[list[str]]
) -> None:
    if programs:
        with store.read() as tx:
            report.command_memories = command_ties.memories_for(tx, programs)
    if report.moment not in ("start", "compact", "prompt"):
        return

    from apiary_hooks.session import auto_recall  # the search engine, which few events need

    if report.moment == "prompt":
        report.prompted_memories = auto_recall.for_a_prompt(store, report.checkout, prompt or "")
    elif project_id := auto_recall.project_with_memories(store, report.checkout):
        report.loaded_memories = _loaded(store, report, dialect, project_id)
    if report.moment == "start" and not report.parent_session:
        report.incoming_memories = _incoming(store, report)


def _loaded(store: Store, report: Report, dialect: Dialect, project_id: str) -> list[str]:
    from apiary_hooks.knowledge.memory import instruction_files

    host = dialect.instructions
    texts = list(instruction_files.known_to(host, report.checkout)) if host else []
    with store.read() as tx:
        return [x for text in texts for x in entries.ids_with_text(tx, project_id, text)]


def _incoming(store: Store, report: Report) -> int:
    from apiary_hooks.knowledge.memory import shared_folder

    here = report.checkout
    with store.read() as tx:
        place = projects.known(tx, here) if here.is_git else None
        known = shared_folder.last_synced(tx, place.project_id) if place else {}
    if not (
        known or (here.is_git and os.path.isdir(os.path.join(here.root, shared_folder.FOLDER)))
    ):
        return 0
    return shared_folder.SharedFolder(here.root, git.TIMEOUT).count_incoming(known)
