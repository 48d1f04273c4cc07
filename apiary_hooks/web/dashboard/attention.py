"""What in a project needs the person: agents, conflicts, questions, and memories to review."""

from collections import defaultdict
from dataclasses import dataclass, replace

from apiary_hooks import names
from apiary_hooks.db.store import Store, Transaction
from apiary_hooks.formats.records import build
from apiary_hooks.journal import changes
from apiary_hooks.knowledge.memory import entries
from apiary_hooks.knowledge.memory.entries import Memory
from apiary_hooks.team import agents, board, leases, waiting
from apiary_hooks.team.attention import Need, needs
from apiary_hooks.team.board import Card
from apiary_hooks.team.leases import Lease, Wait

_ALL = 1000


@dataclass
class Shared:
    """A file that several agents have changed, or have leased in different checkouts."""

    path: str
    agents: list[str]
    checkout_id: str | None  # None for the latter


@dataclass
class Loss:
    """What one author lost to one command."""

    ids: list[int]
    paths: list[str]
    checkout_id: str  # empty if its checkout is gone
    created_at: float
    cause: str | None
    author: str
    culprit: str | None


@dataclass
class Attention:
    agents: list[Need]  # beyond their questions
    waits: list[Wait]
    lost: list[Loss]
    shared: list[Shared]
    questions: list[Card]
    messages: list[Card]
    review: list[Memory]

    @property
    def conflicts(self) -> int:
        return len(self.waits) + len(self.lost) + len(self.shared)

    @property
    def total(self) -> int:
        return self.conflicts + len([*self.agents, *self.questions, *self.messages, *self.review])


def of_project(store: Store, project_id: str, queue: list[Wait]) -> Attention:
    with store.write() if queue else store.read() as tx:  # see `queue`
        return _of_project(tx, project_id, queue)


def _of_project(tx: Transaction, project_id: str, queue: list[Wait]) -> Attention:
    checkouts = sorted(row["id"] for row in tx.all("projects.checkouts", project_id=project_id))
    return Attention(
        waits=[wait for wait in queue if wait.project_id == project_id and wait.blockers],
        agents=[need for need in needs(tx, project_id) if need.kind != "answer"],
        lost=[loss for each in checkouts for loss in _losses(tx, each)],
        shared=[
            *(
                shared
                for checkout_id in checkouts
                for shared in _changed_by_several(tx, checkout_id)
            ),
            *_leased_in_several(leases.in_project(tx, project_id)),
        ],
        questions=[
            x for x in board.open_questions(tx, project_id, _ALL) if x.author != names.PERSON
        ],
        messages=[card for card in _for_the_person(tx, project_id) if not board.is_open(card)],
        review=entries.for_review(tx, project_id),
    )


def queue(store: Store) -> list[Wait]:
    """Looking at the queue moves it on, so the write lock is taken only if anyone is in it."""
    with store.read() as tx:
        if not tx.one("waits.any"):
            return []
    with store.write() as tx:
        return waiting.queue(tx)


def _losses(tx: Transaction, checkout_id: str) -> list[Loss]:
    found: dict[object, Loss] = {}
    for row in tx.all("removals.told", checkout_id=checkout_id):
        key = row["notice"], row["author"]
        loss = found.setdefault(key, build(Loss, row, ids=[], paths=[]))
        loss.ids.append(row["seq"])
        loss.paths.append(row["path"])
    return [replace(loss, paths=sorted(set(loss.paths))) for loss in found.values()]


def _changed_by_several(tx: Transaction, checkout_id: str) -> list[Shared]:
    writers = defaultdict(list)
    for change in changes.observed(tx, checkout_id):
        if change.owner.status != "ended":
            writers[change.path].append(change.owner.name)
    return [Shared(path, several, checkout_id) for path, several in writers.items() if several[1:]]


def _leased_in_several(held: list[Lease]) -> list[Shared]:
    holders = defaultdict(set)
    for lease in held:
        holders[lease.path].add(lease.holder)
    return [
        Shared(path, sorted(several), None) for path, several in holders.items() if len(several) > 1
    ]


def _for_the_person(tx: Transaction, project_id: str) -> list[Card]:
    person = agents.by_name(tx, project_id, names.PERSON)
    # Until the person first acts in a project, they have no row, and have read nothing.
    return board.mentioning(tx, project_id, names.PERSON, person.id if person else "", _ALL)
