"""Takes in what came along with a request, and adds to the answer what the client keeps."""

import hashlib

from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction
from apiary_hooks.hub.messages import Backlog, CallerId, HubAnswer, LocalEvent, MemoryCursor
from apiary_hooks.hub.tokens import Token
from apiary_hooks.knowledge.memory import entries
from apiary_hooks.team import agents, leases, notices, presence, wording
from apiary_hooks.team.agents import Agent
from apiary_hooks.team.projects import Place
from apiary_hooks.text import one_line
from apiary_hooks.web.hub import callers
from apiary_hooks.workspace.targets import MAX_PATH

_PAGE = 200  # memories in an answer
_MAX_NOTICE = 2000


def take(
    tx: Transaction, place: Place, backlog: Backlog, who: CallerId | None, token: Token, scope: str
) -> Agent | None:
    """Returns the caller, if that was looked up and still holds."""
    caller = callers.known(tx, place, who) if who else None
    if backlog.events:
        origin = f"{backlog.origin:.40} {place.project_id}"
        heard = tx.one("requests.heard", id=origin) or {"seq": 0, "happened": 0}
        # By either measure: a restored store numbers its events again, and a clock can be set back.
        new = [x for x in backlog.events if x.seq > heard["seq"] or x.at > heard["happened"]]
        for event in new:
            _replay(tx, place, event, caller if event.who == who else None, token, scope)
            caller = None if event.kind == "agent.ended" else caller
        if new:
            seq, happened = min(new[-1].seq, log.END), max(x.at for x in new)
            tx.run("requests.note_heard", id=origin, seq=seq, happened=happened)
    if who and backlog.notices:
        agent = callers.admit(tx, place, who, token)
        for topic, body in backlog.notices.items():
            notices.add(tx, agent.id, topic[:500], one_line(body, _MAX_NOTICE))
        return agent
    return caller


def to_keep(
    tx: Transaction, agent: Agent | None, project_id: str, copied: MemoryCursor | None
) -> HubAnswer:
    """The caller and its leases as they now stand, and what its copy of memory lacks."""
    held = tx.ask("leases.of_agent", agent_id=agent.id) if agent else list
    answer = _memories_after(tx, project_id, copied) if copied else {}
    if agent:
        answer["agent"] = vars(agent)
        answer["leases"] = [dict(row, left=row["expires_at"] - tx.now) for row in held()]
    return answer


def _memories_after(tx: Transaction, project_id: str, copied: MemoryCursor) -> HubAnswer:
    """Nothing pending or encrypted. A copy of another store, or of a later state, begins anew."""
    store = hashlib.sha256(tx.one("store.id")["id"].encode()).hexdigest()[:16]
    is_new = copied.store != store or copied.revision > log.newest(tx)
    start = MemoryCursor(store) if is_new else copied
    rows = tx.all("memories.changed_since", project_id=project_id, limit=_PAGE, **vars(start))
    if not (rows or is_new):
        return {}
    changed = [entries.from_row(row) for row in rows]
    confirmed = {x.id: x for x in changed if x.state == "confirmed" and not x.sealed}
    end = MemoryCursor(store, changed[-1].revision, changed[-1].id) if changed else start
    page = {
        "confirmed": [vars(x) | {"ties": entries.ties(tx, x.id)} for x in confirmed.values()],
        "withdrawn": [x.id for x in changed if x.confirmed_at and x.id not in confirmed],
    }
    return {"memories": page | {"is_new": is_new, "position": end}}


def _replay(
    tx: Transaction, place: Place, event: LocalEvent, by: Agent | None, token: Token, scope: str
) -> None:
    kind, agent = event.kind, by or callers.known(tx, place, event.who)
    if not agent and event.lease:  # it began in the outage
        agent = callers.admit(tx, place, event.who, token)
    if not (agent and agents.is_own(tx, agent)):
        return
    if kind == "agent.ended":
        presence.end(tx, agent, one_line(event.detail or "", 40))
    elif kind == "lease.released":
        for lease in (x for x in leases.held_by(tx, agent) if x.path == event.detail):
            leases.release(tx, agent, lease)
    elif event.lease and agent.status != "ended":
        _lease_again(tx, agent, event, scope)
    elif kind.startswith(("change.", "work.")):
        other = agents.by_name(tx, place.project_id, event.other) if event.other else None
        detail = (event.detail or "")[:MAX_PATH]
        log.append(tx, kind[:40], place.project_id, agent.id, other.id if other else None, detail)


def _lease_again(tx: Transaction, agent: Agent, event: LocalEvent, scope: str) -> None:
    assert event.lease
    target, term, left = event.lease
    slots = leases.slots_for(tx, [target])
    for conflict in leases.claim(tx, agent, slots, scope, term, max(left, 1)).conflicts:
        told = f"The hub is back, and your lease is not. {wording.held(conflict, tx.now)}"
        notices.add(tx, agent.id, f"lost lease {conflict.path}", told)
