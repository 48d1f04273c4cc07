"""The example in which real workers take four tasks to the main branch."""

import shlex

import pytest
import tomlkit

from apiary_hooks.install.approval import list_hooks
from tests.hosts.drivers import claude, codex, opencode
from tests.hosts.drivers.common import Script, model_server
from tests.support.world import ROOT

pytestmark = pytest.mark.hosts

END = {"end_turn": True}


def put_on_path(world, name, command, env):
    """The real host, pointed at a scripted model."""
    pairs = [f"{key}={value}" for key, value in env.items()]
    (file := world.home / "bin" / name).parent.mkdir(exist_ok=True)
    file.write_text(f'#!/bin/sh\nexec {shlex.join(["env", *pairs, *map(str, command)])} "$@"\n')
    file.chmod(0o755)


def approve_codexs_hooks(world):
    config = world.home / ".codex/config.toml"
    hooks = list_hooks(str(world.home / "bin/codex"), str(world.repo))
    state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in hooks}
    config.write_text(tomlkit.dumps({"hooks": {"state": state}}))


class InWorktree:
    """A path that is known only once its worktree is."""

    def __init__(self, folder, word, name):
        self._find = lambda: next(folder.glob(f"*-{word}*")) / name

    def __str__(self):
        return str(self._find())


def test_four_tasks_reach_a_main_branch_that_passes(stage):
    world, repo = stage.world, stage.world.home / "shop"
    stage.install("claude", "codex", "opencode")
    trees = repo.with_name("shop.worktrees")
    greet, colours = (
        InWorktree(trees, "greet-py", "greet.py"),
        InWorktree(trees, "blue", "colours.py"),
    )
    in_claude = claude.Model(
        [
            *({"write": greet, "content": "def greet(name):\n    return f'Hello, {name}'\n"}, END),
            *({"read": colours}, {"edit": colours, "old": '"red"', "new": '"red", "blue"'}, END),
            {"read": colours},
            {"write": colours, "content": 'COLOURS = ["red", "green", "blue"]\n'},
        ]
    )
    hello = {"write": "hello.py", "content": "from greet import greet\nprint(greet('world'))\n"}
    script = Script(
        [{"read": "colours.py"}, {"edit": "colours.py", "old": '"red"', "new": '"red", "green"'}]
    )

    def in_opencode(_, body):
        return opencode.reply(script.next_tool_step() if body.get("tools") else None)

    models = (in_claude, codex.Model([hello]), in_opencode)
    urls = [stage.enter_context(model_server(model)) for model in models]
    put_on_path(world, "claude", [claude.BINARY], claude.host_env(urls[0], world.home))
    put_on_path(
        world, "codex", [codex.BINARY, *codex.model_flags(urls[1])], codex.host_env(world.home)
    )
    settings = opencode.QUIET | {"OPENCODE_CONFIG_CONTENT": opencode.config(urls[2], "scripted")}
    put_on_path(world, "opencode", [opencode.BINARY], settings)
    world.env["PATH"] = f"{world.home / 'bin'}:{world.env['PATH']}"
    world.cli("task", "add", "Any")
    assert "not approved" in world.cli("start", "--host=codex", "--headless", code=1).err
    approve_codexs_hooks(world)

    done = world.run(["sh", ROOT / "examples/four-tasks/run.sh", repo])

    assert done.code == 0, done.out + done.err
    assert "conflicts with main in colours.py" in str(in_claude.requests[-1])
    assert "whose greet(name) returns" in str(in_claude.requests)
    assert (repo / "colours.py").read_text() == 'COLOURS = ["red", "green", "blue"]\n'
    assert world.run(["python3", "hello.py"], cwd=repo).out == "Hello, world\n"
    listed = world.cli("task", "list", "--all", "--json", cwd=repo).json
    assert [task["status"] for task in listed] == ["done"] * 4
    assert not trees.exists()
    assert world.git("branch", cwd=repo) == "* main\n"
    assert world.status(cwd=repo)["losses"] == []
    assert world.faults() == []
