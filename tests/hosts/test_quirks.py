"""What is particular to one host or a few, run in those hosts."""

import json
import os
import shlex
import signal
import sys
from pathlib import Path

import pytest

from apiary_hooks.install.approval import list_hooks
from tests.hosts.drivers import codex
from tests.hosts.drivers.common import HOSTS_DIR
from tests.hosts.stage import DRIVERS, dialect_of, name_told, tool
from tests.support.world import ROOT

pytestmark = pytest.mark.hosts

PATCH = "*** Begin Patch\n*** Add File: new.txt\n+new\n*** Delete File: held.txt\n*** End Patch"


def said(stage, file):
    return (stage.repo / file).read_text().strip()


def registered(stage):
    return stage.world.cli("agents", "--all", "--json").json


@pytest.mark.parametrize("host", DRIVERS)
def test_project_scope_works_and_beside_user_scope_does_no_harm(stage, host):
    stage.install(host, scope="project", mcp=True)
    run = stage.run(host, [{"shell": "true"}, tool("check_files", paths=["x"])])
    assert run.model_saw("in project")
    assert run.model_saw("Free to edit: x")

    stage.install(host, scope="user")
    run = stage.run(host, [stage.apiary("whoami", into="who.txt")])

    assert said(stage, "who.txt") == name_told(run)
    assert [agent["host"] for agent in registered(stage)] == [dialect_of(host)] * 2
    assert json.dumps(run.requests[-1]).count(", in project") == 1
    assert stage.world.faults() == []


@pytest.mark.parametrize("host", sorted(set(DRIVERS) - {"droid"}))
def test_a_resumed_session_keeps_its_name(stage, host):
    stage.install(host)
    first = stage.run(host, [])
    stage.run(host, [stage.apiary("whoami", into="who.txt")], resume=first.session_id)
    assert [said(stage, "who.txt")] == [a["name"] for a in registered(stage)] == [name_told(first)]


@pytest.mark.parametrize(
    ("host", "step", "options"),
    [
        ("codex", {"call": "apply_patch", "args": PATCH}, {}),
        ("codex", {"shell": f"apply_patch <<'EOF'\n{PATCH}\nEOF"}, {}),
        ("opencode", {"call": "apply_patch", "args": {"patchText": PATCH}}, {"model": "gpt-5"}),
        ("opencode2", {"call": "patch", "args": {"patchText": PATCH}}, {"model": "gpt-5"}),
    ],
)
def test_a_patch_is_denied_whole(stage, host, step, options):
    stage.install(host)
    (stage.repo / "held.txt").write_text("held\n")
    stage.world.person("claim", "held.txt")

    run = stage.run(host, [step], **options)

    assert run.model_saw("held.txt is held by HUMAN")
    assert [path.name for path in stage.repo.glob("*.txt")] == ["held.txt"]


def test_gemini_is_denied_a_file_that_it_finds_by_searching(stage):
    stage.install("gemini")
    stage.world.person("claim", "src/a.py")
    run = stage.run("gemini", [{"edit": "a.py", "old": "x = 1", "new": "x = 2"}])
    assert run.model_saw("src/a.py is held by HUMAN")
    assert said(stage, "src/a.py") == "x = 1"


