"""What uninstalling stops, leaves and deletes."""

import pytest

from apiary_hooks.workspace import local_server
from tests.support.world import posix_only

pytestmark = posix_only


@pytest.fixture
def used(world):
    world.cli("install", "--yes", "--host", "claude", "--host", "codex")
    agent = world.agent()
    agent.edit("src/a.py", "1", "2")
    agent.end()
    world.person("memory", "add", "Amounts are cents")
    return world


def test_the_dashboard_stops_with_the_last_host_and_the_data_stays(used):
    used.callback(local_server.stop)
    used.person("dashboard", "--no-open")
    assert "Others remain" in used.cli("uninstall", "--yes", "--host", "codex").out
    assert local_server.find()

    told = used.cli("uninstall", "--yes").out

    assert ("Stopped the dashboard" in told, local_server.find()) == (True, None)
    assert f"Your data stays in {used.store.parent}" in told
    assert "cents" in used.cli("memory", "list").out


def test_purge_asks_and_deletes_only_what_apiary_stored(used):
    folder = used.store.parent
    used.person("config", "set", "enforcement", "nag", "--scope", "user")
    for name in ("notes.txt", "apiary.db.bak"):
        (folder / name).write_text("mine")
    used.cli("uninstall", "--purge", "--dry-run")
    used.cli("uninstall", "--purge", "--yes", agent="ada", code=1)
    assert "The store was kept" in used.cli("uninstall", "--purge", stdin=b"y\nn\n", code=1).err
    assert "cents" in used.cli("memory", "list").out

    told = used.cli("uninstall", "--purge", stdin=b"y\n").out

    left = sorted(path.name for path in folder.iterdir())
    assert set(left) - {"installs.json"} == {"apiary.db.bak", "config.yaml", "notes.txt"}
    assert ", ".join(left) in told
