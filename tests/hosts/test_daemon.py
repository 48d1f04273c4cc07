"""The daemon in the real hosts."""

import signal

import pytest

from tests.hosts.drivers import claude
from tests.support import daemons

pytestmark = pytest.mark.hosts


@pytest.fixture
def held(stage):
    """A step that writes to a file which another holds."""
    stage.world.cli("claim", "held.txt", "--ttl", "1h", agent="ada")
    return {"write": str(stage.repo / "held.txt"), "content": "taken\n"}


def denied(stage):
    assert not (stage.repo / "held.txt").exists()
    assert stage.world.faults() == []
    events = stage.world.cli("log", "--json").json
    return [event["agent"] for event in events if event["kind"] == "edit.denied"]


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_the_first_call_and_a_subagent_are_guarded(stage, held, host):
    stage.install(host)
    done = stage.world.home / "done"
    subagent = {
        "claude": {"call": "Agent", "args": {"description": "d", "prompt": "the kid's task"}},
        "codex": {
            "call": "collaboration.spawn_agent",
            "args": {"task_name": "kid", "message": "go"},
        },
    }[host] | {"steps": [held, {"touch": done}]}
    steps = [held, subagent, {"wait_for": done}]
    stage.run(host, steps)

    _, parent, child = stage.world.cli("agents", "--all", "--json").json
    assert denied(stage) == [parent["name"], child["name"]]


def test_claude_is_guarded_after_clear(stage, held):
    stage.install("claude")
    steps = [held, {"end_turn": True}, held]
    claude.converse(steps, ["go", "/clear", "go"], cwd=stage.repo, home=stage.world.home)
    assert len(denied(stage)) == 2


@pytest.mark.parametrize("host", ["claude", "codex", "opencode"])
def test_it_is_guarded_after_an_upgrade_and_after_it_is_ended(stage, held, host):
    stage.install(host)
    home = stage.world.home
    env = daemons.own_copy_of_the_package(home / "site")
    pauses = [[{"touch": home / f"at{n}"}, {"wait_for": home / f"go{n}"}, held] for n in (1, 2)]
    running = stage.in_background(host, [held, *pauses[0], *pauses[1]], home / "go2", env=env)
    stage.wait_for((home / "at1").exists, running)
    daemons.upgrade(home / "site")
    (home / "go1").touch()
    stage.wait_for((home / "at2").exists, running)
    daemons.signal_all(home, signal.SIGTERM)
    (home / "go2").touch()
    assert running.result().model_saw("blocked this edit anew")
    assert len(denied(stage)) == 3