@pytest.mark.parametrize("host", ["claude", "codex", "copilot", "opencode", "opencode2"])
def test_a_subagent_has_a_name_of_its_own(stage, host):
    stage.install(host, mcp=True)
    who, claim = stage.apiary("whoami", into="child.txt"), tool("claim_files", paths=["kid.txt"])
    task = {"description": "d", "prompt": "the subagent's task"}
    done = stage.world.home / "done"
    alongside = [who, claim, {"touch": done}]
    steps = {
        "claude": [{"call": "Agent", "args": task, "steps": alongside}, {"wait_for": done}],
        "codex": [
            {
                "call": "collaboration.spawn_agent",
                "args": {"task_name": "kid", "message": "go"},
                "steps": alongside,
            },
            {"wait_for": done},
        ],
        # These wait for the subagent, which takes the script's next step.
        "copilot": [
            {"call": "task", "args": task | {"agent_type": "general-purpose", "name": "kid"}},
            who,
            claim,
        ],
        "opencode": [{"call": "task", "args": task | {"subagent_type": "general"}}, who, claim],
        "opencode2": [{"call": "subagent", "args": task | {"agent": "general"}}, who, claim],
    }[host]

    run = stage.run(host, steps)

    parent, child = registered(stage)
    assert (child["parent"], child["status"]) == (parent["name"], "ended")
    assert said(stage, "child.txt") == child["name"]
    assert run.model_saw(f"You are {child['name']}, in project")
    assert f"{child['name']} took kid.txt" in stage.world.cli("log").out
    assert stage.world.faults() == []


@pytest.mark.parametrize("host", DRIVERS)
def test_a_mention_arrives_between_tool_calls_and_the_shell_is_not_the_person(stage, host):
    stage.install(host)
    apiary = shlex.quote(str(Path(sys.executable).with_name("apiary")))
    mention = f'APIARY_AGENT=ada {apiary} say "$((6 * 7)) tests fail" --to "$({apiary} whoami)"'
    at_a_terminal = f"script -qc {shlex.quote(f'{apiary} memory add sneaked')} /dev/null"

    run = stage.run(host, [{"shell": mention}, {"shell": f"{at_a_terminal} > added.txt; true"}])

    assert run.model_saw("ADA to you: ")
    assert run.model_saw("42 tests fail")
    assert "Only the person" in said(stage, "added.txt")


def test_claudes_background_subagent_keeps_its_lease_past_its_parents_turn(stage):
    stage.install("claude")
    wrote, dismissed = stage.world.home / "wrote", stage.world.home / "dismissed"
    child = [
        {"write": str(stage.repo / "a.txt"), "content": ""},
        {"touch": wrote},
        {"wait_for": dismissed},
    ]
    task = {"call": "Agent", "args": {"description": "d", "prompt": "errand 7"}, "steps": child}
    running = stage.in_background("claude", [task, {"wait_for": wrote}], until=dismissed)

    stage.wait_for(
        lambda: stage.world.sql("SELECT 1 FROM agents WHERE hook_moment = 'turn_end'"), running
    )
    stage.world.wait(300)

    assert stage.world.holders() == {"a.txt": registered(stage)[1]["name"]}


def test_h5_a_killed_host_loses_its_lease_at_once(stage):
    stage.install("claude")
    holder = stage.holder("claude", stage.repo / "held.txt")
    ((process,),) = stage.world.sql("SELECT process FROM agents WHERE host = ?", "claude")
    os.kill(int(process.split()[0]), signal.SIGKILL)
    with pytest.raises(AssertionError):
        holder.finish()
    assert stage.world.holders() == {}


def test_h10_copilot_runs_claudes_entries_too(stage):
    stage.install("claude")
    (stage.repo / ".claude").mkdir()
    (stage.world.home / ".claude/settings.json").rename(stage.repo / ".claude/settings.json")
    stage.world.person("claim", "src/a.py")
    edit = [{"edit": str(stage.repo / "src/a.py"), "old": "x = 1", "new": "x = 2"}]

    borrowed_only = stage.run("copilot", edit)
    stage.install("copilot")
    both = stage.run("copilot", edit)

    assert [agent["host"] for agent in registered(stage)] == ["copilot"] * 2
    assert said(stage, "src/a.py") == "x = 1"
    for run in (borrowed_only, both):
        assert run.model_saw("src/a.py is held by HUMAN")
        assert json.dumps(run.requests[-1]).count(", in project") == 1
    assert stage.world.faults() == []


