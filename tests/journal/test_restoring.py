"""Lost work comes back into the file as it is now, and nothing else does."""

import os
import shutil
import stat

import pytest

from apiary_hooks.db.store import Store
from apiary_hooks.journal import pruning
from tests.support.team import (
    LINES,
    authors,
    changed,
    losses,
    owners,
    person_saves,
    suggested,
    until_watcher_has_seen,
    versions,
)
from tests.support.world import posix_only

pytestmark = posix_only


def wipe_line_3(team):
    team.a.edit("long.txt", "line 3\n", "three\n")
    team.a.stop()
    team.b.shell("git reset --hard")


@pytest.mark.parametrize("commits", [False, True])
def test_j1_a_restore_spares_lines_that_touch_the_lost_ones(lenient, commits):
    team = lenient
    wipe_line_3(team)
    team.b.edit("long.txt", "line 4\n", "four\n")
    team.b.edit("long.txt", "line 30\n", "thirty\n")
    if commits:
        team.b.shell("git commit -am Mine")
    team.b.stop()

    team.a.shell(suggested(team.a.prompt().context, "apiary restore"))

    assert team.long.read_text() == changed(at_3="three", at_4="four", at_30="thirty")
    assert authors(team)["three"] == team.a.name
    assert losses(team) == []


@pytest.mark.parametrize("commits", [False, True])
def test_j1_a_conflict_is_named_and_changes_nothing(lenient, commits):
    team = lenient
    team.a.edit("long.txt", "line 20\n", "twenty\n")
    wipe_line_3(team)
    team.b.edit("long.txt", "line 3\n", "drei\n")
    if commits:
        team.b.shell("git commit -am Mine")

    told = team.person("restore", "long.txt", code=1).err

    assert "line 3 has changed" in told
    assert team.long.read_text() == changed(at_3="drei")
    both = team.cli(*suggested(told, "apiary restore --version").split()[1:]).out
    assert "-drei\n+three" in both
    team.cli(*suggested(told, "apiary restore --dismiss").split()[1:])
    assert losses(team) == []


def test_j2_a_loss_stays_listed_while_its_author_works_on(lenient):
    team = lenient
    wipe_line_3(team)
    team.a.edit("long.txt", "line 30\n", "thirty\n")

    (loss,) = losses(team)
    assert (loss["agent"], loss["turn"]) == (team.a.name, 1)
    assert (loss["removed_by"], loss["removed_with"]) == (team.b.name, "git reset --hard")
    assert f"{team.b.name}: git reset --hard" in team.cli("restore", "--list").out
    team.cli("restore", "--agent", team.a.name)
    assert team.long.read_text() == changed(at_3="three", at_30="thirty")


@pytest.mark.parametrize("tool", ["Write", "Edit", "Write after reading"])
def test_j8_the_persons_lines_that_an_edit_removes_can_be_restored(team, tool):
    person_saves(team, "line 10\n", "line 10\nby the person\n")
    if tool == "Edit":
        team.a.edit("long.txt", "by the person\n", "")
        team.a.edit("long.txt", "line 3\n", "three\n")
    else:
        team.a.read("long.txt" if "reading" in tool else "src/a.py")
        team.a.create("long.txt", changed(at_3="three"))

    assert len(losses(team)) == (tool == "Write")  # editing what one has read is no loss
    team.person("restore", "long.txt")
    assert authors(team) == {"three": team.a.name, "by the person": "HUMAN"}


@pytest.mark.parametrize("command", ["git reset --hard", "git checkout . && make", "rm long.txt"])
def test_j9_a_save_while_a_command_waits_for_approval_can_be_restored(team, command):
    def save_and_approve():
        person_saves(team, "line 10\n", "ten\n")
        until_watcher_has_seen(team)

    team.b.shell(command, before=save_and_approve)

    (loss,) = losses(team)
    assert (loss["agent"], loss["removed_by"]) == ("HUMAN", team.b.name)
    team.person("restore", ".")
    assert team.long.read_text() == changed(at_10="ten")
    assert authors(team) == {"ten": "HUMAN"}


def test_a_save_that_survives_a_waiting_command_is_the_persons(team):
    team.b.shell("git clean -fd", before=lambda: person_saves(team, "line 10\n", "ten\n"))
    assert authors(team) == {"ten": "HUMAN"}


