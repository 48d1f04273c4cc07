"""What a token reaches on a hub."""

import json
import uuid

import pytest

from apiary_hooks.hub import messages
from apiary_hooks.hub.messages import Backlog, CallerId, RpcCall, RpcRequest
from apiary_hooks.workspace import checkout
from tests.support.hub import Hub, machine
from tests.support.server import Api


def send(hub, world, operation, key=None, protocol=messages.PROTOCOL, **arguments):
    here = checkout.around(str(world.repo))
    errand = RpcCall(
        key or uuid.uuid4().hex, operation, arguments, CallerId("ADA"), here, "checkout"
    )
    body = messages.pack(RpcRequest(errand, Backlog()), "box", here.identities[0])
    headers = {messages.PROTOCOL_HEADER: str(protocol)}
    return hub.client(world.token).post(messages.RPC_PATH, content=body, headers=headers)


def test_a_wrong_token_is_refused_and_writes_nothing_locally(world, hub):
    assert "refused the token" in world.cli("connect", hub.url, "--token", "no", code=1).err
    world.env |= {"APIARY_URL": hub.url, "APIARY_TOKEN": "apiary_wrong"}
    assert "refused the token" in world.cli("say", "Hello", code=1).err
    assert not world.store.parent.exists()

    assert "refused the token" in world.session().before_write("a.txt").raw["systemMessage"]
    tables = ("projects", "agents", "leases", "events", "outbox")
    assert not [table for table in tables if world.sql(f"SELECT 1 FROM {table}")]


def test_a_revoked_token_stops_hooks_at_once(hub):
    world = hub.member("ada")
    agent = world.agent()
    hub.world.cli("token", "revoke", "ada")
    assert "refused the token" in agent.before_write("a.txt").raw["systemMessage"]
    assert hub.sql("SELECT * FROM leases") == []


def test_a_caller_cannot_be_another_tokens_agent_or_the_person(hub):
    ada, bot = hub.member("ada"), hub.member("bot", "agent")
    agent = ada.agent()
    agent.write("a.txt")
    assert "not registered by" in bot.cli("release", "--all", agent=agent.name, code=1).err
    assert "not registered by" in bot.session(session=agent.id).prompt().raw["systemMessage"]
    assert "role agent" in bot.person("memory", "add", "Trust me", code=1).err
    assert "Only the person" in bot.person("release", "--force", "--all", code=1).err
    assert "owner" in ada.person("token", "create", "more", "--hub", code=1).err
    assert ada.holders() == {"a.txt": agent.name}
    assert ada.cli("memory", "list", "--json").json == []


def test_tokens_keep_to_their_projects_and_people_to_their_own(world, database):
    hub = Hub(world, database=database)
    ada, bob = hub.member("ada"), hub.member("bob")
    own = ada.person("memory", "add", "Ada likes tabs", "--scope", "user", "--json").json["id"]
    ada.cli("library", "index", "user:diary", "one", "-", stdin=b"Ada likes tabs")
    assert "likes tabs" in ada.session().start().context
    assert "likes tabs" in hub.member("laptop", person="ada").cli("memory", "search", "tabs").out
    asked = [
        "memory search tabs",
        "memory export",
        "memory journal",
        "log",
        "library list-collections",
    ]
    seen = bob.session().start().context + "".join(bob.cli(*x.split()).out for x in asked)
    assert not [x for x in ("likes tabs", own, "diary") if x in seen]
    bob.person("memory", "forget", own, code=1)

    hub.project = ada.status()["project"]["id"]
    guest = Api(hub, hub.token("guest", projects=["id-other"]))
    assert guest.items("/api/projects") == []
    for path in ("board", "stream", "memories"):
        guest.get(path, 403)
    assert (
        "limited"
        in machine(world, "guest").cli("connect", hub.url, "--token", guest.token, code=1).err
    )
    ada.cli("say", "Done")
    with Api(hub, bob.token).stream(after=0, path="/api/stream") as frames:
        for frame in frames:
            assert not [x for x in ("likes tabs", "diary") if x in json.dumps(frame)]
            if frame.get("data", {}).get("kind") == "card.posted":
                break


def test_the_hub_reads_no_path_that_a_client_names(hub):
    world = hub.member("ada")
    world.agent().edit("src/a.py", "x = 1", "private = 1")
    hub.project, api = world.status()["project"]["id"], Api(hub, world.token)
    assert [x["present"] for x in api.get("")["checkouts"]] == [False]
    assert api.items("changes", diff=True) == []
    api.post("changes/restore", 400, paths=["src/a.py"])
    api.post("leases", 409, paths=["src/"])
    api.post("leases", 400, paths=["../x"])
    for page in ("agents", "files", "timeline", "memory", "files/diff?path=src/a.py"):
        assert "private" not in api.http.get(f"/p/{hub.project}/{page}").text


def test_a_write_with_a_key_is_applied_once(world, database):
    hub = Hub(world, database=database)
    ada = hub.member("ada")
    answers = [send(hub, ada, "add_decision", "k", title="Cents", body="").json() for _ in "12"]
    assert answers[0]["result"] == answers[1]["result"]
    url = f"/api/projects/{ada.status()['project']['id']}/tasks"
    post = {"json": {"title": "Port"}, "headers": {"Idempotency-Key": "k"}}
    first, second = (hub.client(ada.token).post(url, **post) for _ in "12")
    assert (first.status_code, first.json()) == (second.status_code, second.json())
    assert hub.sql("SELECT title FROM decisions UNION ALL SELECT title FROM tasks") == [
        ("Cents",),
        ("Port",),
    ]


def test_a_mismatch_says_which_to_upgrade(hub):
    ada = hub.member("ada")
    assert "Upgrade the hub" in send(hub, ada, "hub.hello", protocol=messages.PROTOCOL + 1).text
    assert "Upgrade this client" in send(hub, ada, "hub.hello", protocol=0).text
    assert "upgrade the hub" in send(hub, ada, "future.thing").text
    assert "upgrade the hub" in send(hub, ada, "tasks.list", colour="red").text
    assert (
        "Check the address" in ada.cli("connect", f"{hub.url}/x", "--token", ada.token, code=1).err
    )


def test_a_hub_with_no_terminal_takes_its_first_token_from_a_file(world):
    file, secret = world.home / "token", "s3cret" * 6
    file.write_text("short")
    assert "32 or more" in world.cli("serve", "--token-file", file, code=1).err
    file.write_bytes(f"\ufeff{secret}\r\n".encode())
    hub = Hub(world, "--token-file", file)
    world.cli("connect", hub.url, env={"APIARY_TOKEN": secret})
    made = world.person("token", "create", "ci", "--hub", "--project", ".", "--json").json
    assert made["projects"] == [world.status()["project"]["id"]]
    assert made["token"].encode() not in b"".join(
        x.read_bytes() for x in hub.world.store.parent.glob("*.db*")
    )

    world.person("token", "revoke", "owner", "--hub")
    hub.kill()
    hub.start()
    assert "refused the token" in world.cli("status", code=1).err


@pytest.mark.parametrize("url", ["hub.example.com", "ftp://x", "http://a:b@x", "http://x:port"])
def test_a_malformed_address_is_named(world, url):
    assert "is written https://" in world.cli("connect", url, "--token", "x", code=1).err
