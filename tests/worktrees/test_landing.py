"""`apiary land`."""

import random
import subprocess
import time
from functools import partial

import pytest

from tests.support.world import posix_only

pytestmark = posix_only


def subjects(world):
    return world.git("log", "--format=%s", "main").splitlines()


def state_of(world, *roots):
    looks = (["status", "--porcelain"], ["rev-parse", "HEAD"], ["worktree", "list"])
    return [world.git(*look, cwd=root) for root in (world.repo, *roots) for look in looks]


def test_it_rebases_tests_moves_main_finishes_the_task_and_offers_to_remove(world):
    root = world.new_worktree("feature")
    agent = world.agent(cwd=root)
    agent.shell("apiary task add Port --status in_progress")
    agent.create("b.py", "b\n")
    agent.shell("git add b.py && git commit -m Port")
    agent.end()
    (world.repo / "c.py").write_text("c\n")
    world.commit_all()
    (world.repo / "src/a.py").write_text("The person's\n")

    done = world.person(
        "land", agent.name, "--test", "cat b.py c.py && ! grep person src/a.py", typing="y\n"
    )

    assert "The tests passed" in done.out
    assert subjects(world) == ["Port", "Work so far", "Start"]
    assert world.git("status", "--porcelain") == " M src/a.py\n"
    assert world.cli("task", "list", "--all", "--json").json[0]["status"] == "done"
    assert (root.exists(), world.git("branch")) == (False, "* main\n")
    assert world.status()["losses"] == []


@pytest.mark.parametrize("why", ["conflict", "test"])
def test_a_failure_changes_nothing_and_goes_back_to_the_agent(world, branch, why):
    root = branch("feature", f="theirs\n")
    agent = world.agent(cwd=root)
    (world.repo / ("f" if why == "conflict" else "g")).write_text("ours\n")
    world.commit_all()
    before = state_of(world, root)

    done = world.cli(
        "land", "feature", "--test", "seq 9000; echo 2 tests broke; false", "--json", code=1
    )

    assert done.json["conflicts"] == ["f"] * (why == "conflict")
    assert state_of(world, root) == before
    expected = "conflicts with main in f" if why == "conflict" else "9000 2 tests broke"
    assert expected in agent.prompt().context
    (summary,) = world.cli("catchup", "--json").json
    assert [x.startswith("feature was not landed") for x in summary["problems"]] == [True]


def test_uncommitted_work_is_neither_lost_nor_swept_in(world, branch):
    (world.repo / ".gitignore").write_text(".env\n")
    world.commit_all()
    root = branch("feature", f="committed\n")
    (root / "f").write_text("draft\n")
    (world.repo / "f").write_text("The person's\n")
    before = state_of(world, root)
    assert "uncommitted changes" in world.cli("land", "feature", "--yes", code=1).err
    assert state_of(world, root) == before

    (world.repo / "f").unlink()
    assert "stays, since it has uncommitted" in world.cli("land", "feature", "--yes").out
    assert [(x / "f").read_text() for x in (world.repo, root)] == ["committed\n", "draft\n"]
    assert "no commit to land" in world.cli("land", "feature", "--yes", code=1).err

    world.git("commit", "-qam", "More", cwd=root)
    (root / ".env").write_text("KEY=only here\n")
    assert "does not keep its .env" in world.cli("land", "feature", "--yes").out
    assert subjects(world)[:2] == ["More", "feature"]


def test_an_ignored_file_in_the_main_checkout_is_not_replaced(world, branch):
    branch("feature", local="theirs\n")
    (world.repo / ".git/info/exclude").write_text("local\n")
    (world.repo / "local").write_text("mine\n")
    world.cli("land", "feature", code=1)
    assert ((world.repo / "local").read_text(), subjects(world)) == ("mine\n", ["Start"])


def test_a_branch_lands_again_with_only_what_is_new_and_main_need_not_be_checked_out(world, branch):
    root = branch("feature", f="one\n")
    branch("other", g="g\n")
    world.git("switch", "-qc", "elsewhere")
    for name in ("other", "feature"):
        world.cli("land", name)
    assert "already" in world.cli("land", "feature").out
    (root / "f").write_text("two\n")
    world.git("commit", "-qam", "again", cwd=root)
    assert world.cli("land", "feature", "--json").json["commits"] == 1
    assert subjects(world) == ["again", "feature", "other", "Start"]
    assert not (world.repo / "f").exists()


