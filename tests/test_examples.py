import json
import shutil
import sys

from tests.support.world import ROOT, posix_only

EXAMPLES = ROOT / "examples"


@posix_only
def test_the_hand_wired_config(blocking):
    hooks = json.loads((EXAMPLES / "hand-wired" / "settings.json").read_text())["hooks"]
    blocking.cli("claim", "a.txt", agent="ada")
    session = blocking.session()

    def fire(sample):
        command = hooks[sample.partition("-")[0]][0]["hooks"][0]["command"]
        payload = json.dumps(session.payload(sample)).encode()
        return blocking.run(["sh", "-c", command], stdin=payload).out

    assert "You are" in fire("SessionStart-startup")
    assert "a.txt is held by ADA" in fire("PreToolUse-Write")
    fire("SessionEnd-other")
    assert blocking.live_names() == {"ADA"}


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
