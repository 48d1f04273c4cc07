"""X4: each background task fails alone, and health shows it."""

import sqlite3
from contextlib import closing

import anyio

from apiary_hooks.web import background


def test_a_task_that_fails_is_shown_and_starts_again():
    health, runs = background.Health(), []

    async def fails_once():
        runs.append(health.failing)
        if len(runs) == 1:
            raise RuntimeError

    anyio.run(background.keep_going, "janitor", fails_once, health)

    assert runs == [[], ["janitor"]]


def test_a_database_that_is_down_is_shown_until_it_is_back(world, server):
    anyone = server.client()
    with closing(sqlite3.connect(world.store, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        world.until(lambda: anyone.get("/api/health").status_code == 503)
        assert anyone.get("/api/health").json()["failing"] == ["database"]
    world.until(lambda: anyone.get("/api/health").json()["status"] == "ok")
