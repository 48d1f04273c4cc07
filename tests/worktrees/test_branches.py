"""One view of all checkouts."""

import pytest

from tests.support.world import posix_only

pytestmark = posix_only


def commits(world, name, path, text):
    agent = world.agent(cwd=world.new_worktree(name))
    agent.create(path, text)
    agent.shell("git add . && git commit -m Work")
    return agent


def test_t9_unmerged_branches_count_and_only_those_who_touched_the_file_are_named(world):
    one, two = commits(world, "one", "f", "1\n"), commits(world, "two", "f", "2\n")
    three = commits(world, "three", "g", "3\n")
    world.agent(cwd=one.cwd).end()
    for agent in (one, two, three):
        agent.end()

    def clashes():
        return [(x["path"], x["agents"]) for x in world.cli("conflicts", "--json", code=1).json]

    assert clashes() == [("f", [one.name, two.name])]
    world.git("worktree", "remove", two.cwd)
    assert clashes() == [("f", [one.name, two.name])]

    world.cli("land", "one")
    world.git("rebase", "-q", "main", cwd=three.cwd)
    assert [path for path, _ in clashes()] == ["f"]
    found = {
        x["name"]: (x["ahead"], x["behind"], x["conflicts"]) for x in world.status()["branches"]
    }
    assert found == {"one": (0, 0, []), "two": (1, 1, ["f"]), "three": (1, 0, [])}
    assert "1 ahead, 1 behind" in world.cli("status").out


@pytest.mark.parametrize(
    "how", ["apiary land one", "git merge one", "git merge --squash one && git commit -m S"]
)
def test_t10_a_task_waits_for_the_code_that_it_needs_to_land(world, how):
    first = world.cli("task", "add", "Schema", "--json").json["id"]
    second = world.cli("task", "add", "Port", "--depends-on", first, "--json").json["id"]
    maker, other = commits(world, "one", "f", "1\n"), world.agent()
    maker.shell(f"apiary task claim && apiary task done {first}")

    assert "waits for one to land" in world.cli("task", "show", second).out
    assert 'on the branch "one"' in world.cli("task", "claim", second, agent=other.name, code=1).err
    world.cli("start", second, "--no-launch", code=1)
    assert world.cli("task", "ready", "--json").json == []
    assert world.cli("task", "ready", "--json", cwd=maker.cwd).json

    assert world.run(["sh", "-c", how]).code == 0
    world.cli("task", "claim", agent=other.name)


def test_an_agent_is_told_once_that_main_has_moved_into_conflict(world):
    agent = world.agent(cwd=world.new_worktree())
    agent.edit("src/a.py", "1", "2")
    (world.repo / "other").write_text("harmless\n")
    world.commit_all()
    assert "conflicts" not in agent.prompt().context
    for number in (3, 4):
        (world.repo / "src/a.py").write_text(f"x = {number}\n")
        world.commit_all()
        assert ("now conflicts with your work in src/a.py" in agent.prompt().context) == (
            number == 3
        )


def test_changes_can_cover_every_checkout(world):
    here, there = world.agent(), world.agent(cwd=world.new_worktree())
    here.create("a.txt", "a\n")
    there.create("b.txt", "b\n")
    (world.new_worktree("unknown") / "c.txt").write_text("c\n")
    found = {
        (x["branch"], x["path"], *x["agents"]) for x in world.cli("changes", "--all", "--json").json
    }
    assert found == {
        ("main", "a.txt", here.name),
        ("worktree", "b.txt", there.name),
        ("unknown", "c.txt", "HUMAN"),
    }
    assert f"{there.cwd} (worktree)" in world.cli("changes", "--all").out
