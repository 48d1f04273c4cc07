"""`apiary undo`."""

from tests.support.team import LINES, authors, changed, losses, owners, person_saves, suggested
from tests.support.world import posix_only

pytestmark = posix_only


def next_turn(agent):
    agent.stop()
    return agent.prompt().context


def tree(world):
    files = (x for x in world.repo.rglob("*") if ".git" not in x.parts)
    return {x: x.is_file() and (x.read_bytes(), x.stat().st_mode) for x in files}


def test_a_whole_turn_is_taken_back_and_that_can_be_undone(team):
    team.a.edit("long.txt", "line 3\n", "first turn\n")
    next_turn(team.a)
    person_saves(team, "line 10\n", "ten\n")
    before = tree(team)
    team.a.edit("long.txt", "first turn\nline 4\n", "second\n")
    team.a.create("new/deep/file.txt", "new\n")
    team.a.shell("echo more >> long.txt; chmod +x long.txt; mv src/a.py src/b.py")
    team.a.shell("python3 -c \"open('made.bin', 'wb').write(bytes(9))\"")
    next_turn(team.a)  # which changes nothing
    team.a.shell("touch scratch")
    team.a.shell("rm scratch")
    after = tree(team)

    shown = team.person("undo", typing="n\n", code=1)
    assert ("turn 2" in shown.out, "-second" in shown.out, tree(team)) == (True, True, after)
    done = team.person("undo", typing="y\n").out

    assert tree(team) == before
    assert "Commits are left alone" in done
    assert authors(team) == {"first turn": team.a.name, "ten": "HUMAN"}
    assert "HUMAN undid your last turn" in team.a.prompt().context
    assert "nothing to change" in team.cli("restore", ".", code=1).err

    team.person(*suggested(done, "apiary undo").split()[1:], "--yes")
    assert tree(team) == after
    assert authors(team)["second"] == team.a.name
    team.person("undo", team.a.name, "--turns", "2", "--yes")
    assert owners(team) == {"long.txt": ["HUMAN"]}


def test_everyone_elses_lines_are_spared(team):
    team.a.edit("long.txt", "line 3\n", "three\nmore\n")
    team.a.create("new.txt", "the agent's\n")
    team.a.stop()
    team.b.edit("long.txt", "three\nmore\nline 4\n", "three\nbetween\nmore\nfour\n")
    person_saves(team, "the agent's\n", "the agent's\nthe person's\n", "new.txt")

    team.cli("undo", team.a.name, "--yes")

    assert team.long.read_text() == changed(at_3="line 3\nbetween", at_4="four")
    assert (team.repo / "new.txt").read_text() == "the person's\n"
    assert losses(team) == []


def test_what_the_turn_removed_of_others_comes_back(lenient):
    team = lenient
    team.b.edit("long.txt", "line 3\n", "three\n")
    team.b.edit("src/a.py", "1", "2")
    person_saves(team, "line 10\n", "line 10\nten\n")
    before = tree(team)
    team.a.edit("long.txt", "line 10\nten\nline 11\n", "")
    team.a.shell("git checkout src; rm long.txt")

    team.person("undo", "--yes")

    assert tree(team) == before
    assert authors(team) == {"three": team.b.name, "ten": "HUMAN"}
    assert losses(team) == []


def test_a_conflict_leaves_that_file_alone_and_the_rest_is_undone(team):
    team.a.edit("long.txt", "line 3\n", "first\n")
    next_turn(team.a)
    team.a.edit("long.txt", "first\n", "second\n")
    team.a.edit("src/a.py", "1", "2")
    team.a.stop()
    team.b.edit("long.txt", "second\n", "third\n")

    done = team.cli("undo", team.a.name, "--yes", "--json", code=1).json

    assert [(x["path"], bool(x["conflict"])) for x in done["files"]] == [
        ("long.txt", True),
        ("src/a.py", False),
    ]
    assert team.git("status", "--porcelain") == " M long.txt\n"
    team.cli("undo", team.b.name, "--yes")
    team.cli("undo", team.a.name, "--yes")
    assert team.long.read_text() == changed(at_3="first")


def test_commits_are_left_alone_and_it_says_so(team):
    team.a.edit("src/a.py", "1", "2")
    next_turn(team.a)
    team.a.shell("sed -i 's/line 3$/three/' long.txt && git commit -m Three long.txt")
    head = team.git("rev-parse", "HEAD")

    told = team.person("undo", team.a.name, "--yes", code=1).err
    assert f"`git revert {head[:12]}`" in told
    team.person(*suggested(told, "apiary undo").split()[1:], "--yes")

    assert (team.git("rev-parse", "HEAD"), team.git("status", "--porcelain")) == (head, "")


