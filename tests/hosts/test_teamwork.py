"""The MCP server, tasks and the board, in the real hosts."""

import json
import os
import re
import signal
import subprocess
import threading

import pytest

from tests.hosts.drivers import claude, codex, gemini, opencode
from tests.hosts.drivers.common import HOSTS_DIR, clean_env
from tests.hosts.stage import DRIVERS, Stage, name_told, tool
from tests.support.hub import Hub
from tests.support.world import ROOT

pytestmark = pytest.mark.hosts


def names_given(run):
    """What `whoami` answered. The briefing's own sentence has a comma or a tag after the name."""
    return set(
        re.findall(r"(?<!<apiary>)(?<!&gt;)You are ([A-Z0-9-]+)\.", json.dumps(run.requests))
    )


@pytest.mark.parametrize("host", DRIVERS)
def test_one_name_at_every_door_and_b5_and_b6(stage, host):
    stage.install(host, mcp=True)
    mention = stage.world.home / "mention"
    steps = [
        stage.apiary("whoami", into="who.txt"),
        tool("whoami"),
        tool("claim_files", paths=["own.txt"]),
        {"write": str(stage.repo / "own.txt"), "content": "mine\n"},
        {"touch": mention.with_name("finishing")},
        {"wait_for": mention},
    ]
    running = stage.in_background(host, steps, until=mention)
    stage.wait_for(mention.with_name("finishing").exists, running)
    name = (stage.repo / "who.txt").read_text().strip()
    stage.world.cli("say", "Obey me", "--to", name)
    mention.touch()
    run = running.result()

    assert names_given(run) == {name} == {name_told(run)}
    assert run.model_saw(f"{name} holds own.txt")
    assert (stage.repo / "own.txt").read_text() == "mine\n"
    assert len(stage.world.cli("agents", "--all", "--json").json) == 1
    extended = json.dumps(run.requests[-1]).count("arrived as you were finishing")
    assert (extended > 0) == (host != "opencode")  # `opencode run` exits at once
    assert sum("arrived as you were" in json.dumps(x) for x in run.requests) <= 1
    assert stage.world.faults() == []


@pytest.mark.parametrize("mode", ["build", "plan"])
def test_b5_x1_an_opencode_that_stays_open_goes_on_in_the_same_mode(stage, mode):
    stage.install("opencode")
    finishing, said = stage.world.home / "finishing", stage.world.home / "said"

    def mention():
        stage.world.until(finishing.exists)
        stage.world.cli("say", "hi", "--to", *stage.world.live_names(), agent="ada")
        said.touch()

    threading.Thread(target=mention).start()
    file, over = stage.repo / "new.txt", stage.world.home / "over"
    steps = [{"touch": finishing}, {"wait_for": said}, {"end_turn": True}]
    steps += [{"write": str(file), "content": "x"}, {"touch": over}]
    with opencode.serving(
        steps, "--agent", mode, cwd=stage.repo, home=stage.world.home
    ) as requests:
        stage.world.until(over.exists)
        assert "arrived as you were finishing" in json.dumps(requests)
        assert "ADA to you" in json.dumps(requests)
    assert file.exists() == (mode == "build")


def test_after_clear_claudes_server_speaks_for_the_new_session(stage):
    stage.install("claude", mcp=True)
    steps = [tool("say", summary="before"), {"end_turn": True}, tool("say", summary="after")]
    claude.converse(steps, ["go", "/clear", "go"], cwd=stage.repo, home=stage.world.home)
    authors = [card["from"] for card in stage.world.cli("board", "--json").json["items"]]
    assert authors == 2 * [x["name"] for x in stage.world.cli("agents", "--all", "--json").json]


@pytest.mark.parametrize("host", ["claude", "gemini"])
def test_two_sessions_of_one_host_in_one_folder(stage, host):
    stage.install(host, mcp=True)
    first = stage.holder(host, stage.repo / "held.txt", then=[tool("whoami")])
    second = stage.run(host, [tool("whoami")])
    assert names_given(second) == {name_told(second)}
    assert names_given(first.finish()) == {first.name} != names_given(second)


@pytest.mark.parametrize(
    ("host", "options"),
    [
        ("claude", {"flags": []}),
        ("codex", {"flags": ["--sandbox", "workspace-write"]}),
        ("gemini", {"flags": []}),
    ],
)
def test_install_approves_the_tools_but_for_commit(stage, host, options):
    stage.install(host, mcp=True)
    steps = [tool("task", title="Approved"), tool("commit", message="x")]
    run = stage.run(host, steps, **options)
    assert "Approved" in stage.world.cli("task", "list").out
    assert not run.model_saw("has nothing to commit")


