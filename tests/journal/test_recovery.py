"""The record of changes, and getting work back."""

import os
import random
import shutil

from apiary_hooks.db.store import Store
from apiary_hooks.journal import pruning, snapshots
from tests.support.team import LINES, losses, owners, suggested, versions
from tests.support.world import posix_only

pytestmark = posix_only


def test_g3_a_script_is_found_out_afterwards(team):
    team.a.edit("src/a.py", "1", "2")
    script = team.home / "format.sh"
    script.write_text("echo 'other' > src/a.py; mkdir -p new/dir; touch new/dir/f")

    outcome = team.b.shell(f"sh {script}")

    assert team.a.name in outcome.context
    assert "src/a.py" in team.a.read("long.txt").context
    rows = {row["path"]: row for row in team.cli("changes", "--json").json}
    assert rows["new/dir/f"]["agents"] == rows["new/dir/f"]["inferred"] == [team.b.name]
    assert not team.a.shell("git clean -fd").denial  # an inferred change causes no denial
    (lost,) = [x for x in losses(team) if x["agent"] == team.a.name]
    team.cli("restore", "--version", lost["version"], agent=team.a.name)
    assert (team.repo / "src/a.py").read_text() == "x = 2\n"
    assert owners(team)["src/a.py"] == [team.a.name]


def test_the_hosts_own_list_of_changed_files_is_used(team):
    call = {"tool_input": {"command": "./generate"}}
    team.b.send("PreToolUse-Bash", **call)
    for name in ("b.txt", "saved-by-the-person.txt"):
        (team.repo / name).write_text("x")
    team.b.send("PostToolUse-Bash-edit-diff", **call)
    assert owners(team) == {"b.txt": [team.b.name], "saved-by-the-person.txt": ["HUMAN"]}


def test_g10_work_undone_behind_the_hooks_backs_is_told_and_restored_alone(team):
    team.a.edit("src/a.py", "1", "2")
    team.a.edit("long.txt", "line 2\n", "two\n")
    team.a.stop()
    team.b.edit("long.txt", "line 35\n", "thirty-five\n")
    shared = (team.repo / "long.txt").read_text()
    (team.repo / "src/a.py").write_text("x = 1\n")

    told = team.a.prompt().context
    team.a.shell("cd src && " + suggested(told, "apiary restore"))

    assert (team.repo / "src/a.py").read_text() == "x = 2\n"
    assert (team.repo / "long.txt").read_text() == shared
    assert "vanished" not in team.a.prompt().context
    assert "nothing to change" in team.cli("restore", "--agent", team.a.name, code=1).err


def test_g11_looking_never_writes_the_index_or_takes_its_lock(team):
    team.a.edit("src/a.py", "1", "2")
    os.utime(team.repo / "long.txt", (1, 1))  # an ordinary `git status` would now refresh the index
    index = team.repo / ".git" / "index"
    before = (index.stat().st_ino, index.stat().st_mtime_ns)

    team.b.shell("./unknown; git clean -n")
    team.b.shell("git checkout .")
    team.a.prompt()
    for command in (["changes", "--diff"], ["conflicts"], ["check", "--staged"], ["context"]):
        team.cli(*command)

    assert (index.stat().st_ino, index.stat().st_mtime_ns) == before
    assert team.faults() == []


def test_a_change_clears_when_the_person_commits_it(team):
    team.a.edit("long.txt", "line 2\n", "two\n")
    team.a.stop()
    assert f"{team.a.name} (long.txt)" in team.session().start().context
    team.git("commit", "-qam", "By the person")
    team.b.edit("long.txt", "line 35\n", "thirty-five\n")
    assert owners(team) == {"long.txt": [team.b.name]}
    assert "vanished" not in team.a.prompt().context


def test_at_nag_everyones_work_comes_back_after_a_reset(lenient):
    team = lenient
    team.a.edit("src/a.py", "1", "2")
    (team.repo / "long.txt").write_text("the person's")
    (team.repo / "mine.txt").write_text("untracked")

    outcome = team.b.shell("git reset --hard && git clean -fd")

    assert "It would discard" in outcome.context
    assert f"You undid {team.a.name}'s" in outcome.context
    assert f"vanished after a tool call by {team.b.name}" in team.a.prompt().context
    assert "+the person's" in team.cli("restore", ".", "--diff").out
    assert team.git("status", "--porcelain") == ""
    team.person("restore", ".")
    assert owners(team) == {"long.txt": ["HUMAN"], "mine.txt": ["HUMAN"], "src/a.py": [team.a.name]}
    assert (team.repo / "long.txt").read_text() == "the person's"


