import os
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from apiary_hooks import home
from apiary_hooks.db import migrations, queries
from apiary_hooks.db.store import Store, store_file
from tests.support.world import ROOT, posix_only


@posix_only
def test_everything_in_the_home_is_for_its_owner_only(world):
    world.person("memory", "add", "A fact")
    world.hook("claude", payload=b"")
    world.agent().write("src/a.py")

    folder = world.store.parent
    assert (folder / "apiary.db-wal").exists()
    outermost = [folder, *folder.iterdir(), *(folder / "badges").iterdir()]
    assert [path for path in outermost if path.stat().st_mode & 0o077] == []
    assert world.sql("PRAGMA journal_mode") == [("wal",)]


def test_a_store_from_a_newer_release_is_refused_untouched(world):
    world.agent()
    world.sql("PRAGMA user_version = 999")
    world.come_to_rest()
    before = world.store.read_bytes()

    assert "newer release" in world.cli("status", code=1).err
    assert "newer release" in world.session().start().raw["systemMessage"]
    assert "Upgrade apiary" in world.cli("doctor", code=1).out
    assert world.store.read_bytes() == before


def test_a_later_migration_keeps_the_data_and_a_failing_one_changes_nothing(world, monkeypatch):
    name = world.agent().name
    released = migrations.scripts()
    script = world.home / "next.sql"
    monkeypatch.setattr(migrations, "scripts", lambda: [*released, script])

    script.write_text("ALTER TABLE agents ADD COLUMN mood TEXT; SELECT * FROM nowhere;")
    with pytest.raises(sqlite3.OperationalError):
        Store()
    assert world.live_names() == {name}

    script.write_text("ALTER TABLE agents ADD COLUMN mood TEXT;")
    with Store():
        assert world.sql("SELECT name, mood FROM agents WHERE host = ?", "claude") == [(name, None)]
        assert world.sql("PRAGMA user_version") == [(len(released) + 1,)]


def test_a_store_from_before_tasks_and_the_library_opens_whole(world):
    world.store.parent.mkdir()
    with closing(sqlite3.connect(world.store)) as old, old:
        for script in migrations.scripts()[:2]:
            old.executescript(Path(script).read_text("utf-8"))
        old.executescript(
            """
            PRAGMA user_version = 2;
            INSERT INTO projects VALUES ('id-shop', 'id:shop', 'shop', 1);
            INSERT INTO checkouts VALUES ('c', 'id-shop', 'elsewhere', '/shop', '/shop', '');
            INSERT INTO agents (
                id, project_id, checkout_id, name, host, session, lineage, status,
                joined_at, seen_at
            ) VALUES ('a', 'id-shop', 'c', 'ADA', 'cli', 's', '/a/', 'ended', 1, 1);
            INSERT INTO cards
            VALUES ('card_0a0a', 1, 'id-shop', 'a', NULL, 'data', NULL, '[]', 'Hi', 1, 4e9);
            INSERT INTO memories
            VALUES ('mem_0b0b', 'id-shop', 'p', 'confirmed', NULL, 'Cents', 1, 'ADA', 1, 2, 1);
            """
        )
    (world.repo / ".apiary").mkdir()
    (world.repo / ".apiary" / "project.json").write_text('{"id": "shop"}')

    assert world.cli("board", "card_0a0a", "--json").json["ttl"] == 4e9 - 1
    assert 'pinned: "Cents"' in world.session().start().context
    assert world.cli("memory", "search", "cent", "--json").json[0]["vault"] == "current"


def test_migrations_are_numbered_without_gaps():
    numbers = [int(os.path.basename(script)[:4]) for script in migrations.scripts()]
    assert numbers == list(range(1, len(numbers) + 1))


@pytest.mark.parametrize(("daemon", "hooks", "limit"), [("off", 40, 1e6), ("on", 300, 5e6)])
def test_hooks_keep_the_write_ahead_log_small(world, daemon, hooks, limit):
    world.cli("config", "set", "daemon", daemon)
    agent = world.agent()
    sizes = []
    for number in range(hooks):
        agent.before_write(f"{number}.py")
        log = world.store.with_name("apiary.db-wal")
        sizes.append(log.stat().st_size if log.exists() else 0)
    assert sizes != sorted(sizes)
    assert max(sizes) < limit


def test_every_query_is_valid_and_in_use(world):
    source = "".join(file.read_text("utf-8") for file in (ROOT / "apiary_hooks").rglob("*.py"))
    with Store():
        for file in Path(home.data("store", "queries")).glob("*.sql"):
            for name, text in queries.read(file.stem).items():
                assert re.search(rf"{file.stem}\.{name}['\"]", source) or name.startswith(
                    ("move_", "of_agent_")
                ), name
                world.sql("EXPLAIN\n" + re.sub(r"(?<!-- ):\w+", "1", text))


def test_secrets_reach_no_file_and_the_writer_is_told(world):
    token = "ghp_" + "A1b2" * 9
    world.git("remote", "add", "origin", f"https://bot:{token}@example.com/team/shop")
    world.git("switch", "-qc", token)
    agent = world.agent()
    agent.prompt(prompt=f"use {token}")
    agent.send("PreToolUse-Bash", tool_input={"command": f"apiary say {token}"})
    agent.before_write(f"{token}.txt")  # the name of a file that was really written is kept
    agent.after_write(f"{token}.txt")
    agent.prompt(cwd=f"/nowhere/{token}")
    said = world.cli("say", f"Use {token} as the API key", "--ref", token, "--json")
    added = world.person("memory", "add", f"It is {token}", "--title", token)

    assert said.json["summary"] == "Use [redacted GitHub token] as the API key"
    assert said.json["redacted"] == ["GitHub token"]
    assert "Redacted before storing: GitHub token" in added.err
    assert len(world.faults()) == 1
    for file in filter(Path.is_file, world.store.parent.rglob("*")):
        assert token.lower().encode() not in file.read_bytes().lower(), file


def test_apiary_home_moves_everything(world):
    elsewhere = world.home.parent / "elsewhere"
    world.env["APIARY_HOME"] = str(elsewhere)
    world.session().start()
    assert len(world.live_names()) == 1
    shutil.rmtree(elsewhere)
    assert list(world.home.iterdir()) == []


def test_x5_a_checkpoint_is_fully_synced_and_made_under_the_write_lock(monkeypatch):
    checkpoints = []

    def watched(file, **options):
        def note(statement):
            if "wal_checkpoint" in statement:
                checkpoints.append(writer._connection.in_transaction)

        (connection := sqlite3.connect(file, **options)).set_trace_callback(note)
        return connection

    with Store(durable=False) as writer:
        monkeypatch.setattr("apiary_hooks.db.store.connect", watched)
        with writer.write() as tx:
            tx.execute("CREATE TABLE filler (bytes BLOB)")
            assert tx.execute("PRAGMA checkpoint_fullfsync")[0][0][0] == 1
            assert tx.execute("PRAGMA wal_autocheckpoint")[0][0][0] == 0
        for _ in range(40):
            with writer.write() as tx:
                tx.execute("INSERT INTO filler VALUES (randomblob(500000))")
        assert os.path.getsize(f"{store_file()}-wal") < 5 * 2**20
    assert set(checkpoints) == {True}


def test_no_query_hides_another_of_its_name():
    for file in (ROOT / "store/queries").glob("*.sql"):
        names = re.findall(r"(?m)^-- name: (.*)", file.read_text("utf-8"))
        assert len(names) == len(set(names)) > 0, file
