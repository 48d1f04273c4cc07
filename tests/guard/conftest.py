import re

import pytest

LINES = "".join(f"line {number}\n" for number in range(1, 41))


@pytest.fixture
def team(blocking):
    """Agents A and B in a checkout with a file of forty lines, at level `block`."""
    (blocking.repo / "long.txt").write_text(LINES)
    blocking.git("add", ".")
    blocking.git("commit", "-qm", "Add a long file")
    blocking.a, blocking.b = blocking.agent(), blocking.agent()
    return blocking


def owners(world, **options):
    return {row["path"]: row["agents"] for row in world.cli("changes", "--json", **options).json}


def suggested(text, start):
    """The command in backticks that begins with `start`."""
    return re.search(f"`({re.escape(start)}[^`]*)`", text)[1]
