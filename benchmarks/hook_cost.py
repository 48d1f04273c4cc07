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
MAX_STATUSES = 3
MAX_PROMPT_RATIO = 1.6
MEMORIES = 5000
LARGE = 20_000
BASELINE = "import json, sqlite3"
JUDGED = "before an edit"

# A child starts with its parent's peak memory as its own, so a parent smaller than the hook asks.
PEAK = (
    "import os, sys; os.posix_spawn('/bin/sh', ['sh', '-c', sys.argv[1]], os.environ); "
    "print(os.wait3(0)[2].ru_maxrss, file=sys.stderr)"
)


class Scratch:
    """A repository in which five agents hold twenty files."""

    def __init__(self, folder: Path, files: int = 0) -> None:
        self.repo = folder / "repo"
        self.env = {"HOME": str(folder), "PATH": os.defpath, "APIARY_ENFORCEMENT": "block"}
        self.apiary = str(Path(sys.executable).with_name("apiary"))
        subprocess.run(["git", "init", "-q", self.repo], env=self.env, check=True)
        for number in range(files):
            file = self.repo / f"pkg{number // 1000}" / f"mod{number // 50}" / f"f{number}.py"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"x = {number}\n")
        self.run(["git", "add", "."])
        self.run(
            [
                "git",
                "-c",
                "user.name=b",
                "-c",
                "user.email=b@example.com",
                "commit",
                "--allow-empty",
                "-m",
                "b",
            ]
        )
        self.run([self.apiary, "install", "--yes", "--host", "claude"])
        hooks = json.loads((folder / ".claude" / "settings.json").read_text())["hooks"]
        self.entries = {event: groups[0]["hooks"][0]["command"] for event, groups in hooks.items()}
        for agent in range(5):
            self.run(*self.hook("SessionStart", agent))
            for file in range(4):
                self.edit(agent, f"src/held_{agent}_{file}.py")

    def edit(self, agent: int, file: str) -> tuple[float, float]:
        """The time of the hook before, and of the hook after."""
        before = self.milliseconds(*self.hook("PreToolUse", agent, file))
        (self.repo / file).parent.mkdir(exist_ok=True)
        (self.repo / file).write_text(f"written = {time.time()}\n" * 100)
        return before, self.milliseconds(*self.hook("PostToolUse", agent, file))

    def shell(self, command: str) -> float:
        """The time of both hooks."""
        before = self.milliseconds(*self.hook("PreToolUse", command=command))
        self.run(["/bin/sh", "-c", command])
        return before + self.milliseconds(*self.hook("PostToolUse", command=command))

    def hook(
        self, event: str, agent: int = 0, file: str = "", command: str = "", prompt: str = "go on"
    ) -> tuple[list[str], bytes]:
        payload = {"session_id": f"s{agent}", "cwd": str(self.repo), "hook_event_name": event}
        if event == "UserPromptSubmit":
            payload["prompt"] = prompt
        if file:
            arguments = {"file_path": str(self.repo / file), "content": "x = 1\n" * 100}
            payload |= {"tool_name": "Write", "tool_input": arguments}
        if command:
            payload |= {"tool_name": "Bash", "tool_input": {"command": command}}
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


def events(scratch: Scratch, kind: str) -> int:
    log = json.loads(scratch.run([scratch.apiary, "log", "--json", "-n", "100000"]).stdout)
    return sum(event["kind"] == kind for event in log)


def medians_of(rounds: list[dict[str, float]]) -> dict[str, float]:
    return {case: statistics.median(times[case] for times in rounds) for case in rounds[0]}


