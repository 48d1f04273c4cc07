"""Real hosts in one repository, set up by `apiary install` and by nothing else."""

import json
import re
import shlex
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from tests.hosts.drivers import claude, codex, copilot, droid, gemini, opencode

DRIVERS = {
    "claude": claude.run,
    "codex": codex.run,
    "gemini": gemini.run,
    "opencode": opencode.run,
    "opencode2": partial(opencode.run, major=2),
    "droid": droid.run,
    "copilot": copilot.run,
}
TUIS = {
    "claude": claude.tui,
    "codex": codex.tui,
    "opencode": opencode.tui,
    "gemini": gemini.tui,
    "copilot": copilot.tui,
}

_TIMEOUT = 150


def dialect_of(host):
    return host.removesuffix("2")


def rival_of(host):
    return "codex" if host == "claude" else "claude"


def tool(name, /, **arguments):
    return {"mcp": ["apiary", name], "args": arguments}


def name_told(run):
    """The name in the first briefing that reached the model."""
    return re.search(r"You are ([A-Z0-9-]+), in project", json.dumps(run.requests))[1]


@dataclass
class Holder:
    """A host that has written a file and stays in its turn until it is dismissed."""

    name: str
    running: object
    dismissed: object

    def finish(self):
        self.dismissed.touch()
        return self.running.result()


class Stage(ExitStack):
    def __init__(self, world, shared_cache):
        super().__init__()
        self.world = world
        self.repo = world.repo
        self._shared_cache = shared_cache
        self._pool = self.enter_context(ThreadPoolExecutor())
        gemini.prepare(world.home)

    def install(self, *hosts, level="block", scope="user", mcp=False):
        """The server adds a second to each start, so only the tests that call it have it."""
        flags = [f"--host={dialect_of(host)}" for host in hosts] + ["--no-mcp"] * (not mcp)
        self.world.cli("install", "--yes", f"--scope={scope}", *flags)
        if level != "block":
            self.world.cli("config", "set", "enforcement", level)

    def run(self, host, steps, **options):
        run = DRIVERS[host](steps, **(self._places(host) | {"timeout": _TIMEOUT} | options))
        assert run.returncode == 0, run.stderr + run.stdout
        return run

    def tui(self, host, steps, **options):
        return self.enter_context(TUIS[host](steps, **self._places(host) | options))

    def _places(self, host):
        # Copilot unpacks 235 MB into its cache, so a worker's tests share one.
        env = {"XDG_CACHE_HOME": str(self._shared_cache)} if host == "copilot" else {}
        return {"cwd": self.repo, "home": self.world.home, "env": env}

    def apiary(self, arguments, into):
        """A step that runs apiary in the agent's shell. A login shell may reset PATH."""
        return {"shell": f"{shlex.quote(shutil.which('apiary'))} {arguments} > {into} 2>&1"}

    def in_background(self, host, steps, until, **options):
        """Start a run whose script waits for the file `until`, which the test's end creates."""
        self.callback(until.touch)
        return self._pool.submit(self.run, host, steps, **options)

    def wait_for(self, condition, running):
        while not condition():
            assert not running.done(), running.result()
            time.sleep(0.05)

    def holder(self, host, file, then=()):
        holding, dismissed = (self.world.home / flag for flag in ("holding", "dismissed"))
        steps = [
            {"write": str(file), "content": "held\n"},
            {"touch": holding},
            *[{"wait_for": dismissed}] * 3,  # each waits for a minute at most
            {"shell": "true"},
            *then,
        ]
        running = self.in_background(host, steps, until=dismissed)
        self.wait_for(holding.exists, running)
        return Holder(self.world.holders()[file.name], running, dismissed)
