import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

SAMPLE = Path(__file__).with_name("hive-sample")
SAMPLE_FIELDS = ("id", "state", "title", "content", "vault", "tags", "created", "confirmed_at")


def exported(world, **options):
    return world.cli("memory", "export", **options).json["memories"]


@pytest.mark.parametrize("name", ["hive.db", "export.json"])
def test_apiary_memorys_data_comes_over_whole_and_once(world, name):
    source = Path(shutil.copy(SAMPLE / name, world.home))
    first = world.person("memory", "import", source, "--json").json
    assert world.person("memory", "import", SAMPLE / "export.json", "--json").json["memories"] == 0

    theirs = json.loads((SAMPLE / "export.json").read_bytes())["memories"]
    assert [{key: row[key] for key in SAMPLE_FIELDS} for row in exported(world)] == theirs
    assert first["cards"] + first["expired_cards"] == (4 if name == "hive.db" else 0)
    assert "回归测试" in world.cli("memory", "search", "回归").out
    assert (
        world.person("memory", "restore", theirs[-1]["id"], "--json").json[0]["state"] == "pending"
    )
    assert source.read_bytes() == (SAMPLE / name).read_bytes()
    assert [path.name for path in world.home.glob("hive.db-*")] == []


def test_cards_that_are_still_live_come_too(world):
    source = shutil.copy(SAMPLE / "hive.db", world.home)
    world.sql("UPDATE board SET expires = NULL WHERE kind = 'handoff'", database=source)
    world.sql("UPDATE board SET expires = 1 WHERE expires", database=source)
    for _ in range(2):
        world.person("memory", "import", source)
    (card,) = world.cli("board", "--all", "--json").json["items"]
    assert (card["from"], card["to"], card["task_id"]) == ("ALPHA", "BETA", "T-12")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_export_round_trips(world, encoding):
    old = world.person(
        "memory", "add", "Old src/a.py", "--pin", "--tag", "two words", "--json"
    ).json
    world.person("memory", "add", "New", "--supersedes", old["id"], "--vault", "work")
    world.cli("memory", "propose", "Für alle", "--scope", "user", agent="ada")
    file = world.home / "export.json"
    world.cli("memory", "export", "--out", file)
    file.write_text(file.read_text("utf-8"), encoding, newline="\r\n")

    elsewhere = {"env": {"APIARY_HOME": world.home / "other"}}
    world.person("memory", "import", file, **elsewhere)
    assert exported(world, **elsewhere) == exported(world)


def test_a_bad_entry_is_named_and_the_rest_come(world):
    rows = [{"id": "a", "state": "confirmed", "content": "Fine"}, {"id": "b", "state": "odd"}, {}]
    (file := world.home / "export.json").write_text(json.dumps({"memories": rows}))
    assert "b was left out" in world.person("memory", "import", file, code=1).err
    assert [row["content"] for row in exported(world)] == ["Fine"]
    assert "neither a hive.db" in world.person("memory", "import", "src/a.py", code=1).err


def test_a_backup_taken_among_writers_restores_and_search_follows_it(world):
    kept = world.person("memory", "add", "Kept fact", "--json").json["id"]
    backup = world.home / "backup.db"
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(world.cli, "say", str(number)) for number in range(6)]
        world.cli("backup", backup)
    assert all(writer.result() for writer in writers)
    assert world.sql("PRAGMA integrity_check", database=backup) == [("ok",)]
    assert "exists" in world.cli("backup", backup, code=1).err
    world.person("memory", "forget", kept)

    for file in world.store.parent.glob("apiary.db*"):
        file.unlink()
    shutil.copy(backup, world.store)
    for number in range(12):  # so that the log passes where the index had got to
        world.cli("say", str(number))
    world.person("memory", "add", "Later fact")
    assert len(world.cli("memory", "search", "fact", "--json").json) == 2