def single_hooks(scratch: Scratch, rounds: int) -> bool:
    def one_round() -> dict[str, float]:
        times = {BASELINE: scratch.milliseconds([sys.executable, "-c", BASELINE])}
        times[JUDGED], times["after an edit"] = scratch.edit(0, "src/busy.py")
        denied = scratch.hook("PreToolUse", file="src/held_1_0.py")
        return times | {
            "a denied edit": scratch.milliseconds(*denied),
            "the end of a turn": scratch.milliseconds(*scratch.hook("Stop")),
            "a quiet prompt": scratch.milliseconds(*scratch.hook("UserPromptSubmit")),
        }

    medians = medians_of([one_round() for _ in range(rounds)])
    # A hook that fails is fast, so make sure that these did their work.
    assert events(scratch, "edit.denied") == rounds == events(scratch, "change.observed") - 20
    peak = scratch.peak_mb(*scratch.hook("PreToolUse", file="src/busy.py"))
    for case, median in medians.items():
        print(f"{case:<32}{median:6.1f} ms{median / medians[BASELINE]:7.2f} x")
    ratio = medians[JUDGED] / medians[BASELINE]
    print(f"{JUDGED}: {ratio:.2f} x (at most {MAX_RATIO}), {peak:.1f} MB (at most {MAX_MB})")
    return ratio <= MAX_RATIO and peak <= MAX_MB


def prompt_with_memories(scratch: Scratch, rounds: int) -> bool:
    lines = Path(__file__).with_name("recall").joinpath("memories.tsv").read_text().splitlines()
    facts = [line.partition("\t")[2] for line in lines]
    texts = (f"{facts[number % len(facts)]} (service {number})" for number in range(MEMORIES))
    rows = [{"id": f"mem_{n:08}", "state": "confirmed", "content": x} for n, x in enumerate(texts)]
    (export := scratch.repo.parent / "export.json").write_text(json.dumps({"memories": rows}))
    screen, keyboard = os.openpty()  # only the person may import
    command = [scratch.apiary, "memory", "import", export]
    subprocess.run(command, stdin=keyboard, env=scratch.env, cwd=scratch.repo, capture_output=True)
    os.close(screen)

    def one_round(number: int) -> dict[str, float]:
        prompt = scratch.hook("UserPromptSubmit", prompt=facts[number % len(facts)][:70])
        return {
            JUDGED: scratch.edit(0, "src/busy.py")[0],
            "a prompt": scratch.milliseconds(*prompt),
        }

    medians = medians_of([one_round(number) for number in range(rounds)])
    assert (
        b"bears on this" in scratch.run(*scratch.hook("UserPromptSubmit", prompt=facts[-1])).stdout
    )
    ratio = medians["a prompt"] / medians[JUDGED]
    print(f"a prompt that recalls some: {medians['a prompt']:.1f} ms, ", end="")
    print(f"{ratio:.2f} x the hook before an edit (at most {MAX_PROMPT_RATIO})")
    return ratio <= MAX_PROMPT_RATIO


def shell_hooks(scratch: Scratch, rounds: int) -> bool:
    def one_round(number: int) -> dict[str, float]:
        return {
            "git status": scratch.milliseconds(["git", "status", "--porcelain"]),
            "around an edit": sum(scratch.edit(0, "src/busy.py")),
            "around a writing command": scratch.shell(f"cd src && echo {number} >> busy.py"),
            "around a read-only command": scratch.shell("grep -c x src/busy.py | wc -l || true"),
        }

    medians = medians_of([one_round(number) for number in range(rounds)])
    assert events(scratch, "change.observed") == 20 + 2 * rounds
    for case, median in medians.items():
        print(f"{case:<32}{median:6.1f} ms")
    allowed = medians["around an edit"] + MAX_STATUSES * medians["git status"]
    print(f"around a writing command: at most {allowed:.1f} ms")
    return medians["around a writing command"] <= allowed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=60)
    rounds = parser.parse_args().rounds
    print(f"Python {platform.python_version()}, {platform.system()} {platform.machine()}, ", end="")
    print(f"{os.cpu_count()} cores; medians of {rounds} rounds")
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        within_bars = single_hooks(scratch := Scratch(Path(small)), rounds)
        print(f"\nWith {MEMORIES:,} memories:")
        within_bars &= prompt_with_memories(scratch, rounds)
        print(f"\nIn a repository of {LARGE:,} files:")
        within_bars &= shell_hooks(Scratch(Path(large), LARGE), rounds)
    return 0 if within_bars else 1


if __name__ == "__main__":
    sys.exit(main())
