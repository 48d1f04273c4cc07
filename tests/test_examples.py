import json
import shutil
import subprocess
import sys

import pytest

from apiary_hooks.formats import jsonc
from tests.support.hub import Hub
from tests.support.postgres import Cluster
from tests.support.world import ROOT, posix_only

EXAMPLES = ROOT / "examples"


@posix_only
def test_the_hand_wired_config(world):
    hooks = json.loads((EXAMPLES / "hand-wired" / "settings.json").read_text())["hooks"]
    world.cli("claim", "a.txt", agent="ada")
    session = world.session()

    def fire(sample):
        command = hooks[sample.partition("-")[0]][0]["hooks"][0]["command"]
        payload = json.dumps(session.payload(sample)).encode()
        return world.run(["sh", "-c", command], stdin=payload).out

    assert "You are" in fire("SessionStart-startup")
    assert "a.txt is held by ADA" in fire("PreToolUse-Write")
    fire("SessionEnd-other")
    assert world.live_names() == {"ADA"}


def test_the_custom_dialect(world):
    done = world.run([sys.executable, EXAMPLES / "custom-dialect" / "acme.py"])
    opened, first, second = done.out.splitlines()
    assert '{"note": "<apiary>You are' in opened
    assert first == "one calling: (no answer)"
    assert second.startswith('two calling: {"stop": true, "why": "apiary blocked')


@posix_only
def test_the_custom_dialect_installs(world):
    shutil.copytree(EXAMPLES / "custom-dialect", world.store.parent / "dialects")
    world.cli("install", "--yes", "--host", "acme")
    assert "Ran 6 entries" in world.cli("doctor").out


@posix_only
def test_the_dev_container_connects_and_installs(world):
    hub = Hub(world)
    spec = jsonc.JsonDocument((EXAMPLES / "dev-container" / "devcontainer.json").read_text()).data
    env = {"HUB_URL": hub.url, "HUB_TOKEN": hub.token("devbox", "agent")}
    assert world.run(["sh", "-c", spec["postCreateCommand"]], env=env).code == 0
    assert world.commands_in(world.home / ".codex" / "hooks.json")
    assert world.agent().name in str(hub.sql("SELECT name FROM agents"))


@pytest.mark.postgres
def test_the_two_hubs(world):
    env = world.env | {"APIARY_DATABASE": world.enter_context(Cluster()).new_database()}
    command = [EXAMPLES / "two-hubs" / "start.sh", world.home, "hub.example.com", "0", "0"]
    script = world.enter_context(subprocess.Popen(command, env=env, stdout=subprocess.PIPE))
    world.callback(script.terminate)
    first, second = (json.loads(script.stdout.readline())["url"] for _ in "12")
    world.env["APIARY_TOKEN"] = (world.home / "owner-token").read_text()
    world.cli("say", "Hello", env={"APIARY_URL": first})
    assert "Hello" in world.cli("board", "--all", env={"APIARY_URL": second}).out
