import json
import shutil

import anyio
import mcp

from apiary_hooks.install.server_entry import PRE_APPROVED
from apiary_hooks.mcp import tools, toolsets

READ_ONLY = {"whoami", "context", "check_files", "task_list", "changes", "board"}


def test_the_sdks_client_lists_and_calls_tools(world):
    async def talk():
        program = mcp.StdioServerParameters(
            command=shutil.which("apiary"), args=["mcp"], env=world.env, cwd=world.repo
        )
        async with mcp.Client(program) as client:
            return await client.list_tools(), await client.call_tool("task", {"title": "Ship"})

    listed, added = anyio.run(talk)
    assert [tool.name for tool in listed.tools] == list(tools.offered(()))
    assert set(tools.offered(())) - set(PRE_APPROVED) >= {"restore", "commit"}
    assert set(tools.offered(())) >= set(PRE_APPROVED)
    assert world.cli("task", "list", "--json").json[0]["id"] in added.content[0].text


def test_coordination_and_board_cost_at_most_5000_characters(world):
    server = world.mcp("--tools", "coordination, Board")
    listed = server.ask("tools/list")

    assert server.hello["protocolVersion"] == "2024-11-05"
    assert len(json.dumps(listed, separators=(",", ":"))) <= 5000
    hints = {x["name"]: x.get("annotations", {}).get("readOnlyHint") for x in listed["tools"]}
    assert {name for name in hints if hints[name]} == READ_ONLY
    assert all(tool["description"] for tool in listed["tools"])
    assert tuple(tools.BY_SET) == toolsets.SETS


def test_a_prefix_and_a_choice_of_sets(world):
    server = world.mcp("--tools", "board", "--prefix", "succubus_")
    assert [x["name"] for x in server.ask("tools/list")["tools"]] == [
        "succubus_say",
        "succubus_board",
    ]
    assert server.call("succubus_say", summary="hello").json["ok"]
    assert "no tool 'say'" in server.refusal("say", summary="hello")
    assert "is not a set" in world.cli("mcp", "--tools", "bees", code=2).err


def test_it_exits_when_its_input_closes_even_while_a_claim_waits(world):
    world.cli("claim", "a.py", agent="ada")
    server = world.mcp()
    arguments = {"paths": ["a.py"], "wait_sec": 50}
    server.send(id=99, method="tools/call", params={"name": "claim_files", "arguments": arguments})
    world.until(lambda: world.status()["waiting"])

    assert server.close() == 0
    assert all(json.loads(line)["jsonrpc"] == "2.0" for line in server.process.stdout)
    assert world.live_names() == {"ADA"}


def test_no_argument_is_accepted_and_then_ignored(world):
    server = world.mcp()
    for tool, arguments, said in [
        ("claim_files", {"paths": ["a"], "ttl": 5}, "it takes paths, ttl_sec"),
        ("claim_files", {"paths": []}, "at least 1"),
        ("claim_files", {"paths": ["a"], "wait_sec": 51}, "50"),
        ("release_files", {"paths": ["a"], "all": True}, "not both"),
        ("task", {"title": "x", "status": "doing"}, "'in_progress'"),
        ("task", {"title": "x", "priority": 4}, "priority"),
        ("task_list", {"id": "t-123", "status": "all"}, "status does not go with id"),
        ("decisions", {"id": "d-123", "title": "x"}, "title does not go with id"),
        ("restore", {"discard": True, "agent": "ada"}, "agent does not go with discard"),
        ("say", {"summary": "x", "resolve": True}, "Only a reply"),
        ("whoami", {"name": "x"}, "no arguments"),
    ]:
        assert said in server.call(tool, fails=True, **arguments).text
    assert world.cli("task", "list", "--json").json == world.status()["leases"] == []
    assert "Added" in server.call("task", title="x", priority=None).text


def test_without_the_store_tools_say_so_and_nothing_looks_stored(world, under_me):
    name = world.agent(env=under_me).name
    server = world.mcp()
    for file in world.store.parent.glob("apiary.db*"):
        file.unlink()
    world.store.write_bytes(b"not a database" * 100)

    assert server.name() == name
    refusal = server.call("claim_files", paths=["a.py"], fails=True).text
    assert "Nothing was stored. Carry on" in refusal
    said = server.call("say", summary="hello", fails=True).json
    assert (said["ok"], said["mode"], "id" in said) == (False, "local", False)


def test_a_call_that_is_running_when_input_closes_gets_its_answer(world):
    server = world.mcp()
    server.send(id=9, method="tools/call", params={"name": "task", "arguments": {"title": "Piped"}})
    assert server.close() == 0
    assert "Added" in json.loads(server.process.stdout.read())["result"]["content"][0]["text"]


def test_x6_an_unknown_tool_is_a_protocol_error_and_a_failed_one_is_a_result(world):
    missing = {"collection": "none", "doc_id": "none"}
    client = world.mcp()
    assert client.ask("tools/call", "error", name="no_such_tool")["code"] == -32602
    client.call("fetch_doc", fails=True, **missing)
    compatible = world.mcp("--tools", "library", "--prefix", "msa_")
    error = compatible.ask("tools/call", "error", name="msa_fetch_doc", arguments=missing)
    assert error["code"] == -32602
