"""A resident answers after a routine edit before it records it. Nothing goes untold for that."""

import sqlite3
from contextlib import closing, contextmanager

import psutil
import pytest

from tests.support.resident import resident
from tests.support.world import posix_only

pytestmark = posix_only


@contextmanager
def write_lock(world):
    with closing(sqlite3.connect(world.store, isolation_level=None)) as frozen:
        frozen.execute("BEGIN IMMEDIATE")
        yield


def recorded(world):
    return world.sql("SELECT path FROM versions WHERE grade = 'observed'")


def edit_under_way(world, host="claude"):
    agent = resident(world, host)
    agent.prompt()
    assert agent.before_write("a.txt").is_silent
    (world.repo / "a.txt").write_text("The agent's")
    return agent


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_the_answer_does_not_wait_for_the_record(world, host):
    agent = edit_under_way(world, host)
    with write_lock(world):
        assert agent.after_write("a.txt").is_silent
    world.until(lambda: recorded(world) == [("a.txt",)])
    assert world.sql("SELECT path, term FROM leases") == [("a.txt", "turn")]


def a_card(world, agent):
    world.cli("say", "Mind the index", "--to", agent.name, agent="ada")
    return "Mind the index"


def a_memory(world, _):
    world.person("memory", "add", "Keep it sorted", "--path", "*.txt")
    return "Keep it sorted"


def a_new_holder(world, _):
    world.person("release", "--force", "a.txt")
    world.sql("DELETE FROM notices")
    world.cli("claim", "a.txt", agent="ada")
    return "ADA"


def a_lost_lease(world, _):
    world.sql("DELETE FROM leases")
    return "a.txt"


def a_waiting_peer(world, _):
    peer = world.agent(env={"APIARY_ENFORCEMENT": "block"})
    assert peer.before_write("a.txt").denial
    return peer.name


def a_lease_in_another_worktree(world, _):
    world.cli("claim", "a.txt", agent="ada", cwd=world.new_worktree())
    return "ADA"


@pytest.mark.parametrize(
    "meanwhile",
    [a_card, a_memory, a_new_holder, a_lost_lease, a_waiting_peer, a_lease_in_another_worktree],
)
def test_what_comes_up_during_an_edit_is_told_right_after_it(world, meanwhile):
    agent = edit_under_way(world, "codex")  # whose process is not this one, so a person can act
    expected = meanwhile(world, agent)
    assert expected in agent.after_write("a.txt").context


def test_undoing_a_peers_work_is_told_right_after_the_edit(world):
    agent, peer = resident(world), world.agent()
    peer.create("a.txt", "The peer's\n")
    peer.stop()
    agent.read("a.txt")
    assert peer.name in agent.create("a.txt", "The agent's\n").context


def test_a_record_that_comes_after_the_turn_does_not_revive_it(world):
    agent = edit_under_way(world)
    server = psutil.Process(agent.server.process.pid)
    with write_lock(world):
        agent.after_write("a.txt")
        server.suspend()
    try:
        agent.stop()
    finally:
        server.resume()
    world.until(lambda: recorded(world) == [("a.txt",)])
    status = world.status()
    assert (status["leases"], [x["status"] for x in status["agents"]]) == ([], ["idle"])


def test_a_record_that_fails_is_told_with_the_next_answer(world):
    agent = edit_under_way(world)
    with write_lock(world):
        assert agent.after_write("a.txt").is_silent
        world.until(world.faults)
    told = [agent.before_write("a.txt").raw.get("systemMessage", "") for _ in range(3)]
    assert ["locked" in message for message in told] == [True, False, False]
