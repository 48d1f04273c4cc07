"""One suite of operations: on SQLite, on PostgreSQL, and through the HTTP client."""

from contextlib import ExitStack
from dataclasses import replace

import pytest

from apiary_hooks.db import engines, log
from apiary_hooks.errors import InputError, NotFoundError, RefusedError
from apiary_hooks.knowledge.library.index import Where
from apiary_hooks.team import projects
from apiary_hooks.verbs import (
    activity,
    board,
    leases,
    library,
    library_search,
    memory_history,
    memory_transfer,
    memory_writes,
    overview,
    plans,
    recall,
    tasks,
)
from apiary_hooks.verbs.context import Caller, Context, open_light_context
from apiary_hooks.verbs.library import Upsert
from apiary_hooks.verbs.library_sync import sync_path
from apiary_hooks.verbs.memory_writes import MemoryAction
from apiary_hooks.workspace import checkout
from tests.hub.conftest import POSTGRES
from tests.support.hub import Hub


@pytest.fixture(params=["sqlite", POSTGRES, "http"])
def team(request, world, monkeypatch):
    """Contexts of two agents and the person."""
    if request.param == "http":
        hub = Hub(world)
        monkeypatch.setenv("APIARY_TOKEN", hub.token("team"))
        monkeypatch.setenv("APIARY_URL", hub.url)
        monkeypatch.setenv("APIARY_MODE", "remote")
    database = request.param == "postgres" and request.getfixturevalue("cluster").new_database()
    here = checkout.around(str(world.repo))

    def context(name):
        caller = Caller(lambda: name, here.root, here, False, lambda warning: None)
        if name == "HUMAN":
            caller = replace(caller, require_person=lambda action, instead: None)
        if not database:
            return stack.enter_context(open_light_context(caller))
        store = stack.enter_context(engines.prepared(database))
        return Context(store, caller, projects.find(store, here))

    with ExitStack() as stack:
        yield (contexts := [context(name) for name in ("ADA", "BOB", "HUMAN")])
    assert contexts[0].mode == ("remote" if request.param == "http" else "local")


def test_leases_and_tasks(team):
    ada, bob, person = team
    assert leases.claim(ada, ["src/*.py", "Ünï 100%.txt"], 60).ok
    refused = leases.claim(bob, ["b.txt", "src/a.py"])
    assert [x["holder"] for x in refused.view["conflicts"]] == ["ADA"]
    assert leases.check(ada, ["b.txt"]).ok
    assert not leases.check(bob, ["src/"]).ok
    with pytest.raises(RefusedError, match="Only the person"):
        leases.release(bob, ["src/*.py"], force=True)
    assert len(leases.release(person, force=True, agent="ada").view) == 2

    plan = plans.add(ada, "Billing", "In steps").view
    first = tasks.add(ada, title="Schema", paths=["db/"]).view
    second = tasks.add(ada, title="Port", depends_on=[first["id"]], priority=1).view
    assert [x["title"] for x in tasks.listing(bob, "ready")] == ["Schema"]
    assert tasks.claim(bob).view["id"] == first["id"]
    with pytest.raises(RefusedError, match="BOB's"):
        tasks.claim(ada, first["id"])
    tasks.add_paths(bob, first["id"], ["x.sql"], None)
    assert [x["path"] for x in overview.status(ada)["leases"]] == ["db/", "x.sql"]
    done = tasks.update(bob, first["id"], status="done", note="Shipped")
    assert f"Now ready: {second['id']}" in done.text
    assert tasks.show(ada, first["id"]).view["notes"][0]["text"] == "Shipped"
    assert plans.show(bob).view["tasks"] == {"done": 1, "todo": 1}
    assert [x["id"] for x in plans.listing(bob)] == [plan["id"]]
    decided = plans.decide(bob, "Use cents", "Floats drift").view
    assert plans.decision(ada, decided["id"]).view == plans.decisions(ada).view[0] == decided


def test_the_board_and_the_log(team):
    ada, bob, _ = team
    overview.myself(bob)
    asked = board.say(ada, "@BOB which port?", kind="question").view
    assert "which port?" in overview.context(bob).text
    assert "which port?" in overview.urgent_news(bob)
    assert overview.urgent_news(bob) == ""
    board.say(bob, "8080", reply_to=asked["id"])
    reading = board.read_page(ada, "unread", None, 10)
    assert [x["summary"] for x in reading.result.view["items"]] == ["@BOB which port?", "8080"]
    board.mark_read(ada, reading)
    assert board.read_page(ada, "unread", None, 10).card_ids == []
    assert board.read_page(ada, "unread", "card_0123456789abcdef", 10).result.view["since_unknown"]
    assert board.resolve(ada, asked["id"]).view["resolved_by"] == "ADA"
    assert board.read_thread(ada, asked["id"]).result.view["read_by"] == ["BOB"]
    assert {x["name"]: x["cards"] for x in board.members(ada)} == {"ADA": 1, "BOB": 1}
    assert overview.rename(bob, "bert").name == "BERT"
    assert [x["name"] for x in overview.roster(ada)] == ["BERT", "ADA"]
    assert activity.recent(ada, 1)[0]["sentence"] == "BOB took the name BERT"
    assert "which port?" in activity.before(ada, log.END, 1, "ada")[0]["sentence"]
    with pytest.raises(NotFoundError):
        board.read_thread(ada, "card_\0ffff")


