"""The main job, in every host that runs without an account."""

from pathlib import Path

import pytest

from tests.hosts.stage import DRIVERS, dialect_of, name_told, rival_of

pytestmark = [pytest.mark.hosts, pytest.mark.parametrize("host", DRIVERS)]


def edit(file):
    return [{"read": str(file)}, {"edit": str(file), "old": "held", "new": "taken"}]


def test_is_briefed_knows_its_name_is_denied_and_releases(stage, host):
    world, held = stage.world, stage.repo / "held.txt"
    stage.install(host, rival_of(host), level="block")
    world.person("memory", "add", "Invoices are rounded half to even")
    world.person("say", "The staging database is being rebuilt")
    holder = stage.holder(rival_of(host), held)

    own = {"write": str(stage.repo / "own.txt"), "content": "mine\n"}
    run = stage.run(host, [stage.apiary("whoami", into="who.txt"), own, *edit(held)])

    name = name_told(run)
    assert run.model_saw("Invoices are rounded half to even")
    assert run.model_saw("The staging database is being rebuilt")
    assert (stage.repo / "who.txt").read_text().strip() == name != holder.name
    assert held.read_text() == "held\n"
    assert run.model_saw(f"held.txt is held by {holder.name} ({rival_of(host)})")
    assert run.model_saw("apiary blocked this edit deliberately")
    assert (stage.repo / "own.txt").read_text() == "mine\n"

    # The end of the turn freed it, and not merely the end of the process.
    assert world.sql(
        "SELECT a.host, a.hook_moment FROM agents a JOIN events e ON e.agent_id = a.id "
        "WHERE a.name = ? AND e.kind = 'lease.released' AND e.detail = 'own.txt' "
        "AND e.created_at = a.hooked_at AND a.process IS NOT NULL",
        name,
    ) == [(dialect_of(host), "turn_end")]
    assert world.holders() == {"held.txt": holder.name}
    assert world.live_names() == {holder.name}
    holder.finish()
    assert world.faults() == []


def test_at_nag_the_write_lands_and_both_are_told(stage, host):
    held = stage.repo / "held.txt"
    stage.install(host, rival_of(host), level="nag")
    holder = stage.holder(rival_of(host), held)

    run = stage.run(host, edit(held))

    assert held.read_text() == "taken\n"
    assert run.model_saw("You wrote over another agent's lease")
    assert run.model_saw(f"held.txt is held by {holder.name}")
    told = f"{name_told(run)} ({dialect_of(host)}) wrote held.txt while you held it"
    assert holder.finish().model_saw(told)
    assert stage.world.faults() == []


def test_works_on_when_the_package_is_gone(stage, host):
    stage.install(host)
    installed = stage.world.cli("install", "--yes", "--json", f"--host={dialect_of(host)}")
    config = stage.world.home / installed.json[0]["file"]
    config.write_text(config.read_text().replace("/apiary-hook", "/removed/apiary-hook"))
    for server in filter(
        Path.exists, (stage.world.home / x for x in (".claude.json", ".codex/config.toml"))
    ):
        server.write_text(server.read_text().replace('/apiary"', '/removed/apiary"'))

    run = stage.run(host, [{"write": str(stage.repo / "own.txt"), "content": "mine\n"}])

    assert (stage.repo / "own.txt").read_text() == "mine\n"
    assert not run.model_saw("apiary-hook")
    assert stage.world.sql("SELECT * FROM agents") == []
