"""Undo, restore and commit are exact in text like real code, where lines repeat.

Each agent has a half of one file, so what a command must leave is known without a merge.
"""

import random

import pytest

from tests.journal.in_process import InProcessWorld
from tests.support.world import posix_only

pytestmark = posix_only

TURNS = 6
COMMON = ["\n", "\n", "}\n", "}\n", "    return x\n", "@Test\n"]
BORDER = "# the middle\n"
TOP, BOTTOM = 0, 1


def pytest_generate_tests(metafunc):
    metafunc.parametrize("seed", range(metafunc.config.getoption("--days")))


class Code:
    def __init__(self, world, seed):
        self.world, self.dice, self.file = world, random.Random(seed), world.repo / "code.txt"
        self.original = ["".join(self.some_lines(8)) for _ in (TOP, BOTTOM)]
        self.file.write_text(BORDER.join(self.original))
        world.git("add", ".")
        world.git("commit", "-qm", "Code")
        self.agents = [world.agent(), world.agent()]

    @property
    def halves(self):
        return self.file.read_text().split(BORDER)

    def some_lines(self, count):
        dice = self.dice
        return [dice.choice([dice.choice(COMMON), f"v{dice.random()}\n"]) for _ in range(count)]

    def rewritten(self, text):
        lines, dice = text.splitlines(keepends=True), self.dice
        start = dice.randrange(len(lines) + 1)
        end = start + dice.randrange(4)
        gone, lines[start:end] = lines[start:end], self.some_lines(dice.randrange(4))
        at = dice.randrange(len(lines) + 1)
        lines[at:at] = gone if dice.random() < 0.2 else []  # then they were moved
        return "".join(lines)

    def turn(self, agent, half):
        """Returns whether it changed anything."""
        before = self.halves
        for _ in range(self.dice.randint(1, 2)):
            agent.read(self.file)
            old, halves = self.file.read_text(), self.halves
            halves[half] = self.rewritten(halves[half])
            if self.dice.random() < 0.7:
                agent.edit(self.file, old, BORDER.join(halves))
            else:
                agent.create(self.file, BORDER.join(halves))
        agent.stop()
        agent.prompt()
        return self.halves != before

    def work_apart(self):
        for half in self.dice.choices([TOP, BOTTOM], k=TURNS):
            self.turn(self.agents[half], half)
        return self.halves

    def authors(self):
        """Of the lines that are new and unlike any other."""
        rows = self.world.cli("blame", self.file, "--json").json
        old = "".join(self.original + COMMON)
        return {row["text"]: row["agent"] for row in rows if row["text"] not in old}


@pytest.fixture
def code(home, monkeypatch, seed):
    monkeypatch.setenv("APIARY_ENFORCEMENT", "nag")
    with InProcessWorld(home) as world:
        monkeypatch.chdir(world.repo)
        yield Code(world, seed)


def test_turns_in_the_same_lines_are_undone_newest_first_and_redone(code):
    turns = []
    for agent in code.dice.choices(code.agents, k=TURNS):
        before = (code.halves, code.authors())
        turns += [(agent, before)] if code.turn(agent, TOP) else []

    for agent, before in reversed(turns):
        after = code.halves
        code.world.cli("undo", agent.name, "--yes")
        if code.dice.random() < 0.3:
            code.world.cli("undo", "HUMAN", "--yes")
            assert code.halves == after
            code.world.cli("undo", agent.name, "--yes")
        assert (code.halves, code.authors()) == before


def test_one_agents_turns_are_undone_around_anothers_commit(code):
    top, bottom = code.work_apart()
    if code.dice.random() < 0.5:
        code.world.cli("commit", "-m", "Work", agent=code.agents[BOTTOM].name, code=None)
    code.world.cli("undo", code.agents[TOP].name, "--turns", TURNS, "--yes", code=None)
    assert code.halves == [code.original[TOP], bottom]
    if top != code.original[TOP]:
        code.world.cli("undo", "HUMAN", "--yes")
        assert code.halves == [top, bottom]


def test_wiped_work_is_restored_beside_later_work_and_committed_alone(code):
    top, bottom = code.work_apart()
    code.world.git("checkout", "-q", ".")
    code.world.cli("restore", "--agent", code.agents[BOTTOM].name, code=None)
    assert code.halves == [code.original[TOP], bottom]
    code.turn(code.agents[BOTTOM], BOTTOM)
    bottom = code.halves[BOTTOM]

    code.world.cli("restore", "--agent", code.agents[TOP].name, code=None)
    code.world.cli("commit", "-m", "Work", agent=code.agents[TOP].name, code=None)

    assert code.halves == [top, bottom]
    assert code.world.git("show", "HEAD:code.txt") == top + BORDER + code.original[BOTTOM]


def test_work_in_the_same_lines_is_restored_whole(code):
    for agent in code.dice.choices(code.agents, k=TURNS):
        code.turn(agent, TOP)
    before = code.halves
    code.world.git("checkout", "-q", ".")
    code.world.cli("restore", ".", code=None)
    assert code.halves == before
