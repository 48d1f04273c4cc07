"""How many hook events one hub answers, on SQLite and on PostgreSQL, beside its bare /api/health.

Each request opens a connection, as a hook does. The load comes from this process, on the same
machine. At a fixed rate, delay counts from when a request was due, so a queue cannot hide.
"""

import asyncio
import gc
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import psutil

from apiary_hooks.coordination.report import Report
from apiary_hooks.dialect.model import ACTIONS
from apiary_hooks.guard.work import Work
from apiary_hooks.hub import messages
from apiary_hooks.hub.messages import Backlog, EventRequest, Happening, Position, Who
from apiary_hooks.workspace import checkout
from apiary_hooks.workspace.targets import Target

sys.path.append(str(Path(__file__).parents[1]))
from tests.support.postgres import Cluster

AGENTS, MACHINES, EDITS = 200, 40, 8  # edits in a turn
RATE, SECONDS, MAX_P99 = 500, 15, 100
TOKEN = "bench" * 8
HEALTH = b"GET /api/health HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"


def requests_of(number: int) -> Iterator[bytes]:
    """What one agent's hooks send, turn after turn. Agents begin at different points of theirs."""
    here = checkout.around(os.getcwd())
    here.identities, here.branch = ["example.com/team/shop", here.root], "main"
    who, seq = Who(f"A{number}", "claude", f"session-{number}"), 0
    turn = ["prompt", *["before_tool", "after_tool"] * EDITS, "turn_end"]
    moments = cycle(turn[number % len(turn) :] + turn[: number % len(turn)])
    for step, moment in enumerate(moments):
        report = Report(
            host=who.host,
            entry=who.host,
            session=who.session,
            parent_session=None,
            moment=moment,
            source="",
            actions=ACTIONS[moment],
            context="dropped" if moment == "turn_end" else "delivered",
            kin_unknown=False,
            running_subagents=None,
            checkout=here,
            level="block",
            lease_scope="checkout",
        )
        backlog = Backlog(f"store-{number}")
        if moment.endswith("tool"):
            path = f"src/{number}/{(step + number) // 2 % EDITS}.py"
            report.targets, report.work = [Target(checkout=here, kind="file", path=path)], Work()
        else:
            backlog.copied = Position()
        if moment == "after_tool":
            report.spent = report.touched = report.targets
            backlog.happenings = [Happening(seq := seq + 1, 0, "change.observed", who, None, path)]
        machine = f"machine-{number % MACHINES}"
        body = messages.pack(EventRequest(report, who, backlog), machine, here.identities[0])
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
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(request)
    answer = await reader.read()
    writer.close()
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
