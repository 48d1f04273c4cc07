"""Memories that reach an agent which never asked."""

import inspect
import shutil

import pytest

from apiary_hooks import names
from apiary_hooks.db.store import Store
from apiary_hooks.knowledge.memory import changing
from apiary_hooks.team import agents, projects
from apiary_hooks.workspace import checkout
from tests.support.sessions import HOSTS

INVOICES = "Invoice totals are rounded half to even"


def add(world, text, *options):
    return world.person("memory", "add", text, "--json", *options).json["id"]


def crowd_out(world, count=150):
    """Newer memories, enough to fill a full briefing."""
    with Store(durable=False) as store, store.write() as tx:
        place = projects.locate(tx, checkout.around(world.repo))
        person = agents.named(tx, place, names.PERSON)
        for number in range(count):
            proposal = changing.Proposal(f"Filler {number} {'pad ' * 20}", place.project_id, "p")
            changing.confirm(tx, person, changing.propose(tx, person, proposal).memory)
    world.cli("memory", "search", "filler")


@pytest.mark.parametrize("host", HOSTS)
def test_a_prompt_brings_what_it_concerns_once_in_a_context(world, host):
    add(world, INVOICES)
    crowd_out(world)
    agent = world.agent(host)
    assert "Invoice" not in agent.prompt(prompt="Run the tests again, then fix them").context
    assert INVOICES in agent.prompt(prompt="Why is this invoice's rounding off?").context
    assert len(agent.prompt(prompt="Why is this invoice's rounding off?").context) <= 80


@pytest.mark.parametrize(
    ("memory", "prompt"),
    [
        ("Production databases are read-only", "Can I write to the prod db?"),
        ("Deep links need an entry in the manifest", "Add a deeplink"),
        ("Navmesh baking takes an hour", "Bake the nav mesh"),
    ],
)
def test_a_prompt_may_word_it_another_way(world, memory, prompt):
    add(world, memory)
    crowd_out(world)
    assert memory in world.agent().prompt(prompt=prompt).context


@pytest.mark.parametrize(
    "layout", ["Hi,\n{question}\n{pasted}", "{pasted}\r\n{question}\r\nThanks", "{question} \ud83d"]
)
def test_what_is_pasted_around_a_question_does_not_hide_it(world, layout):
    add(world, INVOICES)
    crowd_out(world)
    agent, pasted = world.agent(), inspect.getsource(shutil)[:6000]
    assert INVOICES not in agent.prompt(prompt=pasted).context
    prompt = layout.format(question="Why is this invoice's rounding off?", pasted=pasted)
    assert INVOICES in agent.prompt(prompt=prompt).context


def test_another_languages_function_words_bring_nothing(world):
    add(world, memory := "Wir runden die Rechnung nicht auf")
    crowd_out(world)
    agent = world.agent()
    assert memory not in agent.prompt(prompt="Warum kommen wir nicht auf die Seite?").context
    assert memory in agent.prompt(prompt="Wie runden wir die Rechnung?").context


def test_a_file_brings_its_memories_once_and_again_after_compaction(world):
    add(world, "x in src/a.py is read by the cron job")
    add(world, "Folder rule", "--path", "docs/")
    crowd_out(world)
    agent, shell = world.agent(), world.agent()
    assert "cron job" in agent.read("src/a.py").context
    assert agent.edit("src/a.py", "1", "2").context == ""
    assert 'about docs/: "Folder rule"' in agent.create("docs/new.md", "").context
    assert "cron job" not in agent.send("SessionStart-compact").context
    assert "cron job" in agent.read("src/a.py").context
    assert "cron job" in shell.shell("cat src/a.py").context


def test_a_start_recalls_by_the_agents_task(world):
    add(world, INVOICES)
    crowd_out(world)
    agent = world.agent()
    world.cli("task", "add", "Port invoices")
    world.cli("task", "claim", agent=agent.name)
    assert INVOICES in agent.send("SessionStart-compact").context
    assert INVOICES not in world.session().start().context


def test_m2_a_memory_whose_file_is_gone_is_flagged_and_then_replaced(world):
    (world.repo / "serve").mkdir()
    (engine := world.repo / "serve/engine.py").write_text("batch = 8\n")
    old = add(world, "Batches hold 8", "--path", "serve/engine.py")
    engine.unlink()
    started = world.session().start()
    assert 'possibly stale (serve/engine.py is gone): "Batches hold 8"' in started.context
    assert "1 memory waits for review" in started.raw["systemMessage"]

    new = world.cli("memory", "propose", "Batches hold 32", "--supersedes", old, "--json").json[
        "id"
    ]
    assert "hold 8" in world.session().start().context
    world.person("memory", "approve", new)
    told = world.session().start().context
    assert ("hold 32" in told, "hold 8" in told) == (True, False)
    assert world.cli("memory", "show", old, "--json").json["superseded_by"] == new


def test_only_a_rewrite_makes_a_memory_stale_until_the_person_vouches_for_it(world):
    lines = [f"line {number}\n" for number in range(100)]
    (file := world.repo / "big.py").write_text("".join(lines))
    memory_id = add(world, "About big.py")

    def doubt_after(text):
        file.write_bytes(text.encode())
        return world.cli("memory", "show", memory_id, "--json").json["stale"]

    assert doubt_after("".join(f"    {line}" for line in lines).replace("\n", "\r\n")) is None
    assert doubt_after("".join(lines[:85]) + "new\n" * 500) is None
    assert doubt_after("".join(lines[:10])) == "big.py has changed much"
    world.person("memory", "review", typing="a\n")
    assert doubt_after("".join(lines[:10])) is None


def test_a_hook_leaves_a_large_rebuild_to_another_process(world):
    add(world, INVOICES)
    crowd_out(world)
    agent = world.agent()
    shutil.rmtree(world.store.parent / "index")
    assert INVOICES not in agent.prompt(prompt="invoice rounding").context
    world.until(lambda: INVOICES in agent.prompt(prompt="invoice rounding").context)
    assert world.faults() == []
