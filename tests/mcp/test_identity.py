"""The hook and the server must know a session as one agent."""

import pytest


def announce(session, call_id):
    fields = {"tool_name": "mcp__apiary__whoami", "tool_use_id": call_id}
    session.send("PreToolUse-mcp__probe__ping", **fields)
    return {"claudecode/toolUseId": call_id}


def test_b6_a_file_claimed_through_mcp_may_be_edited_by_that_agent_alone(world, under_me):
    agent, peer = world.agent(env=under_me), world.agent("gemini")
    world.mcp().call("claim_files", paths=["src/a.py"])
    assert world.holders() == {"src/a.py": agent.name}
    assert agent.name in peer.before_write("src/a.py").denial
    assert not agent.before_write("src/a.py").denial


def test_after_clear_the_same_server_speaks_for_the_new_session(world, under_me):
    old = world.agent(env=under_me)
    server = world.mcp(env={"CLAUDE_CODE_SESSION_ID": old.id})
    assert server.name() == (name := old.name)
    old.send("SessionEnd-clear")
    new = world.session(env=under_me)
    new.send("SessionStart-clear")
    assert server.name() == new.name == name


def test_subagents_that_share_a_server_are_told_apart_by_their_calls(world, under_me):
    parent = world.agent(env=under_me)
    family = [parent, parent.subagent(), parent.subagent()]
    world.agent(env={"CLAUDE_PID": world.host_process().pid})  # another session in this folder
    server = world.mcp()
    calls = [announce(member, f"toolu_{number}") for number, member in enumerate(family)]
    assert [server.name(meta=meta) for meta in calls] == [member.name for member in family]


def test_hosts_that_name_the_session_in_each_call(world):
    codex, droid, one, two = map(world.agent, ("codex", "droid", "opencode", "opencode"))
    child = codex.subagent()
    server = world.mcp()
    assert server.name(meta={"sessionId": codex.id, "threadId": codex.id}) == codex.name
    assert (
        server.name(meta={"sessionId": codex.id, "threadId": child.extra["agent_id"]}) == child.name
    )
    assert server.name(meta={"assemblySessionId": droid.id}) == droid.name
    assert server.name(meta={"ai.opencode/sessionID": one.id}) == one.name
    assert server.name(_opencode_session=two.id) == two.name

    early = server.name(meta={"sessionId": "hooks-come-later"})
    assert world.agent("codex", session="hooks-come-later").name == early


def test_cursor_is_known_by_the_hook_before_the_call_and_a_tie_is_not_guessed(world):
    one, two = world.agent("cursor"), world.agent("cursor")
    server = world.mcp(cwd=world.home)
    call = {"tool_name": "MCP:claim_files", "tool_input": {"paths": ["a.py"]}}
    for agent in (one, two):
        agent.send("preToolUse-MCP_ping", **call)
    assert "could be" in server.call("claim_files", paths=["a.py"], fails=True).text

    one.stop()
    server.call("claim_files", paths=["a.py"])
    assert world.holders() == {"a.py": two.name}


def test_a_host_without_hooks_registers_hears_mentions_and_gets_its_name_back(world):
    server = world.mcp()
    assert "You are BOB" in server.call("register", preferred_name="bob").text
    server.call("claim_files", paths=["a.py"])
    world.cli("say", "@bob tests are red", agent="ada")
    assert "tests are red" in server.call("task_list").text
    assert "tests are red" not in server.call("task_list").text
    assert "BOB is taken" in world.mcp().call("register", preferred_name="bob", fails=True).text

    server.close()
    assert world.holders() == {}
    assert "You are BOB" in world.mcp().call("register", preferred_name="Bob").text


def test_a_preferred_name_holds_at_every_door_and_the_old_one_still_reaches(world, under_me):
    agent, peer = world.agent(env=under_me), world.agent("gemini")
    old = agent.name
    world.cli("say", "before", "--to", old, agent="ada")
    server = world.mcp()
    server.call("register", preferred_name="Queen")
    world.cli("say", "after", "--to", old, agent="ada")

    assert world.cli("whoami", env={"CLAUDE_CODE_SESSION_ID": agent.id}).out == "QUEEN\n"
    told = agent.prompt().context
    for expected in ("You are QUEEN", 'to you: "before"', 'to you: "after"'):
        assert expected in told
    assert f"{old} is now QUEEN" in peer.prompt().context
    for name in ("HUMAN", "another", peer.name):
        server.call("register", preferred_name=name, fails=True)
    assert server.name() == "QUEEN"


@pytest.mark.parametrize("tool", ["restore", "commit", "adopt"])
def test_the_guards_tools_are_confined_to_the_callers_checkout(world, under_me, tool):
    other = world.new_repo("other")
    agent = world.agent(env=under_me)
    agent.create(other / "src/a.py", "theirs\n")
    agent.send("PreToolUse-mcp__probe__ping", tool_name=f"mcp__apiary__{tool}", cwd=str(other))
    arguments = {"paths": [str(other / "src/a.py")]} | (
        {"message": "x"} if tool == "commit" else {}
    )
    assert "Run this there" in world.mcp().call(tool, fails=True, **arguments).text
