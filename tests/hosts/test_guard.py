"""The guard, between two different real hosts."""

import pytest

from tests.hosts.stage import DRIVERS, name_told, rival_of

pytestmark = [pytest.mark.hosts, pytest.mark.parametrize("host", DRIVERS)]


def test_g2_g4_the_shell_and_git_are_stopped(stage, host):
    held = stage.repo / "held.txt"
    stage.install(host, rival_of(host), level="block")
    holder = stage.holder(rival_of(host), held)
    commands = ["sed -i s/held/taken/ held.txt", "git clean -fd", "echo mine > own.txt"]

    run = stage.run(host, [{"shell": command} for command in commands])

    assert held.read_text() == "held\n"
    assert run.model_saw(f"held.txt is held by {holder.name}")
    assert run.model_saw(f"discard uncommitted work of {holder.name} ({rival_of(host)}): held.txt")
    changes = {row["path"]: row["agents"] for row in stage.world.cli("changes", "--json").json}
    assert changes == {"held.txt": [holder.name], "own.txt": [name_told(run)]}
    holder.finish()
    assert stage.world.faults() == []


def test_at_nag_lost_work_is_told_of_and_restored(stage, host):
    held = stage.repo / "held.txt"
    stage.install(host, rival_of(host), level="nag")
    restore = stage.apiary("restore held.txt", into="/dev/null")
    holder = stage.holder(rival_of(host), held, then=[restore])

    run = stage.run(host, [{"shell": "git clean -fd"}])

    assert not held.exists()
    assert run.model_saw(f"You undid {holder.name}'s uncommitted work in held.txt")
    assert holder.finish().model_saw(f"`apiary restore --agent {holder.name} :/held.txt`")
    assert held.read_text() == "held\n"
