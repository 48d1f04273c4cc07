"""One request to a hub: the backlog that goes with it, and what its answer changes here."""

import json
from typing import Any

from apiary_hooks.db import log
from apiary_hooks.db.store import Store, Transaction
from apiary_hooks.hub import client, links, messages, mirror
from apiary_hooks.hub.links import Link
from apiary_hooks.hub.messages import (
    Backlog,
    CallerId,
    HubAnswer,
    LocalEvent,
    MemoryCursor,
    RpcCall,
)
from apiary_hooks.team import agents, notices, projects
from apiary_hooks.team.agents import Agent
from apiary_hooks.text import one_line
from apiary_hooks.workspace import checkout as checkouts
from apiary_hooks.workspace.checkout import Checkout
from apiary_hooks.workspace.targets import Target

OUTAGE_TOPIC = "outage"

_MAX_EVENTS, _MAX_CALLS = 200, 20  # in one request
_STALE_AFTER = 3600  # seconds, after which an event would only confuse the hub's timeline


class Exchange:
    def __init__(self, store: Store, link: Link, checkout: Checkout, who: CallerId | None) -> None:
        self._store, self._link, self._checkout, self._who = store, link, checkout, who
        self._backlog, self._sent_seq, self._agent_id = Backlog(), 0, ""
        self._queued: dict[str, dict[str, Any]] = {}

    def gather(self, *, with_memories: bool) -> Backlog:
        with self._store.read() as tx:
            backlog = self._backlog = Backlog(tx.one("store.id")["id"])
            backlog.copied = MemoryCursor() if with_memories else None
            if not (place := projects.known(tx, self._checkout)):
                return backlog
            key = {"project_id": place.project_id, "hub": self._link.url}
            standing = tx.one("links.standing", **key)
            if standing and with_memories:
                backlog.copied = MemoryCursor(**json.loads(standing["copied"]))
            backlog.events = self._unsent(tx, place.project_id, standing)
            waiting = (
                json.loads(x["errand"]) for x in tx.all("links.waiting", limit=_MAX_CALLS, **key)
            )
            self._queued = {call["key"]: call for call in waiting}
            backlog.calls = [RpcCall(**call) for call in self._queued.values()]
            if agent := self._caller(tx, place.project_id):
                self._agent_id, backlog.notices = agent.id, notices.waiting(tx, agent.id)
                backlog.notices.pop(OUTAGE_TOPIC, None)
        return backlog

    def send(self, path: str, request: object, timeout: float) -> HubAnswer:
        answer = client.post(self._link, path, self._packed(request), timeout)
        for key, refusal in answer.get("settled", {}).items():
            if refusal:
                answer.setdefault("warnings", []).append(refused(self._queued[key], refusal))
        return answer

    def settle(self, answer: HubAnswer) -> None:
        links.note_success(self._link)
        with self._store.write() as tx:
            for key, refusal in answer.get("settled", {}).items():
                tx.run("links.refuse" if refusal else "links.delivered", id=key, refusal=refusal)
            for place_in_line, key in enumerate(
                x for x in self._queued if x not in answer["settled"]
            ):
                tx.run("links.postpone", id=key, later=tx.now + place_in_line / 1e6)
            if answer.get("is_own_store"):
                return
            place = projects.locate(tx, self._checkout)
            for topic in self._backlog.notices:
                notices.mark_delivered(tx, self._agent_id, topic)
            tx.run("notices.drop", agent_id=self._agent_id, topic=OUTAGE_TOPIC)
            if "agent" in answer:
                agent = mirror.agent(tx, place, Agent(**answer["agent"]))
                mirror.leases(tx, agent, answer["leases"], self._link.machine)
            link = {"project_id": place.project_id, "hub": self._link.url}
            standing = tx.one("links.standing", **link) or {"sent_seq": 0, "copied": "{}"}
            copied = standing["copied"]
            # Another request may have brought the copy further meanwhile.
            if "memories" in answer and MemoryCursor(**json.loads(copied)) == self._backlog.copied:
                mirror.memories(tx, place.project_id, answer["memories"])
                copied = json.dumps(answer["memories"]["position"])
            sent_seq = max(self._sent_seq, standing["sent_seq"])
            tx.run("links.put", sent_seq=sent_seq, copied=copied, **link)

    def enqueue(self, call: RpcCall) -> None:
        with self._store.write() as tx:
            project_id = projects.locate(tx, self._checkout).project_id
            row = {"id": call.key, "errand": self._packed(call).decode(), "hub": self._link.url}
            tx.run("links.enqueue", project_id=project_id, **row)

    def _packed(self, message: object) -> bytes:
        return messages.pack(message, self._link.machine, self._checkout.identities[0])

    def _caller(self, tx: Transaction, project_id: str) -> Agent | None:
        if self._who and self._who.host:
            return agents.by_session(tx, self._who.host, self._who.session)
        return agents.by_name(tx, project_id, self._who.name) if self._who else None

    def _unsent(self, tx: Transaction, project_id: str, standing: Any) -> list[LocalEvent]:
        rows = tx.all(
            "links.unsent",
            project_id=project_id,
            after=standing["sent_seq"] if standing else 0,
            since=tx.now - _STALE_AFTER,
            silent=agents.SILENT,  # the hub has heard from it, or will end it by its own clock
            limit=_MAX_EVENTS,
        )
        self._sent_seq = rows[-1]["seq"] if len(rows) == _MAX_EVENTS else log.newest(tx)
        return [self._event(row, tx.now) for row in rows]

    def _event(self, row: Any, now: float) -> LocalEvent:
        who = CallerId(
            row["name"], "" if row["host"] in agents.BY_NAME else row["host"], row["session"]
        )
        event = LocalEvent(
            row["seq"], row["created_at"], row["kind"], who, row["other"], row["detail"]
        )
        tree = checkouts.around(row["root"]) if row["kind"] == "lease.taken" else None
        if tree and tree.identities[0] == self._checkout.identities[0]:
            target = Target(checkout=tree, kind=row["lease_kind"], path=row["detail"])
            event.lease = target, row["term"], row["expires_at"] - now
        return event


def refused(call: dict[str, Any], refusal: str, limit: int = 200) -> str:
    draft = call["arguments"]["draft"]
    words = one_line(draft.get("summary") or draft["content"], limit)
    return f'The hub refused "{words}", which was queued in an outage. {refusal}'
