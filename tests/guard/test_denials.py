"""What the guard stops, and what it lets through."""

import pytest

from tests.support.team import owners, suggested
from tests.support.world import posix_only

pytestmark = posix_only


def leave_unfinished_work(agent):
    agent.edit("src/a.py", "1", "2")
    agent.create("src/new.py", "new\n")
    agent.stop()


@pytest.mark.parametrize(
    "reading", [lambda b: b.read("src/a.py"), lambda b: b.shell("cat src/a.py")]
)
def test_g1_a_stale_overwrite_is_denied_until_a_fresh_read(team, reading):
    reading(team.b)
    team.a.edit("src/a.py", "1", "2")
    team.a.end()

    assert team.a.name in team.b.create("src/a.py", "mine").denial
    reading(team.b)
    assert not team.b.create("src/a.py", "mine").denial
    assert not team.b.create("src/a.py", "mine again").denial


def test_overwriting_unread_work_is_denied_only_while_it_is_a_live_peers_and_uncommitted(team):
    leave_unfinished_work(team.a)
    assert "you have not read" in team.b.create("src/new.py", "mine").denial
    team.git("commit", "-qam", "By the person")
    assert not team.b.create("src/a.py", "mine").denial
    team.a.end()
    assert not team.b.create("src/new.py", "mine").denial


def test_g2_the_shell_is_no_way_around_a_lease(team):
    team.cli("claim", "src/a.py", agent=team.a.name)
    for command in (
        "sed -i s/1/2/ src/a.py",
        "echo x >> src/a.py",
        "cat > src/a.py <<'EOF'\nx\nEOF",
        "echo x | tee src/a.py",
        "mv src/a.py b.py",
        "cp long.txt src/a.py",
        "rm src/a.py",
        "rm -rf src",
    ):
        assert f"src/a.py is held by {team.a.name}" in team.b.shell(command).denial, command
    assert team.holders() == {"src/a.py": team.a.name}


def test_a_command_keeps_a_lease_only_on_what_it_changed(team):
    team.b.shell("true || rm long.txt; mkdir tmp; rm -r tmp; sed -i.bak s/1/2/ src/a.py")
    assert team.holders() == {"src/a.py": team.b.name}


def test_g4_discarding_an_idle_peers_work_is_denied_with_a_command_that_works(team):
    leave_unfinished_work(team.a)
    team.b.edit("long.txt", "line 2\n", "two\n")
    for command, file in {
        "git reset --hard": "src/a.py",
        "git checkout -- .": "src/a.py",
        "git restore .": "src/a.py",
        "git clean -fd": "src/new.py",
        "git stash -u": "src/a.py, src/new.py",
        f"cd / && git -C {team.repo} reset --hard": "src/a.py",
        "cd src && git checkout .": "src/a.py",
        "bash -lc 'git reset --hard'": "src/a.py",
    }.items():
        assert f"{team.a.name} (claude): {file}." in team.b.shell(command).denial, command

    stash = suggested(team.b.shell("git stash -u").denial, "git -C")
    discard = suggested(team.b.shell("git reset --hard").denial, "apiary restore")
    theirs = {"src/a.py": [team.a.name], "src/new.py": [team.a.name]}
    assert not team.b.shell(stash).denial
    assert owners(team) == theirs
    team.b.shell("git stash pop")
    assert owners(team) == theirs | {"long.txt": [team.b.name]}
    assert not team.b.shell(discard).denial
    assert owners(team) == theirs


def test_g5_the_branch_does_not_move_under_a_peer(team):
    team.git("branch", "other")
    assert "git worktree add" in team.b.shell("git switch other").denial  # A is mid-turn
    leave_unfinished_work(team.a)
    assert team.a.name in team.b.shell("git checkout other").denial
    team.cli("commit", "-m", "Finish", agent=team.a.name)
    assert not team.b.shell("git switch other").denial


def test_g6_sweeping_up_a_peers_work_is_denied(team):
    leave_unfinished_work(team.a)
    for command in ("git add -A", "git commit -am all"):
        assert "apiary commit" in team.b.shell(command).denial
    team.a.shell("git add src/a.py")
    assert "src/a.py" in team.b.shell("git commit -m all").denial