@pytest.mark.parametrize("inner", ["codex", "gemini"])
def test_h13_a_host_started_from_claudes_shell(stage, inner):
    stage.install("claude", inner)
    script = stage.world.home / "inner.py"
    script.write_text(
        f"import os, pathlib, sys; sys.path.insert(0, {str(ROOT)!r})\n"
        f"os.environ['HOSTS_DIR'] = {str(HOSTS_DIR)!r}\n"
        "from tests.hosts.stage import DRIVERS\n"
        f"DRIVERS[{inner!r}]([{stage.apiary('whoami', into='inner.txt')!r}], "
        "cwd=pathlib.Path.cwd(), home=pathlib.Path.home(), env=dict(os.environ))\n"
    )
    nested = {"shell": shlex.join([sys.executable, str(script)])}

    stage.run("claude", [nested, stage.apiary("whoami", into="outer.txt")])

    names = {agent["host"]: agent["name"] for agent in registered(stage)}
    assert names == {"claude": said(stage, "outer.txt"), inner: said(stage, "inner.txt")}


@pytest.mark.parametrize("writable", [False, True])
def test_h14_codexs_sandbox(stage, writable):
    stage.install("codex")
    flags = ["--sandbox", "workspace-write", "-c", "sandbox_workspace_write.exclude_slash_tmp=true"]
    if writable:
        roots = json.dumps([str(stage.world.store.parent)])
        flags += ["-c", f"sandbox_workspace_write.writable_roots={roots}"]
    peer = stage.world.agent(env={"CLAUDE_PID": stage.world.host_process().pid})
    steps = [stage.apiary("whoami", into="who.txt"), stage.apiary("claim a.py", into="claim.txt")]

    run = stage.run("codex", steps, flags=flags)

    assert said(stage, "who.txt") == name_told(run)
    assert (f"{name_told(run)} holds a.py" if writable else "writable_roots") in said(
        stage, "claim.txt"
    )
    assert stage.world.live_names() == {peer.name}
    assert list(stage.world.home.parent.rglob("apiary.db")) == [stage.world.store]


def test_the_doctor_knows_whether_codex_will_run_the_hooks(stage):
    world = stage.world
    world.env["PATH"] += os.pathsep + str(codex.BINARY.parent)
    stage.install("codex")
    config = world.home / ".codex" / "config.toml"
    assert not config.exists() or "trusted_hash" not in config.read_text()
    assert "are not approved" in world.cli("doctor", code=1).out
    assert not stage.run("codex", [], trust=False).model_saw("in project")

    # The person approves, as Codex's own review screen records it.
    with config.open("a") as file:
        for hook in list_hooks(str(codex.BINARY), str(stage.repo)):
            file.write(f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')
    stage.install("codex")

    assert "are approved" in world.cli("doctor").out
    run = stage.run("codex", [], trust=False)
    assert run.model_saw("in project")
    assert "hooks.json" not in run.stdout + run.stderr  # no warning about an entry


@pytest.mark.parametrize("host", ["opencode", "opencode2"])
@pytest.mark.parametrize("body", ["exec sleep 600", "echo '{nonsense'; exit 2"])
def test_opencode_works_on_when_the_hook_hangs_or_babbles(stage, host, body):
    stage.install(host)
    broken = stage.world.home / "apiary-hook"
    broken.write_text(f"#!/bin/sh\n{body}\n")
    broken.chmod(0o755)
    plugin = stage.world.home / ".config/opencode/plugins/apiary.ts"
    real = str(Path(sys.executable).with_name("apiary-hook"))
    plugin.write_text(plugin.read_text().replace(real, str(broken)))

    stage.run(host, [{"write": str(stage.repo / "own.txt"), "content": "mine"}])

    assert said(stage, "own.txt") == "mine"
    assert registered(stage) == []


def test_claude_is_briefed_again_after_compaction(stage):
    stage.install("claude")
    first = stage.run("claude", [])
    stage.run("claude", [], prompt="/compact", resume=first.session_id)
    assert stage.world.sql("SELECT hook_moment, briefing_due FROM agents") == [("compact", 0)]
