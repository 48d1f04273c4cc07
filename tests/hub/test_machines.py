"""Real hooks and commands on machines that share nothing but a hub."""

import json

from tests.support.hub import REMOTE, Hub, machine


def test_two_machines_are_one_team(world, database):
    hub = Hub(world, database=database)
    here, there = hub.member("ada"), hub.member("bob")
    here.person("memory", "add", "Refunds go through the ledger service")
    a, b = here.agent(), there.session("codex")
    a.edit("src/a.py", "1", "2")
    here.cli("say", "Hello from afar", agent=a.name)

    briefing = b.start().context
    assert all(x in briefing for x in (f"{a.name} (claude", "from afar", "ledger service"))
    merge_risk = b.before_write("src/a.py")
    assert (merge_risk.denial, a.name in merge_risk.context) == ("", True)
    b.stop()
    b.env = {"APIARY_LEASE_SCOPE": "project"}
    assert f"held by {a.name}" in b.before_write("src/a.py").denial
    a.stop()
    assert not b.before_write("src/a.py").denial
    assert f"{a.name} changed src/a.py" in there.cli("log").out
    assert (there.status()["mode"], there.cli("agents", "--json").json[0]["mode"]) == (
        "remote",
    ) * 2
    assert here.faults() == there.faults() == []


def test_the_guard_works_on_and_what_it_keeps_stays_here(hub):
    world = hub.member("ada")
    world.person("memory", "add", "Refunds go through the ledger service")
    host = world.host_process()
    a, b = world.agent(env={"CLAUDE_PID": host.pid}), world.agent()
    for number in range(4):
        world.person("memory", "add", f"Fact {number} about deploys")
    a.edit("src/a.py", "x = 1", "privatecontent = 1")
    assert a.name in b.before_write("src/a.py").denial
    a.stop()
    assert a.name in b.shell("git reset --hard").denial
    assert f"Uncommitted (`apiary changes`): {a.name}" in world.session().start().context
    assert world.cli("changes", "--json").json[0]["mode"] == "local"
    world.cli("claim", "kept.txt", "--ttl", "1h", agent=a.name)
    a.prompt(prompt="privateprompt")

    host.kill()
    host.wait()
    b.prompt()
    assert world.holders() == {}
    stored = b"".join(file.read_bytes() for file in hub.world.store.parent.glob("apiary.db*"))
    assert not [x for x in (b"privatecontent", b"privateprompt") if x in stored]
    assert hub.sql("SELECT DISTINCT process FROM agents") == [(None,)]


def test_a_prompt_is_matched_against_the_copy_of_memory(hub):
    here, there = hub.member("ada"), hub.member("bob")
    facts = [f"Service {number} " + "pads the briefing " * 30 for number in range(15)]
    rows = [{"id": "old", "content": "Refunds go through the ledger gateway", "created": 1}]
    rows += [{"id": str(n), "content": x} for n, x in enumerate(facts)]
    export = here.home / "export.json"
    export.write_text(json.dumps({"memories": [x | {"state": "confirmed"} for x in rows]}))
    here.person("memory", "import", export)
    agent = there.session()
    assert "Refunds" not in agent.start().context
    assert "Refunds go" in agent.prompt(prompt="Why do refunds skip the ledger gateway?").context

    here.person("memory", "forget", here.cli("memory", "search", "refunds", "--json").json[0]["id"])
    agent.prompt()
    assert not there.sql("SELECT 1 FROM memories WHERE content LIKE 'Refunds%'")


def test_a_project_that_is_not_connected_never_reaches_the_hub(hub):
    world = hub.member("ada")
    private = world.new_repo("private", remote="git@example.com:ada/diary.git")
    world.agent(cwd=private).write("secret.txt")
    visitor = world.agent()
    visitor.write(private / "other.txt")
    visitor.cwd = private
    assert "secret.txt is held" in visitor.before_write("secret.txt").denial
    assert "secret.txt" in visitor.shell("git clean -f").denial
    assert "another project" in world.cli("claim", private / "x", agent="ada", code=1).err

    assert world.status(cwd=private)["mode"] == "local"
    stored = b"".join(file.read_bytes() for file in hub.world.store.parent.glob("apiary.db*"))
    assert not [x for x in (b"diary", b"secret.txt", b"other.txt", b"/private") if x in stored]
    world.cli("disconnect")
    assert world.status()["mode"] == "local"


