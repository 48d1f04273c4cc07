"""A commit holds the lines that are in the file, and its hooks harm nobody."""

import os
import shutil
import signal
import subprocess

import pytest

from tests.support.team import (
    LINES,
    authors,
    changed,
    git_hook,
    losses,
    owners,
    person_saves,
    until_watcher_has_seen,
)
from tests.support.world import posix_only

pytestmark = posix_only

# Fails if it had to change anything, as the pre-commit framework does.
FORMATTER = "sed -i.bak 's/\\([a-z]\\)=/\\1 = /' long.txt; rm long.txt.bak; git diff --quiet"


def commit(world, agent, code=0):
    return world.cli("commit", "-m", "Work", agent=agent.name, code=code)


def committed(world):
    return world.git("show", "HEAD:long.txt")


def start(world, *command, agent):
    env = world.env | agent.shell_env
    process = subprocess.Popen(command, cwd=world.repo, env=env, start_new_session=True)
    world.callback(process.wait)
    world.callback(lambda: process.poll() is None and os.killpg(process.pid, signal.SIGKILL))
    return process


def pausing(world):
    """A script that waits until `world.go` exists, once it has made `world.paused`."""
    world.paused, world.go = world.home / "paused", world.home / "go"
    return f"touch {world.paused}; until [ -e {world.go} ]; do sleep 0.05; done"


@pytest.mark.parametrize("how", ["by hand", "by version"])
def test_j3_a_line_that_the_person_reverted_is_not_committed(team, how):
    team.a.edit("long.txt", "line 3\n", "three\n")
    team.a.edit("long.txt", "line 20\n", "twenty\n")
    if how == "by hand":
        person_saves(team, "twenty\n", "line 20\n")
    else:
        team.person("restore", "--version", "1")
    commit(team, team.a)
    assert committed(team) == team.long.read_text() == changed(at_3="three")


@pytest.mark.parametrize("runner", ["a", "b", None])
def test_j4_the_formatted_text_is_committed(team, runner):
    team.a.edit("long.txt", "line 3\n", "b=2\n")
    (script := team.home / "format.sh").write_text(FORMATTER)
    getattr(team, runner).shell(f"sh {script}") if runner else team.run(["sh", script])
    commit(team, team.a)
    assert (committed(team), owners(team)) == (changed(at_3="b = 2"), {})


def test_j5_what_a_hook_fixes_comes_back_and_the_retry_commits(team):
    team.b.edit("long.txt", "line 4\n", "c=3\n")
    team.b.stop()
    team.a.edit("long.txt", "line 3\n", "b=2\n")
    git_hook(team, "pre-commit", FORMATTER)

    assert "Commit again" in commit(team, team.a, code=1).err
    assert authors(team) == {"b = 2": team.a.name, "c=3": team.b.name}
    commit(team, team.a)

    assert committed(team) == changed(at_3="b = 2")
    assert authors(team) == {"c=3": team.b.name}


def test_j5_a_fix_to_a_line_that_a_peer_has_replaced_does_not_fail_for_ever(team):
    person_saves(team, "line 30\n", "old=1\n")
    team.git("commit", "-qam", "Unformatted")
    team.b.edit("long.txt", "old=1\n", "thirty\n")
    team.b.stop()
    team.a.edit("long.txt", "line 3\n", "three\n")
    git_hook(team, "pre-commit", FORMATTER)
    commit(team, team.a)
    assert team.long.read_text() == changed(at_3="three", at_30="thirty")
    assert owners(team) == {"long.txt": [team.b.name]}


@pytest.mark.parametrize("ending", ["passes", "is killed"])
def test_j6_a_hook_sees_and_moves_nobodys_work(team, ending):
    (team.repo / ".git/info/exclude").write_text("tools/\n")
    (team.repo / "tools").mkdir()
    (team.repo / "tools/lint").write_text("! grep -r thirty . --exclude-dir=.git")
    person_saves(team, "line 5\n", "stashed\n")
    team.git("stash")
    team.b.edit("long.txt", "line 30\n", "thirty\n")
    team.b.stop()
    team.a.edit("long.txt", "line 3\n", "three\n")
    team.a.stop()
    rough = 'cd "$(dirname "$0")/../.."; git stash clear; git checkout .; git clean -fdx'
    git_hook(team, "pre-commit", f"sh tools/lint || exit; {pausing(team)}; {rough}")
    process = start(team, "apiary", "commit", "-m", "Work", agent=team.a)
    team.until(team.paused.exists)

    team.b.edit("long.txt", "line 31\n", "more\n")
    person_saves(team, "line 10\n", "ten\n")
    team.go.touch() if ending == "passes" else os.killpg(process.pid, signal.SIGKILL)

    assert (process.wait() == 0) == (ending == "passes")
    assert team.long.read_text() == changed(at_3="three", at_10="ten", at_30="thirty", at_31="more")
    assert committed(team) == (changed(at_3="three") if ending == "passes" else LINES)
    assert (team.repo / "tools/lint").exists()
    assert team.git("stash", "list")
    assert losses(team) == []


