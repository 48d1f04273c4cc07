"""The resident lane: hooks that are answered by a process which the host keeps."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing

import psutil
import pytest

from tests.support.resident import ResidentSession, resident
from tests.support.world import ROOT, posix_only

pytestmark = posix_only


def own_copy_of_the_package(world):
    """Returns the file in it that words a denial."""
    copy = world.home / "site"
    for name in ("apiary_hooks", "assets", "dialects", "store"):
        shutil.copytree(ROOT / name, copy / name)
    world.env["PYTHONPATH"] = str(copy)
    return copy / "apiary_hooks" / "team" / "wording.py"


def upgrade(wording):
    wording.write_text(wording.read_text("utf-8").replace("deliberately", "anew"), "utf-8")
    (wording.parents[1] / "__init__.py").touch()


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_it_leases_denies_and_tells_subagents_apart(world, host):
    agent = resident(world, host)
    world.cli("claim", "theirs.txt", agent="ada")
    assert "held by ADA" in agent.before_write("theirs.txt").denial
    one, two = (
        ResidentSession(world, host, agent.server, session=agent.id, extra={"agent_id": x})
        for x in ("one", "two")
    )
    one.write("own.txt")
    assert f"held by {one.name}" in two.before_write("own.txt").denial
    assert len({agent.name, one.name, two.name}) == 3
    assert world.faults() == []


def test_an_edit_is_on_record_before_the_next_call_is_judged(world):
    agent = resident(world)
    other = ResidentSession(world, "claude", agent.server)
    agent.edit("src/a.py", "1", "2")
    assert agent.name in other.send("PreToolUse-Bash", tool_input={"command": "git stash"}).denial


def test_what_a_write_replaces_is_kept_even_if_the_store_was_locked_before_it(world):
    agent, file = resident(world), world.repo / "notes.txt"
    agent.before_write("first.txt")
    file.write_text("The person's")
    with closing(sqlite3.connect(world.store, isolation_level=None)) as frozen:
        frozen.execute("BEGIN IMMEDIATE")
        agent.before_write("notes.txt")
    file.write_text("The agent's")
    agent.after_write("notes.txt")
    agent.before_write("notes.txt")
    world.person("restore", "--version", "1")
    assert file.read_text() == "The person's"


def test_the_person_is_told_if_what_a_write_replaces_cannot_be_kept(world):
    agent = resident(world)
    world.store.with_name("watches").touch()
    assert "not fully guarded" in agent.before_write("a.txt").raw["systemMessage"]


@pytest.mark.parametrize(
    ("host", "mark"), [("claude", "claudecode/toolUseId"), ("codex", "callId")]
)
def test_a_model_cannot_forge_an_event(world, host, mark):
    agent = resident(world, host)
    agent.before_write("a.txt")
    server, forged = agent.server, agent.last | {"session_id": "forged"}
    assert "apiary_hook" not in json.dumps(server.ask("tools/list"))
    assert "no tool" in server.refusal("apiary_hook", meta={mark: "1"}, **forged)
    for key in ("", "guess", None):
        server.refusal("apiary_hook", **forged | {"apiary_key": key})
    assert world.live_names() == {agent.name}


def test_the_prompt_hook_tells_the_person_of_a_dead_server(world):
    agent = resident(world)
    assert "systemMessage" not in agent.prompt().raw
    agent.server.process.kill()
    agent.server.process.wait()
    assert "are not guarded" in agent.prompt().raw["systemMessage"]
    assert "systemMessage" not in agent.prompt().raw

    again = world.mcp()
    assert "systemMessage" not in agent.prompt().raw
    again.close()
    assert "are not guarded" in agent.prompt().raw["systemMessage"]


def test_a_server_that_is_restarted_and_lost_between_two_prompts_is_told_of(world):
    agent = resident(world)
    agent.server.close()
    assert "are not guarded" in agent.prompt().raw["systemMessage"]
    world.mcp().close()
    assert "are not guarded" in agent.prompt().raw["systemMessage"]
    assert "systemMessage" not in agent.prompt().raw


def test_an_agent_is_not_sent_to_restore_over_its_own_unguarded_edit(world):
    agent = resident(world)
    agent.before_write("a.txt")
    (world.repo / "a.txt").write_text("The first draft\n")
    agent.after_write("a.txt")
    agent.server.close()
    (world.repo / "a.txt").write_text("Something else entirely\n")
    assert "ask before you redo it" in agent.prompt().context


def test_installing_the_lane_tells_of_its_gap(world):
    assert "unguarded" not in world.cli("install", "--yes", "--host", "claude").out
    assert "unguarded" in world.cli("install", "--yes", "--resident", "--host", "claude").out


def test_the_prompt_hook_tells_the_person_of_a_stopped_server(world):
    agent = resident(world)
    server = psutil.Process(agent.server.process.pid)
    server.suspend()
    try:
        assert "are not guarded" in agent.prompt().raw["systemMessage"]
    finally:
        server.resume()
    assert "systemMessage" not in agent.prompt().raw


def test_a_server_that_met_a_read_only_store_guards_once_that_is_put_right(world):
    if not shutil.which("unshare") or world.run(["unshare", "-rm", "true"]).code:
        pytest.skip("needs a mount namespace")
    world.cli("claim", "a.txt", agent="ada")
    agent = resident(world)  # its hook leaves the log, without which the store would not open
    confine = 'mount --bind -o ro ~/.apiary ~/.apiary && exec "$@"'
    agent.server = world.mcp(under=["unshare", "-rm", "sh", "-c", confine, "sh"])
    assert "read-only" in agent.before_write("a.txt").raw["systemMessage"].lower()
    enter = ["nsenter", "-U", "-m", "--preserve-credentials", "-t", agent.server.process.pid]
    assert world.run([*enter, "mount", "-o", "remount,bind,rw", world.store.parent]).code == 0
    assert "held by ADA" in agent.before_write("a.txt").denial


def test_after_an_upgrade_the_new_release_answers(world):
    wording = own_copy_of_the_package(world)
    agent = resident(world)
    world.cli("claim", "a.txt", agent="ada")
    assert "deliberately" in agent.before_write("a.txt").denial
    upgrade(wording)
    assert "anew" in agent.before_write("a.txt").denial
    assert agent.server.name() == agent.name


def test_the_person_is_told_if_the_server_cannot_start_the_new_release(world):
    wording = own_copy_of_the_package(world)
    agent = resident(world)
    agent.before_write("a.txt")
    del world.env["PYTHONPATH"]  # the new release is elsewhere, and spawned hooks find it
    (wording.parents[1] / "hook" / "main.py").unlink()
    upgrade(wording)
    assert agent.before_write("a.txt").raw == {}
    assert "are not guarded" in agent.prompt().raw["systemMessage"]


def test_it_stands_aside_for_a_locked_store_and_follows_a_replaced_one(world):
    agent = resident(world)
    agent.write("a.txt")
    with closing(sqlite3.connect(world.store, isolation_level=None)) as frozen:
        frozen.execute("BEGIN IMMEDIATE")
        assert "locked" in agent.before_write("b.txt").raw["systemMessage"]
    agent.write("b.txt")
    for file in world.store.parent.glob("apiary.db*"):
        file.unlink()
    world.cli("claim", "a.txt", agent="ada")
    assert "held by ADA" in agent.before_write("a.txt").denial


def test_the_lane_is_kept_until_told_and_uninstalls_cleanly(world):
    config = world.home / ".claude" / "settings.json"
    world.cli("install", "--yes", "--host", "claude")
    spawned = config.read_text()
    world.cli("install", "--yes", "--host", "claude", "--resident")
    assert world.cli("install", "--host", "claude", "--json").json[0]["result"] == "unchanged"
    assert "incomplete" not in world.cli("doctor").out
    world.cli("install", "--yes", "--host", "claude", "--no-resident")
    assert config.read_text() == spawned
    world.cli("install", "--yes", "--host", "claude", "--resident")
    world.cli("uninstall", "--yes")
    assert not config.exists()


def test_a_plugins_child_answers_by_line_and_leaves_after_an_upgrade(world):
    wording = own_copy_of_the_package(world)
    world.cli("claim", "a.txt", agent="ada")
    payload = world.session("opencode").payload("tool.execute.before-write", path="a.txt")
    asked = json.dumps({"id": 7, "event": "tool.execute.before", "payload": payload})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["apiary-hook", "opencode", "--serve"], env=world.env, **pipes) as child:
        print(asked, file=child.stdin, flush=True)
        assert "held by ADA" in json.loads(child.stdout.readline())["answer"]["deny"]
        upgrade(wording)
        print(asked, file=child.stdin, flush=True)
        assert child.stdout.read() == ""


def test_the_sdk_is_started_only_for_a_tool_and_again_if_it_dies(world):
    first = world.mcp()
    listed = first.ask("tools/list")
    server = world.mcp()
    front = psutil.Process(server.process.pid)
    assert (server.hello, server.ask("tools/list")) == (first.hello, listed)
    assert front.children() == []

    assert server.name()
    (sdk,) = front.children()
    sdk.kill()
    world.until(lambda: not sdk.is_running())
    assert server.name()
    (sdk,) = front.children()
    assert server.close() == 0
    assert not sdk.is_running()


def test_the_person_is_told_when_the_key_is_lost_or_another(world):
    agent, key = resident(world), world.store.with_name("resident.key")
    agent.before_write("a.txt")
    key.unlink()
    assert "key" in agent.prompt().raw["systemMessage"]
    assert "not guarded" in world.cli("doctor", code=1).out
    key.write_text("another")
    agent.server.refusal("apiary_hook", **agent.last)
    assert "are not guarded" in agent.prompt().raw["systemMessage"]