@pytest.mark.parametrize("revert", ["edit", "git checkout src/a.py", "apiary restore --discard"])
def test_j10_rejected_work_does_not_return(lenient, revert):
    team = lenient
    team.a.create("debug.log", "noise\n")
    team.a.shell("rm debug.log")
    team.a.edit("src/a.py", "1", "bad")
    team.a.edit("src/a.py", "bad", "1") if revert == "edit" else team.a.shell(revert)
    wipe_line_3(team)

    team.cli("restore", ".")

    assert team.git("status", "--porcelain") == " M long.txt\n"
    assert "nothing to change" in team.cli("restore", ".", "src/a.py", "debug.log", code=1).err
    bad = next(x for x in versions(team, "src/a.py")[::-1] if x["status"] == "rejected")
    team.cli("restore", "--version", bad["version"])
    assert (team.repo / "src/a.py").read_text() == "x = bad\n"


@pytest.mark.parametrize("hiding", ["ignored", "assumed unchanged"])
def test_j11_what_a_restore_replaces_is_kept_though_git_does_not_show_it(team, hiding):
    notes = team.repo / "notes.txt"
    team.a.create("notes.txt", "the agent's\n")
    if hiding == "ignored":
        (team.repo / ".git/info/exclude").write_text("notes.txt\n")
    else:
        team.a.shell("apiary commit -m Notes")
        team.git("update-index", "--assume-unchanged", "notes.txt")
    team.a.stop()
    notes.write_text("the person's\n")

    team.person("restore", "--version", "1")

    assert notes.read_text() == "the agent's\n"
    (replaced,) = [x for x in versions(team, "--diff") if "+the person's" in x["diff"]]
    team.person("restore", "--version", replaced["version"])
    assert notes.read_text() == "the person's\n"


@pytest.mark.parametrize(
    ("put_aside", "command"),
    [
        ("git add long.txt && git show HEAD:long.txt > long.txt", "git reset --hard"),
        ("git stash", "git stash drop"),
        ("git stash", "git stash clear"),
        ("true", "python3 -c \"open('long.txt', 'w')\""),
        ("true", "rm long.txt"),
    ],
)
def test_j12_what_is_destroyed_outside_the_usual_way_is_found(lenient, put_aside, command):
    team = lenient
    person_saves(team, "line 10\n", "ten\n")
    team.run(["sh", "-c", put_aside])

    team.b.shell(command)

    team.person("restore", "long.txt")
    assert team.long.read_text() == changed(at_10="ten")
    assert authors(team) == {"ten": "HUMAN"}


@pytest.mark.parametrize("dropper", ["a", "b"])
def test_j12_an_agents_dropped_stash_comes_back_as_its_own(lenient, dropper):
    team = lenient
    team.a.edit("long.txt", "line 3\n", "three\n")
    team.a.create("new.txt", "new\n")
    team.a.shell("git stash -u")
    getattr(team, dropper).shell("git stash drop")

    team.cli("restore", "long.txt", "new.txt")

    assert owners(team) == {"long.txt": [team.a.name], "new.txt": [team.a.name]}


@pytest.mark.parametrize("path", ["private.txt", "long.txt"])
def test_j12_a_private_file_comes_back_private(lenient, path):
    (file := lenient.repo / path).write_text(LINES + "private\n")
    file.chmod(0o600)
    lenient.b.shell("git reset --hard; git clean -f")
    lenient.person("restore", path)
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == (LINES + "private\n", 0o600)


@pytest.mark.parametrize("by_an_agent", [False, True])
def test_j13_the_work_of_a_removed_worktree_is_restored_in_another(lenient, by_an_agent):
    team, worktree = lenient, lenient.new_worktree()
    there = team.agent(cwd=worktree)
    there.edit("long.txt", "line 3\n", "three\n")
    there.create("new.txt", "new\n")
    team.a.edit("long.txt", "line 30\n", "thirty\n")
    command = f"git worktree remove --force {worktree}"
    team.b.shell(command) if by_an_agent else team.run(command.split())

    assert {x["removed_by"] for x in losses(team)} == {team.b.name if by_an_agent else "HUMAN"}
    team.person("restore", "--agent", there.name)
    assert authors(team) == {"three": there.name, "thirty": team.a.name}
    assert (team.repo / "new.txt").read_text() == "new\n"


def test_a_worktree_that_is_committed_and_removed_has_lost_nothing(team):
    worktree = team.new_worktree()
    team.agent(cwd=worktree).edit("long.txt", "line 3\n", "three\n")
    team.git("commit", "-qam", "Done", cwd=worktree)
    team.git("worktree", "remove", str(worktree))
    assert losses(team) == []


