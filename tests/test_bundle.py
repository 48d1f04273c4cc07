"""The desktop bundle: checked by the format's own tool, and started as its manifest says."""

import json
import os
import subprocess
import sys
from pathlib import Path

import anyio
import httpx
import pytest
from mcp import Client, StdioServerParameters

from tests.support.world import NPM_PACKAGES, ROOT, posix_only

pytestmark = [pytest.mark.packaging, posix_only]

# The developer's environment, which says where packages come from.
OUTSIDE = dict(os.environ)


def test_a_desktop_app_gets_memory_and_the_person_reviews_without_a_terminal(world, tmp_path):
    def run(*command):
        subprocess.run(command, env=OUTSIDE, check=True)

    mcpb, uv = NPM_PACKAGES / "mcpb/node_modules/.bin/mcpb", Path(sys.executable).with_name("uv")
    file, folder = tmp_path / "apiary.mcpb", tmp_path / "Extensions é" / "apiary"
    run(sys.executable, ROOT / "bundle/build.py", file)
    run(mcpb, "unpack", file, folder)
    run(mcpb, "validate", folder / "manifest.json")
    run(uv, "sync", "--quiet", "--directory", folder, "--python", sys.executable)

    config = json.dumps(json.loads((folder / "manifest.json").read_text())["server"]["mcp_config"])
    config = config.replace("${__dirname}", str(folder))
    config = json.loads(config.replace("${user_config.project}", str(world.repo)))
    (browser := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" >{tmp_path}/link\n')
    browser.chmod(0o755)
    env = world.env | config["env"] | {"BROWSER": str(browser), "UV_NO_SYNC": "1"}
    world.person("memory", "add", "Amounts are integer cents")
    world.callback(world.cli, "dashboard", "--stop")

    async def converse():
        server = StdioServerParameters(command=config["command"], args=config["args"], env=env)
        async with Client(server) as client:
            calls = {"recall": {"query": "cents"}, "propose": {"content": "Dates are UTC"}}
            calls["open_dashboard"] = {}
            return [(await client.call_tool(*call)).content[0].text for call in calls.items()]

    recalled, proposed, opened = anyio.run(converse)
    assert "integer cents" in recalled
    assert (
        world.cli("memory", "show", json.loads(proposed)["id"], "--json").json["state"] == "pending"
    )
    assert "pass" not in opened
    world.until(lambda: (tmp_path / "link").exists() and (tmp_path / "link").read_text())
    url, _, one_time_pass = (tmp_path / "link").read_text().strip().partition("/#pass=")
    assert one_time_pass
    assert httpx.get(f"{url}/api/health", trust_env=False).is_success
