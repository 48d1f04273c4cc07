"""Lays a project's recent events out in a lane for each agent."""

from dataclasses import dataclass, field

from apiary_hooks.db import log
from apiary_hooks.db.log import LoggedEvent
from apiary_hooks.db.store import Transaction
from apiary_hooks.team import agents
from apiary_hooks.verbs import activity

SPANS = {"15m": 900, "1h": 3600, "6h": 6 * 3600, "24h": 86400}

_MAX_EVENTS, _MAX_INCIDENTS, _TICKS = 3000, 40, 5
_MARKS = {
    "change.observed": "edit",
    "card.posted": "card",
    "change.committed": "commit",
    "edit.denied": "denial",
    "work.protected": "denial",
    "edit.trespassed": "harm",
    "change.lost": "harm",
    "change.restored": "rescue",
    "change.undone": "rescue",
}


@dataclass
class Lane:
    name: str
    turns: list[tuple[float, float]] = field(default_factory=list)  # as percentages of the width
    marks: dict[tuple[float, str], str] = field(default_factory=dict)  # by place and kind
    in_turn_since: float | None = None


@dataclass
class Timeline:
    lanes: list[Lane]
    ticks: list[float]  # times, evenly spaced from its start to now
    is_cut_short: bool
    incidents: list[tuple[str, activity.EventView]]


def of_project(tx: Transaction, project_id: str, span: float) -> Timeline:
    newest = log.before(tx, project_id, log.END, _MAX_EVENTS)
    is_cut_short = len(newest) == _MAX_EVENTS and newest[-1].created_at > tx.now - span
    start = min(newest[-1].created_at, tx.now - 1) if is_cut_short else tx.now - span
    roster = agents.roster(tx, project_id)
    lanes = {agent.name: Lane(agent.name) for agent in roster}
    for event in reversed(newest):
        if event.created_at >= start and event.agent:
            _add(
                lanes,
                event,
                round(min(100 * (event.created_at - start) / (tx.now - start), 100), 1),
            )
    for agent in (agent for agent in roster if agent.status == "active"):
        lanes[agent.name].turns.append((lanes[agent.name].in_turn_since or 0, 100))
    trouble = [
        x for x in log.trouble(tx, project_id, _MAX_INCIDENTS) if x.created_at > tx.now - span
    ]
    return Timeline(
        lanes=list(lanes.values()),
        ticks=[start + (tx.now - start) * tick / (_TICKS - 1) for tick in range(_TICKS)],
        is_cut_short=is_cut_short,
        incidents=[
            (_MARKS[view["kind"]], view)
            for view in activity.told(tx, trouble)
            if view["kind"] in _MARKS
        ],
    )


def _add(lanes: dict[str, Lane], event: LoggedEvent, at: float) -> None:
    def lane(name: str | None) -> Lane:
        return lanes.setdefault(str(name), Lane(str(name)))

    if event.kind == "turn.began":
        lane(event.agent).in_turn_since = at
    elif event.kind in ("turn.ended", "agent.ended"):
        own = lane(event.agent)
        if own.in_turn_since is not None or event.kind == "turn.ended":
            own.turns.append((own.in_turn_since or 0, at))
        own.in_turn_since = None
    elif mark := _MARKS.get(event.kind):
        lane(event.agent).marks[at, mark] = activity.sentence(event)
        if event.kind == "work.protected":
            lane(event.other).marks[at, "rescue"] = activity.sentence(event)
