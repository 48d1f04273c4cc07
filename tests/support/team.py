"""For tests in which agents share a file of forty lines."""

import re

from apiary_hooks.journal import calls

LINES = "".join(f"line {number}\n" for number in range(1, 41))


def owners(world, **options):
    return {row["path"]: row["agents"] for row in world.cli("changes", "--json", **options).json}


def suggested(text, start):
    """The command in backticks that begins with `start`."""
    return re.search(f"`({re.escape(start)}[^`]*)`", text)[1]


def changed(**lines):
    """The long file, with `at_3="three"` in place of its third line."""
    found = (lines.get(f"at_{number}", f"line {number}") for number in range(1, 41))
    return "".join(f"{line}\n" for line in found)


def person_saves(world, old, new, path="long.txt"):
    file = world.repo / path
    assert old.encode() in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(old.encode(), new.encode()))


def until_watcher_has_seen(world, path="long.txt"):
    """It polls a few times a second."""
    saved = (world.repo / path).stat().st_ctime

    def has_seen():
        seen = (sighting for call in calls.everywhere() for sighting in calls.observations(call))
        return any(at > saved and where == path for at, where, _ in seen)

    world.until(has_seen)


def authors(world, path="long.txt"):
    """Of each line that was added."""
    rows = world.cli("blame", path, "--json").json
    return {row["text"]: row["agent"] for row in rows if row["change"] == "added"}


def versions(world, *options):
    return world.cli("restore", "--list", "--json", *options).json


def losses(world):
    return [row for row in versions(world) if row["status"] == "lost"]


def git_hook(world, name, script):
    file = world.repo / ".git" / "hooks" / name
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)
