"""Takes in what another tool stored. Ids derive from its own, so that nothing comes twice."""

import hashlib
from typing import Any

from apiary_hooks import names
from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import InputError
from apiary_hooks.team import agents, board, posting, presence, projects
from apiary_hooks.team.agents import Agent
from apiary_hooks.team.projects import Place


class Archive:
    def __init__(self, tx: Transaction, place: Place, tool: str, source: str) -> None:
        self._tx, self._place, self._tool = tx, place, tool
        self._salt = projects.import_salt(tx, place.project_id, source)

    def id_for(self, prefix: str, theirs: object) -> str:
        digest = hashlib.sha256(f"{self._salt} {theirs}".encode(errors="replace")).hexdigest()
        return prefix + digest[:16]

    def name(self, given: object) -> str:
        try:
            return names.check(str(given or self._tool))
        except InputError:
            return self._tool.upper()

    def card(self, theirs: object) -> Any:
        return self._tx.one("cards.exists", id=self.id_for(board.ID_PREFIX, theirs))

    def add_card(self, theirs: object, author: str, fields: dict[str, Any]) -> None:
        """It calls on nobody. Unless told otherwise, it gets the longest life from today."""
        tx, project_id, author_id = self._tx, self._place.project_id, self._author(author).id
        card_id = self.id_for(board.ID_PREFIX, theirs)
        card: dict[str, Any] = {"refs": "[]", "ttl": posting.MAX_TTL, "archived": 1}
        card |= dict.fromkeys(("recipient", "stage", "body", "task_id", "thread_id", "resolved_by"))
        card |= {"expires_at": tx.now + posting.MAX_TTL} | fields
        card |= {"id": card_id, "project_id": project_id, "author_id": author_id}
        tx.run(
            "cards.add",
            seq=log.append_numbered(tx, "card.imported", project_id, author_id, card_id),
            **card,
        )

    def _author(self, name: str) -> Agent:
        """An ended agent, which is never the agent of ours that has the same name."""
        tx, session = self._tx, f"{self._salt} {name}"
        if name == names.PERSON:
            return agents.named(tx, self._place, name)
        if known := agents.by_session(tx, self._tool, session):
            return known
        taken = agents.names_in_use(tx, self._place.project_id) | {names.SCRIPT, names.EVERYONE}
        free = next((x for x in (name, f"{name[:28]}-OLD") if x not in taken), None)
        agent = agents.register(tx, self._place, self._tool, session, name=free)
        presence.end(tx, agent, "it was imported")
        return agent
