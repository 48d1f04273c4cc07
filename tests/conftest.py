import os
import sysconfig

import pytest
from filelock import FileLock
from hypothesis import settings

from tests.support import daemons
from tests.support.team import LINES
from tests.support.world import World

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

_KEPT = ("SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP", "TMP", "PYTEST_CURRENT_TEST")
_SYSTEM_PATH = os.environ["PATH"]


def pytest_addoption(parser):
    parser.addoption("--renew", action="store_true", help="Accept additions to the public surface.")
    parser.addoption("--rounds", type=int, default=50, help="Of the race between two hubs.")
    parser.addoption("--days", type=int, default=4, help="Of 100 random operations on the journal.")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test gets a home folder of its own, and none of the developer's variables."""
    folder = tmp_path.resolve() / "home"
    folder.mkdir()
    for name in set(os.environ) - set(_KEPT):
        monkeypatch.delenv(name)
    environment = {
        "HOME": folder,
        "USERPROFILE": folder,
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), *_folders_without_hosts()]),
        "TMPDIR": tmp_path,
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": 1,
        "GIT_AUTHOR_NAME": "test",
        "GIT_AUTHOR_EMAIL": "test@example.com",
        "GIT_COMMITTER_NAME": "test",
        "GIT_COMMITTER_EMAIL": "test@example.com",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, str(value))
    yield folder
    daemons.end_all(folder.parent)


@pytest.fixture
def world(home):
    with World(home) as world:
        yield world


@pytest.fixture
def team(world):
    """Agents A and B in a checkout with a file of forty lines."""
    (world.repo / "long.txt").write_text(LINES)
    world.long = world.repo / "long.txt"
    world.git("add", ".")
    world.git("commit", "-qm", "Add a long file")
    world.a, world.b = world.agent(), world.agent()
    return world


@pytest.fixture
def lenient(team):
    """The same at level `nag`, where a harmful command runs."""
    team.env["APIARY_ENFORCEMENT"] = "nag"
    return team


@pytest.fixture
def server(world):
    return world.serve()


@pytest.fixture
def dashboard(server, monkeypatch):
    from tests.support import browser  # which needs the extra `browser`

    monkeypatch.delenv("TMPDIR")  # Chromium puts a socket there, and a socket's path must be short.
    with browser.opened(server) as shown:
        yield shown


@pytest.fixture
def one_crowd_at_a_time(tmp_path_factory):
    """Hooks give up after three seconds, which two crowds on one small machine could use up."""
    with FileLock(tmp_path_factory.getbasetemp().parent / "crowd.lock"):
        yield


def _folders_without_hosts():
    """The developer's PATH, less any folder from which a test could start their own agents."""
    hosts = ("claude", "codex", "gemini", "cursor", "cursor-agent", "opencode", "droid", "copilot")
    folders = _SYSTEM_PATH.split(os.pathsep)
    needed = ("/usr/bin", "/bin")
    return [
        folder
        for folder in folders
        if folder in needed or not any(os.path.exists(os.path.join(folder, h)) for h in hosts)
    ]
