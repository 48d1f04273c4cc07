"""S7: a check that could not finish is never "nothing at risk"."""

import json
import os
import shutil

import pytest

from tests.support.sessions import ATTENDED
from tests.support.world import posix_only

pytestmark = posix_only


def before(agent, command):
    return agent.send("PreToolUse-Bash", tool_input={"command": command})


def slow_git(world, *patterns):
    """Variables with which git hangs on any command line that matches."""
    (folder := world.home / "bin").mkdir()
    script = (
        f'case "$*" in {"|".join(patterns)}) exec sleep 4;; esac; exec {shutil.which("git")} "$@"'
    )
    (folder / "git").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "git").chmod(0o755)
    return {"PATH": f"{folder}{os.pathsep}{world.env['PATH']}"}


@pytest.mark.parametrize("slow", ["*status*", "*"])
def test_with_a_slow_git_the_store_still_denies_and_else_it_is_asked_or_denied(team, slow):
    attended = team.agent(env=ATTENDED)
    env = slow_git(team, slow)
    team.a.env, attended.env = env, ATTENDED | env
    assert "Run `git status`, and try again" in before(team.a, "git reset --hard").denial
    assert "may discard uncommitted work" in before(attended, "git reset --hard").question
    assert not before(team.a, "make test").denial
    assert not before(team.a, "rm -rf build").denial

    team.b.edit("long.txt", "line 3\n", "three\n")
    for command in ("git reset --hard", "git commit -am all"):
        assert f"{team.b.name} (claude): long.txt" in before(attended, command).denial


def test_a_few_files_can_be_discarded_where_the_whole_checkout_is_too_slow(team):
    team.a.edit("long.txt", "line 3\n", "three\n")
    team.a.env = slow_git(team, "*status*--")
    assert not before(team.a, "git checkout -- long.txt").denial


def test_a_file_that_does_not_fit_in_the_store_turns_nothing_off(team):
    team.b.edit("long.txt", "line 3\n", "three\n")
    (team.repo / "big.bin").write_bytes(os.urandom(3 * 2**20))

    def with_little_room(command):
        payload = json.dumps(team.a.payload("PreToolUse-Bash", tool_input={"command": command}))
        return team.run(
            ["bash", "-c", "ulimit -f 2000; apiary-hook claude"], stdin=payload.encode()
        ).out

    assert f"{team.b.name} (claude): long.txt" in with_little_room("git reset --hard")
    assert "could not check or keep it" in with_little_room("git clean -f")
    assert "deny" not in with_little_room("make")


def test_with_no_store_only_what_would_discard_work_is_stopped(team):
    for file in team.store.parent.glob("apiary.db-*"):
        file.unlink()
    team.store.write_bytes(b"not a database" * 1000)
    assert not before(team.a, "git reset --hard").denial
    team.long.write_text("unsaved\n")
    assert "apiary doctor" in before(team.a, "git reset --hard").denial
    assert not before(team.a, "rm src/a.py").denial
    assert not team.a.before_write("long.txt").denial


def test_a_command_too_long_or_too_broken_to_parse_is_judged_widely(team):
    team.b.edit("long.txt", "line 3\n", "three\n")
    heredoc = f"cat > data.txt <<'E'\n{'some words' * 120_000}\nE\n"
    assert not before(team.a, heredoc).denial
    for command in (heredoc + "git reset --hard", heredoc + "rm long.txt", "if ((; git checkout ."):
        assert team.b.name in before(team.a, command).denial, command[-30:]


def test_a_session_file_that_lacks_a_field(team):
    team.b.edit("long.txt", "line 3\n", "three\n")
    for file in team.store.with_name("badges").iterdir():
        fields = json.loads(file.read_text())
        file.write_text(json.dumps({x: y for x, y in fields.items() if x != "process"}))
    assert team.b.name in before(team.a, "git reset --hard").denial
    assert team.faults() == []


@pytest.mark.crowd
def test_with_100_000_files_and_a_stale_index_a_peers_change_still_stops_a_reset(team):
    files = [team.repo / f"d{number % 500}" / f"{number}.txt" for number in range(100_000)]
    for file in files:
        file.parent.mkdir(exist_ok=True)
        file.write_text("text\n")
    team.git("add", ".")
    team.git("commit", "-qm", "Many")
    team.b.edit("long.txt", "line 3\n", "three\n")
    team.until(lambda: team.sql("SELECT 1 FROM changes WHERE agent_id IS NOT NULL"))
    for file in files:
        os.utime(file, (1, 1))

    assert f"{team.b.name} (claude): long.txt" in before(team.a, "git reset --hard").denial