def test_g7_what_harms_nobody_passes(team):
    leave_unfinished_work(team.a)
    team.b.edit("long.txt", "line 2\n", "two\n")
    alone = team.agent(cwd=team.new_worktree())
    alone.edit("src/a.py", "1", "3")

    for agent, command in (
        (team.b, "git restore long.txt"),
        (alone, "git reset --hard"),
        (team.b, "git commit --allow-empty -m 'Never run git reset --hard'"),
        (team.b, "grep -r 'git reset --hard' . || true"),
    ):
        outcome = agent.shell(command)
        assert (outcome.denial, agent.result.code) == ("", 0), command
        assert "vanished" not in outcome.context

    team.a.end()
    assert not team.agent().shell("git add -A && git commit -m 'What was left'").denial
    assert owners(team) == {}


def test_g8_a_peers_stash_entry_is_not_taken(team):
    other = team.agent(cwd=team.new_worktree())
    for agent, value in ((team.a, "2"), (other, "3")):
        agent.edit("src/a.py", "1", value)
        agent.shell("git stash")

    denial = team.a.shell("git stash pop").denial

    assert other.name in denial
    assert not team.a.shell(suggested(denial, "git stash pop")).denial
    assert (team.repo / "src/a.py").read_text() == "x = 2\n"
    assert owners(team) == {"src/a.py": [team.a.name]}


def test_g13_a_cleared_or_long_silent_session_causes_no_denial(team):
    leave_unfinished_work(team.a)
    team.a.send("SessionEnd-clear")
    silent = team.agent("opencode")
    silent.before_write("long.txt")
    (team.repo / "long.txt").write_text("changed")
    silent.after_write("long.txt")
    assert owners(team)["long.txt"] == [silent.name]
    team.wait(3600)

    assert not team.agent().shell("git add -A && git commit -m Everything").denial


def test_g13_nor_does_a_cleared_session_that_its_host_keeps_alive(team):
    process = {"CLAUDE_PID": team.host_process().pid}
    leave_unfinished_work(team.agent(env=process))
    successor = team.agent(env=process)
    assert successor.shell("git reset --hard").denial
    assert not successor.shell("git add -A && git commit -m Everything").denial


def test_a_parent_answers_for_its_finished_subagents(team):
    child = team.a.subagent()
    child.edit("src/a.py", "1", "2")
    assert child.name in team.a.shell("git reset --hard").denial
    child.send("SubagentStop")
    assert team.a.name in team.b.shell("git reset --hard").denial
    assert not team.a.shell("git commit -am Mine").denial


def test_a_worktree_with_a_peers_work_is_not_removed(team):
    worktree = team.new_worktree()
    leave_unfinished_work(team.agent(cwd=worktree))
    for command in ("git worktree remove --force ../worktree", "rm -rf ../worktree"):
        assert "src/new.py" in team.b.shell(command).denial


def test_adopting_is_deliberate_and_the_owner_is_told(team):
    leave_unfinished_work(team.a)
    team.cli("adopt", "src/a.py", agent=team.b.name)
    assert owners(team) == {"src/a.py": [team.b.name], "src/new.py": [team.a.name]}
    assert f"{team.b.name} took over your uncommitted work in src/a.py" in team.a.prompt().context
    assert not team.b.shell("git checkout src/a.py").denial

    team.cli("adopt", "--agent", team.a.name, agent=team.b.name)
    team.cli("commit", "-m", "Adopted", agent=team.b.name)
    assert owners(team) == {}


def test_a_folder_without_git_has_leases_and_stale_overwrites_and_no_snapshots(world):
    folder = world.home / "notes"
    folder.mkdir()
    a, b = world.agent(cwd=folder), world.agent(cwd=folder)
    a.create("todo.md", "one")
    assert "held by" in b.shell("rm todo.md").denial
    a.stop()
    assert "you have not read" in b.create("todo.md", "two").denial
    assert owners(world, cwd=folder) == {"todo.md": [a.name]}
    assert "needs a git repository" in world.cli("restore", "todo.md", cwd=folder, code=1).err
    assert not world.store.with_name("snapshots").exists()
    assert world.faults() == []
