"""Two hubs on one real PostgreSQL."""

import itertools
import re
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest

from apiary_hooks import home
from apiary_hooks.db import engines, log, queries
from apiary_hooks.db.access import Access
from apiary_hooks.db.pool import Pool
from apiary_hooks.errors import StoreError
from tests.support.hub import Hub, machine
from tests.support.line import Line
from tests.support.postgres import Cluster
from tests.support.server import Api
from tests.support.world import ROOT

pytestmark = pytest.mark.postgres

CLIENTS = 64


def two_hubs(world, cluster):
    database = cluster.new_database()
    hubs = [Hub(world, database=database) for _ in "12"]
    project = hubs[0].member("owner").status()["project"]["id"]
    for hub in hubs:
        hub.project = project
    return hubs


def test_every_shared_query_is_valid(cluster):
    with engines.prepared(cluster.new_database()) as store, store.write() as tx:
        for file in Path(home.data("store", "queries")).glob("*.sql"):
            for text in queries.read(file.stem).values() if file.stem != "mirror" else ():
                tx.execute("EXPLAIN " + re.sub(r":\w+", "'1'", re.sub("--.*", "", text)))


def test_of_64_clients_on_two_hubs_one_wins(world, cluster, request):
    hubs = two_hubs(world, cluster)
    clients = [Api(hubs[n % 2], hubs[0].token(f"c{n}", "agent")) for n in range(CLIENTS)]
    start = threading.Barrier(CLIENTS)

    def winners(path, body):
        def race(number):
            start.wait()
            url = f"/api/projects/{hubs[0].project}/{path}"
            return clients[number].http.post(url, json=body(number)).status_code

        statuses = list(pool.map(race, range(CLIENTS)))
        return CLIENTS - statuses.count(409), sum(status < 300 for status in statuses)

    with ThreadPoolExecutor(CLIENTS) as pool:
        for n in range(request.config.getoption("--rounds")):
            task = clients[0].post("tasks", title=f"Task {n}")["id"]
            assert winners("leases", lambda _, n=n: {"paths": [f"f{n}.py"]}) == (1, 1)
            assert winners("leases", lambda c, n=n: {"paths": [f"g{n}/*c{c}*.py"]}) == (1, 1)
            assert winners(f"tasks/{task}/claim", lambda _: {}) == (1, 1)


def test_no_reader_skips_an_event_that_commits_late(world, cluster):
    hubs = two_hubs(world, cluster)
    reader, writer = (Api(hub, hub.token(f"t{hub.port}")) for hub in hubs)
    with reader.stream() as frames, ThreadPoolExecutor() as pool, hubs[0].store() as store:
        next(frames)
        with store.write() as tx:
            slow = log.append_numbered(tx, "project.imported", hubs[0].project, None)
            quick = pool.submit(writer.post, "board", summary="Later")
            world.until(
                lambda: quick.done() or tx.execute("SELECT 1 FROM pg_locks WHERE NOT granted")[0]
            )
            assert not quick.done()
        assert next(frames)["id"] == slow
        assert next(frames)["data"]["thing"]["summary"] == "Later"


def test_a_moved_store_is_whole_and_ranks_the_same(world, cluster):
    old = Hub(world)
    ada = old.member("ada")
    lines = (ROOT / "benchmarks/recall/memories-shop.tsv").read_text("utf-8").splitlines()[:80]
    old.project, before = ada.status()["project"]["id"], Api(old, ada.token)
    for line in lines:
        before.post("memories", content=line.partition("\t")[2], confirm=True)
    ada.cli("library", "sync-path", "docs", ROOT / "docs")
    agent = ada.agent()
    agent.write("held.txt")

    def answers(api):
        ranked = [api.get("memories", q=line[-60:])["items"] for line in lines[::4]]
        found = ada.cli("library", "search", "docs", "lease of an agent", "--json").json
        assert all([*ranked, found])
        return ranked, found, api.items("events")

    expected, database = answers(before), cluster.new_database()
    assert "Stop it first" in old.world.cli("migrate", "--to", database, code=1).err
    old.kill()
    assert old.world.cli("migrate", "--to", database, "--json").json["tables"]["memories"] == 80
    assert "left alone" in old.world.cli("migrate", "--to", database, code=1).err
    new = Hub(world, database=database)
    new.project = old.project
    ada.cli("connect", new.url, "--token", ada.token)
    assert answers(Api(new, ada.token)) == expected
    assert f"You are {agent.name}." in agent.prompt().context
    assert agent.name in ada.agent().before_write("held.txt").denial


