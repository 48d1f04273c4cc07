"""How leases and agents end."""

import os
import shutil
import sys

import pytest

from tests.support.sessions import HOSTS


def hosted(world):
    process = world.host_process()
    return world.agent(env={"CLAUDE_PID": process.pid}), process


@pytest.mark.parametrize("host", HOSTS)
def test_turn_end_frees_all_but_timed_claims_and_session_end_frees_those(world, host):
    agent = world.agent(host)
    world.cli("claim", "timed.py", "--ttl", "1h", agent=agent.name)
    agent.write("timed.py")
    agent.write("edited.py")

    agent.stop()
    status = world.status()
    assert [lease["path"] for lease in status["leases"]] == ["timed.py"]
    assert [found["status"] for found in status["agents"]] == ["idle"]

    agent.end()
    status = world.status()
    assert status["leases"] == status["agents"] == []


def test_an_edit_stretches_a_short_timed_claim_for_its_turn_only(world):
    agent = world.agent()
    world.cli("claim", "src/a.py", "--ttl", "100", agent=agent.name)
    agent.write("src/a.py")
    world.wait(100)
    assert world.holders() == {"src/a.py": agent.name}
    agent.stop()
    assert world.holders() == {}


def test_h5_a_killed_hosts_lease_is_taken_at_once(world):
    (a, process), b = hosted(world), world.agent()
    a.write("src/a.py")
    assert b.before_write("src/a.py").denial

    process.kill()
    process.wait()

    assert not b.before_write("src/a.py").denial
    assert world.holders() == {"src/a.py": b.name}


@pytest.mark.parametrize(
    "command",
    [["status"], ["agents"], ["check", "src/a.py"], ["context"], None],
    ids=str,
)
def test_a_dead_holder_is_listed_nowhere(world, command):
    a, process = hosted(world)
    world.cli("claim", "src/a.py", "--ttl", "1h", agent=a.name)
    process.kill()
    process.wait()

    shown = world.cli(*command).out if command else world.session().start().context
    assert a.name not in shown
    assert "a.py" not in shown.removeprefix("Free to edit: src/a.py")


@pytest.mark.skipif(sys.platform != "linux", reason="waits without reaping")
def test_a_zombie_host_is_dead(world):
    a, process = hosted(world)
    a.write("src/a.py")
    process.kill()
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    assert world.holders() == {}


def test_h5_an_agent_that_only_runs_shell_commands_keeps_its_file(world):
    c = world.agent()
    c.write("src/a.py")
    for _ in range(4):
        world.wait(5 * 60)
        c.send("PreToolUse-Bash")
    assert c.name in world.agent().before_write("src/a.py").denial


@pytest.mark.parametrize(("finished", "seconds"), [(False, 120), (True, 900)], ids=["h16", "turn"])
def test_a_lease_that_was_never_released_can_be_taken_once_it_expires(world, finished, seconds):
    (a, _), b = hosted(world), world.agent()
    (a.write if finished else a.before_write)("src/a.py")
    b.read("src/a.py")

    world.wait(seconds - 60)
    assert b.before_write("src/a.py").denial
    world.wait(60)
    assert not b.before_write("src/a.py").denial
    assert world.holders() == {"src/a.py": b.name}


def test_h16_a_cancelled_edit_is_not_kept_alive_by_other_work(world):
    a = world.agent()
    a.before_write("src/a.py")
    for _ in range(2):
        world.wait(60)
        a.send("PreToolUse-Bash", tool_input={"command": "ls"})
    assert world.holders() == {}


def test_silence_ends_an_agent_unless_a_process_of_its_own_is_alive(world):
    own, _ = hosted(world)
    child = own.subagent()
    unseen = world.agent()
    shared = world.agent("opencode", extra={"pid": world.host_process().pid})
    pair = world.host_process()
    twins = [world.agent(env={"CLAUDE_PID": pair.pid}) for _ in range(2)]

    world.wait(29 * 60)
    assert world.live_names() == {a.name for a in (own, child, unseen, shared, *twins)}
    world.wait(2 * 60)
    assert world.live_names() == {own.name}

    assert f"You are {unseen.name}, in project" in unseen.prompt().context
    shared.after_write("after-a-long-command.py")
    assert world.live_names() == {own.name, unseen.name, shared.name}


def test_a_process_that_cannot_be_seen_from_here_is_not_taken_for_dead(world):
    a, process = hosted(world)
    world.sql("UPDATE agents SET process = process || ' in a container'")
    process.kill()
    process.wait()
    assert world.live_names() == {a.name}

    world.wait(31 * 60)
    assert world.status(env={"CODEX_SANDBOX": "1"})["agents"]
    assert world.live_names() == set()


def test_a_session_ends_even_if_its_worktree_is_gone(world):
    agent = world.agent(cwd=world.new_worktree())
    agent.write("x.py")
    shutil.rmtree(agent.cwd)
    agent.end()
    assert world.live_names() == set()
    assert world.faults() == []
