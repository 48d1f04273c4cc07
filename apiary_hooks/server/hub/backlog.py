"""Takes in what came along with a request, and adds to the answer what the client keeps."""

from __future__ import annotations

import hashlib

from apiary_hooks.coordination import agents, leases, log, notices, wording
from apiary_hooks.coordination.agents import Agent
from apiary_hooks.coordination.projects import Place
from apiary_hooks.db.store import Transaction
from apiary_hooks.hub.messages import Answer, Backlog, Happening, Position, Who
from apiary_hooks.memory import entries
from apiary_hooks.server.hub import callers
from apiary_hooks.text import one_line
from apiary_hooks.tokens import Token
from apiary_hooks.workspace.targets import MAX_PATH

_PAGE = 200  # memories in an answer
_MAX_NOTICE = 2000


def take(
    tx: Transaction, place: Place, backlog: Backlog, who: Who | None, token: Token, scope: str
) -> Agent | None:
    """Returns the caller, if that was looked up and still holds."""
    caller = callers.known(tx, place, who) if who else None
    if backlog.happenings:
        origin = f"{backlog.origin:.40} {place.project_id}"
        heard = tx.one("requests.heard", id=origin) or {"seq": 0, "happened": 0}
        # By either measure: a restored store numbers its events again, and a clock can be set back.
        new = [x for x in backlog.happenings if x.seq > heard["seq"] or x.at > heard["happened"]]
        for happening in new:
            _replay(tx, place, happening, caller if happening.who == who else None, token, scope)
            caller = None if happening.kind == "agent.ended" else caller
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
    tx: Transaction, agent: Agent | None, project_id: str, copied: Position | None
) -> Answer:
    """The caller and its leases as they now stand, and what its copy of memory lacks."""
    held = tx.ask("leases.of_agent", agent_id=agent.id) if agent else list
    answer = _memories_after(tx, project_id, copied) if copied else {}
    if agent:
        answer["agent"] = vars(agent)
        answer["leases"] = [dict(row, left=row["expires_at"] - tx.now) for row in held()]
    return answer


def _memories_after(tx: Transaction, project_id: str, copied: Position) -> Answer:
    """Nothing pending or encrypted. A copy of another store, or of a later state, begins anew."""
    store = hashlib.sha256(tx.one("store.id")["id"].encode()).hexdigest()[:16]
    is_new = copied.store != store or copied.revision > log.newest(tx)
    start = Position(store) if is_new else copied
    rows = tx.all("memories.changed_since", project_id=project_id, limit=_PAGE, **vars(start))
    if not (rows or is_new):
        return {}
    changed = [entries.from_row(row) for row in rows]
    confirmed = {x.id: x for x in changed if x.state == "confirmed" and not x.sealed}
    end = Position(store, changed[-1].revision, changed[-1].id) if changed else start
    page = {
        "confirmed": [vars(x) | {"ties": entries.ties(tx, x.id)} for x in confirmed.values()],
        "withdrawn": [x.id for x in changed if x.confirmed_at and x.id not in confirmed],
    }
    return {"memories": page | {"is_new": is_new, "position": end}}


def _replay(
    tx: Transaction, place: Place, happening: Happening, by: Agent | None, token: Token, scope: str
) -> None:
    kind, agent = happening.kind, by or callers.known(tx, place, happening.who)
    if not agent and happening.lease:  # it began in the outage
        agent = callers.admit(tx, place, happening.who, token)
    if not (agent and agents.is_own(tx, agent)):
        return
    if kind == "agent.ended":
        agents.end(tx, agent, one_line(happening.detail or "", 40))
    elif kind == "lease.released":
        for lease in (x for x in leases.held_by(tx, agent) if x.path == happening.detail):
            leases.release(tx, agent, lease)
    elif happening.lease and agent.status != "ended":
        _lease_again(tx, agent, happening, scope)
    elif kind.startswith(("change.", "work.")):
        other = agents.by_name(tx, place.project_id, happening.other) if happening.other else None
        detail = (happening.detail or "")[:MAX_PATH]
        log.append(tx, kind[:40], place.project_id, agent.id, other.id if other else None, detail)


def _lease_again(tx: Transaction, agent: Agent, happening: Happening, scope: str) -> None:
    assert happening.lease
    target, term, left = happening.lease
    slots = leases.slots_for(tx, [target])
    for conflict in leases.claim(tx, agent, slots, scope, term, max(left, 1)).conflicts:
        told = f"The hub is back, and your lease is not. {wording.held(conflict, tx.now)}"
        notices.add(tx, agent.id, f"lost lease {conflict.path}", told)
