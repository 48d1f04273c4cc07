"""`apiary whoami`, and who counts as the person."""

import json
import shlex
import sys

import pytest

from tests.support.world import posix_only, terminal

VARIABLES = {
    "claude": "CLAUDE_CODE_SESSION_ID",
    "codex": "CODEX_SESSION_ID",
    "cursor": "CURSOR_CONVERSATION_ID",
    "copilot": "COPILOT_AGENT_SESSION_ID",
    "opencode": "OPENCODE_SESSION_ID",
}


def shell_of(session):
    return {VARIABLES[session.host]: session.id}


def whoami(world, env, **options):
    done = world.cli("whoami", env=env, **options)
    return done.out.strip() or done.err


def host(world, program, *commands):
    """A command line for a process called `program` that runs these commands, as a host does."""
    script = world.home / program
    script.write_text("import os, sys\nfor command in sys.argv[1:]: os.system(command)\n")
    return shlex.join([sys.executable, str(script), *commands])


def starting(session):
    payload = shlex.quote(json.dumps(session.payload("SessionStart-startup")))
    return f"printf %s {payload} | apiary-hook {session.host} >/dev/null"


@pytest.mark.parametrize("name", VARIABLES)
def test_a_host_that_names_its_session(world, name):
    world.agent(name)
    agent = world.agent(name)
    assert world.cli("whoami", "--json", env=shell_of(agent)).json["name"] == agent.name


@posix_only
@pytest.mark.parametrize("name", ["gemini", "droid"])
def test_a_host_that_is_known_by_its_process(world, name):
    world.agent(name)
    session = world.session(name)
    done = world.run(["sh", "-c", host(world, name, starting(session), "apiary whoami")])
    assert done.out.strip() == session.name


def test_it_never_guesses(world):
    world.agent()
    assert "Cannot tell" in whoami(world, {}, code=1)
    assert "no session matches" in whoami(world, {"CLAUDECODE": "1"}, code=1)
    assert "no hook has registered" in whoami(world, {"CLAUDE_CODE_SESSION_ID": "x"}, code=1)
    assert "could be" in whoami(
        world, shell_of(world.agent()) | shell_of(world.agent("codex")), code=1
    )


@posix_only
def test_two_sessions_of_one_process_cannot_be_told_apart(world):
    starts = [starting(world.session("gemini")) for _ in range(2)]
    done = world.run(["sh", "-c", host(world, "gemini", *starts, "apiary whoami")])
    assert (done.out, "could be" in done.err) == ("", True)


@pytest.mark.parametrize(("outside", "inside"), [("claude", "codex"), ("codex", "claude")])
def test_h13_a_host_started_from_an_agents_shell_is_its_own_agent(world, outside, inside):
    outer = world.agent(outside)
    inner = world.agent(inside, env=shell_of(outer))

    assert world.live_names() == {outer.name, inner.name}
    assert whoami(world, shell_of(outer) | shell_of(inner)) == inner.name
    assert whoami(world, shell_of(outer)) == outer.name


@posix_only
def test_h13_an_inner_host_that_names_no_session(world):
    outer, inner = world.agent(), world.session("gemini")
    command = host(world, "gemini", starting(inner), "apiary whoami")
    assert world.run(["sh", "-c", command], env=shell_of(outer)).out.strip() == inner.name


@posix_only
def test_h13_an_inner_host_without_hooks_is_not_taken_for_the_outer(world):
    outer = world.session()
    command = host(world, "claude", starting(outer), host(world, "gemini", "apiary whoami"))
    done = world.run(["sh", "-c", command], env=shell_of(outer))
    assert (done.out, "no hook has registered this Gemini CLI" in done.err) == ("", True)


def test_a_codex_subagent_has_a_thread_of_its_own(world):
    parent = world.agent("codex")
    child = parent.subagent()
    assert whoami(world, shell_of(parent) | {"CODEX_THREAD_ID": parent.id}) == parent.name
    assert (
        whoami(world, shell_of(parent) | {"CODEX_THREAD_ID": child.extra["agent_id"]}) == child.name
    )


def test_a_claude_subagent_is_known_by_the_command_it_was_about_to_run(world):
    parent = world.agent()
    one, two = parent.subagent(), parent.subagent()
    call = {"tool_input": {"command": "apiary whoami"}}
    assert "share this shell" in whoami(world, shell_of(parent), code=1)

    for agent in (one, parent, two):
        agent.send("PreToolUse-Bash", **call)
        assert whoami(world, shell_of(parent)) == agent.name
        agent.send("PostToolUse-Bash", **call)

    one.send("PreToolUse-Bash", **call)
    two.send("PreToolUse-Bash", tool_input={"command": "./might-call-it.sh"})
    assert "share this shell" in whoami(world, shell_of(parent), code=1)


def test_h14_in_a_sandbox_whoami_answers_and_claim_names_the_remedy(world):
    agent = world.agent("codex")
    with world.read_only_home() as confined:
        who = world.run([*confined, "apiary", "whoami"], env=shell_of(agent))
        claim = world.run([*confined, "apiary", "claim", "src/a.py"], env=shell_of(agent))

    assert who.out.strip() == agent.name
    assert (claim.code, "writable_roots" in claim.err) == (1, True)
    assert list(world.home.parent.rglob("*.db")) == [world.store]


def test_in_a_sandbox_the_guards_commands_name_the_remedy(world):
    agent = world.agent()
    agent.edit("src/a.py", "1", "2")
    agent.send("PreToolUse-Bash", tool_input={"command": "apiary commit -m x > out.txt"})
    with world.read_only_home() as confined:
        done = world.run([*confined, "apiary", "commit", "-m", "x"], env=shell_of(agent))
    assert (done.code, "In a sandbox" in done.err, "Traceback" in done.err) == (1, True, False)


def test_the_hook_and_the_shell_are_one_identity(world):
    agent = world.agent()
    world.cli("claim", "src/", env=shell_of(agent))
    assert agent.before_write("src/a.py").is_silent


def test_apiary_agent_registers_a_name_but_not_a_reserved_one(world):
    assert whoami(world, {"APIARY_AGENT": "ada"}) == "ADA"
    assert world.live_names() == {"ADA"}
    assert "No agent can be called HUMAN" in whoami(world, {"APIARY_AGENT": "Human"}, code=1)
    assert "is not a name" in whoami(world, {"APIARY_AGENT": "<b>"}, code=1)


def test_the_person_has_a_terminal_and_no_hosts_marker(world):
    assert world.person("whoami").out.strip() == "HUMAN"
    assert "no terminal" in world.cli("memory", "add", "x", code=1).err
    for marker in ("APIARY_AGENT", "CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI", "OPENCODE"):
        assert (
            f"{marker} is set" in world.person("memory", "add", "x", env={marker: "1"}, code=1).err
        )


@posix_only
def test_a_terminal_under_an_agents_host_is_not_the_person(world):
    session = world.session("droid")
    with terminal() as (_, keyboard):
        command = host(world, "droid", starting(session), "apiary memory add x")
        done = world.run(["sh", "-c", command], stdin=keyboard)
    assert f"it runs under {session.name}'s host" in done.err
    assert world.sql("SELECT * FROM memories") == []
