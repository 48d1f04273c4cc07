"""The hook pays for each import on each tool call."""

import json
import sys

import pytest

BUILT_IN = ("__future__", "_blake2", "_functools", "_json", "_sqlite3", "gc")

# Reports what the hook loads beyond a bare Python, just before it would exit.
SPY = """
import os, sys
before, leave = set(sys.modules), os._exit
def report(code):
    os.write(2, " ".join(set(sys.modules) - before).encode())
    leave(code)
os._exit = report
from apiary_hooks.hook.main import main
main()
"""


@pytest.mark.parametrize("sample", ["PreToolUse-Write", "PreToolUse-Bash"])
def test_an_ordinary_tool_call_loads_nothing_but_apiary(world, sample):
    (world.home / ".apiary").mkdir()
    (world.home / ".apiary" / "config.yaml").write_text("lease_scope: checkout\n")
    world.git("remote", "add", "origin", "git@example.com:team/shop.git")
    agent = world.agent()
    agent.before_write("src/a.py")
    fields = {"tool_input": {"command": "ls -la src"}} if "Bash" in sample else {"path": "src/a.py"}
    payload = json.dumps(agent.payload(sample, **fields)).encode()

    spy = "import re\n" * ("Bash" in sample) + SPY  # reading a command takes that
    done = world.run([sys.executable, "-c", spy, "claude"], stdin=payload)

    loaded = done.err.split()
    assert done.out == ""
    assert {name.partition(".")[0] for name in loaded} <= {"apiary_hooks", *BUILT_IN}
    assert "apiary_hooks.team.leases" in loaded
    assert not [
        name for name in loaded if name.startswith(("apiary_hooks.cli", "apiary_hooks.install"))
    ]


def test_the_hook_finds_its_modules_without_listing_their_folders(world):
    agent = world.agent()
    agent.before_write("src/a.py")
    payload = json.dumps(agent.payload("PreToolUse-Write", path="src/a.py")).encode()
    spy = SPY.replace("set(sys.modules) - before", "map(os.path.basename, sys.path_importer_cache)")

    done = world.run([sys.executable, "-c", spy, "claude"], stdin=payload)

    assert "apiary_hooks" in done.err.split()
    assert not {"coordination", "guard", "workspace"} & set(done.err.split())


def test_a_prompt_that_recalls_loads_only_the_search_engine(world):
    for fact in ("Deploys go through pierCD", "Refunds are sent to Adyen \u2014 in batches"):
        world.person("memory", "add", fact)
    agent = world.agent()
    agent.prompt(prompt="How do pierCD deploys work?")  # the word lists are parsed once
    world.sql("DELETE FROM recollections")
    payload = agent.payload("UserPromptSubmit", prompt="Why aren\u2019t Adyen refunds instant?")

    done = world.run([sys.executable, "-c", SPY, "claude"], stdin=json.dumps(payload).encode())

    assert "bears on this" in done.out
    assert "tantivy" in done.err.split()
    assert not {"filelock", "yaml", "click", "pydantic"} & set(done.err.split())
