"""S8: an agent hears at its next hook that its branch, commit or work has moved under it."""

from tests.support.world import posix_only

pytestmark = posix_only


def test_a_switch_is_told_once_whoever_made_it(team):
    team.git("branch", "other")
    team.git("pack-refs", "--all")
    team.git("switch", "-q", "other")
    assert "from the branch main to the branch other" in team.a.before_write("x.py").context
    assert team.a.after_write("x.py").context == ""
    team.git("switch", "-q", "--detach")
    assert "to a detached HEAD" in team.a.read("long.txt").context


def test_so_is_a_commit_of_its_work(lenient):
    team = lenient
    team.a.edit("long.txt", "line 3\n", "three\n")
    team.b.shell("git commit -am All")
    assert f"{team.b.name} committed your work in long.txt" in team.a.before_write("x.py").context

    team.a.edit("src/a.py", "1", "2")
    team.git("commit", "-qam", "By the person")
    assert "Your work in src/a.py has been committed" in team.a.read("long.txt").context
    assert team.b.read("long.txt").context == ""


def test_and_an_amendment_of_its_commit(team):
    team.a.edit("long.txt", "line 3\n", "three\n")
    assert team.a.shell("git commit -am Mine").context == ""
    own = team.git("rev-parse", "HEAD")[:12]
    team.git("commit", "-q", "--amend", "-m", "Reworded")
    assert f"Your commit {own} was amended" in team.a.prompt().context


def test_its_own_moves_are_no_news(world):
    agent = world.agent()
    agent.edit("src/a.py", "1", "2")
    for command in ("apiary commit -m One", "git commit --amend -m Two", "git switch -c topic"):
        assert agent.shell(command).context == "", command
    assert "Notices" not in agent.prompt().context


def test_nor_is_a_peers_commit_of_its_own_lines_in_a_new_file(team):
    team.a.create("new.py", "first = 1\n")
    team.a.stop()
    team.b.edit("new.py", "1\n", "1\nsecond = 2\n")
    team.b.shell("apiary commit -m Second")
    assert "your work" not in team.a.prompt().context
