"""What `apiary mcp` costs to start."""

import json
import subprocess
import time

import psutil
from hooked import Scratch, medians_of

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


if __name__ == "__main__":
    with Scratch() as made:
        starts(made)
