"""What the API answers, for its description. `api.views` makes the answers, and tests compare."""

from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field

Item = TypeVar("Item")


class Shape(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Failure(Shape):
    error: str


class Page(Shape, Generic[Item]):
    items: list[Item]
    next: str | None


class Said(Shape):
    message: str


class Done(Said, Generic[Item]):
    items: list[Item]


class Health(Shape):
    status: str
    failing: list[str]
    version: str


class Session(Shape):
    token: str


class Project(Shape):
    id: str
    name: str


class Checkout(Shape):
    id: str
    root: str
    present: bool


class Agent(Shape):
    id: str
    name: str
    host: str
    status: str
    parent: str | None
    checkout: str
    branch: str | None
    joined_at: str
    seen_at: str


class Lease(Shape):
    id: str
    path: str
    kind: str
    holder: str
    host: str
    checkout: str
    term: str
    expires_at: str


class Wait(Shape):
    agent: str
    paths: list[str]
    behind: list[str]


class Standing(Project):
    checkouts: list[Checkout]
    waiting: list[Wait]
    tasks: dict[str, int]
    open_questions: int
    memories: dict[str, int]


class Claim(Shape):
    granted: bool
    leases: list[Lease]
    conflicts: list[Lease]
    merge_risks: list[Lease]


class Change(Shape):
    path: str
    status: str
    agents: list[str]
    inferred: list[str]
    ended: list[str]
    diff: str = ""


class Version(Shape):
    version: int | None
    path: str
    agent: str | None
    diff: str = ""
    conflict: str | None = None
    turn: int | None = None
    made_with: str | None = None
    removed_by: str | None = None
    removed_with: str | None = None
    removed_at: str | None = None


class Decision(Shape):
    id: str
    title: str
    body: str
    author: str
    created: str


class Plan(Decision):
    status: str
    updated: str


class Task(Plan):
    priority: int
    owner: str | None
    ready: bool
    plan: str | None
    depends_on: list[str]
    waiting_for: list[str]
    paths: list[str]


class Card(Shape):
    id: str
    to: str | None
    summary: str
    body: str | None
    kind: str
    stage: str | None
    refs: list[str]
    created: str
    expires: str | None
    task_id: str | None
    thread_id: str | None
    open: bool
    resolved_by: str | None
    sender: str = Field(alias="from")


class Thread(Card):
    thread: list[Card]


class Memory(Shape):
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
    stale: str | None
    supersedes: str | None
    superseded_by: str | None


class JournalLine(Shape):
    seq: int
    day: str
    what: str
    by: str | None
    id: str
    text: str
    replaced_by: str | None


class Vault(Shape):
    id: str
    name: str
    entries: int
    locked: bool
    unlocked_until: str | None


class Event(Shape):
    seq: int
    at: str
    project: str | None
    kind: str
    agent: str | None
    other: str | None
    subject: str | None
    detail: str | None
    sentence: str
    thing: dict[str, Any] | None


class Context(Shape):
    name: str
    context: str
