import json
import sqlite3
import time
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apiary_hooks.db.store import Store
from apiary_hooks.knowledge.memory import cipher
from apiary_hooks.knowledge.memory.keyrings import HeldKeys
from apiary_hooks.knowledge.memory.vault_records import Vault
from apiary_hooks.knowledge.search.engine import Engine, stems
from apiary_hooks.verbs import vaults
from tests.support.world import posix_only

pytestmark = posix_only

PHRASE = "correct hörse"
WORDS = ("zebrafish", "quokka", "narwhal")  # of a text, a title and a tag


def create(world, name="safe"):
    world.prompted("vault", "create", name, answers=[PHRASE] * 2)


def add(world, text="The zebrafish account pays late", **options):
    flags = ("--vault", "SAFE", "--title", "quokka", "--tag", "narwhal", "--json")
    return world.prompted("memory", "add", text, *flags, answers=[PHRASE], **options).json["id"]


def leaks(world):
    """An index compresses its terms, so it is asked for them too."""
    files = (file for file in world.home.parent.rglob("*") if file.is_file())
    found = {x.name for x in files for word in (*WORDS, PHRASE) if word.encode() in x.read_bytes()}
    indexes = (Engine.at(str(x.parent)) for x in world.store.parent.glob("index/*/applied"))
    return found | {"index" for x in indexes for stem in stems(WORDS) if x.holding(stem)}


def test_plain_text_is_in_no_file_after_a_vault_has_been_used_in_every_way(world):
    server, tools, agent = world.serve(), world.mcp(), world.agent()
    server.person.get("")
    create(world)
    stored = add(world)
    world.prompted("vault", "unlock", "safe", answers=[PHRASE])
    proposed = tools.call(
        "propose", content="zebrafish in src/a.py", vault="safe", client_id="quokka"
    )
    assert tools.call("propose", content="zebrafish in src/a.py", vault="Safe").json["duplicate"]
    assert "zebrafish" in server.person.http.get(f"/p/{server.project}/memory").text
    server.person.post(f"memories/{proposed.json['id']}/approve", 409, content="zebrafish, edited")
    server.person.post(f"memories/{proposed.json['id']}/approve")
    for action in ("forget", "restore"):
        tools.call("manage", action=action, id=stored)
    assert tools.call("recall", query="zebrafish").json["total"] == 2
    agent.prompt(prompt="zebrafish")
    world.cli("memory", "export", "--out", world.home / "export.json")
    world.cli("backup", world.home / "backup.db")

    assert world.store.with_name("apiary.db-wal").stat().st_size
    assert leaks(world) == set()
    told = str(
        [server.agent.items("events"), server.agent.items("journal"), world.session().start()]
    )
    assert not any(word in told for word in WORDS)
    assert "encrypted in the vault" not in world.session().start().context + agent.prompt().context


def test_memories_that_were_plain_leave_no_trace_once_their_vault_has_a_passphrase(world):
    world.serve().agent.get("")  # it keeps the store, and so its log, open
    flags = ("--vault", "Safe", "--title", "quokka", "--tag", "narwhal")
    world.person("memory", "add", "zebrafish " * 900 + "src/a.py", *flags)
    world.person("memory", "add", "An ordinary fact")
    world.cli("memory", "propose", "zebrafish elsewhere", *flags, cwd=world.new_repo("other"))
    assert leaks(world) >= {"apiary.db-wal", "index"}

    create(world)
    assert leaks(world) == set()
    assert len(world.cli("memory", "search", "ordinary zebrafish", "--json").json) == 1
    (read,) = world.prompted("vault", "read", "safe", "--json", answers=[PHRASE]).json
    assert (read["title"], read["tags"], read["paths"]) == ("quokka", ["narwhal"], [])
    stats = world.cli("memory", "stats").out
    assert "Vault safe: 1 confirmed, encrypted" in stats
    assert "Vault current: 1 confirmed, not encrypted" in stats


def test_agents_recall_only_while_the_server_has_it_unlocked(world):
    create(world)
    stored, tools = add(world), world.mcp()

    def recalled():
        return [hit["id"] for hit in tools.call("recall", query="narwhal").json["results"]]

    assert "only the person can unlock" in tools.call("recall", query="narwhal").json["note"]
    assert "is locked" in tools.call("propose", content="zebrafish", vault="safe", fails=True).text
    assert "zebrafish" not in tools.call("manage", action="get_by_id", id=stored).text
    assert "No server" in world.person("vault", "unlock", "safe", code=1).err
    server = world.serve()
    for command in ("unlock", "read", "passphrase"):
        assert "Only the person" in world.person("vault", command, "safe", agent="ADA", code=1).err
    world.prompted("vault", "read", "safe", answers=[PHRASE])
    assert recalled() == []

    for lock in (lambda: world.cli("vault", "lock", agent="ADA"), server.kill):
        world.prompted("vault", "unlock", "safe", answers=[PHRASE])
        assert recalled() == [stored] == [x["id"] for x in server.agent.items("memories", q="pays")]
        assert world.cli("memory", "search", "pays", "--json", cwd=world.repo.parent).json == []
        lock()
        assert recalled() == []
    server.start()
    assert recalled() == []
    server.person.post("/api/vaults/safe/unlock", passphrase=PHRASE, seconds=1)
    world.until(lambda: server.agent.items("/api/vaults")[0]["locked"])
    assert recalled() == []