def test_j13_a_renamed_repository_keeps_its_journal(lenient):
    team = lenient
    wipe_line_3(team)
    team.b.edit("src/a.py", "1", "2")
    team.repo = team.repo.rename(team.repo.with_name("renamed"))

    assert owners(team) == {"src/a.py": [team.b.name]}
    team.person("restore", "long.txt")
    assert authors(team) == {"three": team.a.name}
    team.person("undo", team.b.name, "--yes")
    assert owners(team) == {"long.txt": [team.a.name]}


def prune(**limits):
    with Store() as store:
        pruning.prune(store, grace=0, **limits)


def test_j16_age_counts_from_the_loss(lenient):
    team = lenient
    team.a.edit("long.txt", "line 3\n", "three\n")
    team.a.edit("src/a.py", "1", "2")
    team.wait(15 * 86400)
    team.agent().shell("git checkout long.txt")
    prune()
    team.person("restore", "long.txt")
    assert owners(team) == {"long.txt": [team.a.name], "src/a.py": [team.a.name]}


def test_j16_a_large_busy_file_is_thinned_out_first(lenient):
    team = lenient
    team.a.edit("src/a.py", "1", "rejected")
    team.a.edit("src/a.py", "rejected", "2")
    team.a.edit("long.txt", "line 3\n", "three\n")
    team.b.shell("git checkout long.txt")
    for _ in range(5):
        team.b.shell("head -c 100000 /dev/urandom | dd status=none of=data.bin")

    prune(max_bytes=250_000)

    kept = [(x["path"], x["kept"]) for x in versions(team)]
    assert [x for path, x in kept if path == "data.bin"] == [True, True, False, False, False]
    assert all(x for path, x in kept if path != "data.bin")
    prune(max_bytes=0)
    assert [versions(team, path)[0]["kept"] for path in ("data.bin", "src/a.py")] == [True, True]


def test_j16_content_that_is_kept_again_is_not_pruned_for_its_first_age(team):
    from apiary_hooks.journal import snapshots

    state, content = snapshots.describe("a.txt", "100644", b"again")
    snapshots.keep(state, content)
    os.utime(snapshots.file_of(state), (1, 1))
    snapshots.keep(state, content)  # and its step is not yet stored
    with Store() as store:
        pruning.prune(store)
    assert snapshots.load(state) == content


def test_j17_a_command_that_names_many_files_gets_them_all(team):
    files = [team.repo / "many" / f"{number}.py" for number in range(600)]
    files[0].parent.mkdir()
    for file in files:
        file.write_text(f"old = {file.stem}\n")
    team.git("add", ".")
    team.git("commit", "-qm", "Many")

    team.a.shell("sed -i s/old/new/ many/*.py")

    assert list(owners(team).values()) == [[team.a.name]] * len(files)
    team.person("undo", "--yes")
    assert team.git("status", "--porcelain") == ""


def test_j17_notes_are_kept_before_a_heap_of_data_and_the_rest_is_caught_up(lenient):
    from apiary_hooks.journal.journal import Journal
    from apiary_hooks.workspace import checkout

    team = lenient
    (team.repo / "data").mkdir()
    for number in range(600):
        (team.repo / "data" / f"{number}.csv").write_text(str(number))
    (team.repo / "z-notes.md").write_text("notes")
    with Store() as store:
        assert not Journal(store, checkout.around(str(team.repo)), deadline=1e-9).look()
    recorded = {path for (path,) in team.sql("SELECT path FROM steps")}
    assert "z-notes.md" in recorded
    assert len(recorded) < 600

    team.run([shutil.which("python"), "-m", "apiary_hooks.journal.catching_up", team.repo])
    assert team.sql("SELECT count(*) FROM steps") == [(601,)]


def test_j18_a_read_only_store_still_restores(lenient):
    team = lenient
    wipe_line_3(team)
    person_saves(team, "line 10\n", "ten\n")
    with team.read_only_home() as confined:
        assert "lost" in team.run([*confined, "apiary", "restore", "--list"]).out
        done = team.run([*confined, "apiary", "restore", "long.txt"])
        assert (done.code, "read-only" in done.err) == (0, True)
        assert team.long.read_text() == changed(at_3="three", at_10="ten")
    assert authors(team) == {"three": team.a.name, "ten": "HUMAN"}