@pytest.mark.parametrize("ending", ["puts it back", "rolls back", "is killed"])
def test_j6_a_plain_commit_whose_hook_sets_work_aside_loses_nothing(lenient, ending):
    team, patch = lenient, lenient.home / "aside.patch"
    team.b.edit("long.txt", "line 30\n", "thirty\n")
    team.a.edit("src/a.py", "1", "2")
    team.a.shell("git add src")
    back = f"{'git checkout .;' if ending == 'rolls back' else ''} git apply {patch}"
    git_hook(team, "pre-commit", f"git diff > {patch}; git checkout .; {pausing(team)}; {back}")
    call = {"tool_input": {"command": "git commit -m Mine"}}
    team.a.send("PreToolUse-Bash", **call)
    process = start(team, "git", "commit", "-m", "Mine", agent=team.a)
    team.until(team.paused.exists)

    assert "vanished" not in team.b.edit("long.txt", "line 3\n", "three\n").context
    person_saves(team, "line 10\n", "ten\n")
    until_watcher_has_seen(team)
    os.killpg(process.pid, signal.SIGKILL) if ending == "is killed" else team.go.touch()
    process.wait()
    team.a.send("PostToolUse-Bash", **call)

    assert ("vanished" in team.b.prompt().context) == (ending != "puts it back")
    team.cli("restore", ".", code=int(ending == "puts it back"))
    assert authors(team) == {"three": team.b.name, "ten": "HUMAN", "thirty": team.b.name}


@pytest.mark.parametrize("setting", ["autocrlf", "text=auto", "eol=crlf"])
@pytest.mark.parametrize(("in_git", "on_disk"), [("\r\n", "\r\n"), ("\n", "\n"), ("\n", "\r\n")])
def test_j14_line_ends_come_out_as_with_git_commit(team, setting, in_git, on_disk):
    team.long.write_bytes(LINES.replace("\n", in_git).encode())
    team.git("commit", "-qam", "Line ends", "--allow-empty")
    if setting == "autocrlf":
        team.git("config", "core.autocrlf", "true")
    else:
        (team.repo / ".git/info/attributes").write_text(f"* {setting}\n")
    team.long.write_bytes(LINES.replace("\n", on_disk).encode())
    team.a.edit("long.txt", f"line 3{on_disk}", f"three{on_disk}")
    team.a.stop()
    wanted = team.git("rev-parse", f"{team.git('stash', 'create').strip()}^{{tree}}")
    team.b.edit("long.txt", f"line 4{on_disk}", f"four{on_disk}")

    commit(team, team.a)

    assert team.git("rev-parse", "HEAD^{tree}") == wanted
    assert owners(team) == {"long.txt": [team.b.name]}
    team.cli("undo", team.b.name, "--yes")
    assert team.long.read_bytes() == changed(at_3="three").replace("\n", on_disk).encode()


def test_an_editor_that_saves_crlf_between_two_edits_changes_no_line_for_git(team):
    team.git("config", "core.autocrlf", "input")
    team.a.edit("long.txt", "line 3\n", "three\n")
    team.a.stop()
    team.long.write_bytes(team.long.read_bytes().replace(b"\n", b"\r\n"))
    team.b.edit("long.txt", "line 9\r\n", "nine\r\n")

    assert authors(team) == {"three": team.a.name, "nine": team.b.name}
    commit(team, team.a)
    assert team.git("show", "--numstat", "--format=") == "1\t1\tlong.txt\n"
    assert owners(team) == {"long.txt": [team.b.name]}


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("hook", ["pre-commit", "reference-transaction"])
def test_j15_a_commit_that_is_ended_leaves_git_usable(team, how, hook):
    team.a.edit("long.txt", "line 3\n", "three\n")
    is_real = f'[ "$PWD" = {team.repo} ] || exit 0;' if hook != "pre-commit" else ""
    git_hook(team, hook, f"{is_real} {pausing(team)}")
    process = start(team, "apiary", "commit", "-m", "Work", agent=team.a)
    team.until(team.paused.exists)

    os.killpg(process.pid, how)
    team.go.touch()
    process.wait()

    team.until(lambda: not (team.repo / ".git/index.lock").exists())
    assert team.git("diff", "--cached") == ""
    commit(team, team.a, code=int(hook != "pre-commit"))
    assert (committed(team), owners(team)) == (changed(at_3="three"), {})
    assert how == signal.SIGKILL or not list(team.home.parent.glob("apiary-*"))


def test_the_person_commits_an_ended_agents_work_under_a_trailer(team):
    codex = team.agent("codex")
    codex.before_write("made.txt")
    (team.repo / "made.txt").write_text("x\n")
    codex.after_write("made.txt")
    codex.end()
    person_saves(team, "line 10\n", "ten\n")
    options = ("commit", "-m", "Made", "--agent", codex.name.lower())
    assert "Only the person" in team.cli(*options, agent=team.a.name, code=1).err

    team.person(*options)
    assert (
        team.git("log", "-1", "--format=%(trailers)").strip()
        == f"Apiary-Agent: {codex.name} (codex)"
    )
    assert owners(team) == {"long.txt": ["HUMAN"]}
    team.person("commit", "-m", "Mine")
    assert (team.git("log", "-1", "--format=%B").strip(), owners(team)) == ("Mine", {})


def test_hooks_run_in_a_linked_worktree_and_before_the_first_commit(team):
    git_hook(team, "pre-commit", f"git branch --show-current >> {team.home}/branches")
    fresh = team.home / "fresh"
    team.git("init", "-q", "-b", "first", str(fresh))
    shutil.copy2(team.repo / ".git/hooks/pre-commit", fresh / ".git/hooks")
    for folder in (team.new_worktree(), fresh):
        (agent := team.agent(cwd=folder)).create("new.txt", "new\n")
        team.cli("commit", "-m", "New", agent=agent.name, cwd=folder)
        assert team.git("status", "--porcelain", cwd=folder) == ""
    assert (team.home / "branches").read_text() == "worktree\nfirst\n"
