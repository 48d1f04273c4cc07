"""What the resident lane costs beside a bare Python's start, and what `apiary mcp` costs to start.

With --in-claude: what each lane adds to a write inside the real Claude Code. That needs the hosts
of `tests/hosts/install`, and is run under `tests/hosts/offline`.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import psutil
from hooked import Scratch, events, medians_of

sys.path.append(str(Path(__file__).parents[1]))
from tests.hosts.drivers import claude

ROUNDS, MAX_RATIO = 300, 0.25
RUNS, WRITES, MAX_ADDED = 15, 40, 10
LANES = {
    "none": ["uninstall"],
    "idle": ["install", "--host=claude", "--resident"],
    "resident": ["install", "--host=claude", "--resident"],
    "spawned": ["install", "--host=claude", "--no-resident"],
}
IDLE_SERVER = str(Path(__file__).with_name("idle_server.py"))
BARE = [sys.executable, "-I", "-S", "-c", "pass"]
CLIENT = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "b", "version": "1"},
}


class Pipe(subprocess.Popen):
    def __init__(self, scratch: Scratch, *command: str) -> None:
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        super().__init__(command, env=scratch.env, cwd=scratch.repo, bufsize=-1, **pipes)

    def milliseconds(self, message: dict, expected: bytes = b"") -> float:
        line, began = json.dumps(message).encode() + b"\n", time.perf_counter()
        self.stdin.write(line)
        self.stdin.flush()
        answer = self.stdout.readline()
        taken = 1000 * (time.perf_counter() - began)
        assert expected in answer, answer
        return taken

    def ask(self, method: str, expected: bytes = b"result", **params: object) -> float:
        return self.milliseconds(
            {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, expected
        )

    def megabytes(self) -> float:
        front = psutil.Process(self.pid)
        return sum(x.memory_info().rss for x in (front, *front.children())) / 1e6


def decisions(scratch: Scratch) -> bool:
    scratch.run([scratch.apiary, "install", "--yes", "--host", "claude", "--resident"])
    key = (scratch.repo.parent / ".apiary" / "resident.key").read_text()
    hook = str(Path(sys.executable).with_name("apiary-hook"))
    with (
        Pipe(scratch, scratch.apiary, "mcp") as mcp,
        Pipe(scratch, hook, "opencode", "--serve") as child,
    ):

        def call(event: str, file: str, expected: bytes = b"[]", content: str = "") -> float:
            payload = json.loads(scratch.hook(event, file=file, content=content)[1])
            payload |= {"apiary_dialect": "claude", "apiary_key": key}
            return mcp.ask("tools/call", expected, name="apiary_hook", arguments=payload)

        def one_round(number: int) -> dict[str, float]:
            times = {"python -I -S -c pass": scratch.milliseconds(BARE)}
            file, content = f"src/{number % 20}.py", f"x = {number}\n" * 100
            times["before an edit"] = call("PreToolUse", file, content=content)
            (scratch.repo / file).write_text(content)
            times["after an edit"] = call("PostToolUse", file, content=content)
            times["a denied edit"] = call("PreToolUse", "src/held_1_0.py", b"deny")
            payload = {"sessionID": "o", "cwd": str(scratch.repo), "tool": "edit"}
            asked = {"id": 1, "event": "tool.execute.before", "payload": payload}
            payload["input"] = {"filePath": f"other/{number % 20}.py"}
            return times | {"before an edit, OpenCode's child": child.milliseconds(asked, b"{}")}

        medians = medians_of([one_round(number) for number in range(ROUNDS)])
        print(f"The server that answered these held {mcp.megabytes():.0f} MB")
    assert events(scratch, "change.observed") == ROUNDS + 20
    bare = medians["python -I -S -c pass"]
    for case, median in medians.items():
        print(f"{case:<36}{median:6.2f} ms{median / bare:7.2f} x")
    return max(x for case, x in medians.items() if case.startswith("before")) <= MAX_RATIO * bare


def starts(scratch: Scratch) -> None:
    def one_start() -> dict[str, float]:
        began = time.perf_counter()
        with Pipe(scratch, scratch.apiary, "mcp") as mcp:
            mcp.ask("initialize", **CLIENT)
            mcp.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
            mcp.ask("tools/list")
            found = {"ms to list its tools": 1000 * (time.perf_counter() - began)}
            found["MB by then"] = mcp.megabytes()
            found["ms for the first call"] = mcp.ask("tools/call", name="get_context")
            return found | {"MB after it": mcp.megabytes()}

    first, later = one_start(), medians_of([one_start() for _ in range(5)])
    for name, figures in (("The first ever", first), ("Later", later)):
        print(f"{name}: {', '.join(f'{x:.0f} {what}' for what, x in figures.items())}")


def in_claude() -> bool:
    def one_round() -> dict[str, float]:
        with tempfile.TemporaryDirectory() as folder:
            scratch = Scratch(Path(folder))
            times = {lane: one_write(scratch, lane) for lane in LANES}
            assert events(scratch, "change.observed") == 20 + 2 * WRITES
        return times

    medians = medians_of([one_round() for _ in range(RUNS)])
    for lane, median in medians.items():
        print(f"A write in Claude Code, {lane:<14}{median:6.1f} ms{median - medians['none']:+7.1f}")
    return medians["resident"] - medians["none"] <= MAX_ADDED


def one_write(scratch: Scratch, lane: str) -> float:
    """The time from one request to the model to the next, which spans one write and its hooks."""
    home, asked = scratch.repo.parent, []
    scratch.run([scratch.apiary, *LANES[lane], "--yes"])
    config = home / ".claude.json"
    if lane == "idle":
        ours = json.loads(config.read_text())["mcpServers"]["apiary"]
        put_server(config, {"command": sys.executable, "args": [IDLE_SERVER]})
    steps = [{"write": scratch.repo / f"{lane}{n}.py", "content": "x = 1\n"} for n in range(WRITES)]
    answer = claude.Model.__call__
    claude.Model.__call__ = lambda *given: asked.append(time.perf_counter()) or answer(*given)
    try:
        claude.run(steps, cwd=scratch.repo, home=home)
    finally:
        claude.Model.__call__ = answer
    if lane == "idle":
        put_server(config, ours)
    return 1000 * statistics.median(later - earlier for earlier, later in pairwise(asked))


def put_server(config: Path, entry: dict) -> None:
    config.write_text(
        json.dumps(json.loads(config.read_text()) | {"mcpServers": {"apiary": entry}})
    )


def main() -> int:
    if "--in-claude" in sys.argv:
        return 0 if in_claude() else 1
    with tempfile.TemporaryDirectory() as folder:
        is_met = decisions(scratch := Scratch(Path(folder)))
        starts(scratch)
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