def test_mcp_goes_through_the_hub(hub):
    here, there = hub.member("ada"), hub.member("bob")
    server = here.mcp()
    assert "You are SCOUT" in server.call("register", preferred_name="scout").text
    assert server.call("say", summary="From a tool").json["mode"] == "remote"
    assert there.cli("board", "--json", agent="bo").json["items"][0]["from"] == "SCOUT"
    there.cli("say", "@SCOUT look", agent="bo")
    assert "@SCOUT look" in server.call("claim_files", paths=["a.txt"]).text
    assert there.mcp().call("register", preferred_name="scout", fails=True)

    server.close()
    assert "You are SCOUT" in here.mcp().call("register", preferred_name="scout").text


def test_push_copies_what_the_project_had_once(world, hub):
    local = machine(world, "ada")
    local.person("memory", "add", "Amounts are cents", "--path", "src/a.py")
    local.person("memory", "add", "I like tabs", "--scope", "user")
    local.cli("plan", "add", "Billing")
    first = local.cli("task", "add", "Schema", "--path", "db/", "--json").json["id"]
    local.cli("task", "add", "Port", "--depends-on", first)
    local.cli("task", "update", first, "--note", "Half done", "--status", "in_progress", agent="a")
    local.cli("library", "index", "docs", "bees", "-", stdin=b"Bees dance")
    local.cli("connect", hub.url, "--token", "-", stdin=f"\ufeff{hub.token('ada')}\r\n".encode())

    counts = {"tasks": 2, "plans": 1, "decisions": 0, "documents": 1, "memories": 1}
    assert counts.items() <= local.person("push", "--json").json.items()
    assert dict.fromkeys(counts, 0).items() <= local.person("push", "--json").json.items()
    other = hub.member("bob")
    assert "Half done" in other.cli("task", "claim", agent="bo").out
    assert "waits for" in other.cli("task", "list").out
    assert [x["paths"] for x in other.cli("memory", "list", "--json").json] == [["src/a.py"]]
    assert "Bees dance" in other.cli("library", "search", "docs", "bee").out
    assert local.person("push", "--personal", "--json").json["memories"] == 1


def test_a_hub_that_serves_the_very_same_store_does_nothing_twice(world):
    server = world.serve()
    world.env |= {"APIARY_URL": server.url, "APIARY_TOKEN": server.token("me", "person")}
    a, b = world.agent(), world.agent()
    a.write("src/a.py")
    assert a.name in b.before_write("src/a.py").denial
    assert len(world.status()["leases"]) == 1


def test_a_branch_without_the_project_file_stays_on_the_hub(world, hub):
    ada = machine(world, "ada")
    ada.git("branch", "old")
    (ada.repo / ".apiary").mkdir()
    (ada.repo / ".apiary" / "project.json").write_text('{"id": "shop"}')
    ada.git("add", ".")
    ada.git("commit", "-qm", "Name it")
    ada.cli("connect", hub.url, "--token", hub.token("ada"))
    ada.cli("task", "add", "On the hub")
    ada.git("checkout", "-q", "old")
    assert "On the hub" in ada.cli("task", "list").out

    ada.git("remote", "set-url", "origin", "git@example.com:private/fork.git")
    ada.git("checkout", "-q", "-")
    assert ada.status()["mode"] == "remote"
    ada.git("checkout", "-q", "old")
    assert ada.status()["mode"] == "local"

    ada.git("remote", "set-url", "origin", REMOTE)
    ada.cli("disconnect")
    ada.git("checkout", "-q", "-")
    assert ada.status()["mode"] == "local"


def test_a_clone_whose_remote_changes_says_that_it_has_left_the_hub(hub):
    ada = hub.member("ada")
    agent = ada.agent()
    ada.git("remote", "set-url", "origin", "git@example.com:private/fork.git")
    assert "works alone" in agent.before_write("a.txt").raw["systemMessage"]
    assert "works alone" in ada.cli("say", "Hello").err
    assert "works alone" in ada.cli("doctor", code=1).out
    assert len(hub.sql("SELECT id FROM projects")) == 1
    ada.cli("disconnect")
    assert ada.cli("say", "Hello").err == ""


def test_the_person_can_force_a_release_on_another_machine(hub):
    ada, bob = hub.member("ada"), hub.member("bob")
    bob.cli("config", "set", "lease_scope", "project")
    ada.agent().write("a.txt")
    assert "Released a.txt" in bob.person("release", "a.txt", "--force").out
