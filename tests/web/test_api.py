import shutil
import time

import anyio
import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from apiary_hooks.db.store import Store
from apiary_hooks.session import housekeeping
from tests.support.world import posix_only

PAGES = ("agents", "files", "timeline", "tasks", "board", "memory", "activity")


def test_the_api_and_the_hooks_share_one_store(world, server):
    api, hooked = server.agent, world.agent()
    hooked.edit("src/a.py", "1", "2")

    refused = api.post("leases", 409, paths=["src/"])
    assert refused["conflicts"][0]["holder"] == hooked.name
    assert api.post("leases", 201, paths=["docs/*.md"], ttl=60)["granted"]
    assert "held by BOT" in hooked.before_write("docs/a.md").denial
    assert api.get("")["waiting"] == [
        {"agent": hooked.name, "paths": ["docs/a.md"], "behind": ["BOT"]}
    ]
    assert api.post("leases/release", all=True)["items"][0]["path"] == "docs/*.md"

    (change,) = api.items("changes", diff=True)
    assert (change["agents"], "+x = 2" in change["diff"]) == ([hooked.name], True)
    assert {agent["name"] for agent in api.items("agents")} == {hooked.name, "BOT"}
    told = world.cli("context", "--agent", hooked.name, "--json").json
    assert api.get("context", agent=hooked.name) == told


def test_work_is_planned_asked_about_and_finished(server):
    person, agent = server.person, server.agent
    plan = person.post("plans", 201, title="Billing")
    first = person.post("tasks", 201, title="Schema", paths=["src/"])
    second = person.post("tasks", title="Port", depends_on=[first["id"]])
    assert (second["plan"], second["waiting_for"]) == (plan["id"], [first["id"]])

    agent.post(f"tasks/{second['id']}/claim", 409)
    assert agent.post("tasks/next/claim")["owner"] == "BOT"
    assert server.world.holders() == {"src/": "BOT"}
    asked = agent.post("board", summary="Cents?", kind="question")
    person.post("board", summary="Yes", reply_to=asked["id"], resolve=True)
    assert [card["from"] for card in agent.get(f"board/{asked['id']}")["thread"]] == [
        "BOT",
        "HUMAN",
    ]
    assert agent.items("board", view="open") == []
    agent.patch(f"tasks/{first['id']}", status="done")
    assert [task["id"] for task in agent.items("tasks", status="ready")] == [second["id"]]
    assert agent.get(f"plans/{plan['id']}")["tasks"] == {"done": 1, "todo": 1}
    assert "no task" in agent.get("tasks/t-ffffff", 404)["error"]
    assert "no project" in agent.get("/api/projects/nope/tasks", 404)["error"]


def test_every_list_is_paged_and_a_write_between_pages_hides_nothing(server):
    api = server.person
    for number in range(5):
        api.post("leases", paths=[f"{number}.py"])
        api.post("board", summary=f"Card {number}")
        api.post("tasks", title=f"Task {number}")
        api.post("memories", content=f"Fact {number}", confirm=True)
    for path in ("leases", "board", "tasks", "memories", "journal", "events"):
        assert len(api.get(path, limit=2)["items"]) == 2
        assert api.items(path, limit=2) == api.get(path)["items"]
    assert api.items("events", after=0, limit=3) == api.items("events")[::-1]
    api.get("events", 400, limit=501)

    page = api.get("leases", limit=2)
    api.post("leases/release", paths=["0.py"])
    assert api.get("leases", cursor=page["next"])["items"][0]["path"] == "2.py"
    described = api.get("/api/openapi.json")["paths"].values()
    lists = [x["get"] for x in described if x.get("get", {}).get("operationId", "")[:5] == "list_"]
    assert len(lists) > 10
    assert all({"cursor", "limit"} <= {x["name"] for x in each["parameters"]} for each in lists)


def test_a_task_is_added_with_every_field_that_it_can_be_updated_with(server):
    name = server.world.agent().name
    added = server.person.post("tasks", 201, title="Port", assignee=name, note="Go", body=None)
    assert (added["owner"], added["notes"][0]["text"]) == (name, "Go")
    assert "titel" in server.person.get("tasks", 400, titel="Port")["error"]
    assert "priority" in server.person.post("tasks", 400, title="A", priority="1")["error"]


def test_head_is_answered_and_a_wrong_method_is_told_the_right_ones(server):
    url = f"/api/projects/{server.project}/tasks"
    assert server.agent.http.head(url).status_code == 200
    assert {"GET", "POST"} <= set(server.agent.http.put(url).headers["allow"].split(", "))


