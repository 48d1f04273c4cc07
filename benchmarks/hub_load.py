"""How many hook events one hub answers, on SQLite and on PostgreSQL, beside its bare /api/health.

Each request opens a connection, as a hook does. The load comes from this process, on the same
machine. At a fixed rate, delay counts from when a request was due, so a queue cannot hide.
"""

import asyncio
import gc
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

import psutil

from apiary_hooks.hub import messages
from apiary_hooks.hub.messages import CallerId

sys.path.append(str(Path(__file__).parents[1]))
from tests.support.hub_events import body_of
from tests.support.postgres import Cluster

AGENTS, MACHINES, EDITS = 200, 40, 8  # edits in a turn
RATE, SECONDS, MAX_P99 = 500, 15, 100
TOKEN = "bench" * 8
HEALTH = b"GET /api/health HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"


def requests_of(number: int) -> Iterator[bytes]:
    """What one agent's hooks send, turn after turn. Agents begin at different points of theirs."""
    who, machine = (
        CallerId(f"A{number}", "claude", f"session-{number}"),
        f"machine-{number % MACHINES}",
    )
    edits = [
        (x, f"src/{number}/{n}.py") for n in range(EDITS) for x in ("before_tool", "after_tool")
    ]
    turn = [("prompt", ""), *edits, ("turn_end", "")]
    for seq, (moment, path) in enumerate(islice(cycle(turn), number % len(turn), None), 1):
        body = body_of(who, machine, moment, path, origin=f"store-{number}", seq=seq)
        yield (
            f"POST {messages.EVENT_PATH} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
            f"Authorization: Bearer {TOKEN}\r\n{messages.PROTOCOL_HEADER}: {messages.PROTOCOL}\r\n"
            f"Content-Length: {len(body)}\r\n\r\n"
        ).encode() + body


@contextmanager
def hub(database: str | None) -> Iterator[tuple[psutil.Process, int]]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "token").write_text(TOKEN)
        command = [sys.executable, "-P", "-m", "apiary_hooks", "serve", "--port", "0", "--json"]
        command += ["--token-file", "token", *(["--database", database] if database else [])]
        env = os.environ | {"APIARY_HOME": folder}
        with psutil.Popen(command, stdout=subprocess.PIPE, cwd=folder, env=env) as server:
            try:
                yield server, int(json.loads(server.stdout.readline())["url"].rpartition(":")[2])
            finally:
                server.terminate()


async def succeeds(port: int, request: bytes) -> bool:
    """On a bare socket: asyncio's streams would take a quarter of a core from the hub."""
    loop, answer = asyncio.get_running_loop(), b""
    with socket.socket() as link:
        link.connect(("127.0.0.1", port))
        link.sendall(request)
        link.setblocking(False)
        while more := await loop.sock_recv(link, 1 << 16):
            answer += more
    return answer.startswith(b"HTTP/1.1 200")


async def flat_out(port: int, sources: list[Iterator[bytes]], seconds: float) -> float:
    """Answers a second, with each source waiting for its last."""

    async def ask(source: Iterator[bytes]) -> int:
        answered = 0
        while time.monotonic() < began + seconds:
            answered += await succeeds(port, next(source))
        return answered

    began = time.monotonic()
    return sum(await asyncio.gather(*map(ask, sources))) / (time.monotonic() - began)


async def at_rate(port: int, sources: list[Iterator[bytes]], rate: int) -> tuple[float, float, int]:
    """The median and 99th centile of delay in ms, and the number of failures."""

    async def ask(due: float, request: bytes) -> tuple[float, bool]:
        is_ok = await succeeds(port, request)
        return 1000 * (time.monotonic() - due), is_ok

    prepared = [next(source) for source, _ in zip(cycle(sources), range(rate * SECONDS))]
    began, asked = time.monotonic(), []
    for number, request in enumerate(prepared):
        await asyncio.sleep((due := began + number / rate) - time.monotonic())
        asked.append(asyncio.create_task(ask(due, request)))
    delays, outcomes = zip(*await asyncio.gather(*asked), strict=True)
    centiles = statistics.quantiles(delays, n=100)
    return centiles[49], centiles[98], outcomes.count(False)


async def measure(engine: str, database: str | None) -> bool:
    with hub(database) as (server, port):
        agents = [requests_of(number) for number in range(AGENTS)]
        await flat_out(port, agents, 4)  # so that all have joined, and been briefed
        health = await flat_out(port, [cycle([HEALTH])] * AGENTS, 5)
        before = sum(server.cpu_times()[:2])
        most = await flat_out(port, agents, 10)
        busy = (sum(server.cpu_times()[:2]) - before) / 10
        print(
            f"{engine}: at most {most:.0f} events a second, {most / health:.2f} of /api/health's "
            f"{health:.0f}; the hub used {busy:.0%} of a core and "
            f"{server.memory_info().rss / 1e6:.0f} MB"
        )
        for rate in (RATE, 350, 200, 150, 100):
            median, p99, failed = await at_rate(port, agents, rate)
            print(f"  {rate} a second: p50 {median:.0f} ms, p99 {p99:.0f} ms, {failed} failed")
            if p99 < MAX_P99 and not failed:
                return rate == RATE
    return False


def main() -> int:
    gc.disable()  # a pause of this process would count as the hub's
    met = asyncio.run(measure("SQLite", None))
    with Cluster() as cluster:
        met &= asyncio.run(measure("PostgreSQL", cluster.new_database()))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
