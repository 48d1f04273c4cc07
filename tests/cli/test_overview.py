import re
from datetime import datetime

import pytest

from tests.support.world import posix_only


def test_status_agents_and_log(world):
    a, b = world.agent(), world.agent("codex")
    a.write("app/[id]/[/b].tsx")
    b.before_write("app/[id]/[/b].tsx")

    status = world.status()
    assert [(x["name"], x["host"], x["status"]) for x in status["agents"]] == [
        (a.name, "claude", "active"),
        (b.name, "codex", "active"),
    ]
    assert datetime.fromisoformat(status["leases"][0]["expires_at"]).tzinfo
    assert world.cli("agents", "--json").json == status["agents"]
    assert re.search(rf"app/\[id]/\[/b].tsx +{a.name} +15 min", world.cli("status").out)
    assert f"{b.name} was denied app/[id]/[/b].tsx, held by {a.name}" in world.cli("log").out
    kinds = [event["kind"] for event in world.cli("log", "--agent", a.name, "--json").json]
    assert kinds == ["agent.joined", "turn.began", "lease.taken", "change.observed"]


def test_status_says_that_a_card_waits_for_the_person(world):
    world.cli("say", "May I?", "--to", "human", agent="ada")
    assert "1 unread card for the person" in world.cli("status").out
    world.person("board")
    assert "unread" not in world.cli("status").out


def test_an_empty_project_says_what_to_do(world):
    assert "No agent is here" in world.cli("status").out
    assert world.cli("log", "--json").json == world.cli("agents", "--json").json == []


def test_config_set_changes_one_line_and_unset_removes_it(world):
    file = world.home / ".apiary" / "config.yaml"
    file.parent.mkdir()
    file.write_bytes(b"\xef\xbb\xbfEnforcement: typo # why\r\n# mine")

    world.cli("config", "set", "enforcement", "BLOCK")
    world.cli("config", "set", "lease_scope", "project")
    assert (
        file.read_bytes()
        == b"\xef\xbb\xbfEnforcement: block # why\r\n# mine\r\nlease_scope: project\r\n"
    )
    assert world.cli("config", "get", "enforcement").out == "block\n"

    world.cli("config", "unset", "enforcement")
    sources = [row["source"] for row in world.cli("config", "--json").json]
    assert (sources[1], {sources[0], *sources[2:]}) == (str(file), {"default"})


def test_config_says_when_a_value_is_not_in_force(world):
    done = world.cli("config", "set", "enforcement", "off", "--scope", "project")
    assert "only where it is stricter" in done.err
    assert "Use one of" in world.cli("config", "set", "enforcement", "loud", code=2).err


def test_an_agent_may_tighten_a_setting_and_not_loosen_it(world):
    world.cli("config", "set", "enforcement", "block", agent="ada")
    world.cli("config", "set", "lease_scope", "project", agent="ada")
    for change in (["set", "enforcement", "off"], ["unset", "lease_scope"]):
        disguised = {"APIARY_AGENT": "ada", "APIARY_ENFORCEMENT": "off"}
        assert "may not loosen" in world.cli("config", *change, env=disguised, code=1).err


@posix_only
@pytest.mark.parametrize(
    ("typed", "offered"), [("cl", "claim"), ("install --host co", "codex copilot")]
)
def test_completion_in_bash(world, typed, offered):
    script = (
        f'eval "$(apiary completion bash)"; COMP_WORDS=(apiary {typed}); '
        f'COMP_CWORD={len(typed.split())}; _apiary_completion apiary; echo "${{COMPREPLY[@]}}"'
    )
    assert world.run(["bash", "-c", script]).out.strip() == offered


def test_the_demo_shows_the_main_job_and_leaves_no_trace(world):
    shown = " ".join(world.cli("demo", env={"CLAUDECODE": "1"}).out.replace("|", "").split())

    first, second, _ = re.findall(r"You are (\w+), in project", shown)
    assert shown.count("Never use floats") == 4
    assert f'{first} to all: "@ALL' in shown
    assert f"billing/invoice.py is held by {first} (claude)" in shown
    assert f"{second} (codex, active) holds billing/invoice.py" in shown
    assert f"It would discard uncommitted work of {first}" in shown
    assert "says TAX = 21 again" in shown
    assert list(world.home.iterdir()) == []
