"""The main job, from an installation outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import venv

import pytest

from tests.support import daemons
from tests.support.world import ROOT, posix_only

pytestmark = [pytest.mark.packaging, posix_only]

# Only pip gets the developer's environment, which says where packages come from.
FOR_PIP = dict(os.environ)


def pip(python, *arguments, **env):
    subprocess.run([python, "-m", "pip", "--quiet", *arguments], env=FOR_PIP | env, check=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_main_job(world, tmp_path, source):
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        building = ("wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
        pip(sys.executable, *building, CC="false")  # as where there is no compiler
        (requirement,) = tmp_path.glob("*.whl")
    programs = world.home / "Ana D'Souza é" / "bin"
    venv.create(programs.parent, with_pip=True, symlinks=True)
    pip(programs / "python", "install", requirement)
    world.env["PATH"] = f"{programs}:/usr/bin:/bin"

    assert "is denied" in world.cli("demo").out
    world.cli("install", "--yes", "--host", "claude", "--host", "opencode")
    world.cli("config", "set", "enforcement", "block")
    world.person("memory", "add", "Shipped with its data")
    assert world.cli("memory", "search", "ships", "--json").json
    assert "starts and lists its tools" in world.cli("doctor").out
    world.cli("library", "index", "docs", "a", "src/a.py")
    server = world.mcp()
    assert server.call("search", collection="docs", query="x").json["hits"]
    assert "Added" in server.call("task", title="Shipped too").text
    server.close()
    assert "apiary" in world.cli("teach", "--skill").out
    entry = world.commands_in(world.home / ".claude" / "settings.json")[0]

    def fire(session, sample):
        payload = json.dumps(session.payload(sample)).encode()
        return world.run(["sh", "-c", entry], stdin=payload, env={"PATH": "/usr/bin:/bin"})

    a, b = world.session(), world.session()
    assert "Shipped with its data" in fire(a, "PreToolUse-Write").out
    assert f"held by {a.name}" in fire(b, "PreToolUse-Write").out
    is_compiled = source == "git" and bool(shutil.which("cc"))
    assert (programs / "apiary-hook").read_bytes().startswith(b"#!") != is_compiled
    assert world.cli("daemon", "status", "--json").json["running"]

    pip(programs / "python", "uninstall", "--yes", "apiary-hooks")
    gone = fire(b, "PreToolUse-Write")
    assert (gone.code, gone.out, gone.err) == (0, "{}\n", "")
    world.until(lambda: not daemons.processes_in(world.home))
