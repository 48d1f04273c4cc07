"""A store that a release made, by its own code from git's history, opens whole."""

import io
import re
import subprocess
import tarfile
from contextlib import contextmanager

import pytest

from tests.support.hub import Hub, machine
from tests.support.team import LINES, authors, changed, losses, owners, person_saves, versions
from tests.support.world import ROOT, posix_only

pytestmark = [posix_only, pytest.mark.parametrize("release", ["95b3bd8"])]

PHRASE = "correct horse"
LISTINGS = [("task", "list"), ("board", "--all"), ("memory", "list"), ("log",), ("agents",)]


@contextmanager
def running(world, release):
    """Meanwhile `apiary` and its hook are that release's."""
    archive = subprocess.run(["git", "archive", release], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs a clone whose history has {release}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(source := world.home / "release", filter="data")
    world.env |= {"PYTHONPATH": str(source), "APIARY_DAEMON": "off"}
    yield
    assert world.sql("PRAGMA user_version") == [(len(list(source.glob("store/migrations/*"))),)]
    del world.env["PYTHONPATH"], world.env["APIARY_DAEMON"]


def two_agents_work(world):
    (world.repo / "long.txt").write_text(LINES)
    world.git("add", ".")
    world.git("commit", "-qm", "Add a long file")
    a, b = world.agent(), world.agent()
    a.edit("src/a.py", "1", "rejected")
    a.shell("git checkout src/a.py")
    a.edit("long.txt", "line 3\n", "three\n")
    a.create("lost.bin", b"\0\xff")
    a.stop()
    b.shell("git reset --hard; git clean -f")
    b.edit("long.txt", "line 30\n", "thirty\n")
    person_saves(world, "line 10\n", "ten\n")
    b.stop()
    a.prompt()
    a.edit("long.txt", "line 20\n", "twenty\n")
    a.stop()
    return a, b


def test_its_losses_changes_and_versions_carry_on(world, release):
    with running(world, release):
        a, b = two_agents_work(world)
        kept = {row["version"]: row for row in versions(world, "--diff")}

    assert {row["version"] for row in versions(world)} >= kept.keys()
    assert authors(world) == {"ten": "HUMAN", "twenty": a.name, "thirty": b.name}
    assert {loss["path"] for loss in losses(world)} == {"long.txt", "lost.bin"}
    world.cli("restore", ".")
    world.cli("commit", "-m", "Mine", agent=a.name)

    assert world.git("show", "HEAD:long.txt") == changed(at_3="three", at_20="twenty")
    assert (world.repo / "lost.bin").read_bytes() == b"\0\xff"
    assert owners(world) == {"long.txt": sorted([b.name, "HUMAN"])}
    for number, row in kept.items():
        world.person("restore", "--version", number)
        for line in row["diff"].splitlines():
            if line.startswith("+") and not line.startswith("+++"):
                assert line[1:] in (world.repo / row["path"]).read_text()
    assert world.faults() == []


def test_it_can_be_repaired_before_it_is_migrated(world, release):
    with running(world, release):
        a, _ = two_agents_work(world)
    ((page,),) = world.sql("SELECT rootpage FROM sqlite_master WHERE name = 'leases'")
    with world.store.open("r+b") as stream:
        stream.seek((page - 1) * 4096)
        stream.write(bytes(4096))

    world.cli("doctor", "--repair", code=None)
    world.cli("restore", "long.txt")
    assert authors(world)["three"] == a.name


def narrowed(now, then):
    """Without the fields that have been added since."""
    if isinstance(then, list):
        return [narrowed(*pair) for pair in zip(now, then, strict=True)]
    return {key: narrowed(now[key], then[key]) for key in then} if isinstance(then, dict) else now


def test_its_tasks_cards_memories_and_vaults_are_as_they_were(world, release):
    def listings():
        return [world.cli(*command, "--json").json for command in LISTINGS]

    with running(world, release):
        agent = world.agent()
        world.cli("task", "add", "Port billing", agent=agent.name)
        world.cli("say", "Halfway", agent=agent.name)
        world.person("memory", "add", "Amounts are cents")
        world.prompted("vault", "create", "safe", answers=[PHRASE] * 2)
        world.prompted("memory", "add", "Zebrafish pays late", "--vault", "safe", answers=[PHRASE])
        before = listings()

    assert all(before)
    assert narrowed(listings(), before) == before
    found = world.prompted("memory", "list", "--vault", "safe", answers=[PHRASE])
    assert "Zebrafish pays late" in found.out


def test_what_it_queued_in_an_outage_reaches_the_hub(world, release):
    hub = Hub(world)
    member = machine(world, "ada")
    member.env |= {"APIARY_URL": hub.url, "APIARY_TOKEN": hub.token("ada")}
    hub.kill()
    with running(member, release):
        assert member.cli("say", "Halfway", "--json").json["queued"]
        assert member.cli("memory", "propose", "Amounts are cents", "--json").json["queued"]
    hub.start()

    member.status()

    assert hub.sql("SELECT summary FROM cards") == [("Halfway",)]
    assert hub.sql("SELECT content FROM memories") == [("Amounts are cents",)]


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_whoever_installed_its_resident_hooks_is_told_to_install_again(world, release, host):
    with running(world, release):
        world.cli("agents")
        world.cli("install", "--yes", "--resident", f"--host={host}")

    def told_at_a_start():
        session = world.session(host)
        return "".join(str(x.raw) for x in (session.start(), session.prompt()))

    assert "Run `apiary install`" in told_at_a_start()
    assert "not guarded" in world.cli("doctor", code=1).out
    world.cli("install", "--yes", f"--host={host}")
    assert "apiary install" not in told_at_a_start()
    assert not [
        x for x in world.home.glob(".c*/*.json") if re.search("mcp_tool|resident", x.read_text())
    ]
