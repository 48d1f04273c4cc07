"""Names, and the first briefing."""

import json

import pytest

from apiary_hooks import names
from apiary_hooks.db.store import Store
from apiary_hooks.team import agents, presence, projects
from apiary_hooks.workspace import checkout
from tests.support.sessions import HOSTS, Answer

FULL = "in project"


@pytest.mark.parametrize("host", HOSTS)
def test_every_host_is_briefed_once_by_its_first_prompt(world, host):
    peer = world.agent()
    session = world.session(host)
    told = session.start().context + session.prompt().context
    assert told.count(f"You are {session.name}, {FULL}") == 1
    assert f"{peer.name} (claude, active)" in told


def test_a_start_that_is_announced_twice_is_briefed_once(world):
    session = world.session()
    assert FULL in session.start().context
    session.prompt()
    assert session.start().context == f"<apiary>You are {session.name}.</apiary>"
    assert FULL in session.send("SessionStart-resume").context


def test_h8_a_name_survives_compaction_and_resume(world):
    agent = world.agent()
    name = agent.name
    assert f"You are {name}, {FULL}" in agent.send("SessionStart-compact").context
    agent.end()
    assert f"You are {name}, {FULL}" in agent.send("SessionStart-resume").context
    assert world.live_names() == {name}


def test_h8_names_never_run_out_and_only_live_agents_are_listed(world):
    stayer = world.agent()
    with Store(durable=False) as store, store.write() as tx:
        place = projects.locate(tx, checkout.around(str(world.repo)))
        for number in range(500):
            presence.end(tx, agents.register(tx, place, "claude", str(number)), agents.SAID_SO)
    latecomer = world.agent()

    everyone = [agent["name"] for agent in world.cli("agents", "--all", "--json").json]
    assert len(set(everyone)) == 502
    assert world.live_names() == {stayer.name, latecomer.name}
    assert stayer.prompt().context.count("claude") == 1


def test_the_pool_holds_a_few_hundred_distinct_names_and_no_reserved_one():
    pool = names.pool()
    assert len(set(pool)) == len(pool) >= 300
    assert all(names.check(name) == name for name in pool)
    assert not {names.PERSON, names.SCRIPT, names.EVERYONE} & set(pool)


@pytest.mark.parametrize("host", HOSTS)
def test_h9_a_first_event_that_is_a_tool_call_registers_and_briefs(world, host):
    session = world.session(host)
    told = session.before_write("src/a.py").context + session.after_write("src/a.py").context
    assert told.count(f"You are {session.name}, {FULL}") == 1


def test_h9_repeated_ends_and_late_events_leave_no_ghost(world):
    agent = world.agent("gemini")
    agent.before_write("src/a.py")
    for _ in range(3):
        agent.end()
    assert agent.after_write("src/a.py").is_silent
    agent.stop()
    world.session("gemini").end()

    status = world.status()
    assert status["agents"] == status["leases"] == []
    assert world.faults() == []


def test_claudes_compaction_helper_is_no_agent(world):
    agent = world.agent()
    agent.send("SubagentStop-compaction")
    assert world.sql("SELECT status FROM agents") == [("active",)]


def test_a_denied_first_event_leaves_the_briefing_for_the_next(world):
    world.agent().write("src/a.py")
    session = world.session()
    assert session.before_write("src/a.py").denial
    assert FULL in session.send("PostToolUse-Read").context


@pytest.mark.parametrize("dropping", ["SessionStart-clear", "PreCompress-manual"])
def test_a_briefing_that_gemini_would_drop_comes_at_the_next_event_that_works(world, dropping):
    agent = world.agent("gemini")
    assert agent.send(dropping).is_silent
    assert agent.send("AfterTool-read_file-error").is_silent
    assert FULL in agent.prompt().context
    agent.send("PreCompress-auto")
    assert FULL not in agent.prompt().context


def test_h10_cursor_running_claudes_entry_too_is_one_agent_with_one_briefing(world):
    world.agent().write("src/a.py")
    cursor = world.session("cursor")

    told = [cursor.send("sessionStart", entry=entry).context for entry in ("claude", "cursor")]
    assert [FULL in text for text in told] == [True, False]

    windows = cursor.payload("preToolUse-Write", path="src/a.py", cwd="")
    for entry in ("claude", "cursor"):
        raw = json.dumps(windows).encode("utf-8-sig")
        answer = world.hook(entry, "PreToolUse", payload=raw, cwd=world.home)
        assert answer.raw["permission"] == "deny"
    assert sorted(agent["host"] for agent in world.status()["agents"]) == ["claude", "cursor"]


def test_h10_copilot_running_claudes_entry_too_is_one_agent_with_one_briefing(world):
    world.agent().write("src/a.py")
    copilot = world.session("copilot")

    told = [copilot.start(), copilot.send("claude-format-SessionStart-new", entry="claude")]
    told += [copilot.send("claude-format-UserPromptSubmit", entry="claude"), copilot.prompt()]
    assert [answer.context.count("You are") for answer in told] == [1, 0, 1, 0]

    answer = copilot.send("claude-format-PreToolUse-Edit", entry="claude", path="src/a.py")
    assert answer.raw["permissionDecision"] == "deny"
    assert sorted(agent["host"] for agent in world.status()["agents"]) == ["claude", "copilot"]


def test_claude_started_from_copilots_shell_is_still_claude(world):
    session = world.session()
    session.env = {"COPILOT_CLI": "1", "CLAUDE_CODE_SESSION_ID": session.id}
    assert FULL in Answer(session.start(timestamp="now").raw, "claude").context


def test_hooks_ignore_apiary_agent(world):
    assert world.agent(env={"APIARY_AGENT": "ADA"}).name != "ADA"


def test_an_agent_stays_in_its_project_until_it_is_resumed_in_another(world):
    agent, other = world.agent(), world.new_repo("other")
    agent.prompt(cwd=str(other))
    assert world.live_names() == {agent.name}
    assert 'project "other"' in agent.send("SessionStart-resume", cwd=str(other)).context
    assert world.live_names() == set()


def test_a_start_between_two_entries_prompts_leaves_the_briefing_as_the_only_answer(world):
    session = world.session("copilot")
    assert ", in project" in session.prompt().context
    assert session.start().is_silent
    assert session.send("claude-format-UserPromptSubmit", entry="claude").is_silent