def test_lines_that_the_person_has_committed_stay(team):
    team.a.edit("long.txt", "line 3\n", "three\n")
    team.git("commit", "-qam", "Three")
    team.a.edit("long.txt", "line 30\n", "thirty\n")
    assert "committed of long.txt" in team.person("undo", "--yes").out
    assert team.long.read_text() == changed(at_3="three")


def test_they_stay_too_if_the_turn_was_undone_and_redone_first(team):
    team.a.edit("long.txt", "line 3\n", "three\n")
    team.person("undo", team.a.name, "--yes")
    team.person("undo", "HUMAN", "--yes")
    team.git("commit", "-qam", "Three")
    team.person("undo", team.a.name, "--yes", code=None)
    assert team.long.read_text() == changed(at_3="three")


def test_a_refused_undo_leaves_the_turns_lost_work_listed(team):
    team.a.edit("src/a.py", "1", "2")
    team.git("commit", "-qam", "Two")
    team.a.edit("long.txt", "line 3\n", "three\n")
    team.git("reset", "-q", "--hard")
    team.person("undo", team.a.name, "--yes", code=1)
    team.person("restore", "--agent", team.a.name)
    assert team.long.read_text() == changed(at_3="three")


def test_a_turn_takes_in_its_subagents_and_other_checkouts(team):
    worktree = team.new_worktree()
    child = team.a.subagent()
    child.edit("long.txt", "line 3\n", "three\n")
    child.send("SubagentStop")
    team.a.edit(worktree / "long.txt", "line 3\n", "three\n")
    team.a.end()

    team.person("undo", "--yes")

    assert team.long.read_text() == (worktree / "long.txt").read_text() == LINES


def test_an_agent_undoes_only_its_own_turns_and_nothing_is_done_unasked(team):
    team.a.edit("long.txt", "line 3\n", "three\n")
    assert "only its own" in team.cli("undo", team.a.name, "--yes", agent=team.b.name, code=1).err
    assert "--yes" in team.cli("undo", team.a.name, code=1).err
    assert "nothing to undo" in team.cli("undo", team.b.name, code=1).err
    assert "no agent called" in team.cli("undo", "nobody", code=1).err
    assert team.cli("undo", "--diff", "--json").json["done"] is False
    assert team.long.read_text() != LINES

    team.a.shell("apiary undo --yes")
    assert team.long.read_text() == LINES
    team.a.shell("apiary undo --yes")
    assert authors(team) == {"three": team.a.name}


def test_a_secret_file_is_not_deleted_since_it_cannot_be_kept(team):
    team.a.create(".env", "KEY=1\n")
    assert "cannot be kept" in team.person("undo", "--yes", code=1).err
    assert (team.repo / ".env").exists()


def test_the_persons_restore_can_be_undone(lenient):
    team = lenient
    team.a.edit("long.txt", "line 3\n", "first\n")
    team.a.edit("long.txt", "first\n", "second\n")
    team.b.edit("long.txt", "line 30\n", "thirty\n")
    team.person("restore", "--version", "1")
    assert authors(team) == {"first": team.a.name}
    assert "take out uncommitted lines of yours" in team.b.prompt().context

    team.person("undo", "HUMAN", "--yes")

    assert authors(team) == {"second": team.a.name, "thirty": team.b.name}


def test_a_committed_line_is_not_unformatted(team):
    team.a.edit("long.txt", "line 3\n", "b=2\n")
    team.a.stop()
    team.b.shell("sed -i.bak 's/b=2/b = 2/' long.txt; rm long.txt.bak")
    team.git("commit", "-qam", "Formatted")
    team.person("undo", team.b.name, "--yes", code=None)
    assert team.git("status", "--porcelain") == ""


def test_a_turn_that_was_stashed_can_be_undone_once_it_is_back(team):
    team.a.edit("long.txt", "line 3\n", "three\n")
    team.git("stash")
    assert "is left to be undone" in team.person("undo", "--yes").out
    team.git("stash", "pop")
    team.person("undo", "--yes")
    assert team.long.read_text() == LINES


def test_gits_conflict_is_not_made_to_look_resolved(lenient):
    team = lenient
    team.run(["sh", "-c", "git switch -c up; echo up >> long.txt; git commit -am Up; git switch -"])
    person_saves(team, "line 40\n", "line 40\nmine\n")
    team.a.shell("git rebase --autostash up")
    assert "git left a conflict" in team.person("undo", "--yes", code=1).err
