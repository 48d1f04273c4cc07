"""Counts SQLite's steps, which unlike time are the same on every machine."""

import json
import os
import time

from apiary_hooks.db.store import Store
from apiary_hooks.hook import handler
from apiary_hooks.hook.reply import Reply
from apiary_hooks.team import agents, presence, projects
from apiary_hooks.workspace import checkout
from tests.session.test_briefing import fill


def steps_of(world, *events):
    steps = []
    call = {"tool_name": "Write", "tool_input": {"file_path": str(world.repo / "new.txt")}}
    with handler.open_store() as store:
        store._connection.set_progress_handler(lambda: steps.append(1), 1)
        for event in events:
            reply = Reply(lambda answer: None, time.monotonic() + 600)
            payload = {"session_id": "s", "cwd": str(world.repo), **call}
            handler.handle(
                reply, ["claude", event], json.dumps(payload).encode(), os.getpid(), lambda: store
            )
    return len(steps)


def test_a_full_board_adds_nothing_to_a_tool_call_or_the_end_of_a_turn(world):
    turn = ("PreToolUse", "PostToolUse", "Stop")
    steps_of(world, "SessionStart", *turn)
    on_an_empty_board = steps_of(world, *turn)
    fill(world, cards=[f"card {number}" for number in range(500)])
    assert steps_of(world, *turn) < 1.2 * on_an_empty_board


def test_news_of_one_agent_does_not_read_all_that_ever_were(world):
    def after_others_came_and_went(count):
        with Store(durable=False) as store, store.write() as tx:
            place = projects.locate(tx, checkout.around(str(world.repo)))
            for number in range(count):
                agent = agents.register(tx, place, "codex", f"{count} {number}")
                presence.end(tx, agent, agents.SAID_SO)
        return steps_of(world, "UserPromptSubmit")

    steps_of(world, "SessionStart", "UserPromptSubmit")
    at_first = after_others_came_and_went(1)
    after_others_came_and_went(200)
    assert after_others_came_and_went(2) < 1.5 * at_first
