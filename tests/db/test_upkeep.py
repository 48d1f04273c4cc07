"""Staying small with no server, a full disk, a clock that jumps, and repair."""

import json
import os
import re
import shutil

import pytest

from apiary_hooks.db.store import Store
from apiary_hooks.session import housekeeping
from tests.support.world import posix_only

DAY = 86400


def count(world, table):
    return world.sql(f"SELECT count(*) FROM {table}")[0][0]


def test_the_end_of_a_turn_drops_what_is_old(world):
    old = world.agent()
    child = old.subagent()
    child.edit("src/a.py", "1", "2")
    world.git("commit", "-qam", "Done")
    world.cli("say", "Old news", agent=old.name)
    world.person("memory", "add", "Kept for good")
    old.prompt()
    old.end()
    world.wait(65 * DAY)
    for file in world.store.parent.rglob("*"):
        os.utime(file, (0, 0))

    young = world.agent()
    young.stop()
    assert set(world.sql("SELECT name FROM agents")) == {(young.name,), ("HUMAN",)}
    assert [count(world, x) for x in ("cards", "steps", "notices", "file_reads")] == [0] * 4
    assert count(world, "events") < 5
    assert not [x for x in (world.store.parent / "snapshots").rglob("*") if x.is_file()]
    assert (
        world.cli("memory", "journal", "--days", "99", "--json").json[0]["text"] == "Kept for good"
    )
    assert world.faults() == []


def test_the_log_is_held_to_a_count_too(world, monkeypatch):
    world.cli("claim", *map(str, range(50)), agent="ada")
    monkeypatch.setattr(housekeeping, "MAX_EVENTS", 10)
    with Store() as store:
        assert housekeeping.prune(store)
    assert count(world, "events") == 10


@posix_only
@pytest.mark.parametrize("event", ["SessionStart-startup", "UserPromptSubmit", "PreToolUse-Write"])
def test_with_a_full_disk_the_person_is_told_once(world, event):
    world.agent()
    world.come_to_rest()
    (disk := world.home / "disk").mkdir()
    if not shutil.which("unshare") or world.run(["unshare", "-rm", "true"]).code:
        pytest.skip("needs a mount namespace")
    (world.home / "payload").write_text(json.dumps(world.session().payload(event)))
    script = (
        'mount -t tmpfs -o size=4m tmpfs "$0" && cp -r ~/.apiary/. "$0"; cat /dev/zero >"$0/x";'
        'for _ in 1 2; do APIARY_HOME="$0" apiary-hook claude <~/payload || exit 1; done'
    )
    done = world.run(["unshare", "-rm", "sh", "-c", script, disk])
    assert done.code == 0
    first, *later = map(json.loads, done.out.splitlines())
    assert (list(first), any(later)) == (["systemMessage"], False)
    assert re.search("disk|No space", first["systemMessage"])


@pytest.mark.parametrize(("jump", "told"), [(DAY, "ahead by 24 h"), (-DAY, "back by 24 h")])
def test_a_jump_of_the_clock_is_told_and_holds_no_lease_for_longer(world, jump, told):
    holder, other = world.agent(), world.agent()
    holder.write("a.txt")
    world.commit_all()
    patch = f"import time; real = time.time; time.time = lambda: real() + {jump}"
    (world.home / "sitecustomize.py").write_text(patch)
    world.env["PYTHONPATH"] = str(world.home)
    world.come_to_rest()  # a daemon would keep the real clock

    assert told in other.before_write("b.txt").raw["systemMessage"]
    assert "systemMessage" not in other.prompt().raw
    world.wait(901)
    assert not other.before_write("a.txt").denial


def test_a_leap_of_the_clock_deletes_nothing_for_its_age(world):
    agent = world.agent()
    agent.edit("src/a.py", "1", "2")
    world.git("checkout", "src/a.py")
    agent.prompt()
    patch = f"import time; real = time.time; time.time = lambda: real() + {40 * DAY}"
    (world.home / "sitecustomize.py").write_text(patch)
    world.cli("status", env={"PYTHONPATH": world.home})
    world.store.with_name("tidied").unlink()
    agent.env = {"PYTHONPATH": world.home}
    world.come_to_rest()
    agent.stop()
    world.cli("restore", "src/a.py", agent=agent.name)
    assert "2" in (world.repo / "src/a.py").read_text()


@pytest.mark.parametrize("table", ["agents", "checkouts"])
def test_repair_keeps_the_work_of_rows_that_are_lost(world, table):
    agent = world.agent()
    agent.edit("src/a.py", "1", "2")
    world.cli("say", "Still here", agent=agent.name)
    world.cli("task", "add", "Port", agent=agent.name)
    world.come_to_rest()
    ((page,),) = world.sql("SELECT rootpage FROM sqlite_master WHERE name = ?", table)
    with world.store.open("r+b") as stream:
        stream.seek((page - 1) * 4096)
        stream.write(bytes(4096))

    assert table in world.cli("doctor", "--repair").out
    assert "Still here" in world.cli("board", "--all").out
    assert "Port" in world.cli("task", "list").out
    assert ("observed" in world.cli("restore", "--list", "src/a.py", "--json").out) == (
        table == "agents"
    )
    world.agent().write("src/a.py")
    assert world.faults() == []


def damage(store, how, page):
    data = bytearray(store.read_bytes())
    if how == "header":
        data[:100] = b"x" * 100
    elif how == "page":
        start = data.index(page) // 4096 * 4096
        data[start : start + 4096] = b"\xff" * 4096
    elif how == "cut":
        del data[-2 * 4096 :]
    else:
        data[:] = b"junk" * 1000
    store.write_bytes(data)
    return data


@pytest.mark.parametrize(
    ("how", "least"), [("header", 200), ("page", 180), ("cut", 100), ("all", 0)]
)
def test_repair_recovers_what_it_can_and_keeps_the_damaged_file(world, how, least):
    rows = [{"id": n, "state": "confirmed", "content": f"{'Fact ' * 60}#{n}."} for n in range(200)]
    (world.home / "export.json").write_text(json.dumps({"memories": rows}))
    world.person("memory", "import", world.home / "export.json")
    assert "left alone" in world.cli("doctor", "--repair").out
    damaged = damage(world.store, how, page=b"#100.")

    assert "doctor --repair" in world.cli("doctor", code=1).out
    assert "Rebuilt the store" in world.cli("doctor", "--repair").out
    (kept,) = world.store.parent.glob("apiary.db.damaged-*[0-9]")
    assert kept.read_bytes() == damaged
    assert world.sql("PRAGMA integrity_check") == [("ok",)]
    assert len(world.cli("memory", "list", "--json").json) >= least
    world.person("memory", "add", "Afterwards")
    assert "Afterwards" in world.cli("memory", "search", "afterwards").out
    assert "doctor" not in world.session().start().for_person
