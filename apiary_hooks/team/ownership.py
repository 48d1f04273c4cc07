"""Who owns a task, how its status moves, and the leases that go with it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from apiary_hooks import names
from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import RefusedError
from apiary_hooks.formats.records import build
from apiary_hooks.team import ids, leases, notices, patterns, task_wording, tasks, waiting
from apiary_hooks.team import wording as lease_wording
from apiary_hooks.team.agents import Agent
from apiary_hooks.team.leases import ClaimOutcome, Overlap, Slot
from apiary_hooks.team.tasks import Task
from apiary_hooks.text import counted

DEFAULT_TTL = 4 * 3600


class Outlook(NamedTuple):
    """From where someone would take a task, and under which settings."""

    viewer: Agent | None
    checkout_id: str
    branch: str | None
    scope: str
    shared_files: Sequence[str]


class TaskOwnership:
    """What one agent does to the ownership of tasks. A refusal must roll the transaction back."""

    def __init__(self, tx: Transaction, by: Agent, outlook: Outlook) -> None:
        self._tx, self._by, self._outlook = tx, by, outlook
        self._checkout_id, self._scope = outlook.checkout_id, outlook.scope

    def claim(self, task: Task, ttl: float | None = None) -> None:
        is_own = task.owner_id == self._by.id
        self._give(task, self._by, self._checkout_id, ttl or (is_own and task.ttl) or DEFAULT_TTL)
        self._lease(task, self._by, task.paths, waiting.claim)

    def claim_next(self, candidates: list[Task], ttl: float | None) -> Task:
        """The first ready task whose paths are free."""
        _note_unlanded(self._tx, candidates, self._outlook.branch)
        ready = [task for task in candidates if tasks.is_ready(task)]
        for task in ready:
            slots = self._slots(task, self._checkout_id, task.paths)
            if not waiting.check(self._tx, self._by, slots, self._scope).conflicts:
                self.claim(task, ttl)
                return task
        if ready:
            raise RefusedError(
                f"Others hold files that each ready task needs ({counted(len(ready), 'task')}). "
                f"To see who, claim one by its id, such as {ids.short(ready[0].id)}."
            )
        raise RefusedError(
            f"No task is ready, of {len(candidates):,} that are open. "
            "`apiary task list` shows who has each, or what it waits for."
        )

    def hand_over(self, task: Task, recipient: Agent) -> None:
        self._require_a_say(task)
        if recipient.status == "ended" or recipient.name == names.SCRIPT:
            raise RefusedError(f"{recipient.name} is not a live agent. See `apiary agents`.")
        # Paths that are held go with the task, past anyone who has queued for them since.
        claim = leases.claim if task.owner_id else waiting.claim
        given = f"gave your task {ids.short(task.id)} to {recipient.name}"
        self._let_go(task, "todo" if task.status not in tasks.CLOSED else task.status, given)
        place = self._checkout_id if recipient.id == self._by.id else recipient.checkout_id
        self._give(task, recipient, place, task.ttl or DEFAULT_TTL)
        self._lease(task, recipient, task.paths, claim)
        if recipient.id != self._by.id:
            self._tx.run("notices.drop", agent_id=recipient.id, topic=f"task {task.id}")
            told = task_wording.handed_over(self._tx, task, self._by, recipient)
            notices.add(self._tx, recipient.id, f"given {task.id}", told)

    def move(self, task: Task, status: str) -> None:
        if status == "in_progress" and not (task.owner_id and self._by.name == names.PERSON):
            self.claim(task)
            return
        if status == task.status:
            return
        if not (task.status == "review" and status in ("todo", *tasks.CLOSED)):
            self._require_a_say(task)
        if status in tasks.CLOSED:
            self._note_branch(task, status)
        if status in ("todo", *tasks.CLOSED) or task.status in tasks.CLOSED:
            self._let_go(task, status)
        task.status = status
        tasks.save(self._tx, task)
        log.append(self._tx, "task.moved", task.project_id, self._by.id, task.id, status)

    def set_paths(self, task: Task, paths: list[list[str]], ttl: float | None = None) -> None:
        """New paths are leased before old ones go, so that no waiter gets in between."""
        self._require_a_say(task)
        if task.owner_id and task.status not in tasks.CLOSED:
            owner = build(Agent, self._tx.one("agents.by_id", id=task.owner_id))
            new = [path for path in paths if path not in task.paths]
            self._lease(task, owner, new if owner.status != "ended" else [], waiting.claim, ttl)
        self._release(task, keeping=paths)
        task.paths = paths
        tasks.save(self._tx, task)

    def renew(self, task: Task) -> list[Overlap]:
        """Progress renews the owner's leases. Returns those that others have taken meanwhile."""
        is_in_hand = task.owner_id == self._by.id and task.status not in tasks.CLOSED
        slots = self._slots(task, str(task.checkout_id), task.paths) if is_in_hand else []
        tries = (
            waiting.claim(self._tx, self._by, [x], self._scope, "timed", task.ttl) for x in slots
        )
        return [conflict for outcome in tries for conflict in outcome.conflicts]

    def _note_branch(self, task: Task, status: str) -> None:
        """Whether that is the main branch, only a machine that has the repository can tell."""
        owner = self._tx.one("agents.by_id", id=task.owner_id)
        is_own = not owner or (owner["id"] == self._by.id and task.checkout_id == self._checkout_id)
        branch = task.branch or (self._outlook.branch if is_own else owner["branch"])
        self._tx.run("tasks.set_branch", id=task.id, branch=branch if status == "done" else None)

    def _give(self, task: Task, owner: Agent, checkout_id: str, ttl: float) -> None:
        tx, name = self._tx, ids.short(task.id)
        if task.status in tasks.CLOSED:
            raise RefusedError(f"{name} is {task.status}. To reopen it, set its status to todo.")
        terms = {"agent_id": owner.id, "checkout_id": checkout_id, "ttl": ttl}
        if not tx.changes("tasks.take", id=task.id, lineage=owner.lineage, **terms):
            raise RefusedError(f"{name} is {task.owner}'s. Claim the next ready task instead.")
        if task.unmet and task.owner_id != owner.id:
            needs = tasks.dependencies(tx, task.project_id)[task.id]
            unmet = ", ".join(ids.short(x.needed_id) for x in needs if x.status not in tasks.CLOSED)
            raise RefusedError(f"{name} waits for {unmet}. Claim the next ready task instead.")
        _note_unlanded(tx, [task], self._outlook.branch if owner is self._by else owner.branch)
        if task.unlanded and task.owner_id != owner.id:
            raise RefusedError(f"{task_wording.waits_to_land(task)} Claim another task meanwhile.")
        tx.run("tasks.add_owner", task_id=task.id, agent_id=owner.id)
        if (task.owner_id, task.status) != (owner.id, "in_progress"):
            log.append(tx, "task.claimed", task.project_id, owner.id, task.id)
        vars(task).update(vars(tasks.get(tx, task.project_id, task.id)))

    def _lease(
        self,
        task: Task,
        owner: Agent,
        paths: list[list[str]],
        claim: Callable[..., ClaimOutcome],
        ttl: float | None = None,
    ) -> None:
        slots = self._slots(task, str(task.checkout_id), paths)
        outcome = claim(self._tx, owner, slots, self._scope, "timed", ttl or task.ttl)
        if outcome.conflicts:
            raise RefusedError(
                f"Nothing was changed, since {ids.short(task.id)} needs a path that is not free. "
                f"{lease_wording.held(outcome.conflicts[0], self._tx.now)} Take another task, or "
                f"{lease_wording.ask_holder(outcome.conflicts)}."
            )

    def _let_go(self, task: Task, status: str, deed: str = "") -> None:
        """A closed task keeps its last owner's name."""
        self._release(task, keeping=[])
        if task.owner_id not in (None, self._by.id) and task.status not in tasks.CLOSED:
            deed = deed or f"moved your task {ids.short(task.id)} to {status}"
            told = f"{self._by.name} {deed}. Its paths are no longer yours."
            self._tx.run("notices.drop", agent_id=task.owner_id, topic=f"given {task.id}")
            notices.add(self._tx, str(task.owner_id), f"task {task.id}", told)
        task.status, task.owner_id = status, task.owner_id if status in tasks.CLOSED else None
        tasks.save(self._tx, task)

    def _release(self, task: Task, keeping: list[list[str]]) -> None:
        if not task.owner_id or task.status in tasks.CLOSED:
            return
        others = (x for x in tasks.in_project(self._tx, task.project_id) if x.id != task.id)
        needed = [*keeping, *(p for x in others if x.owner_id == task.owner_id for p in x.paths)]
        kept = {(kind, key) for kind, _, key in needed}
        spent = [(kind, key) for kind, _, key in task.paths if (kind, key) not in kept]
        for lease in leases.in_project(self._tx, task.project_id):
            held = (lease.kind, lease.path_key)
            if task.owner_id in (lease.agent_id, lease.lender_id) and held not in kept:
                # Editing under a folder of the task took a lease on each file as well.
                is_under = lease.term != "timed" and any(patterns.overlap(*x, *held) for x in spent)
                if is_under or held in spent:
                    leases.release(self._tx, self._by, lease)

    def _require_a_say(self, task: Task) -> None:
        """Work in hand is its owner's to move, or its family's, or the person's."""
        by, lineage = self._by, task.owner_lineage or self._by.lineage
        is_kin = lineage.startswith(by.lineage) or by.lineage.startswith(lineage)
        if task.status not in tasks.CLOSED and not (is_kin or by.name == names.PERSON):
            raise RefusedError(
                f"{ids.short(task.id)} is {task.owner}'s, so nothing was changed. Add a note, or "
                f'ask: `apiary say --to {task.owner} "..."`.'
            )

    def _slots(self, task: Task, checkout_id: str, paths: list[list[str]]) -> list[Slot]:
        own = (x for x in paths if not patterns.is_shared(x[0], x[1], self._outlook.shared_files))
        return [Slot(task.project_id, checkout_id, kind, path, key) for kind, path, key in own]


