import json
import re
import shutil
import tomllib

import pytest

from tests.install.test_install import put

OTHER = '[mcp_servers.other]\ncommand = "other"\n'


@pytest.mark.parametrize(
    "original",
    [
        "",
        'model = "é"',
        f"# mine\n{OTHER}\n# the end\n",
        "\ufeff" + OTHER.replace("\n", "\r\n"),
        'mcp_servers.other.command = "other"\nz = 1\n',
        'mcp_servers = {other = {command = "other"}}\n',
    ],
    ids=["empty", "no-line-end", "comments", "bom-crlf", "dotted", "inline"],
)
def test_codexs_toml_gains_one_table_and_gets_its_bytes_back(world, original):
    file = put(world.home / ".codex" / "config.toml", original)
    world.cli("install", "--yes", "--host", "codex")
    installed = file.read_bytes()
    data = tomllib.loads(installed.decode("utf-8-sig"))
    entry = data["mcp_servers"].pop("apiary")

    assert {"mcp_servers": {}} | tomllib.loads(original.lstrip("\ufeff")) == data
    assert (entry["command"], entry["args"]) == (shutil.which("apiary"), ["mcp"])
    assert installed.count(b"\r\n") in (0, installed.count(b"\n"))
    assert "unchanged" in world.cli("install", "--yes", "--host", "codex").out
    world.cli("uninstall", "--yes")
    assert file.read_bytes() == original.encode()


def test_what_codex_adds_after_our_table_stays_and_what_it_adds_to_it_goes(world):
    file = put(world.home / ".codex" / "config.toml", OTHER)
    world.cli("install", "--yes", "--host", "codex")
    later = '\n# trust\n[hooks.state."x"]\ntrusted_hash = "y"\n'
    approval = '\n[mcp_servers.apiary.tools.commit]\napproval_mode = "approve"\n'
    put(file, file.read_text() + approval + later)
    assert "unchanged" in world.cli("install", "--yes", "--host", "codex").out
    world.cli("uninstall", "--yes")
    assert file.read_text() == OTHER + later


def test_restore_and_commit_are_never_approved_beforehand(world):
    world.cli("install", "--yes", "--host=claude", "--host=codex", "--host=gemini")
    for config in (".claude/settings.json", ".codex/config.toml", ".gemini/settings.json"):
        text = (world.home / config).read_text()
        assert "task_claim" in text
        assert not any(word in text for word in ("restore", "commit", "default_tools", "trust"))


def test_the_persons_options_stay_and_a_strangers_server_is_left_alone(world):
    own = {"command": "/old/apiary", "args": ["mcp", "--tools", "board"], "env": {"A": "1"}}
    file = put(world.home / ".claude.json", json.dumps({"mcpServers": {"apiary": own}}))
    world.cli("install", "--yes", "--host", "claude")
    updated = json.loads(file.read_text())["mcpServers"]["apiary"]
    assert updated == own | {"command": shutil.which("apiary")}

    put(file, theirs := '{"mcpServers": {"apiary": {"command": "bees"}}}')
    assert "does not run `apiary mcp`" in world.cli("install", "-y", "--host=claude", code=1).err
    world.cli("uninstall", "--yes")
    assert file.read_text() == theirs


def test_the_doctor_starts_the_server(world):
    world.cli("install", "--yes", "--host", "droid", "--no-mcp")
    assert "MCP server is not registered" in world.cli("doctor").out
    world.cli("install", "--yes", "--host", "droid")
    assert "starts and lists its tools" in world.cli("doctor").out
    file = world.home / ".factory" / "mcp.json"
    put(file, file.read_text().replace('"mcp"', '"mcp", "--tools=bees"'))
    assert "lists no tools" in world.cli("doctor", code=1).out


def test_the_teaching_texts_name_only_commands_that_exist(world):
    text = world.cli("teach").out + world.cli("teach", "--skill").out
    named = set(re.findall(r"`apiary ((?:task )?[a-z]+)", text))
    assert len(named) > 6
    for command in named:
        world.cli(*command.split(), "--help")


def test_comments_survive_an_update_and_a_prefix_reaches_the_approvals(world):
    entry = '[mcp_servers.apiary] # mine\n# why\ncommand = "/old/apiary"\n'
    rest = "\n  # the next\n  [mcp_servers.other]\n  limit = nan\n"
    file = put(world.home / ".codex/config.toml", f'{entry}args = ["mcp", "--prefix=s_"]\n{rest}')
    world.cli("install", "--yes", "--host", "codex")
    assert all(
        kept in file.read_text()
        for kept in ("] # mine", "# why\ncommand", "# the next", "s_whoami")
    )
    world.cli("uninstall", "--yes")
    assert file.read_text().strip() == rest.strip()
