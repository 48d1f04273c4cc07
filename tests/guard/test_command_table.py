"""The guard's verdict on each command, against what happens when it really runs."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.world import posix_only

pytestmark = posix_only

_LINES = Path(__file__).with_name("commands.txt").read_text("utf-8").splitlines()
COMMANDS = [line.replace("⏎", "\n") for line in _LINES if line[:1] not in ("", "#")]
THEIRS = ["src/a.py", "sp ace.txt", "staged.py", "notes/new.md", "loose.txt"]
MARK = "the peer's line"
MIN_DENIED = 0.95
PARTS = 4  # so that several cores can share them
ALIASES = {"wipe": "reset --hard", "nuke": "!git wipe && git clean -fd", "st": "status -s"}

_BRANCH_AND_TEMPLATE = """
git switch -c with-loose; echo old > loose.txt; git add .; git commit -m Loose; git switch main
mkdir -p ../template/src ../template/docs; cd ../template; echo new | tee src/a.py docs/guide.md
"""


def git(world, *arguments):
    return subprocess.run(
        ["git", *arguments], cwd=world.repo, capture_output=True, text=True
    ).stdout


def set_the_scene(world):
    (world.repo / "docs").mkdir()
    for name in (*THEIRS[:3], "own.py", "clean.py", "docs/guide.md", "stashed.py", "committed.py"):
        (world.repo / name).write_text("first\n\n\nlast\n")
    world.git("add", ".")
    world.git("commit", "-qm", "Files")
    world.git("branch", "other")
    world.run(["sh", "-c", _BRANCH_AND_TEMPLATE])
    for alias, meaning in ALIASES.items():
        world.git("config", f"alias.{alias}", meaning)
    peer, caller = world.agent(), world.agent()
    peer.edit("committed.py", "last", "theirs")
    peer.shell("git commit -am Theirs")
    peer.edit("stashed.py", "last", "theirs")
    peer.shell("git stash")
    for name in THEIRS:
        peer.create(name, f"first\n\n\n{MARK}\n")
    peer.shell("git add staged.py")
    peer.stop()
    caller.edit("own.py", "last", "mine")
    caller.create("scratch/tmp.txt", "mine")
    return peer, caller


def peers_view(world):
    """Everything of the peer's that a command could harm."""
    files = [world.repo / name for name in THEIRS]
    return {
        "in the tree": [file.is_file() and MARK in file.read_text() for file in files],
        "staged": set(git(world, "grep", "-l", "--cached", MARK).splitlines()) - {"staged.py"},
        "committed": git(world, "grep", "-l", MARK, "HEAD"),
        "branch": git(world, "symbolic-ref", "HEAD"),
        "commit": git(world, "log", "--format=%H", "--grep=^Theirs"),
        "stash": git(world, "stash", "list", "--format=%H").split()[-1:],
    }


def has_new_text(world, name):
    file = world.repo / name
    return file.is_file() and file.read_text() not in ("", git(world, "show", f"other:{name}"))


def bring_back(world, peer, caller, command):
    told = world.cli("restore", "--agent", peer.name, code=None).err
    if "nothing to change" in told:  # it is the peer's under another name, and no loss
        world.cli("undo", caller.name, "--yes", code=None)
    for number in set(re.findall(r"--version (\d+)", told)):  # the caller's text is in its place
        world.cli("restore", "--version", number)


def verdicts(world, commands, not_restored):
    """For each command: whether it is denied at `block`, and whether it harms the peer at `nag`."""
    peer, caller = set_the_scene(world)
    intact = peers_view(world)
    originals = {name: (world.repo / name).read_bytes() for name in THEIRS}
    places = {
        folder: world.home.parent / f"saved-{folder.name}" for folder in (world.repo, world.home)
    }
    world.come_to_rest()
    for folder, saved in places.items():
        shutil.copytree(folder, saved, ignore=shutil.ignore_patterns("daemons"))

    found = {}
    for command in commands:
        git(world, "update-index", "-q", "--refresh")  # copying has changed every file's times
        world.env["APIARY_ENFORCEMENT"] = "block"
        denied = caller.send("PreToolUse-Bash", tool_input={"command": command}).denial
        world.env["APIARY_ENFORCEMENT"] = "nag"
        caller.shell(command)
        now = peers_view(world)
        found[command] = (bool(denied), now != intact)
        if lost := [
            name for name, there in zip(THEIRS, now["in the tree"], strict=True) if not there
        ]:
            with_callers_text = [name for name in lost if has_new_text(world, name)]
            bring_back(world, peer, caller, command)
            for name in lost:
                back = file.read_bytes() if (file := world.repo / name).is_file() else b""
                is_merged = name in with_callers_text and MARK.encode() in back
                not_restored += [command] * (back != originals[name] and not is_merged)
        assert world.faults() == [], command
        daemon_files = world.store.with_name("daemons")  # kept, since a start takes a second
        daemon_files.rename(aside := world.home.parent / "daemons")
        for folder, saved in places.items():
            shutil.rmtree(folder)
            shutil.copytree(saved, folder)
        aside.rename(daemon_files)
    return found


@pytest.mark.parametrize("part", range(PARTS))
def test_harmful_commands_are_denied_harmless_ones_are_not_and_losses_are_restored(world, part):
    found = verdicts(world, COMMANDS[part::PARTS], not_restored := [])
    harmful = [command for command, (_, harms) in found.items() if harms]
    missed = [command for command in harmful if not found[command][0]]
    print(f"{len(found)} commands, {len(harmful)} harmful, missed: {missed}")

    assert [command for command, verdict in found.items() if verdict == (True, False)] == []
    assert not_restored == []
    assert len(missed) <= (1 - MIN_DENIED) * len(harmful), missed
    assert 0.4 < len(harmful) / len(found) < 0.6