def test_a_caller_stays_in_the_checkout_and_the_project_that_it_names(server):
    world, api = server.world, server.agent
    other = world.new_repo("other")
    theirs = world.cli("memory", "propose", "Theirs", "--json", cwd=other).json["id"]
    for path in ("../other/src/a.py", str(other), "~"):
        assert "outside the checkout" in api.post("leases", 400, paths=[path])["error"]
    server.person.post(f"memories/{theirs}/approve", 404)
    (world.repo / ".env").write_text("PASSWORD=hunter\n")
    assert "hunter" not in str(api.items("changes", diff=True))


def test_a_project_whose_folder_is_gone_can_still_be_read_and_tidied(server):
    world, person = server.world, server.person
    world.agent().edit("src/a.py", "1", "2")
    tied = person.post("memories", content="src/a.py is generated", confirm=True)
    shutil.move(world.repo, world.home / "moved")

    for page in PAGES:
        assert person.http.get(f"/p/{server.project}/{page}").status_code == 200
    assert person.get(f"memories/{tied['id']}")["stale"] is None
    assert "not on this machine" in person.post("changes/restore", 400, version=1)["error"]
    assert person.post("leases/release", all=True, force=True)["items"][0]["path"] == "src/a.py"


def test_looking_between_a_tool_and_its_hook_reports_no_loss(server):
    agent = server.world.agent()
    agent.create("src/b.py", "first = 1\n")
    assert server.person.items("changes")

    def look():
        assert server.person.items("changes")[0]["agents"] == [agent.name]
        assert server.person.http.get(f"/p/{server.project}/files").is_success

    assert "vanished" not in agent.edit("src/b.py", "first = 1", "second = 2", after=look).context


@posix_only
def test_mcp_is_served_over_http_and_no_token_confirms_through_it(server):
    world = server.world
    fact = server.person.post("memories", content="Amounts are cents", confirm=True)["id"]
    server.person.post(f"memories/{fact}/forget")

    async def talk(token, query, *calls):
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=120) as http,
            mcp.Client(
                streamable_http_client(f"{server.url}/mcp{query}", http_client=http)
            ) as client,
        ):
            assert "recall" in {tool.name for tool in (await client.list_tools()).tools}
            return [(await client.call_tool(*call)).content[0].text for call in calls]

    said = anyio.run(talk, server.agent.token, "", ["whoami"], ["claim_files", {"paths": ["a.py"]}])
    assert (said[0], world.holders()) == ("You are BOT.", {"a.py": "BOT"})
    restore = ["manage", {"action": "restore", "id": fact}]
    world.status(cwd=world.new_repo("other"))
    assert "?project=ID" in anyio.run(talk, server.person.token, "", restore)[0]
    assert (
        '"pending"'
        in anyio.run(talk, server.person.token, f"?project={server.project}", restore)[0]
    )


def test_the_janitor_notes_a_lapse_once_and_changes_no_verdict(world):
    agent = world.agent()
    agent.before_write("src/a.py")
    world.wait(121)
    api = world.serve().agent

    def lapses():
        return [x["sentence"] for x in api.items("events") if x["kind"] == "lease.lapsed"]

    world.until(lapses)
    with Store() as store:
        housekeeping.note_lapses(store)
    assert lapses() == [f"{agent.name}'s lease on src/a.py lapsed"]
    assert agent.after_write("src/a.py").is_silent


@posix_only
def test_pruning_keeps_the_journal_open_questions_and_what_is_recent(world):
    world.person("memory", "add", "Amounts are cents")
    world.cli("say", "Old news")
    question = world.cli("say", "Still open?", "--kind", "question", "--json").json["id"]
    world.wait(housekeeping.KEPT_FOR + 2 * 86400)
    recent = world.cli("say", "New", "--json").json["id"]
    with Store() as store:
        housekeeping.prune(store)

    assert set(world.sql("SELECT id FROM cards")) == {(question,), (recent,)}
    assert world.sql("SELECT kind FROM events WHERE created_at < ?", time.time() - 86400) == [
        ("memory.confirmed",)
    ]
    assert world.cli("log", "--json").json[-1]["subject"] == recent
    assert "Amounts are cents" in world.cli("memory", "journal", "--days", "40").out


@pytest.mark.parametrize("kind", ["decisions", "plans", "tasks"])
def test_x7_what_is_added_in_one_second_is_listed_in_order(server, kind):
    titles = [f"Number {number}" for number in range(6)]
    for title in titles:
        server.person.post(kind, title=title)
    assert [item["title"] for item in server.person.items(kind, limit=4)] == titles
