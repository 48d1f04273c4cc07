"""How long a wake takes in each real terminal interface, and what waiting for one costs.

It needs the hosts of `tests/hosts/install`, and is run under `tests/hosts/offline`.
"""

import json
import statistics
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
from hooked import Scratch

sys.path.append(str(Path(__file__).parents[1]))
from tests.hosts.drivers import claude, codex, opencode

HOSTS = {"claude": claude.tui, "codex": codex.tui, "opencode": opencode.tui}
WAKES, MAX_SECONDS = 8, 2
IDLE_SECONDS, MAX_PERCENT = 30, 1


def is_asleep(scratch: Scratch, name: str) -> bool:
    agents = json.loads(scratch.run([scratch.apiary, "agents", "--json"]).stdout)
    return any((x["name"], x["status"], x["can_be_woken"]) == (name, "idle", True) for x in agents)


def one_wake(scratch: Scratch, pane, name: str, number: int) -> float:
    """From the end of `apiary say` until the model is sent the card."""
    pane.until(lambda: is_asleep(scratch, name))
    time.sleep(1)
    scratch.run([scratch.apiary, "say", f"News {number}.", "--to", name])
    began, seen = time.perf_counter(), len(pane.requests)
    while f"News {number}." not in json.dumps(pane.requests[max(seen - 1, 0) :][-1:]):
        assert time.perf_counter() - began < 60, pane.screen
        time.sleep(0.03)
    return time.perf_counter() - began


def idle_percent(home: Path) -> float:
    waker = psutil.Process(int((home / ".apiary/wakes/waker.pid").read_text().split()[0]))
    before = sum(waker.cpu_times()[:2])
    time.sleep(IDLE_SECONDS)
    percent = 100 * (sum(waker.cpu_times()[:2]) - before) / IDLE_SECONDS
    print(f"With all idle, the waker uses {percent:.2f}% of a core", end="")
    print(f" and {waker.memory_info().rss / 1e6:.0f} MB.")
    return percent


def main() -> int:
    slowest = 0.0
    with Scratch() as scratch, ExitStack() as stack:
        home = scratch.repo.parent
        scratch.run([scratch.apiary, "install", "--yes", *(f"--host={x}" for x in HOSTS)])
        for host, tui in HOSTS.items():
            name = host.upper()
            pane = stack.enter_context(
                tui([], cwd=scratch.repo, home=home, env={"APIARY_NAME": name})
            )
            pane.prompt("go")
            pane.until(lambda pane=pane: pane.requests)
            times = [one_wake(scratch, pane, name, number) for number in range(WAKES)]
            print(f"{host:<10}{statistics.median(times):5.2f} s, at most {max(times):.2f}")
            slowest = max(slowest, *times)
        time.sleep(3)
        return 0 if idle_percent(home) < MAX_PERCENT and slowest < MAX_SECONDS else 1


if __name__ == "__main__":
    sys.exit(main())
