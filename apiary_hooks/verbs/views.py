"""What several verbs give, as JSON. Fields are public: add to them, and never change one."""

from datetime import UTC, datetime
from typing import Any, NotRequired

from typing_extensions import TypedDict

from apiary_hooks.db.store import Transaction
from apiary_hooks.knowledge.memory.entries import Memory, Tie
from apiary_hooks.team import attention, board, waking
from apiary_hooks.team.agents import ListedAgent
from apiary_hooks.team.attention import WaitsFor
from apiary_hooks.team.board import Card
from apiary_hooks.team.leases import Lease, Overlap, Wait

View = dict[str, Any]


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def iso_or_none(seconds: float | None) -> str | None:
    return None if seconds is None else iso(seconds)


def seconds(iso_time: str) -> float:
    return datetime.fromisoformat(iso_time).timestamp()


def local_time(seconds: float, form: str = "%Y-%m-%d %H:%M") -> str:
    return datetime.fromtimestamp(seconds).strftime(form)


class AgentView(TypedDict):
    id: str
    name: str
    host: str
    status: str
    parent: str | None
    checkout: str
    branch: str | None
    joined_at: str
    seen_at: str
    waits_for: WaitsFor | None
    task: str | None
    task_title: str | None
    can_be_woken: bool


def agent(tx: Transaction, agent: ListedAgent) -> AgentView:
    task = attention.task_of(tx, agent) if agent.status != "ended" else None
    return {
        "id": agent.id,
        "name": agent.name,
        "host": agent.host,
        "status": agent.status,
        "parent": agent.parent,
        "checkout": agent.root,
        "branch": agent.branch,
        "joined_at": iso(agent.joined_at),
        "seen_at": iso(agent.seen_at),
        "waits_for": attention.waits_for(tx, agent),
        "task": task[0] if task else None,
        "task_title": task[1] if task else None,
        "can_be_woken": not waking.obstacle(agent, tx.now),
    }


class NeedView(TypedDict):
    agent: str
    kind: str
    since: str
    text: str
    command: str


def needs(tx: Transaction, project_id: str) -> list[NeedView]:
    return [
        NeedView(agent=x.agent, kind=x.kind, since=iso(x.since), text=x.text, command=x.command)
        for x in attention.needs(tx, project_id)
    ]


class LeaseView(TypedDict):
    id: str
    path: str
    kind: str
    holder: str
    host: str
    checkout: str
    term: str
    expires_at: str


def lease(lease: Lease) -> LeaseView:
    return {
        "id": lease.id,
        "path": lease.path,
        "kind": lease.kind,
        "holder": lease.holder,
        "host": lease.host,
        "checkout": lease.root,
        "term": lease.term,
        "expires_at": iso(lease.expires_at),
    }


class OverlapView(LeaseView):
    leased_path: str


def overlap(overlap: Overlap) -> OverlapView:
    return {**lease(overlap.lease), "path": overlap.path, "leased_path": overlap.lease.path}


_Sent = TypedDict("_Sent", {"from": str})


class CardView(_Sent):
    id: str
    to: str | None
    summary: str
    kind: str
    stage: str | None
    refs: list[str]
    created: str
    expires: str | None
    ttl: int
    body: str | None
    task_id: str | None
    thread_id: str | None
    open: bool
    resolved_by: str | None
    read_by: NotRequired[list[str]]  # these two are shown to its author
    unread_by: NotRequired[list[str]]


def card(card: Card) -> CardView:
    return {
        "id": card.id,
        "from": card.author,
        "to": card.recipient,
        "summary": card.summary,
        "kind": card.kind,
        "stage": card.stage,
        "refs": card.refs,
        "created": iso(card.created_at),
        "expires": None if board.stays(card) else iso(card.expires_at),
        "ttl": round(card.ttl),
        "body": card.body,
        "task_id": card.task_id,
        "thread_id": card.thread_id,
        "open": board.is_open(card),
        "resolved_by": card.resolved_by,
    }


class WaitView(TypedDict):
    agent: str
    paths: list[str]
    behind: list[str]


def wait(wait: Wait) -> WaitView:
    return {
        "agent": wait.name,
        "paths": [slot.path for slot in wait.slots],
        "behind": list(dict.fromkeys(blocker.lease.holder for blocker in wait.blockers)),
    }


class MemoryView(TypedDict):
    id: str
    state: str
    scope: str
    title: str | None
    content: str
    pinned: bool
    author: str
    created: str
    confirmed_at: str | None
    vault: str
    encrypted: bool
    tags: list[str]
    paths: list[str]
    commands: list[str]
    source: str | None
    stale: str | None
    supersedes: str | None
    superseded_by: str | None
    forgotten_by: str | None
    score: NotRequired[float]  # in a search


def memory(memory: Memory, ties: list[Tie]) -> MemoryView:
    return {
        "id": memory.id,
        "state": memory.state,
        "scope": "project" if memory.project_id else "user",
        "title": memory.title,
        "content": memory.content,
        "pinned": bool(memory.pinned),
        "author": memory.author,
        "created": iso(memory.created_at),
        "confirmed_at": None if memory.state == "pending" else iso_or_none(memory.confirmed_at),
        "vault": memory.vault,
        "encrypted": bool(memory.sealed),
        "tags": memory.tags,
        "paths": [tie.path for tie in ties],
        "commands": memory.commands,
        "source": memory.source,
        "stale": memory.stale if memory.state == "confirmed" else None,
        "supersedes": memory.supersedes,
        "superseded_by": memory.superseded_by,
        "forgotten_by": memory.forgotten_by,
    }
