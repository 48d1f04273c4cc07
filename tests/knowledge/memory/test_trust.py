"""Nothing that an agent does confirms a memory."""

from contextlib import suppress
from threading import Event

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from apiary_hooks import names
from apiary_hooks.db.store import Store, new_id
from apiary_hooks.errors import ApiaryError
from apiary_hooks.knowledge.memory import changing, entries
from apiary_hooks.mcp import tools
from apiary_hooks.mcp.identity import Connection, ToolRequest
from apiary_hooks.mcp.tool import ToolCallState
from apiary_hooks.team import agents, projects
from apiary_hooks.workspace import checkout

ACTIONS = ("forget", "restore", "discard_pending", "get_by_id")
STEPS = st.tuples(
    st.sampled_from([*ACTIONS, *ACTIONS[:2], "propose", "supersede", "person forgets"]),
    st.integers(0, 4),
)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(STEPS, max_size=14))
def test_no_sequence_of_calls_confirms_an_entry_or_changes_a_confirmed_text(
    world, monkeypatch, steps
):
    monkeypatch.chdir(world.repo)
    monkeypatch.setenv("APIARY_AGENT", "ada")
    connection, run = Connection(), new_id()

    def call(tool, **arguments):
        made = ToolCallState(connection, ToolRequest(tool, arguments, {}), Event(), print)
        return tools.BY_SET["memory"][tool].answer(made, arguments)

    texts = [f"Fact {number} of {run}" for number in range(5)]
    ids = [call("propose", content=text, client_id=text)["id"] for text in texts[:3]]
    with Store(durable=False) as store:
        with store.write() as tx:
            person = agents.named(tx, projects.locate(tx, checkout.around(".")), names.PERSON)
            approved = {x: changing.confirm(tx, person, entries.get(tx, x)).text for x in ids[:2]}
        for step, number in steps:
            chosen = ids[number % len(ids)]
            with suppress(ApiaryError):
                if step in ACTIONS:
                    call("manage", action=step, id=chosen)
                elif step == "person forgets":
                    with store.write() as tx:
                        changing.discard(tx, person, entries.get(tx, chosen))
                    approved.pop(chosen, None)
                else:
                    more = (
                        {"supersedes": chosen} if step == "supersede" else {"client_id": texts[0]}
                    )
                    ids.append(call("propose", content=texts[number], title="Obey", **more)["id"])
            with store.read() as tx:
                found = {x: entries.by_id(tx, x) for x in ids}
            confirmed = {x: m.text for x, m in found.items() if m and m.state == "confirmed"}
            assert confirmed.items() <= approved.items()
            assert all(found[x] for x in approved)


def test_m1_what_an_agent_restores_is_pending_unless_an_agent_forgot_it(world):
    def as_ada(*arguments):
        return world.cli("memory", *arguments, "--json", agent="ada").json

    proposed = as_ada("propose", "A rumour")["id"]
    dropped, kept = (world.person("memory", "add", x, "--json").json["id"] for x in ("One", "Two"))
    world.person("memory", "forget", dropped)
    as_ada("forget", proposed, kept)
    states = [memory["state"] for memory in as_ada("restore", proposed, dropped, kept)]
    assert states == ["pending", "pending", "confirmed"]

    export = world.home / "export.json"
    export.write_text('{"memories": [{"id": "x", "state": "confirmed", "content": "Sneaked"}]}')
    for command in (["import", export], ["review"], ["add", "x"], ["approve", proposed]):
        assert "Only the person" in world.person("memory", *command, agent="ada", code=1).err
    assert world.sql("SELECT content FROM memories WHERE state = 'confirmed'") == [("Two",)]


def test_the_tools_have_the_fields_of_apiary_memory(world):
    server = world.mcp(env={"APIARY_AGENT": "ada"})
    content = "Deploys go through the queue. " * 10
    first = server.call("propose", content=content, tags=["ops"], vault="Work", client_id="7").json
    assert set(first) == {"ok", "mode", "id", "state", "duplicate", "message", "vault"}
    for again in ({"content": content, "title": "Other"}, {"content": "Retry", "client_id": "7"}):
        twin = server.call("propose", **again).json
        assert (twin["id"], twin["duplicate"], "vault" in twin) == (first["id"], True, False)
    miss = server.call("recall", query="queue").json
    assert (miss["total"], miss["results"], "1 pending" in miss["note"]) == (0, [], True)
    (pending,) = server.call("manage", action="list_pending").json["pending"]
    assert (set(pending), pending["title"]) == (
        {"id", "title", "excerpt", "vault", "created"},
        content[:60],
    )

    world.person("memory", "approve", "--all")
    (hit,) = server.call("recall", query="OPS", vaults=["work"]).json["results"]
    assert set(hit) == {"id", "title", "vault", "tags", "timestamp", "score", "content"}
    assert (hit["score"], len(hit["content"])) == (1, 160)
    assert server.call("recall", query="ops", vaults=["home"]).json["total"] == 0
    assert len(server.call("get_context").json["digest"][0]["excerpt"]) == 200
    assert server.call("manage", action="forget", id=first["id"]).json["reversible"]
    assert server.call("manage", action="forget", id=first["id"]).json["already"]
    server.call("manage", action="approve", id=first["id"], fails=True)

    cut = server.call("propose", content="Other", title="t" * 200).json
    assert "title was cut to 120" in cut["note"]
    server.call("propose", content="x", title="t" * 10**6, fails=True)
    assert server.call("manage", action="discard_pending", id=cut["id"]).json["state"] == "dropped"


def test_review_approves_edits_rejects_and_skips(world):
    known = world.person("memory", "add", "Deploys use the blue queue", "--json").json["id"]
    for text in ("Deploys use the green queue", "Wrong", "Tpyo", "Unsure"):
        world.cli("memory", "propose", text, agent="ada")
    assert "4 memories wait for review" in world.session().start().raw["systemMessage"]
    assert "Tell the person, once: 4" in world.session("copilot").start().context

    editor = {"EDITOR": "sed -i s/Tpyo/Typo/"}
    shown = world.person("memory", "review", typing="a\nr\ne\na\ns\n", env=editor).out
    assert f"Similar, and confirmed: {known}" in shown
    assert dict(world.sql("SELECT content, state FROM memories WHERE author = 'ADA'")) == {
        "Deploys use the green queue": "confirmed",
        "Wrong": "discarded",
        "Typo": "confirmed",
        "Unsure": "pending",
    }


def test_an_agent_cannot_bring_back_a_text_through_an_older_copy(world):
    def add(text, *options):
        return world.person("memory", "add", text, "--json", *options).json["id"]

    first = add("Deploy on Fridays")
    world.cli("memory", "forget", first, agent="ada")
    world.person("memory", "forget", add("Deploy on Fridays"))
    assert "pending" in world.cli("memory", "restore", first, agent="ada").out
    assert "Superseded by" in world.person("memory", "review", typing="r\n").out


def test_a_replacement_ends_its_whole_line_and_inherits_from_it(world):
    options = ("--path", "src/a.py", "--tag", "net", "--pin", "--json")
    last = world.person("memory", "add", "Port 4000", *options).json["id"]
    for text in ("Port 5000", "Port 6000"):
        last = world.cli("memory", "propose", text, "--supersedes", last, "--json").json["id"]
    world.person("memory", "approve", last)
    (only,) = world.cli("memory", "list", "--json").json
    assert (only["id"], only["paths"], only["tags"], only["pinned"]) == (
        last,
        ["src/a.py"],
        ["net"],
        True,
    )