def test_memory(team, world):
    ada, _, person = team
    draft = memory_writes.NewMemory("Amounts in src/a.py are integer cents", tags=["money"])
    entry = memory_writes.propose(ada, draft).memory
    assert memory_writes.propose(ada, memory_writes.NewMemory(draft.content)).duplicate
    assert (recall.search(ada, "cents", 5).hits, recall.for_review(ada)) == ([], [entry])
    with pytest.raises(RefusedError):
        memory_writes.decide(ada, [entry.id], MemoryAction("approve"))
    memory_writes.decide(person, [entry.id], MemoryAction("approve", pin=True))
    memory_writes.propose(
        person, memory_writes.NewMemory("Tabs", scope="user"), MemoryAction("approve")
    )
    assert [x.id for x, _ in recall.search(ada, "money", 5).hits] == [entry.id]
    assert [x.content for x in recall.digest(ada, 5)[0]] == [draft.content, "Tabs"]
    assert recall.in_full(ada, [entry])[0]["paths"] == ["src/a.py"]

    (world.repo / "src" / "a.py").unlink()
    recall.check_freshness(ada)
    assert recall.get(ada, entry.id[:10]).stale == "src/a.py is gone"
    memory_writes.decide(person, [entry.id], MemoryAction("approve"))
    assert recall.check_freshness(ada) == {entry.id: None}
    assert memory_writes.decide(ada, [entry.id], MemoryAction("forget"))[0].forgotten_by == "ADA"
    assert [x["what"] for x in memory_history.of_last(ada, 2).view] == [
        "forgotten",
        "learned",
        "learned",
    ]
    exported = memory_transfer.export(ada)["memories"]
    again = [*exported, {"id": "x", "state": "pending", "content": "New"}, {"id": "y"}]
    taken = memory_transfer.import_rows(person, again).view
    assert (taken["known"], taken["memories"], len(taken["skipped"])) == (2, 1, 1)
    assert [x.content for x in recall.in_states(ada, ["pending"])] == ["New"]
    assert recall.encrypted_vaults(ada) == []


def test_the_library(team, world):
    ada, bob, _ = team
    library.index(ada, "docs", "a", "Ünï bees dance", metadata={"n": 1})
    library.apply_delta(ada, "docs", upsert_docs=[Upsert(doc_id="B", text="Bees sting")])
    (world.repo / "c.md").write_text("Wasps sting too")
    assert sync_path(ada, "docs", ".", "repo")["indexed"] == 1
    assert sync_path(ada, "docs", ".", "repo")["unchanged"] == 1
    listed = library.manifest(bob, "docs", None, "", 10, None)["entries"]
    assert [x["doc_id"] for x in listed] == ["B", "a", "c.md"]
    hits = library_search.search(bob, "docs", "bees", filter=Where(where_eq={"n": 1}))
    assert [x["snippet"] for x in hits["hits"]] == ["Ünï bees dance"]
    one = library_search.search_on(bob, "docs", "sting", 1)
    two = library_search.search_on(bob, "docs", "sting", 1, one["session_id"])
    assert {one["hits"][0]["doc_id"], two["hits"][0]["doc_id"]} == {"B", "c.md"}
    assert library_search.drop_session(bob, one["session_id"])["dropped"]
    fetched = library_search.interleave(bob, "docs", "wasps")
    assert fetched["injected_docs"][0]["text"] == "Wasps sting too"
    note = "The nightly build needs the staging database to be up first"
    assert library.remember(ada, note, "user:notes", "fact", "me", force=True)["doc_id"]
    assert library.names(bob) == ["docs", "user:notes"]
    assert library.forget(ada, "user:notes", None, "me")["deleted"] == 1
    library.delete(ada, "docs", "a")
    with pytest.raises(InputError, match="no document"):
        library.fetch(bob, "docs", "a")
    assert library.stats(bob, "docs")["num_documents"] == 2
    assert library.drop(bob, "docs")["dropped"]