def test_j18_a_full_disk_fails_the_doctor_and_not_a_restore(lenient):
    team = lenient
    wipe_line_3(team)
    person_saves(team, "line 10\n", "ten\n")
    (disk := team.home / "disk").mkdir()
    if not shutil.which("unshare") or team.run(["unshare", "-rm", "true"]).code:
        pytest.skip("needs a mount namespace")
    script = (
        'mount -t tmpfs -o size=8m tmpfs "$0" && cp -r ~/.apiary/. "$0"; cat /dev/zero >"$0/x";'
        'export APIARY_HOME="$0"; ! apiary doctor && ! cat /dev/zero >>"$0/x" &&'
        "apiary restore --version 1"  # filled again, since closing the store frees its log
    )

    done = team.run(["unshare", "-rm", "sh", "-c", script, disk])

    assert (done.code, "disk is full" in done.out, "--purge" in done.out) == (0, True, False), done
    assert team.long.read_text() == changed(at_3="three")
    assert team.git(*suggested(done.out, "git cat-file").split()[1:]) == changed(at_10="ten")


def test_j19_secrets_are_not_kept_and_templates_and_odd_names_are(lenient):
    team = lenient
    (team.repo / ".env.example").write_text("A=\n")
    team.git("add", ".")
    team.git("commit", "-qm", "Template")
    odd = [".env.example", os.fsdecode(b"caf\xe9.txt"), "sk-" + "a1B2" * 6 + ".txt"]
    key = '{"type": "service_account", "private_key": "-----BEGIN PRIVATE KEY-----\\nhush"}'
    secrets = {".dev.vars": "hush", "terraform.tfstate": "hush", "service-account.json": "hush"}
    for name, text in (secrets | {"project-1234.json": key}).items():
        team.a.create(name, text)
    for name in odd:
        team.a.create(name, "kept\n")
    assert [x for x in owners(team).values() if x != [team.a.name]] == []

    team.b.shell("git reset --hard; git clean -f")
    team.cli("restore", "--agent", team.a.name, code=1)

    assert [(team.repo / name).read_text() for name in odd] == ["kept\n"] * 3
    assert not [x for x in versions(team) if x["kept"] and x["path"] in secrets]
    assert "hush" not in team.cli("restore", "--list", "--diff").out
    team.cli("commit", "-m", "Odd names", agent=team.a.name)
    assert team.git("status", "--porcelain") == ""


def test_work_that_vanishes_outside_a_tool_call_is_to_be_asked_about(team):
    team.a.edit("long.txt", "line 3\n", "three\n")
    team.a.stop()
    team.git("checkout", ".")
    assert "ask before you redo it" in team.a.prompt().context
    assert [(x["removed_by"], x["removed_with"]) for x in losses(team)] == [("HUMAN", None)]


def test_work_that_is_committed_on_a_branch_which_is_then_left_is_no_loss(team):
    team.a.edit("long.txt", "line 3\n", "three\n")
    team.a.stop()
    team.run(["sh", "-c", "git switch -c side && git commit -am Side && git switch main"])
    assert "vanished" not in team.a.prompt().context
    assert [x["status"] for x in versions(team, "--agent", team.a.name)] == ["committed"]


def test_committed_lines_that_were_only_moved_are_restored_to_their_new_place(team):
    team.a.edit("long.txt", LINES, moved := LINES.replace("line 3\n", "") + "line 3\n")
    team.git("checkout", ".")
    team.cli("restore", "long.txt", agent=team.a.name)
    assert team.long.read_text() == moved


def test_a_lost_line_is_not_back_because_another_place_has_one_like_it(lenient):
    team = lenient
    team.a.edit("long.txt", "line 3\n", "return\n")
    team.git("checkout", ".")
    team.b.edit("long.txt", "line 30\n", "return\n")
    team.cli("restore", ".")
    assert team.long.read_text() == changed(at_3="return", at_30="return")


def test_lines_that_were_lost_together_come_back_in_their_order(lenient):
    team = lenient
    team.a.edit("long.txt", "line 3\n", "line 3\nfirst\nthird\n")
    team.b.edit("long.txt", "first\n", "first\nsecond\n")
    whole = team.long.read_text()
    team.git("checkout", ".")
    for agent in (team.b, team.a):
        team.cli("restore", "--agent", agent.name)
    assert team.long.read_text() == whole


def test_a_restored_deletion_is_still_its_agents(team):
    team.a.shell("rm long.txt")
    team.git("reset", "--hard")
    assert "deletes it" in team.person("restore", ".").out
    assert owners(team) == {"long.txt": [team.a.name]}
