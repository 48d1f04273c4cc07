"""What the installed hooks cost beside a bare Python that imports json and sqlite3.

Run it with the Python of an environment that has the wheel installed: `make bench`. It installs
into a scratch home and runs the entries exactly as they are written there, shell and all. The
cases take turns, so that a busy moment weighs on all of them alike. Linux and macOS only.
"""

import argparse
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MAX_RATIO = 1.5
MAX_MB = 25
BASELINE = "import json, sqlite3"
JUDGED = "before an edit"

# A child starts with its parent's peak memory as its own, so a parent smaller than the hook asks.
PEAK = (
    "import os, sys; os.posix_spawn('/bin/sh', ['sh', '-c', sys.argv[1]], os.environ); "
    "print(os.wait3(0)[2].ru_maxrss, file=sys.stderr)"
)


class Scratch:
    """A repository in which five agents hold twenty files."""

    def __init__(self, folder: Path) -> None:
        self.repo = folder / "repo"
        self.env = {"HOME": str(folder), "PATH": os.defpath, "APIARY_ENFORCEMENT": "block"}
        self.apiary = str(Path(sys.executable).with_name("apiary"))
        subprocess.run(["git", "init", "-q", self.repo], env=self.env, check=True)
        self.run([self.apiary, "install", "--yes", "--host", "claude"])
        hooks = json.loads((folder / ".claude" / "settings.json").read_text())["hooks"]
        self.entries = {event: groups[0]["hooks"][0]["command"] for event, groups in hooks.items()}
        for agent in range(5):
            self.run(*self.hook("SessionStart", agent))
            for file in range(4):
                self.run(*self.hook("PostToolUse", agent, f"src/held_{agent}_{file}.py"))

    def hook(self, event: str, agent: int = 0, file: str = "") -> tuple[list[str], bytes]:
        payload = {"session_id": f"s{agent}", "cwd": str(self.repo), "hook_event_name": event}
        if file:
            arguments = {"file_path": str(self.repo / file), "content": "x = 1\n" * 100}
            payload |= {"tool_name": "Write", "tool_input": arguments}
        return ["/bin/sh", "-c", self.entries[event]], json.dumps(payload).encode()

    def run(self, command: list[str], stdin: bytes = b"") -> subprocess.CompletedProcess:
        options = {"env": self.env, "cwd": self.repo, "capture_output": True, "check": True}
        return subprocess.run(command, input=stdin, **options)

    def milliseconds(self, command: list[str], stdin: bytes = b"") -> float:
        start = time.perf_counter()
        self.run(command, stdin)
        return (time.perf_counter() - start) * 1000

    def peak_mb(self, command: list[str], stdin: bytes) -> float:
        peak = int(self.run([sys.executable, "-I", "-S", "-c", PEAK, command[-1]], stdin).stderr)
        return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def measure(scratch: Scratch, rounds: int) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {}
    for number in range(rounds):
        cases = {
            BASELINE: ([sys.executable, "-c", BASELINE], b""),
            "a quiet prompt": scratch.hook("UserPromptSubmit"),
            JUDGED: scratch.hook("PreToolUse", file=f"src/new_{number}.py"),
            "after an edit": scratch.hook("PostToolUse", file=f"src/new_{number}.py"),
            "a denied edit": scratch.hook("PreToolUse", file="src/held_1_0.py"),
            "the end of a turn": scratch.hook("Stop"),
        }
        for case, call in cases.items():
            times.setdefault(case, []).append(scratch.milliseconds(*call))
    # A hook that fails is fast, so make sure that these did their work.
    log = json.loads(scratch.run([scratch.apiary, "log", "--json", "-n", "100000"]).stdout)
    taken = [e for e in log if e["kind"] == "lease.taken" and "new_" in e["detail"]]
    assert len(taken) == rounds == sum(event["kind"] == "edit.denied" for event in log)
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder:
        scratch = Scratch(Path(folder))
        medians = {case: statistics.median(ms) for case, ms in measure(scratch, rounds).items()}
        peak = scratch.peak_mb(*scratch.hook("PreToolUse", file="src/last.py"))

    print(f"Python {platform.python_version()}, {platform.system()} {platform.machine()}, ", end="")
    print(f"{os.cpu_count()} cores; medians of {rounds} rounds")
    for case, median in medians.items():
        print(f"{case:<22}{median:6.1f} ms{median / medians[BASELINE]:7.2f} x")
    ratio = medians[JUDGED] / medians[BASELINE]
    print(f"{JUDGED}: {ratio:.2f} x (at most {MAX_RATIO}), {peak:.1f} MB (at most {MAX_MB})")
    return 0 if ratio <= MAX_RATIO and peak <= MAX_MB else 1


if __name__ == "__main__":
    sys.exit(main())
