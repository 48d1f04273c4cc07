"""What `apiary serve` costs when idle, whether its streams keep up, and whether pages scale."""

import asyncio
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import cycle

import httpx
import psutil
import scratch

from apiary_hooks.db import log
from apiary_hooks.db.store import Store
from apiary_hooks.hub import tokens
from apiary_hooks.team import agents

STREAMS, RATE, SECONDS, IDLE_SECONDS, ROUNDS = 50, 200, 15, 30, 25
MAX_IDLE_CORE, MAX_IDLE_MB, MAX_GROWTH = 0.01, 120, 2
PAGES = (
    "agents",
    "files",
    "branches",
    "timeline",
    "tasks",
    "board",
    "memory",
    "memory?tab=journal",
    "activity",
)
TURN = [
    "turn.began",
    *["lease.taken", "change.observed", "lease.released"] * 6,
    "edit.denied",
    "turn.ended",
]


@dataclass
class Served:
    store: Store
    project_id: str
    agent_ids: list[str]
    process: psutil.Process
    http: httpx.Client


@contextmanager
def served(events: int) -> Iterator[Served]:
    """A server on a project with 30 agents, whose turns make up the log."""
    with scratch.project() as folder, scratch.ctx(folder) as ctx:
        project_id = ctx.place.project_id
        scratch.remember(ctx, [f"Fact number {number}" for number in range(100)])
        with ctx.store.write() as tx:
            ids = [agents.named(tx, ctx.place, f"A{number}").id for number in range(30)]
            for number, kind in zip(range(events), cycle(TURN)):
                by = ids[number // len(TURN) % len(ids)]
                log.append(tx, kind, project_id, by, ids[0], f"src/{number % 200}.py")
            headers = {"Authorization": f"Bearer {tokens.create(tx, 'bench', 'person')[1]}"}
        command = [sys.executable, "-P", "-m", "apiary_hooks", "serve", "--port", "0", "--json"]
        with psutil.Popen(command, stdout=subprocess.PIPE) as server:
            try:
                url = json.loads(server.stdout.readline())["url"]
                with httpx.Client(base_url=url, headers=headers, timeout=60) as http:
                    yield Served(ctx.store, project_id, ids, server, http)
            finally:
                server.terminate()


def addresses(server: Served) -> dict[str, str]:
    found = {"overview": "/"} | {page: f"/p/{server.project_id}/{page}" for page in PAGES}
    found["activity of one agent"] = f"{found['activity']}?agent=A0"
    return found | {
        f"API {x}": f"/api/projects/{server.project_id}/{x}" for x in ("events", "context")
    }


def page_growth(small: Served, large: Served) -> float:
    growth = []
    for name in addresses(small):
        times: list[list[float]] = [[], []]
        for _ in range(ROUNDS):
            for server, taken in zip((small, large), times, strict=True):
                began = time.perf_counter()
                server.http.get(addresses(server)[name]).raise_for_status()
                taken.append(1000 * (time.perf_counter() - began))
        few, many = map(statistics.median, times)
        growth.append(many / few)
        print(f"{name:24} {few:6.1f} ms at 10,000 events, {many:6.1f} at 100,000: {many / few:.2f}")
    return max(growth)


def idles_well(server: Served, what: str) -> bool:
    before = sum(server.process.cpu_times()[:2])
    time.sleep(IDLE_SECONDS)
    share = (sum(server.process.cpu_times()[:2]) - before) / IDLE_SECONDS
    megabytes = server.process.memory_info().rss / 1e6
    print(f"Idle, {what}: {share:.2%} of a core, {megabytes:.0f} MB")
    return share < MAX_IDLE_CORE and megabytes < MAX_IDLE_MB


async def streams_keep_up(server: Served) -> bool:
    written: dict[int, float] = {}
    delays: list[float] = []
    opened = asyncio.Barrier(STREAMS + 1)

    def write() -> None:
        began = time.monotonic()
        for number in range(RATE * SECONDS):
            time.sleep(max(began + number / RATE - time.monotonic(), 0))
            with server.store.write() as tx:
                seq = log.append_numbered(
                    tx, "turn.began", server.project_id, server.agent_ids[number % 30]
                )
                written[seq] = time.monotonic()
        print(f"Wrote {len(written) / (time.monotonic() - began):.0f} events a second")

    async def follow(client: httpx.AsyncClient) -> list[int]:
        seen: list[int] = []
        async with client.stream("GET", f"/api/projects/{server.project_id}/stream") as answer:
            await opened.wait()
            async for line in answer.aiter_lines():
                if line.startswith("data: "):
                    seen.append(json.loads(line[6:])["seq"])
                    delays.append(1000 * (time.monotonic() - written[seen[-1]]))
                if len(seen) == RATE * SECONDS:
                    break
        return seen

    async with httpx.AsyncClient(
        base_url=server.http.base_url, headers=server.http.headers
    ) as client:
        followers = asyncio.gather(*(follow(client) for _ in range(STREAMS)))
        await opened.wait()
        await asyncio.to_thread(write)
        whole = sum(seen == list(written) for seen in await asyncio.wait_for(followers, 60))
    centiles = statistics.quantiles(delays, n=100)
    print(f"{whole} of {STREAMS} streams got all {len(written):,} once and in order", end="; ")
    print(f"delay p50 {centiles[49]:.0f} ms, p99 {centiles[98]:.0f} ms")
    return whole == STREAMS


def main() -> int:
    with ExitStack() as stack:
        small, large = (stack.enter_context(served(events)) for events in (10_000, 100_000))
        met = [page_growth(small, large) <= MAX_GROWTH, idles_well(large, "after those pages")]
        met.append(asyncio.run(streams_keep_up(large)))
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        large.http.post(
            "/mcp", json=call, headers={"Accept": "application/json"}
        ).raise_for_status()
        with large.http.stream("GET", "/api/stream"):
            met.append(idles_well(large, "with MCP loaded and a stream open"))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
