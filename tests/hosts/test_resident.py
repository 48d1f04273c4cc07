"""The resident lane in the real hosts. `--other-lane` runs the rest of the suite on it too."""

import json
from contextlib import suppress

import psutil
import pytest

from tests.hook.test_resident import own_copy_of_the_package, upgrade
from tests.hosts.drivers import claude
from tests.hosts.stage import tool

pytestmark = pytest.mark.hosts


@pytest.fixture
def held(stage):
    """A step that writes to a file which another holds."""
    stage.other_lane = True
    stage.world.cli("claim", "held.txt", "--ttl", "1h", agent="ada")
    return {"write": str(stage.repo / "held.txt"), "content": "taken\n"}


def denied(stage):
    assert not (stage.repo / "held.txt").exists()
    assert stage.world.faults() == []
    events = stage.world.cli("log", "--json").json
    return [event["agent"] for event in events if event["kind"] == "edit.denied"]


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_the_first_call_and_a_subagent_are_guarded_and_no_event_is_forged(stage, held, host):
    stage.install(host)
    done, key = stage.world.home / "done", (stage.world.store.parent / "resident.key").read_text()
    forged = {"apiary_dialect": host, "apiary_key": key, "hook_event_name": "SessionStart"}
    subagent = {
        "claude": {"call": "Agent", "args": {"description": "d", "prompt": "the kid's task"}},
        "codex": {
            "call": "collaboration.spawn_agent",
            "args": {"task_name": "kid", "message": "go"},
        },
    }[host] | {"steps": [held, {"touch": done}]}
    steps = [held, subagent, {"wait_for": done}, tool("apiary_hook", session_id="x", **forged)]
    stage.run(host, steps)

    _, parent, child = stage.world.cli("agents", "--all", "--json").json
    assert denied(stage) == [parent["name"], child["name"]]


def test_claude_is_guarded_after_clear(stage, held):
    stage.install("claude")
    steps = [held, {"end_turn": True}, held]
    claude.converse(steps, ["go", "/clear", "go"], cwd=stage.repo, home=stage.world.home)
    assert len(set(denied(stage))) == 2


@pytest.mark.parametrize("host", ["claude", "opencode"])
def test_it_is_guarded_after_an_upgrade(stage, held, host):
    stage.other_lane = host != "opencode"
    stage.install(host)
    wording = own_copy_of_the_package(stage.world)
    waiting, upgraded = stage.world.home / "waiting", stage.world.home / "upgraded"
    steps = [held, {"touch": waiting}, {"wait_for": upgraded}, held]
    running = stage.in_background(
        host, steps, upgraded, env={"PYTHONPATH": stage.world.env["PYTHONPATH"]}
    )
    stage.wait_for(waiting.exists, running)
    upgrade(wording)
    upgraded.touch()
    assert running.result().model_saw("blocked this edit anew")
    assert len(denied(stage)) == 2


def test_opencodes_plugin_starts_its_child_again(stage, held):
    stage.other_lane = False
    stage.install("opencode")
    waiting, killed = stage.world.home / "waiting", stage.world.home / "killed"
    running = stage.in_background(
        "opencode", [{"touch": waiting}, {"wait_for": killed}, held], killed
    )
    stage.wait_for(waiting.exists, running)
    (child,) = (x for x in psutil.Process().children(recursive=True) if _is_resident(x))
    child.kill()
    killed.touch()
    running.result()
    assert len(denied(stage)) == 1


def test_a_dead_server_lets_tools_run_and_the_person_is_told(stage, held):
    stage.install("claude")
    servers = stage.world.home / ".claude.json"
    servers.write_text(servers.read_text().replace('"mcp"', '"--version"'))
    stage.run("claude", [held])
    assert (stage.repo / "held.txt").exists()
    assert "are not guarded" in json.dumps(stage.world.faults())


def _is_resident(process):
    with suppress(psutil.Error):
        return "--serve" in process.cmdline()