def test_under_load_no_acknowledged_write_is_lost_or_doubled(world):
    cluster = world.enter_context(Cluster())  # its own, since it is made to crash
    hubs = two_hubs(world, cluster)
    colleague, token = hubs[0].member("ada"), hubs[0].token("load")
    line = Line(hubs[0])
    colleague.cli("connect", line.url, "--token", colleague.token)
    agent, acknowledged, is_over = colleague.agent(), [], threading.Event()
    freeze = hubs[0].process.send_signal
    faults = [
        (lambda: freeze(signal.SIGSTOP), lambda: freeze(signal.SIGCONT)),
        (lambda: setattr(line, "to_lose", 10**6), lambda: setattr(line, "to_lose", 0)),
        (hubs[1].kill, hubs[1].start),
        (cluster.crash, cluster.start),
        (hubs[0].kill, hubs[0].start),
    ]

    def write(name):
        first, second = (hub.client(token) for hub in hubs)
        first.base_url, first.headers["Connection"] = line.url, "close"
        clients = itertools.cycle([first, second])
        for key in (f"{name}-{number}" for number in itertools.count()):
            post = {"json": {"summary": key}, "headers": {"Idempotency-Key": key}}
            while key not in acknowledged:
                if is_over.wait(0.02):
                    return
                with suppress(httpx.TransportError):
                    answer = next(clients).post(f"/api/projects/{hubs[0].project}/board", **post)
                    assert answer.status_code in (201, 503), answer.text
                    acknowledged.extend([key] * answer.is_success)

    def goes_on():
        count = len(acknowledged)
        world.until(lambda: len(acknowledged) > count + 20 or any(x.done() for x in writers))

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, name) for name in "abcd"]
        try:
            for fail, mend in faults:
                goes_on()
                shutil.rmtree(colleague.store.with_name("outages"), ignore_errors=True)
                fail()
                try:
                    assert not agent.before_write("a.txt").denial
                finally:
                    mend()
            goes_on()
        finally:
            is_over.set()
    for writer in writers:
        writer.result()
    stored = [summary for (summary,) in hubs[0].sql("SELECT summary FROM cards")]
    assert len(stored) == len(set(stored))
    assert set(acknowledged) <= set(stored)
    assert colleague.status()["mode"] == "remote"


def test_a_stranger_is_not_told_where_a_failed_database_is(world):
    cluster = world.enter_context(Cluster())
    hub = Hub(world, database=(database := cluster.new_database()))
    cluster.crash()
    answer = hub.client("guess").get("/api/projects")
    cluster.start()
    assert answer.status_code == 503
    assert not re.search(rf"127\.0|{database.rpartition('/')[2]}", answer.text)


def test_a_database_that_cannot_be_used_is_named_without_its_password(world, cluster):
    url = cluster.new_database().replace("apiary@", "apiary:hunter2@") + "x"
    told = machine(world, "hub").cli("serve", "--database", url, code=1).err
    assert "does not exist" in told
    assert "pg_dump" in world.cli("backup", "copy", env={"APIARY_DATABASE": url}, code=1).err
    assert "hunter2" not in told


def test_a_write_that_nobody_waited_for_fails_its_transaction_even_if_that_is_ignored(cluster):
    def write(store):
        with store.write() as tx:
            log.append(tx, "first", None, None)
            log.append(tx, "of no project", "unknown", None)
            with suppress(Exception):
                log.newest(tx)

    with engines.prepared(cluster.new_database()) as store:
        with pytest.raises(StoreError):
            write(store)
        with store.read() as tx:
            assert log.newest(tx) == 0


def test_plans_can_be_discarded_at_any_statement(cluster, monkeypatch):
    monkeypatch.setattr("apiary_hooks.db.pipeline._PLANS_LAST", 11)
    with engines.prepared(cluster.new_database()) as store:
        for count in range(1, 30):
            with store.write() as tx:
                log.append(tx, "one more", None, None)
            with store.read() as tx:
                assert [log.newest(tx) for _ in range(count % 3 + 1)][-1] == count


def test_undoing_a_part_undoes_the_failure_of_its_unawaited_write(cluster):
    with engines.prepared(cluster.new_database()) as store, store.write() as tx:
        log.append(tx, "kept", None, None)
        tx.mark()
        log.append(tx, "of no project", "unknown", None)
        tx.settle(keep=False)
        assert log.newest(tx) == 1


def test_a_frozen_database_is_given_up_and_connected_to_again(cluster, monkeypatch):
    with engines.prepared(cluster.new_database()) as store:
        with store.read() as tx:
            backend = psutil.Process(tx.execute("SELECT pg_backend_pid() AS pid")[0][0]["pid"])
        monkeypatch.setattr("apiary_hooks.db.pipeline._SILENT_FOR", 2)
        backend.suspend()
        try:
            with store.read() as tx:
                assert tx.execute("SELECT pg_backend_pid() AS pid")[0][0]["pid"] != backend.pid
        finally:
            backend.resume()


def test_a_hub_goes_on_after_a_newer_one_has_altered_a_table(cluster):
    pool = Pool(cluster.new_database())

    def look():
        with pool.lent(Access()) as store, store.read() as tx:
            return tx.all("agents.by_id", id="none")

    with engines.prepared(pool.database) as newer:
        look()
        with newer.write() as tx:
            tx.execute("ALTER TABLE agents ADD COLUMN mood TEXT")
    with pytest.raises(StoreError):
        look()
    assert look() == []
    pool.close()