def _note_unlanded(tx: Transaction, found: Sequence[Task], branch: str | None) -> None:
    needs = tasks.dependencies(tx, found[0].project_id) if found else {}
    for task in found:
        done = (need for need in needs.get(task.id, []) if need.status == "done")
        task.unlanded = [need for need in done if need.branch not in (None, branch)]


def note_obstacles(tx: Transaction, found: Sequence[Task], outlook: Outlook) -> None:
    """A task is not ready for someone who lacks the code that it needs, or its paths."""
    viewer, checkout_id, branch, scope, shared_files = outlook
    _note_unlanded(tx, found, branch)
    ready = [task for task in found if task.paths and tasks.is_ready(task)]
    held = [
        lease
        for lease in (leases.in_project(tx, ready[0].project_id) if ready else ())
        if scope == "project" or lease.checkout_id == checkout_id
        if not (viewer and f"/{lease.agent_id}/" in viewer.lineage)
    ]
    for task in ready if held else ():
        needed = [x for x in task.paths if not patterns.is_shared(x[0], x[1], shared_files)]
        in_the_way = (
            lease.holder
            for lease in held
            if any(
                patterns.overlap(kind, key, lease.kind, lease.path_key) for kind, _, key in needed
            )
        )
        task.held_by = next(in_the_way, None)