def test_a_restore_first_keeps_what_it_replaces(team):
    team.a.edit("src/a.py", "1", "2")
    team.a.stop()
    (team.repo / "src/a.py").write_text("typed by the person")
    for version, expected in ((1, "x = 2\n"), (2, "typed by the person")):
        team.person("restore", "--version", version)
        assert (team.repo / "src/a.py").read_text() == expected


def test_an_overwrite_keeps_what_the_person_had_not_committed(team):
    (team.repo / "src/a.py").write_text("typed by the person")
    team.a.create("src/a.py", "replaced")
    told = team.person("restore", "src/a.py", code=1).err
    team.person(*suggested(told, "apiary restore --version").split()[1:-1])
    assert (team.repo / "src/a.py").read_text() == "typed by the person"


def test_odd_files_are_restored_and_committed_as_they_were(lenient):
    team = lenient
    team.a.create("sp ace/é 日本.bin", b"\0\xff\r\n")
    team.a.shell(
        "git mv long.txt renamed.txt; ln -s src/a.py link; echo 'exit 0' > run; chmod +x run"
    )
    team.a.shell("rm src/a.py")
    team.a.stop()

    def tree():
        team.git("add", "-A")
        return team.git("write-tree")

    wanted = tree()
    team.b.shell("git reset --hard")
    team.cli("restore", "--agent", team.a.name, agent=team.a.name)
    team.cli("commit", "-m", "Odd files", agent=team.a.name)

    assert team.git("status", "--porcelain") == ""
    assert team.git("rev-parse", "HEAD^{tree}") == wanted


def test_a_submodule_has_its_own_changes(team):
    library = team.new_repo("library")
    team.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "lib")
    team.git("commit", "-qm", "Add a submodule")
    team.a.edit("lib/src/a.py", "1", "2")
    team.a.stop()

    assert not team.b.shell("git reset --hard").denial
    assert team.b.shell("git -C lib reset --hard").denial
    assert owners(team) == {}
    assert owners(team, cwd=team.repo / "lib") == {"src/a.py": [team.a.name]}


def test_ignored_and_secret_files_are_in_no_snapshot(team):
    (team.repo / ".gitignore").write_text("ignored.txt\n")
    for name in ("ignored.txt", ".env", "deploy.pem", "../outside.txt"):
        (team.repo / name).write_text(f"before {name}")
        team.a.create(name, f"after {name}")
    team.a.shell("./anything")
    team.a.before_write("ignored.txt")  # and is cancelled
    team.a.stop()

    folder = team.store.with_name("snapshots")
    kept = [snapshots.load(f"100644:{file.name}") for file in folder.glob("*/*")]
    assert kept == [b"ignored.txt\n"]
    assert list(team.store.with_name("watches").glob("*/*")) == []
    assert team.a.name in owners(team)[".env"]


def test_the_person_is_told_of_an_incomplete_snapshot(team):
    with (team.repo / "huge.bin").open("wb") as file:
        file.truncate(snapshots.MAX_FILE + 1)
    told = team.b.send("PreToolUse-Bash", tool_input={"command": "git clean -f"}).raw
    assert "incomplete: huge.bin" in told["systemMessage"]


def test_leases_hold_when_nothing_can_be_kept(team):
    team.a.edit("src/a.py", "1", "2")
    shutil.rmtree(team.store.with_name("snapshots"))
    team.store.with_name("snapshots").touch()
    assert "held by" in team.b.shell("rm src/a.py").denial
    assert "not fully recorded" in team.faults()[0]


def test_old_versions_go_by_age_and_all_on_request(team):
    team.a.create("old.txt", "old")
    team.a.shell("rm old.txt")
    team.wait(pruning.MAX_AGE + 1)
    team.a.create("new.txt", "first")
    team.a.create("new.txt", "second")
    with Store() as store:
        pruning.prune(store, grace=0)
    assert [(x["path"], x["kept"]) for x in versions(team)] == [("new.txt", True)] * 2

    assert "Only the person" in team.cli("restore", "--purge", code=1).err
    team.person("restore", "--purge")
    assert [x["kept"] for x in versions(team)] == [True, False]  # what is in the file is kept anew
    team.b.edit("long.txt", "line 2\n", "two\n")
    team.cli("commit", "-m", "After a purge", agent=team.a.name)
    assert owners(team) == {"long.txt": [team.b.name]}


