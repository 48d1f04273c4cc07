"""Idle agents are woken by the real waker, through the real MCP server."""

import shutil
import sys

import pytest

from tests.support import daemons
from tests.support.hub import Hub
from tests.support.panes import Pane, until_the_waker_has_looked
from tests.support.world import posix_only

pytestmark = posix_only


def ask(world, asker, to, words="Which port?"):
    return world.cli("say", words, "--kind=question", "--to", to, "--json", agent=asker).json


def needs(world):
    return [(x["agent"], x["kind"]) for x in world.status()["needs"]]


def test_t3_a_question_wakes_one_and_its_answer_the_other(world):
    a, b = Pane(world), Pane(world)
    b.stop()
    card = ask(world, a.name, b.name)
    a.stop()
    assert card["notes"] == []
    assert a.row()["waits_for"] == "answer"

    assert "Which port?" in b.woken().context
    world.cli("say", "6380", "--reply-to", card["id"], agent=b.name)

    assert 'reply to "Which port?"): "6380"' in a.woken().context
    assert a.row()["waits_for"] is None
    assert not [x for x in a.wakes + b.wakes if "port" in x or a.name in x or b.name in x]


def test_t3_a_file_that_comes_free_is_kept_for_an_idle_waiter_and_wakes_it(world):
    holder, waiter, late = world.agent(), Pane(world), world.agent()
    holder.before_write("a.py")
    assert "nothing can wake" not in waiter.before_write("a.py").denial
    assert waiter.stop().is_silent
    assert waiter.row()["waits_for"] == "file"

    holder.stop()

    assert f"kept for {waiter.name}" in late.before_write("a.py").denial
    assert "is free" in waiter.woken().context
    waiter.write("a.py")


def test_news_that_comes_together_makes_one_wake_and_a_remark_none(world):
    agent = Pane(world)
    agent.stop()
    world.cli("say", "@ALL lunch")
    until_the_waker_has_looked(world)
    assert agent.wakes == []

    world.person("task", "add", "Port billing", "--assign", agent.name)
    world.cli("say", f"@{agent.name} mind the tests")
    until_the_waker_has_looked(world)

    assert len(agent.wakes) == 1
    told = agent.woken().context
    assert "handed you a task" in told
    assert "mind the tests" in told


def test_two_that_keep_answering_each_other_stop_at_the_limit(world):
    a, b = Pane(world), Pane(world)
    b.stop()
    world.cli("say", "Ping", "--to", b.name, agent=a.name)
    a.stop()
    for speaker, other in [(b, a), (a, b)] * 10:
        speaker.woken()
        said = world.cli("say", "Pong", "--to", other.name, agent=speaker.name)
        ended = speaker.stop()

    assert "woken 10 times" in said.err
    assert "woken 10 times" in ended.for_person
    until_the_waker_has_looked(world)
    assert (len(a.wakes), len(b.wakes)) == (10, 10)
    assert needs(world) == [(b.name, "prompt")]

    b.prompt()
    b.stop()
    world.cli("say", "Again", "--to", b.name)
    assert "Again" in b.woken().context


def test_t3_where_no_wake_can_reach_the_sender_and_the_person_are_told(world):
    asker, sleeper = world.agent(), world.agent("gemini")
    sleeper.stop()
    (note,) = ask(world, asker.name, sleeper.name)["notes"]
    assert "cannot be woken" in note
    assert f"{sleeper.name} is idle" in asker.create("a.py", "x").for_person
    assert needs(world) == [(sleeper.name, "prompt")]

    sleeper.prompt()
    assert "nothing can wake you" in sleeper.before_write("a.py").denial
    assert "cannot be woken" in sleeper.stop().for_person
    assert needs(world) == []
    asker.stop()
    assert needs(world) == [(sleeper.name, "prompt")]


def test_wake_off_wakes_nobody_and_no_agent_turns_it_on(world):
    agent = Pane(world)
    agent.stop()
    world.person("config", "set", "wake", "off")
    world.cli("say", "Hello", "--to", agent.name)
    world.until(lambda: needs(world) == [(agent.name, "prompt")])
    assert agent.wakes == []
    world.cli("config", "set", "wake", "on", agent="ada", code=1)


def test_a_session_that_was_left_is_not_woken(world):
    left = Pane(world)
    left.stop()
    world.agent(env=left.env)  # as after resuming another in its terminal
    world.until(lambda: not left.row()["can_be_woken"])
    world.cli("say", "Hello", "--to", left.name)
    until_the_waker_has_looked(world)
    assert left.wakes == []


def test_nothing_is_left_running_once_the_host_is_killed(world):
    agent = Pane(world, env={"APIARY_DAEMON": "off"})
    assert daemons.processes_in(world.home)
    agent.process.kill()
    agent.process.wait()
    world.until(lambda: not daemons.processes_in(world.home))
    assert world.sql("SELECT status FROM agents WHERE host = 'claude'") == [("ended",)]
    assert world.faults() == []


def test_it_works_through_a_hub(world):
    hub = Hub(world)
    ada, bob = hub.member("ada"), hub.member("bob")
    asker, sleeper = Pane(ada), Pane(bob)
    sleeper.before_write("a.py")
    sleeper.stop()
    asker.shell(f"apiary say 'Which port?' --kind question --to {sleeper.name} --json")
    card = asker.result.json
    asker.stop()
    assert "Which port?" in sleeper.woken().context
    sleeper.shell(f"apiary say 6380 --reply-to {card['id']}")
    assert "6380" in asker.woken().context
    assert ada.faults() == bob.faults() == []


@pytest.mark.parametrize("status", ["idle", "busy"])
def test_t2_a_permission_prompt_shows_and_so_does_its_end(world, status):
    agent = Pane(world)
    agent.before_write("a.py")
    assert agent.send("PermissionRequest-Write", path="a.py").is_silent
    assert agent.row()["waits_for"] == "permission"
    assert needs(world) == [(agent.name, "permission")]
    assert world.cli("status").out.startswith(f"Needs you:\n  {agent.name} asks for permission")

    agent.show_status(status)  # Esc, or yes

    world.until(lambda: not agent.row()["waits_for"])
    expected = ("idle", {}) if status == "idle" else ("active", {"a.py": agent.name})
    assert (agent.row()["status"], world.holders()) == expected
    assert world.faults() == []


def test_the_desktop_is_told_once_of_an_agent_that_has_waited(world):
    (folder := world.home / "bin").mkdir()
    (folder / "notify-send").write_text(f'#!/bin/sh\necho "$@" >> {world.home}/shown\n')
    shutil.copy(folder / "notify-send", folder / "osascript")
    for program in folder.iterdir():
        program.chmod(0o755)
    world.env["PATH"] = f"{folder}:{world.env['PATH']}"
    agent, shown = Pane(world), world.home / "shown"
    ask(world, agent.name, "human", "<b>May I?</b>")
    until_the_waker_has_looked(world)
    assert not shown.exists()

    world.wait(31)

    world.until(shown.exists)
    until_the_waker_has_looked(world)
    (line,) = shown.read_text().splitlines()
    assert sys.platform != "linux" or line.endswith("asks you: &lt;b&gt;May I?&lt;/b&gt;")
    world.person("config", "set", "notifications", "off")
    world.wait(31)
    until_the_waker_has_looked(world)
    assert shown.read_text() == f"{line}\n"
