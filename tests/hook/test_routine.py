"""A resident answers after a routine edit before it records it. Nothing goes untold for that."""

import os
import shutil
import signal
import sqlite3
from contextlib import closing, contextmanager
from queue import SimpleQueue

import psutil
import pytest

from apiary_hooks.guard import snapshots
from apiary_hooks.hook.resident import Resident
from tests.support.resident import ResidentSession, resident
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


def test_an_agent_that_waits_is_told_once_its_file_is_free(blocking):
    blocking.cli("claim", "theirs.txt", agent="ada")
    agent = edit_under_way(blocking)
    assert agent.before_write("theirs.txt").denial
    with write_lock(blocking):
        assert agent.after_write("a.txt").is_silent
    agent.before_write("a.txt")
    blocking.cli("release", "theirs.txt", agent="ada")
    assert "theirs.txt" in agent.after_write("a.txt").context


def test_undoing_a_peers_work_is_told_right_after_the_edit(world):
    agent, peer = resident(world), world.agent()
    peer.create("a.txt", "The peer's\n")
    peer.stop()
    agent.read("a.txt")
    assert peer.name in agent.create("a.txt", "The agent's\n").context


@contextmanager
def answered_but_unrecorded(world, agent):
    server = psutil.Process(agent.server.process.pid)
    with write_lock(world):
        agent.after_write("a.txt")
        server.suspend()
    try:
        yield
    finally:
        server.resume()
    world.until(lambda: ("a.txt",) in recorded(world))


def test_a_record_that_comes_after_the_turn_does_not_revive_it(world):
    agent = edit_under_way(world)
    with answered_but_unrecorded(world, agent):
        agent.stop()
    status = world.status()
    assert (status["leases"], [x["status"] for x in status["agents"]]) == ([], ["idle"])


@pytest.mark.parametrize("deed", ["rm a.txt", "echo other > a.txt"])
def test_an_edit_that_is_undone_before_its_record_can_be_restored(world, deed):
    undo_before_git_status(world, deed)
    agent = edit_under_way(world)
    agent.after_write("a.txt")
    world.until(lambda: recorded(world))
    assert "a.txt" in agent.prompt().context
    world.cli("restore", "a.txt", "--version", "1", agent=agent.name)
    assert (world.repo / "a.txt").read_text() == "The agent's"


def test_an_ignored_file_that_changes_before_its_record_is_not_kept(world):
    (world.repo / ".git" / "info" / "exclude").write_text("a.txt")
    undo_before_git_status(world, "rm a.txt")
    agent = edit_under_way(world)
    agent.after_write("a.txt")
    assert agent.server.close() == 0
    assert not (world.repo / "a.txt").exists()
    assert not recorded(world)
    assert not world.store.with_name("snapshots").exists()


def undo_before_git_status(world, deed):
    """Once, by a `git` that stands in front of the real one."""
    git = world.home / "bin" / "git"
    git.parent.mkdir()
    once = f'case "$*" in *status*a.txt*) rm "$0"; {deed};; esac'
    git.write_text(f'#!/bin/sh\n{once}\nexec {shutil.which("git")} "$@"\n')
    git.chmod(0o755)
    world.env["PATH"] = f"{git.parent}:{world.env['PATH']}"


@pytest.mark.parametrize("asking", ["SIGTERM", "SIGHUP"])
def test_a_server_that_is_asked_to_end_finishes_its_record(world, asking):
    agent = edit_under_way(world)
    with write_lock(world):
        agent.after_write("a.txt")
        agent.server.process.send_signal(signal.Signals[asking])
    assert agent.server.process.wait(timeout=30) == 0
    assert recorded(world) == [("a.txt",)]


def test_a_server_under_nohup_outlives_its_terminal(world):
    agent = edit_under_way(world)
    agent.server = world.mcp(under=["nohup"])
    agent.server.process.send_signal(signal.SIGHUP)
    assert agent.server.name() == agent.name


def test_a_resident_that_is_ending_records_before_it_answers(world, monkeypatch):
    agent, ending, answers = world.agent(), Resident(), SimpleQueue()
    agent.start()
    agent.prompt()
    monkeypatch.setenv("APIARY_HOME", str(world.store.parent))
    ending.answer("claude", "", agent.payload("PreToolUse-Write", path="a.txt"), answers.put)
    answers.get(timeout=30)
    (world.repo / "a.txt").write_text("The agent's")
    ending.finish()

    after = agent.payload("PostToolUse-Write", path="a.txt")
    ending.answer("claude", "", after, lambda _: answers.put(recorded(world)))

    assert answers.get(timeout=30) == [("a.txt",)]


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux lets kill choose a thread")
def test_a_server_ends_whichever_thread_gets_the_signal(world):
    server = edit_under_way(world).server.process
    other = next(x.id for x in psutil.Process(server.pid).threads() if x.id != server.pid)
    os.kill(other, signal.SIGTERM)
    assert server.wait(timeout=30) == 0


def test_a_record_that_fails_is_told_by_the_next_hook_of_that_session(world):
    agent = edit_under_way(world)
    sibling = ResidentSession(world, "claude", agent.server)
    with write_lock(world):
        assert agent.after_write("a.txt").is_silent
        world.until(world.faults)
    assert "systemMessage" not in sibling.before_write("a.txt").raw
    assert "a.txt was not recorded" in agent.stop().raw["systemMessage"]
    assert "systemMessage" not in agent.prompt().raw
    world.cli("adopt", "a.txt", agent=agent.name)
    assert world.cli("changes", "--json").json[0]["agents"] == [agent.name]


def test_a_file_too_large_to_keep_is_told_right_after_the_edit(world):
    agent = edit_under_way(world)
    (world.repo / "a.txt").write_bytes(b"x" * (snapshots.MAX_FILE + 1))
    assert "a.txt" in agent.after_write("a.txt").raw["systemMessage"]