def test_main_that_moves_during_the_test_is_tested_again(world, branch):
    branch("feature", f="f\n")
    moves = f"mkdir {world.home}/once && git -C {world.repo} commit --allow-empty -m Meanwhile"
    world.cli("land", "feature", "--test", f"git rev-parse HEAD >> {world.home}/tested; {moves}; :")
    assert subjects(world) == ["feature", "Meanwhile", "Start"]
    assert (world.home / "tested").read_text().endswith(world.git("rev-parse", "main"))


def test_no_branch_and_no_agent_chooses_its_own_test(world, branch):
    world.person("config", "set", "test", "false", "--scope=project")
    world.commit_all()
    branch("feature", **{".apiary/config.yaml": "test: true\n"})
    world.cli("land", "feature", "--test", "true", agent="ada", code=1)
    assert (
        "exited with 1"
        in world.cli("land", "feature", cwd=world.repo.parent / "feature", code=1).out
    )


@pytest.mark.crowd
def test_eight_at_once_with_kills_leave_only_tested_commits_each_once(world, branch):
    names, chance = [f"b{number}" for number in range(8)], random.Random(1)
    for name in names:
        branch(name, **{name: name})
    test = f"sleep 0.3; git rev-parse HEAD >> {world.home}/tested"

    def begin(name):
        command = ["apiary", "land", name, "--test", test]
        return world.enter_context(subprocess.Popen(command, env=world.env, cwd=world.repo))

    def has_begun(running):
        return any(world.repo.glob(".git/worktrees/apiary-*")) or None not in [
            x.poll() for x in running
        ]

    for _ in range(3):
        running = list(map(begin, names))
        world.until(partial(has_begun, running))
        for process in chance.sample(running, 8):
            time.sleep(chance.random() * 0.2)
            process.kill()
    assert [process.wait() for process in list(map(begin, names))] == [0] * 8

    assert sorted(subjects(world)) == ["Start", *names]
    assert set(world.git("rev-list", "main", "-8").split()) <= set(
        (world.home / "tested").read_text().split()
    )
    assert len(world.git("worktree", "list").splitlines()) == 9
    assert world.git("status", "--porcelain") == ""
    assert not [*world.repo.glob(".git/**/*.lock"), *world.repo.glob(".git/**/rebase-*")]


def test_status_clears_up_after_a_landing_that_was_killed(world, branch):
    branch("feature", f="f\n")
    world.run(["apiary", "land", "feature", "--test", "kill -9 $PPID"])
    assert "apiary-landing" in world.git("worktree", "list")
    assert [x["name"] for x in world.status()["branches"]] == ["feature"]
    assert "apiary-landing" not in world.git("worktree", "list")
    assert subjects(world) == ["Start"]


def test_a_refused_landing_does_not_make_an_earlier_commit_land_again(world, branch):
    root = branch("feature", debug="on\n")
    (world.repo / "g").write_text("g\n")
    world.commit_all()
    world.cli("land", "feature")
    (world.repo / "debug").unlink()
    world.commit_all()
    (root / "src/a.py").write_text("x = 2\n")
    world.git("commit", "-qam", "Two", cwd=root)
    world.cli("land", "feature", "--test", f"echo saved >> {world.repo}/src/a.py", code=1)
    world.git("checkout", "src/a.py")
    assert world.cli("land", "feature", "--json").json["commits"] == 1
    assert not (world.repo / "debug").exists()


@pytest.mark.parametrize(
    ("command", "stays"),
    [
        ("mkdir notes; echo plan > notes/plan.md", True),
        ("echo rows > dev.sqlite", True),
        ("git update-index --assume-unchanged src/a.py; echo mine >> src/a.py", True),
        ("mkdir -p node_modules/a; echo x > node_modules/a/b.js; echo x > run.log", False),
    ],
)
def test_a_worktree_stays_for_work_that_git_does_not_see(world, branch, command, stays):
    root = branch("feature", **{".gitignore": "notes/\n*.sqlite\nnode_modules\n*.log\n"})
    world.run(["sh", "-c", command], cwd=root)
    world.cli("land", "feature", "--yes")
    assert root.exists() == stays


def test_a_commit_made_during_the_test_keeps_the_worktree(world, branch):
    root = branch("feature", f="1\n")
    late = f"cd {root} && echo 2 > f && git commit -qam Late"
    assert "Land it again" in world.cli("land", "feature", "--yes", "--test", late).out
    assert root.exists()
