"""The hook stores an edit before it answers, and tells what came up meanwhile."""

import sqlite3
from contextlib import closing, contextmanager

import pytest

from apiary_hooks.journal import snapshots
from tests.support import daemons
from tests.support.world import posix_only

pytestmark = posix_only


@contextmanager
def write_lock(world):
    with closing(sqlite3.connect(world.store, isolation_level=None)) as frozen:
        frozen.execute("BEGIN IMMEDIATE")
        yield


def recorded(world):
    return world.sql("SELECT path FROM steps WHERE grade = 'observed'")


def edit_under_way(world, host="claude"):
    agent = world.agent(host)
    assert agent.before_write("a.txt").is_silent
    (world.repo / "a.txt").write_text("The agent's")
    return agent


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_an_edit_is_stored_by_the_time_that_it_is_answered(world, host):
    agent = edit_under_way(world, host)
    assert agent.after_write("a.txt").is_silent
    daemons.end_all(world.home)
    assert recorded(world) == [("a.txt",)]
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


def test_an_agent_that_waits_is_told_once_its_file_is_free(world):
    world.cli("claim", "theirs.txt", agent="ada")
    agent = edit_under_way(world)
    assert agent.before_write("theirs.txt").denial
    assert agent.after_write("a.txt").is_silent
    agent.before_write("a.txt")
    world.cli("release", "theirs.txt", agent="ada")
    assert "theirs.txt" in agent.after_write("a.txt").context


def test_undoing_a_peers_work_is_told_right_after_the_edit(world):
    world.env["APIARY_ENFORCEMENT"] = "nag"
    agent, peer = world.agent(), world.agent()
    peer.create("a.txt", "The peer's\n")
    peer.stop()
    assert peer.name in agent.create("a.txt", "The agent's\n").context


def test_an_edit_that_cannot_be_stored_at_once_is_told_of_and_still_gets_its_author(world):
    agent = edit_under_way(world)
    (world.repo / "a.txt").write_text("hello\n")
    with write_lock(world):
        assert "systemMessage" in agent.after_write("a.txt").raw
    world.until(lambda: recorded(world))
    assert world.cli("changes", "--json").json[0]["agents"] == [agent.name]


def test_a_file_too_large_to_keep_is_told_right_after_the_edit(world):
    agent = edit_under_way(world)
    (world.repo / "a.txt").write_bytes(b"x" * (snapshots.MAX_FILE + 1))
    assert "a.txt" in agent.after_write("a.txt").raw["systemMessage"]


def test_what_a_write_replaces_is_kept_even_if_the_store_was_locked_before_it(world):
    agent, file = world.agent(), world.repo / "notes.txt"
    file.write_text("The person's")
    with write_lock(world):
        agent.before_write("notes.txt")
    file.write_text("The agent's")
    agent.after_write("notes.txt")
    world.person("restore", "--version", "1")
    assert file.read_text() == "The person's"


def test_the_person_is_told_if_what_a_write_replaces_cannot_be_kept(world):
    agent = world.agent()
    world.store.with_name("watches").touch()
    assert "not fully guarded" in agent.before_write("a.txt").raw["systemMessage"]