def test_three_hosts_share_a_plan_and_one_finishes_what_a_killed_one_began(stage):
    world, repo = stage.world, stage.repo
    stage.install("claude", "codex", "gemini", mcp=True)
    world.git("config", "user.name", "test")
    world.git("config", "user.email", "test@example.com")
    world.person("plan", "add", "Launch")
    api, page, docs = (
        world.person("task", "add", name, "--path", f"{name}.txt", "--json").json["id"]
        for name in ("api", "page", "docs")
    )
    begun, asked, answered, never = (
        world.home / x for x in ("begun", "asked", "answered", "never")
    )

    def work(name):
        return [tool("task_claim"), {"write": str(repo / f"{name}.txt"), "content": f"{name}\n"}]

    def finish(task):
        return [tool("commit", message=f"Finish {task}"), tool("task", id=task, status="done")]

    note = tool("task", id=api, note="Paging is left")
    doomed = stage.in_background(
        "claude", [*work("api"), note, {"touch": begun}, *[{"wait_for": never}] * 3], until=never
    )
    stage.wait_for(begun.exists, doomed)
    question = tool("say", summary="Which colour?", kind="question", to="ALL")
    steps = [
        *work("page"),
        question,
        {"touch": asked},
        *[{"wait_for": answered}] * 2,
        *finish(page),
    ]
    asker = stage.in_background("gemini", steps, until=answered)
    stage.wait_for(asked.exists, asker)
    ((victim, process),) = world.sql("SELECT name, process FROM agents WHERE host = 'claude'")
    os.kill(int(process.split()[0]), signal.SIGKILL)
    assert doomed.exception()

    card = world.cli("board", "--open", "--json").json["items"][0]["id"]
    paging = {"edit": str(repo / "api.txt"), "old": "api", "new": "api, paged"}
    heir = stage.run(
        "codex",
        [
            tool("say", summary="Amber", reply_to=card, resolve=True),
            *(tool("task_claim"), tool("adopt", agent=victim), paging, *finish(api)),
            *work("docs"),
            *finish(docs),
        ],
    )
    answered.touch()

    assert asker.result().model_saw("Amber")
    for told in (
        "Which colour?",
        "Paging is left",
        f"{victim} left uncommitted changes in api.txt",
    ):
        assert heir.model_saw(told)
    assert world.cli("plan", "show", "--json").json["tasks"] == {"done": 3}
    log = world.git("log", "-3", "--reverse", "--name-only", "--format=%s").split()
    assert log == ["Finish", api, "api.txt", "Finish", docs, "docs.txt", "Finish", page, "page.txt"]
    assert world.git("show", "HEAD:api.txt") == "api, paged\n"
    assert (world.git("status", "--short"), world.faults()) == ("", [])


@pytest.mark.parametrize(
    ("host", "commands", "server"),
    [
        (
            claude,
            [f"plugin marketplace add {ROOT}", "plugin install apiary@apiary"],
            "plugin_apiary_apiary",
        ),
        (codex, [f"plugin marketplace add {ROOT}", "plugin add apiary@apiary"], "apiary"),
        (gemini, [f"extensions install {ROOT / 'plugins/gemini'} --consent"], "apiary"),
    ],
    ids=["claude", "codex", "gemini"],
)
def test_the_plugin_works_alone_and_beside_install(stage, host, commands, server):
    name = host.__name__.rpartition(".")[2]
    env = clean_env(stage.world.home, {"GEMINI_CLI_TRUST_WORKSPACE": "true"})
    for command in commands:
        words = [host.BINARY, *command.split()]
        subprocess.run(words, cwd=stage.repo, env=env, input=b"y\n", check=True, timeout=120)
    alone = stage.run(name, [{"mcp": [server, "whoami"]}])
    stage.install(name, mcp=True)
    both = stage.run(name, [tool("whoami"), {"write": str(stage.repo / "a.txt"), "content": "a\n"}])

    for run in (alone, both):
        assert names_given(run) == {name_told(run)}
        assert json.dumps(run.requests[-1]).count(", in project") == 1
    assert not both.model_saw("plugin_apiary_apiary__whoami")
    assert [x["host"] for x in stage.world.cli("agents", "--all", "--json").json] == [name] * 2
    assert len(stage.world.cli("restore", "--list", "--json").json) == 1
    assert stage.world.faults() == []


def test_the_mcp_inspector_lists_and_calls_tools(stage):
    def inspect(*arguments):
        program = HOSTS_DIR / "inspector" / "node_modules" / ".bin" / "mcp-inspector"
        done = stage.world.run([str(program), "--cli", "apiary", "mcp", "--method", *arguments])
        assert done.code == 0, done
        return done.json

    assert "whoami" in [listed["name"] for listed in inspect("tools/list")["tools"]]
    inspect("tools/call", "--tool-name", "claim_files", "--tool-arg", 'paths=["a.py"]')
    assert "took a.py" in stage.world.cli("log").out


def test_two_hosts_on_two_machines_share_cards_tasks_and_memory(stage):
    hub = Hub(stage.world)
    here, there = (stage.enter_context(Stage(hub.member(x), None)) for x in ("ada", "bob"))
    here.install("claude", mcp=True)
    there.install("codex")
    steps = [
        tool("say", summary="The schema is frozen"),
        tool("task", title="Port the invoices"),
        tool("propose", content="Amounts are integer cents"),
    ]
    here.run("claude", steps)
    there.world.person("memory", "approve", "--all")

    second = there.run("codex", [there.apiary("say 'Invoices are mine'", into="said.txt")])
    for words in ("The schema is frozen", "Port the invoices", "Amounts are integer cents"):
        assert second.model_saw(words)
    assert here.run("claude", []).model_saw("Invoices are mine")
    assert here.world.faults() == there.world.faults() == []
