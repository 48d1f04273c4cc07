"""The three levels, and what follows a tool."""

import pytest

from tests.support.sessions import HOSTS


@pytest.mark.parametrize("host", HOSTS)
def test_at_nag_the_write_goes_through_and_both_are_told(world, host):
    world.env["APIARY_ENFORCEMENT"] = "nag"
    holder, writer = world.agent(host), world.agent(host)
    holder.write("src/a.py")

    assert f"src/a.py is held by {holder.name}" in writer.write("src/a.py").context
    assert f"{writer.name} ({host}) wrote src/a.py" in holder.after_write("src/a.py").context
    assert holder.write("other.py").is_silent
    assert world.holders()["src/a.py"] == holder.name


def test_at_nag_a_host_that_can_be_warned_beforehand_is(world):
    world.env["APIARY_ENFORCEMENT"] = "nag"
    holder, writer = world.agent(), world.agent()
    holder.write("src/a.py")
    assert f"held by {holder.name}" in writer.before_write("src/a.py").context


def test_at_off_agents_are_briefed_and_nothing_is_leased(world):
    world.cli("config", "set", "enforcement", "off")
    a, b = world.session(), world.agent()
    assert b.name in a.start().context
    assert a.write("src/a.py").is_silent
    assert b.write("src/a.py").is_silent
    assert world.holders() == {}


def test_a_write_that_no_hook_announced_is_warned_of_and_leased(world):
    agent = world.agent()
    assert "without a lease" in agent.after_write("src/a.py").context
    assert world.holders() == {"src/a.py": agent.name}


@pytest.mark.parametrize(
    ("host", "failure"),
    [
        ("gemini", "AfterTool-replace-error"),
        ("cursor", "postToolUseFailure-Write"),
        ("copilot", "postToolUseFailure-create"),
    ],
)
def test_a_failed_edit_frees_its_file_unless_an_earlier_one_finished(world, host, failure):
    agent = world.agent(host)
    agent.write("kept.py")
    for file in ("kept.py", "failed.py"):
        agent.before_write(file)
        agent.send(failure, path=file)
    assert world.holders() == {"kept.py": agent.name}


@pytest.mark.parametrize("host", HOSTS)
def test_a_quiet_prompt_is_one_short_line_and_a_quiet_tool_call_is_nothing(world, host):
    world.agent().write("theirs.py")
    agent = world.agent(host)

    assert agent.before_write("src/a.py").raw == ({} if host == "cursor" else None)
    assert agent.after_write("src/a.py").is_silent
    assert agent.stop().is_silent
    assert agent.prompt().context == f"<apiary>You are {agent.name}.</apiary>"