def test_a_wrong_passphrase_changes_nothing_and_guesses_are_limited(world):
    create(world)
    add(world)
    server = world.serve()
    person = server.person

    def everything():
        with closing(sqlite3.connect(world.store)) as connection:
            return list(connection.iterdump())

    before = everything()
    for command in (
        ("vault", "read"),
        ("vault", "unlock"),
        ("vault", "passphrase"),
        ("memory", "add", "New", "--vault"),
    ):
        assert (
            "not the vault's" in world.prompted(*command, "safe", answers=["wrong one"], code=1).err
        )
    assert (
        "8 to"
        in world.prompted("vault", "passphrase", "safe", answers=[PHRASE, "x", "x"], code=1).err
    )
    for _ in range(4):
        person.post("/api/vaults/safe/unlock", 409, passphrase="wrong one")
    person.post("/api/vaults/safe/unlock", 429, passphrase=PHRASE)
    assert everything() == before
    assert person.items("/api/vaults")[0]["locked"]


def test_a_new_passphrase_replaces_the_old_and_an_export_carries_the_vault(world):
    create(world)
    stored = add(world)
    (old_key,) = [json.loads(row[0])["key"] for row in world.sql("SELECT wrapped_key FROM vaults")]
    world.prompted("vault", "passphrase", "safe", answers=[PHRASE, "another one", "another one"])
    assert not any(
        old_key.encode() in x.read_bytes() for x in world.store.parent.glob("apiary.db*")
    )
    world.prompted("vault", "read", "safe", answers=[PHRASE], code=1)

    world.cli("memory", "export", "--out", world.home / "export.json")
    world.env["APIARY_HOME"] = str(world.home / "second")
    for added in (1, 0):
        assert (
            world.person("memory", "import", world.home / "export.json", "--json").json["memories"]
            == added
        )
    assert "zebrafish" in world.prompted("memory", "show", stored, answers=["another one"]).out


@settings(max_examples=60)
@given(st.text(), st.data())
def test_sealed_text_opens_only_whole_and_in_its_own_vault(text, data):
    key, words = cipher.new_key(), json.dumps(text)
    sealed = cipher.seal(key, words, "one")
    assert json.loads(cipher.unseal(key, sealed, "one")) == text
    assert sealed != cipher.seal(key, words, "one")
    at = data.draw(st.integers(0, len(sealed) - 5))
    damaged = sealed[:at] + ("B" if sealed[at] == "A" else "A") + sealed[at + 1 :]
    attempts = ((key, damaged, "one"), (key, sealed, "two"), (cipher.new_key(), sealed, "one"))
    assert [cipher.unseal(*attempt) for attempt in attempts] == [None] * 3


@pytest.mark.parametrize("clock", ["time", "monotonic"])
def test_a_key_is_dropped_when_either_clock_says_so(monkeypatch, clock):
    keys = HeldKeys()
    vault = Vault(
        id="v",
        name="v",
        scrubbed=1,
        wrapped_key=cipher.wrap(cipher.new_key(), "cafe\u0301 au lait", "v"),
    )
    keys.unlock(vault, "caf\xe9 au lait", 900)
    assert keys.seal("v", "{}")
    later = getattr(time, clock)() + 901
    monkeypatch.setattr(time, clock, lambda: later)
    assert keys.seal("v", "{}") is None


def test_what_is_locked_is_not_replaced_by_plain_text_approved_or_forgotten(server):
    with Store() as store:
        vaults.create(store, "diary", "a long passphrase")
    server.person.post("/api/vaults/diary/unlock", passphrase="a long passphrase")
    first = server.person.post("memories", content="Owes 5000", vault="diary", confirm=True)
    second = server.agent.post("memories", content="Owes 7000", supersedes=first["id"])
    assert (second["vault"], second["encrypted"]) == ("diary", True)
    assert (
        "plain text" in server.agent.post("memories", content="Slip", vault="dairy")["warnings"][0]
    )

    server.agent.post("/api/vaults/diary/lock")
    server.person.post(f"memories/{second['id']}/approve", 409)
    server.agent.post(f"memories/{first['id']}/forget", 409)
    server.agent.post("memories", 409, content="Owes 9000", supersedes=first["id"])
