"""Files and code that move, with another author's changes in them."""

import pytest

from tests.support.team import authors, git_hook, owners, person_saves
from tests.support.world import posix_only

pytestmark = posix_only

ONE, REST = (
    "def one():\n    a = 1\n    return a\n\n",
    "def two():\n    b = 2\n    c = 3\n    return b\n\n",
)
EDITED = ONE.replace("a = 1", "a = 100")


@pytest.fixture
def team(team):
    team.env["APIARY_ENFORCEMENT"] = "nag"
    team.file = team.repo / "src/m.py"
    team.file.write_text(ONE + REST)
    team.git("add", ".")
    team.git("commit", "-qm", "Code")
    return team


def a_edits(team):
    team.a.edit("src/m.py", "a = 1", "a = 100")
    team.a.stop()


def b_moves(team, what):
    team.b.read("src/m.py")
    if what == "file":
        team.b.shell("mv src/m.py src/n.py")
    elif what == "function":
        team.b.create("src/m.py", REST + team.file.read_text().removesuffix(REST))
    team.b.stop()


def sources(team):
    return {file.name: file.read_text() for file in team.repo.glob("src/[mn].py")}


@pytest.mark.parametrize("command", ["mv src lib", "git mv src lib", "cp -r src lib; rm -r src"])
def test_a_renamed_folder_is_all_its_agents(team, command):
    team.a.shell(command)
    assert list(owners(team).values()) == [[team.a.name]] * 4
    team.a.shell("apiary commit -m Rename")
    assert team.git("status", "--porcelain") == ""


@pytest.mark.parametrize("what", ["file", "function"])
@pytest.mark.parametrize("first", ["edit", "move"])
def test_a_move_and_an_edit_within_it_are_committed_only_together(team, what, first):
    if first == "edit":
        a_edits(team)
    b_moves(team, what)
    if first == "move":
        team.a.edit("src/n.py" if what == "file" else "src/m.py", "a = 1", "a = 100")

    for agent in (team.a, team.b):
        told = team.cli("commit", "-m", "Half", agent=agent.name, code=1).err
        assert ("moved" in told, "apiary adopt" in told) == (True, True)
    team.cli("adopt", "src", agent=team.a.name)
    team.cli("commit", "-m", "Whole", agent=team.a.name)
    assert team.git("status", "--porcelain") == ""


@pytest.mark.parametrize("what", ["file", "function"])
@pytest.mark.parametrize("how", [("undo", "--yes"), ("restore", "--discard")])
def test_taking_a_move_back_takes_the_peers_edit_along(team, what, how):
    a_edits(team)
    b_moves(team, what)
    team.cli(*how, agent=team.b.name)
    assert sources(team) == {"m.py": EDITED + REST}
    assert authors(team, "src/m.py") == {"    a = 100": team.a.name}


def test_undo_follows_a_renamed_file(team):
    a_edits(team)
    team.git("mv", "src/m.py", "src/n.py")
    assert "git restore --staged" in team.person("undo", team.a.name, "--yes").out
    assert sources(team) == {"n.py": ONE + REST}


def test_a_move_is_not_undone_under_a_later_edit(team):
    b_moves(team, "function")
    a_edits(team)
    team.person("undo", team.b.name, "--yes", code=1)
    assert sources(team) == {"m.py": REST + EDITED}


def test_a_lost_line_is_not_restored_where_its_function_no_longer_is(team):
    team.a.edit("src/m.py", "a = 1\n", "a = 1\n    check(a)\n")
    team.git("checkout", ".")
    team.cli("changes")
    team.file.write_text(REST + ONE)
    team.git("commit", "-qam", "Move")
    assert "has changed since" in team.cli("restore", ".", code=1).err


@pytest.mark.parametrize("rewritten", ["    a += get_fee(x)\n", "    if x:\n        a += fee(x)\n"])
def test_a_discard_gives_back_the_line_that_was_rewritten(team, rewritten):
    person_saves(team, "    a = 1\n", line := "    a += fee(x)\n", "src/m.py")
    before = team.file.read_text()
    team.b.edit("src/m.py", line, rewritten)
    team.b.edit("src/m.py", "(x)", "(y)")
    team.b.shell("apiary restore --discard")
    assert (team.file.read_text(), owners(team)) == (before, {"src/m.py": ["HUMAN"]})


def test_a_rewrite_of_every_line_is_not_undone_around_a_later_edit(team):
    person_saves(team, "c = 3", "c = 30", "src/m.py")
    team.a.read("src/m.py")
    team.a.create("src/m.py", team.file.read_text().replace("\n", "\r\n"))
    person_saves(team, "b = 2", "b = 20", "src/m.py")
    before = team.file.read_bytes()
    team.person("undo", "--yes", code=1)
    assert team.file.read_bytes() == before


def test_a_hooks_fix_comes_back_though_the_next_line_is_the_persons(team):
    a_edits(team)
    person_saves(team, "return a", "return a + mine", "src/m.py")
    rules = r"s/a = 100/a = (\n        100\n    )/; s/return a$/return (a)/"
    git_hook(team, "pre-commit", f"perl -pi -e '{rules}' src/m.py; git add src")

    assert "Lines of HUMAN next to these" in team.cli("commit", "-m", "A", agent=team.a.name).out

    assert "a = (\n" in team.file.read_text()
    assert owners(team) == {"src/m.py": ["HUMAN"]}


def test_a_hook_that_sorts_does_not_double_a_line_that_the_person_has_changed(team):
    team.long.write_text("attrs\nzope\nflask\nnumpy\n")
    team.git("commit", "-qam", "Packages")
    team.a.edit("long.txt", "attrs\n", "attrs\nblack\n")
    person_saves(team, "zope", "zope==2")
    git_hook(team, "pre-commit", "sort -o long.txt long.txt; git add long.txt")
    team.cli("commit", "-m", "Black", agent=team.a.name)
    assert team.long.read_text().count("zope") == 1