def test_a_read_only_command_runs_no_git(team):
    fake = team.home / "bin" / "git"
    fake.parent.mkdir()
    fake.write_text(f'#!/bin/sh\ntouch {team.home}/ran\nexec {shutil.which("git")} "$@"\n')
    fake.chmod(0o755)
    team.a.edit("src/a.py", "1", "2")
    team.b.env = {"PATH": f"{fake.parent}{os.pathsep}{team.env['PATH']}"}

    team.b.shell("cd src && grep -rn x . | head -3 2>/dev/null; git log --oneline; cat a.py")
    assert not (team.home / "ran").exists()
    team.b.shell("./build")
    assert (team.home / "ran").exists()


def test_a_random_run_of_eight_agents_leaves_every_version_restorable(lenient):
    team, dice = lenient, random.Random(3)
    agents = [team.a, team.b, *(team.agent() for _ in range(6))]
    files = ["long.txt", "src/a.py", "new.txt", "deep/er/new.txt"]
    destructive = [
        "git reset --hard",
        "git stash -u",
        "git clean -fd",
        "git checkout .",
        "git stash pop",
    ]
    written = []
    for step in range(70):
        agent, file, roll = dice.choice(agents), dice.choice(files), dice.random()
        if roll < 0.3:
            agent.create(file, f"{LINES}version {step}\n")
        elif roll < 0.55:
            agent.shell(f"mkdir -p deep/er; echo 'step {step}' >> {file}")
        else:
            agent.shell(dice.choice(destructive)) if roll < 0.9 else agent.stop()
            continue
        written.append((agent.name, file, (team.repo / file).read_bytes()))

    listed = [
        row for row in team.cli("restore", "--list", "--json").json if row["grade"] == "observed"
    ]
    restored = []
    for row in reversed(listed):
        team.cli("restore", "--version", row["version"])
        restored.append((row["agent"], row["path"], (team.repo / row["path"]).read_bytes()))
    assert restored == written
    assert len(written) > 30
    assert team.faults() == []


def test_work_that_is_reformatted_or_built_upon_has_not_vanished(team):
    team.a.edit("long.txt", "line 2\n", "rate=1\n")
    team.a.shell("python3 -c pass; echo long.txt | xargs sed -i.bak 's/rate=1/rate = 1/'")
    team.a.stop()
    assert team.a.name in team.b.shell("git reset --hard").denial

    assert team.b.edit("long.txt", "rate = 1", "rate = 1  # pct").context == ""
    assert "vanished" not in team.a.prompt().context
    assert owners(team)["long.txt"] == [team.b.name]


def test_work_that_comes_back_is_its_authors_again(team):
    team.a.edit("long.txt", "line 2\n", "two\n")
    team.git("stash")
    team.a.prompt()
    (team.repo / "long.txt").write_text(LINES + "upstream\n")
    team.git("commit", "-qam", "Upstream")
    team.git("stash", "pop")
    assert owners(team) == {"long.txt": [team.a.name]}

    team.a.shell("git commit -am Mine")
    team.a.shell("git reset --soft HEAD~1")
    assert team.a.name in team.b.shell("git reset --hard").denial


def test_a_restore_spares_later_work_in_the_same_file(lenient):
    team = lenient
    child = team.a.subagent()
    child.edit("long.txt", "line 2\n", "two\n")
    child.send("SubagentStop")
    team.b.shell("git checkout long.txt")
    team.b.edit("long.txt", "line 35\n", "thirty-five\n")
    team.b.stop()

    team.cli("restore", "--agent", team.a.name)

    both = LINES.replace("line 2\n", "two\n").replace("line 35\n", "thirty-five\n")
    assert (team.repo / "long.txt").read_text() == both
    assert "vanished" not in team.b.prompt().context


def test_looking_at_a_command_has_no_side_effects(team):
    command = "find . -name '*.pyc' -fprint0 long.txt -delete"
    team.b.send("PreToolUse-Bash", tool_input={"command": command})
    assert (team.repo / "long.txt").read_text() == LINES
