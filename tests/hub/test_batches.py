"""The events of one batch share a transaction, and on PostgreSQL are decided side by side."""

import json
import random
import time
from collections import Counter

import pytest

from apiary_hooks.db import engines
from apiary_hooks.errors import InputError
from apiary_hooks.hub import checking, tokens
from apiary_hooks.hub.messages import CallerId, EventRequest
from apiary_hooks.team import patterns
from apiary_hooks.web.hub import deciding
from tests.support.hub_events import body_of

CROWD = [CallerId(f"A{n}", "claude", f"s{n}") for n in range(24)]


class Batches:
    def __init__(self, store):
        self.store = store
        with store.write() as tx:
            self.secret = tokens.create(tx, "team", "agent")[1]
        self.decide(self.job(who, "prompt") for who in CROWD)

    def job(self, who, moment, path="", seq=0, secret=None):
        body = body_of(who, "laptop", moment, path, origin="store", seq=seq)
        message = checking.restored(EventRequest, json.loads(body))
        message.report.relevant_memories = []
        return deciding.Job(message, secret or self.secret, time.monotonic() + 60)

    def decide(self, jobs):
        deciding.decide_all(self.store, jobs := list(jobs))
        return [job.outcome for job in jobs]

    def rows(self, statement):
        with self.store.read() as tx:
            return [tuple(dict(row).values()) for row in tx.execute(statement)[0]]


@pytest.fixture
def batches(world, database):
    with engines.prepared(database) as store:
        yield Batches(store)


def test_whoever_is_let_through_holds_the_file_alone(batches):
    chance, denials = random.Random(1), 0
    for number in range(12):
        paths = [f"{number}/{n}.py" for n in range(12)] + [f"{number}/1*.py"]
        asked = [(chance.choice(CROWD), chance.choice(paths)) for _ in range(16)]
        answers = batches.decide(batches.job(who, "before_tool", path) for who, path in asked)
        denied = [bool(answer["result"]["denial"]) for answer in answers]
        granted = {(who.name, x) for (who, x), no in zip(asked, denied, strict=True) if not no}
        held = batches.rows("SELECT holder, path, kind FROM held_leases")
        assert {row[:2] for row in held} == granted
        assert not [
            (a, b)
            for a in held
            for b in held
            if a[0] != b[0] and patterns.overlap(a[2], a[1], b[2], b[1])
        ]
        denials += sum(denied)
        batches.decide(batches.job(who, "turn_end") for who in CROWD)
    assert denials > 40


def test_a_file_that_comes_free_within_a_batch_goes_to_whoever_waited(batches):
    holder, waiter, latecomer = CROWD[:3]
    batches.decide(batches.job(who, "before_tool", "a.py") for who in (holder, waiter))
    jobs = [batches.job(holder, "turn_end"), batches.job(latecomer, "before_tool", "a.py")]
    assert waiter.name in batches.decide(jobs)[1]["result"]["denial"]


def test_a_change_that_two_agents_of_one_machine_carry_is_logged_once(batches):
    batches.decide(batches.job(who, "after_tool", f"{who.name}.py", seq=1) for who in CROWD[:2])
    assert Counter(batches.rows("SELECT kind FROM events"))["change.observed",] == 1


def test_an_event_that_fails_takes_no_other_with_it(batches, database):
    jobs = [batches.job(who, "before_tool", f"{who.name}.py") for who in CROWD[:7]]
    jobs[1].secret = "revoked"
    jobs[4].message.report.checkout.branch = "a\0b"  # which only PostgreSQL refuses
    failed = {at: x for at, x in enumerate(batches.decide(jobs)) if isinstance(x, Exception)}
    assert failed.pop(1).status_code == 401
    assert {at: type(x) for at, x in failed.items()} == ({4: InputError} if database else {})
    assert len(batches.rows("SELECT id FROM leases")) == 6 - len(failed)


@pytest.mark.parametrize("order", [1, -1])
def test_an_arrival_beside_a_prompt_is_not_missed(batches, order):
    newcomer = batches.job(CallerId("NEWBIE", "claude", "new"), "prompt")
    batches.decide([batches.job(CROWD[0], "prompt")])
    answers = batches.decide([batches.job(CROWD[0], "prompt"), newcomer][::order])[::order]
    (later,) = batches.decide([batches.job(CROWD[0], "prompt")])
    assert "NEWBIE" in answers[0]["result"]["context"] + later["result"]["context"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_waiter_is_told_once_of_a_file_that_is_freed_beside_its_prompt(batches, order):
    holder, waiter = CROWD[:2]
    batches.decide(batches.job(who, "before_tool", "a.py") for who in (holder, waiter))
    jobs = [batches.job(waiter, "prompt"), batches.job(holder, "turn_end")][::order]
    answers = batches.decide(jobs) + batches.decide([batches.job(waiter, "prompt")])
    assert sum("is free" in answer["result"]["context"] for answer in answers) == 1
