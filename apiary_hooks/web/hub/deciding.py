"""Decides a batch of hook events in one transaction."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from starlette.exceptions import HTTPException

from apiary_hooks.db.store import Store, Transaction
from apiary_hooks.errors import StoreError
from apiary_hooks.hub import tokens
from apiary_hooks.hub.messages import EventRequest, HubAnswer
from apiary_hooks.hub.tokens import Token
from apiary_hooks.knowledge.memory import freshness
from apiary_hooks.session import identity, lifecycle
from apiary_hooks.team import projects, waiting
from apiary_hooks.web.hub import backlog, callers, independence

_GIVEN_UP_AFTER = 1.8  # seconds. Its hook has left, and would not deliver what is marked as read.
_DECIDED = ("denial", "question", "context", "extension", "for_person")


@dataclass(eq=False)
class Job:
    message: EventRequest
    secret: str
    came_at: float
    outcome: HubAnswer | Exception | None = None


def decide_all(store: Store, jobs: Sequence[Job]) -> None:
    """If one fails, each half is tried alone. That is rare, and savepoints would tax them all."""
    if not jobs:
        return
    try:
        with store.write() as tx:
            outcomes = _decide_together(tx, jobs)
    except StoreError:
        raise
    except Exception as error:  # noqa: BLE001
        if middle := len(jobs) // 2:
            decide_all(store, jobs[:middle])
            decide_all(store, jobs[middle:])
        else:
            jobs[0].outcome = error
    else:
        for job, outcome in zip(jobs, outcomes, strict=True):
            job.outcome = outcome


def _decide_together(tx: Transaction, jobs: Sequence[Job]) -> list[HubAnswer | None]:
    messages = [job.message for job in jobs]
    secrets = list({job.secret for job in jobs})
    reads: list[Callable[[], Any]] = [
        partial(projects.look_up, tx, [message.report.checkout for message in messages]),
        partial(waiting.queue, tx),
        *(partial(token_in_force, tx, secret) for secret in secrets),
    ]
    _, waits, *found = tx.side_by_side(reads)
    in_force = dict(zip(secrets, found, strict=True))
    awaited = [slot for wait in waits for slot in wait.slots]
    tx.has_no_queue = not awaited

    def decide(job: Job) -> HubAnswer | None:
        is_awaited = time.monotonic() - job.came_at < _GIVEN_UP_AFTER
        return _decide(tx, job.message, in_force[job.secret]) if is_awaited else None

    outcomes = []
    for group in independence.groups(tx, messages, awaited):
        outcomes += tx.side_by_side([partial(decide, jobs[at]) for at in group])
    return outcomes


def token_in_force(tx: Transaction, secret: str) -> Token:
    if token := tokens.find(tx, secret):
        return token
    raise HTTPException(401, "That token is expired or revoked.")


def _decide(tx: Transaction, message: EventRequest, token: Token) -> HubAnswer:
    tx.access, report, who = token.access, message.report, message.who
    place = projects.locate(tx, report.checkout)
    identity.carry_over(tx, report)
    agent = backlog.take(tx, place, message.backlog, who, token, report.lease_scope)
    if not (who and report.moment != "end"):
        agent = None
    elif not (agent and who.host):  # under the name that it got in an outage, if that is free
        agent = callers.admit(tx, place, who, token)
    if report.checkout_summary:
        freshness.flag(tx, place.project_id, report.checkout_summary.doubts)
    decision = lifecycle.respond(tx, report, agent)
    answer: HubAnswer = {"result": {name: getattr(decision, name) for name in _DECIDED}}
    return answer | backlog.to_keep(tx, decision.agent, place.project_id, message.backlog.copied)
