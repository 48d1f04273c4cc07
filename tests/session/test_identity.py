"""Who is who: names, /clear, the status line and jumping to a pane."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support.hub import Hub
from tests.support.sessions import ATTENDED
from tests.support.team import owners
from tests.support.world import posix_only

pytestmark = posix_only


def cleared(agent):
    agent.send("SessionEnd-clear")
    after = agent.world.session(env=agent.env)
    return after, after.send("SessionStart-clear")


@pytest.mark.parametrize("has_hub", [False, True])
def test_t1_a_cleared_conversation_is_the_same_agent(world, has_hub):
    world = Hub(world).member("ada") if has_hub else world
    agent = world.agent(env={"CLAUDE_PID": world.host_process().pid})
    other = world.agent(env={"CLAUDE_PID": world.host_process().pid})
    name = agent.name
    agent.edit("src/a.py", "1", "2")
    agent.shell("apiary task add 'Port billing' --path billing/ --status in_progress")

    after, start = cleared(agent)

    assert (after.name, start.for_person) == (name, f"apiary: This is {name}.")
    assert '(yours) "Port billing"' in start.context
    assert "you (src/a.py)" in start.context
    assert world.live_names() == {name, other.name}
    assert world.holders() == {"billing/": name}
    assert name in other.shell("git reset --hard").denial
    after.shell("apiary commit -m Mine")
    assert owners(world) == {}
    assert world.faults() == []


def test_a_clear_in_another_process_takes_nobodys_place(world):
    first = world.agent(env={"CLAUDE_PID": world.host_process().pid})
    other = world.session(env={"CLAUDE_PID": world.host_process().pid})
    other.send("SessionStart-clear")
    assert len(world.live_names() & {first.name, other.name}) == 2


def test_a_name_can_be_chosen_and_is_there_again_the_next_day(world):
    named = {"APIARY_NAME": "docs"}
    first, twin = world.agent(env=named), world.agent("codex", env=named)
    assert (first.name, twin.name) == ("DOCS", "DOCS-2")
    assert first.subagent().name not in ("DOCS", "DOCS-3")
    first.edit("src/a.py", "1", "2")
    first.end()
    assert world.agent("gemini", env=named).name == "DOCS"
    assert owners(world) == {"src/a.py": ["DOCS"]}

    for wish in ("human", "two words"):
        told = world.session(env={"APIARY_NAME": wish}).start().for_person
        assert "APIARY_NAME is not used" in told


def test_the_status_line_names_the_agent_its_task_and_who_needs_the_person(world):
    agent, asking = world.agent(), world.agent()
    world.person("task", "add", "Port \x1b[31m#[bold]billing", "--assign", agent.name)
    asking.send("PermissionRequest-Write")
    given = json.dumps({"session_id": agent.id}).encode()

    (line,) = world.cli("statusline", stdin=given, cwd=world.home).out.splitlines()

    assert line.startswith(f"{agent.name} · Port ")
    assert line.endswith(f"billing · needs you: {asking.name} (permission)")
    assert "\x1b" not in line
    assert "#[" not in line
    assert world.cli("statusline").out.startswith("apiary: 2 agents · needs you")


def test_install_offers_a_status_line_and_never_replaces_one(world):
    config = world.home / ".claude/settings.json"
    assert "--statusline" in world.cli("install", "--yes", "--host=claude").out
    assert "statusLine" not in config.read_text()
    world.person("install", "--host=claude", typing="y\n")
    command = json.loads(config.read_text())["statusLine"]["command"]
    assert world.run(["sh", "-c", command]).out == "apiary: 0 agents\n"
    world.cli("uninstall", "--yes")
    assert not config.exists()

    config.parent.mkdir(exist_ok=True)
    config.write_text(own := '{"statusLine": {"type": "command", "command": "mine"}}')
    for scope in ("user", "project"):
        world.cli("install", "--yes", "--host=claude", "--statusline", f"--scope={scope}")
    assert "statusLine" not in (world.repo / ".claude/settings.local.json").read_text()
    world.cli("uninstall", "--yes")
    assert config.read_text() == own


def test_status_can_cover_all_projects_with_the_needy_first(world):
    world.agent()
    world.agent(cwd=world.new_repo("quiet")).end()
    world.agent(cwd=world.new_repo("needy")).send("PermissionRequest-Write")
    found = world.cli("status", "--all", "--json", cwd=world.home).json
    assert [view["project"]["name"] for view in found] == ["needy", "repo"]
    assert "asks for permission" in world.cli("status", "--all").out


def test_jump_says_where_an_agent_is(world):
    agent = world.agent()
    assert f"is in {world.repo}, and has no terminal" in world.cli("jump", agent.name.lower()).out
    assert "No live agent" in world.cli("jump", "nobody", code=1).err


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_jump_selects_its_pane(world):
    def tmux(*words):
        return subprocess.check_output(["tmux", "-S", "t", *words], cwd=world.repo, text=True)

    tmux("new-session", "-d", sys.executable, "-c", "input()", ";", "new-window", "cat")
    world.callback(tmux, "kill-server")
    pid, pane = tmux("list-panes", "-t", ":0", "-F", "#{pane_pid} #{pane_id}").split()
    agent = world.agent(env=ATTENDED | {"CLAUDE_PID": pid})

    assert f"attach -t {pane}" in world.cli("jump", agent.name).out
    assert tmux("display", "-p", "#{pane_id}").strip() == pane
