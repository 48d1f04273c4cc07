"""A fault is told once a session, so that one telling must reach the person."""

import json
import threading
import time

import pytest

from apiary_hooks.errors import ApiaryError
from apiary_hooks.hook.reply import Reply, TooLateError
from apiary_hooks.hosts import catalog
from apiary_hooks.session.report import HookResult
from apiary_hooks.workspace import faults


@pytest.fixture
def answers():
    return []


def reply_into(answers):
    reply = Reply(answers.append, time.monotonic())
    reply.dialect = catalog.load("claude")
    return reply


def fail():
    raise ApiaryError("The store is locked.")


def test_a_fault_after_the_answer_leaves_the_next_one_to_be_told(answers):
    answered = reply_into(answers)
    answered.send()
    answered.guarding(fail)
    reply_into(answers).guarding(fail)
    assert [b"The store is locked." in answer for answer in answers] == [False, True]


def test_no_answer_overtakes_a_fault_that_is_being_logged(answers, monkeypatch):
    reply, record = reply_into(answers), faults.record
    rival = threading.Thread(target=reply.guarding, args=(reply.send,))

    def record_slowly(fault):
        rival.start()
        rival.join(0.2)
        return record(fault)

    monkeypatch.setattr(faults, "record", record_slowly)
    reply.guarding(fail)
    rival.join()
    assert [b"The store is locked." in answer for answer in answers] == [True]


def test_a_decision_that_could_not_be_stored_is_not_told_as_fact(answers):
    reply = reply_into(answers)
    reply.promise(HookResult(context="It is leased to you."))
    reply.guarding(fail)
    assert list(json.loads(b"".join(answers))) == ["systemMessage"]


def test_a_commit_that_stalls_loses_no_card(answers):
    reply = reply_into(answers)
    reply.promise(HookResult(context="A card."))
    reply.deadline = 0
    reply.give_up_in_time()
    assert b"A card." in b"".join(answers)
    with pytest.raises(TooLateError):
        reply.promise(HookResult())
