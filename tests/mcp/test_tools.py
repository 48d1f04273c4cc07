import re
from datetime import datetime


def test_say_and_board_have_the_fields_of_apiary_memory(world):
    ada = world.mcp(env={"APIARY_AGENT": "ada", "TZ": "JST-9"})
    said = ada.call("say", summary=" two\n words ", task_id="JIRA-7", refs=["a.py"], ttl=1).json
    assert set(said) == {"ok", "mode", "id", "created", "ttl", "expires", "note"}
    assert (said["ttl"], said["created"][-6:]) == (60, "+09:00")
    lifetime = datetime.fromisoformat(said["expires"]) - datetime.fromisoformat(said["created"])
    assert lifetime.total_seconds() == 60

    bob = world.mcp(env={"APIARY_AGENT": "bob", "TZ": "JST-9"})
    page = bob.call("board", roster=True).json
    assert page.pop("items") == [
        {"id": said["id"], "summary": "two words", "to": None, "kind": "data", "stage": None}
        | {"task_id": "JIRA-7", "refs": ["a.py"], "from": "ADA", "created": said["created"]}
    ]
    assert {(x["agent_id"], x["messages"]) for x in page.pop("roster")} == {("ADA", 1), ("BOB", 0)}
    counts = {"unread": 1, "count": 1}
    assert page == {"ok": True, "mode": "local", "reader": "BOB", "cursor": said["id"]} | counts
    assert ada.call("board", view="sent").json["items"][0]["read_by"] == ["BOB"]


def test_m6_an_expired_cursor_and_two_pages(world):
    ada, bob = (world.mcp(env={"APIARY_AGENT": name}) for name in ("ada", "bob"))
    expired = ada.call("say", summary="old", ttl=60).json["id"]
    world.wait(61)
    for number in range(30):
        ada.call("say", summary=str(number))

    first = bob.call("board", since=expired).json
    second = bob.call("board", since=first["cursor"]).json
    assert (first["since_unknown"], first["unread"], first["count"]) == (True, 30, 20)
    assert "not on this board" in first["note"]
    assert [int(x["summary"]) for x in first["items"] + second["items"]] == list(range(30))


def test_a_plan_a_task_and_a_decision_from_start_to_finish(world):
    server = world.mcp(env={"APIARY_AGENT": "ada"})
    server.call("plan", title="Billing", body_md="Move to cents")
    first = re.search(r"t-\w+", server.call("task", title="Schema", paths=["db/"]).text)[0]
    server.call("task", title="Port", depends_on=[first], priority=1)
    server.call("decisions", title="Round half to even", body_md="As the bank does")

    assert "Schema" in server.call("task_claim").text
    server.call("claim_files", paths=["src/a.py"], task_id=first)
    assert world.holders() == {"db/": "ADA", "src/a.py": "ADA"}
    assert "Now ready" in server.call("task", id=first, status="done", note="migrated").text
    assert world.holders() == {}
    assert "Port" in server.call("task_list", status="ready").text
    assert "migrated" in server.call("task_list", id=first).text
    assert "1 todo, 1 done" in server.call("plan").text
    decided = server.call("decisions").text.split()[0]
    assert "As the bank does" in server.call("decisions", id=decided).text


def test_every_remedy_of_the_guard_can_be_followed(world, under_me):
    agent, peer = world.agent(env=under_me), world.agent("claude")
    agent.create("mine.txt", "mine\n")
    peer.create("theirs.txt", "theirs\n")
    peer.stop()
    server = world.mcp()
    assert peer.name in server.call("changes", diff=True).text

    (world.repo / "mine.txt").unlink()
    assert "lost" in server.call("restore", list=True).text
    server.call("restore", agent=agent.name, paths=[":/mine.txt"])
    assert "mine.txt" in server.call("commit", message="Add mine").text
    server.call("adopt", agent=peer.name)
    server.call("restore", discard=True)
    assert world.git("status", "--short") == ""
    assert world.git("show", "HEAD:mine.txt") == "mine\n"
    assert "No conflicts" in server.call("changes", conflicts=True).text
