"""With no setting made: what is denied, what is asked, and what is kept and told of."""

import os

import pytest

from tests.support.sessions import ATTENDED, Outcome
from tests.support.team import changed, person_saves, suggested
from tests.support.world import posix_only

pytestmark = posix_only

SILENCE = Outcome("", "")


def ignore(world, *patterns):
    (world.repo / ".git/info/exclude").write_text("".join(f"{x}\n" for x in patterns))


def save(world, path, text="text\n"):
    (file := world.repo / path).parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


def add_submodule(world):
    library = world.new_repo("library")
    world.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", library, "sub")
    world.git("commit", "-qm", "A submodule")
    return world.repo / "sub"


@pytest.mark.parametrize("is_ignored", [False, True])
def test_s1_a_worktree_inside_the_checkout_is_judged(world, is_ignored):
    ignore(world, ".claude/worktrees/" * is_ignored)
    world.git("worktree", "add", "-q", ".claude/worktrees/x")
    a, b = world.agent(), world.agent(cwd=world.repo / ".claude/worktrees/x")
    b.edit("src/a.py", "1", "2")
    b.stop()
    commands = ["rm -rf .claude/worktrees", "rm -rf .claude", "git clean -ffdx", "rm -rf .git"]
    commands += ["mv .claude ../away", "git worktree remove -f x", "cd .. && rm -rf repo"]
    commands += [f"rm -rf {world.repo}/../re*", *["git add -A"] * (not is_ignored)]
    for command in commands:
        assert f"{b.name} (claude): src/a.py" in a.shell(command).denial, command
    assert a.shell("git clean -fdx; git reset --hard") == SILENCE


def test_s1_so_is_a_submodule(world):
    sub = add_submodule(world)
    a, b = world.agent(), world.agent(cwd=sub)
    b.edit("src/a.py", "1", "2")
    b.stop()
    for command in (
        "git reset --hard --recurse-submodules",
        "git -c submodule.recurse=true checkout .",
        "git submodule update --init --force",
        "git submodule deinit -f sub",
        "git submodule foreach --recursive 'git reset --hard'",
        "git rm -f sub",
        "rm -rf sub",
        "rm -rf .git/modules",
    ):
        assert f"{b.name} (claude): src/a.py" in a.shell(command).denial, command
    assert a.shell("git reset --hard; git submodule update") == SILENCE
    assert (sub / "src/a.py").read_text() == "x = 2\n"


def test_s2_what_cannot_be_kept_is_asked_about_or_else_denied(world):
    ignore(world, ".env", "keys/", "*.local.md", "data/")
    for path in (".env", "src/.env", "keys/prod.pem", "CLAUDE.local.md"):
        save(world, path)
    os.truncate(save(world, "data/set.csv"), 11 * 2**20)
    os.truncate(save(world, "video.mp4"), 11 * 2**20)
    alone, attended = world.agent(), world.agent(env=ATTENDED)
    for command, file in {
        "git clean -fdx": ".env, CLAUDE.local.md, data/set.csv, keys/prod.pem, src/.env",
        "git clean -f": "video.mp4",
        "rm .env": ".env",
        "rm -rf src": "src/.env",
        "rm -r keys": "keys/prod.pem",
        "cp src/a.py .env": ".env",
        'rm -rf "$(cat list)"': ".env",
        "rm -rf .git": ".git",
    }.items():
        assert f"It would destroy {file}" in alone.shell(command).denial, command
        assert f"destroy {file}" in attended.shell(command).question, command
        attended.stop()
    assert ".env" in alone.create(".env", "other\n").denial

    assert not alone.shell("echo MORE=1 >> .env; git clean -fdx -e .env docs; rm -r data").denial
    assert not alone.shell("mv .env .env.old").denial
    world.env["APIARY_ENFORCEMENT"] = "nag"
    outcome = alone.shell("rm -r keys")
    assert "keys/prod.pem, of which apiary has kept no copy" in outcome.context
    assert "keys/prod.pem" in outcome.for_person


def test_s2_the_persons_secret_is_not_the_agents_for_a_line_added_to_it(world):
    save(world, ".env", "KEY=1\n")
    agent = world.agent()
    agent.shell("echo MORE=1 >> .env")
    assert "destroy .env" in agent.shell("git clean -f").denial
    agent.shell("echo made up > test.key")
    assert agent.shell("rm test.key") == SILENCE


def test_s2_a_secret_is_not_lost_by_a_roundabout_way(world):
    save(world, ".gitignore", "build/\n")
    save(world, ".env.example", "KEY=\n")
    world.run(["sh", "-c", "git add .; git commit -m One; git branch old"])
    save(world, ".gitignore", "build/\n.env\n")
    world.git("commit", "-qam", "Ignore")
    for path in (".env", "cfg/.env"):
        save(world, path, "KEY=1\n")
    agent = world.agent()
    agent.shell("cat .env")
    for command in (
        "cp .env.example .env",
        'for f in .env*.example; do cp "$f" "${f%.example}"; done',
        "mv cfg old && rm -rf old",
        "mv cfg old && rm old/.env",
        "git checkout old && git clean -fd",
        "echo dist > .gitignore && git clean -fd",
        "git rm -q .gitignore && git clean -fd",
        "git stash -a && git stash drop",
        "git add -f .env && git reset --hard",
        "git add -f cfg && git rm -rf cfg",
        "sed -i d .env",
        "mv .env ../away",
    ):
        assert ".env, which apiary cannot keep" in agent.shell(command).denial, command
    assert "destroy .git" in agent.shell("mv .git ../g && rm -rf ../g").denial
    for command in (
        "git reset --hard && git clean -fd",
        "[ -f .env ] || cp .env.example .env",
        "cd cfg && test -e .env || cp ../.env.example .env",
        "if [ ! -f .env ]; then cp .env.example .env; fi",
        "[[ ! -f .env ]] && echo KEY= > .env",
        "git stash -a && git reset --hard && git stash pop",
        "sed -i s/KEY=1/KEY=2/ .env",
    ):
        assert agent.shell(command) == SILENCE, command
    assert agent.shell("if [ ! -f .env ]; then true; else rm .env; fi").denial
    assert agent.shell("[ -f .env ] && rm .env").denial

    assert agent.shell("mv .env .env.old") == SILENCE
    assert "destroy .env.old" in agent.shell("rm .env.old").denial
    assert not agent.shell("git stash -a").denial
    assert ".env" in agent.shell("git stash drop").denial


def test_a_secret_that_was_staged_by_force_or_is_behind_a_link_is_still_guarded(world):
    ignore(world, ".env")
    save(world, ".env")
    (world.repo / "src/.env").symlink_to(save(world, "../shared.env"))
    agent = world.agent()
    assert "destroy src/.env" in agent.shell("cp src/a.py src/.env").denial
    assert agent.shell("git add -f .env") == SILENCE
    assert "destroy .env" in agent.shell("git reset --hard").denial


def test_a_secret_that_a_fetched_commit_replaces_is_told_of(world):
    world.run(["sh", "-c", "git clone -q . ../up; git remote add up ../up"])
    save(world, "../up/.env", "theirs\n")
    world.run(["sh", "-c", "cd ../up; git add .; git commit -m Oops"])
    ignore(world, ".env", "*.key")
    save(world, ".env"), save(world, "other.key")
    told = world.agent().shell("git pull up main").for_person
    assert "`git pull up main` fetched has replaced the ignored .env. " in told


def test_an_ignored_file_is_the_persons_unless_it_looks_built_or_is_new(world):
    ignore(world, "todo.txt", "*.o", "out/", "report.xml")
    for path in ("todo.txt", "a.o", "out/page.html"):
        os.utime(save(world, path), (1e9, 1e9))
    agent = world.agent()
    agent.shell("sleep 0.1; echo made > report.xml")
    assert "It would destroy todo.txt, which" in agent.shell("git clean -fdx").denial
    assert agent.shell("git clean -fdx -e todo.txt") == SILENCE


def test_the_persons_commits_that_no_other_branch_has_are_asked_about_or_else_told_of(world):
    world.run(["sh", "-c", "git switch -c mine; echo x > b; git add b; git commit -m Mine"])
    attended = world.agent(env=ATTENDED)
    for command in ("git reset --hard main", "git switch main && git branch -D mine"):
        assert "drops commits that no agent made" in attended.shell(command).question, command
    attended.end()
    told = world.agent().shell("git reset --hard HEAD~1").for_person
    world.git(*suggested(told, "git branch").split()[1:])
    assert world.git("log", "--format=%s", "--branches=rescued-*", "-1").strip() == "Mine"


def test_an_agent_drops_its_own_commits_in_silence_after_a_rebase_too(world):
    agent = world.agent(env=ATTENDED)
    agent.shell(
        "git switch -c topic && for x in b c; do touch $x; git add $x; git commit -m $x; done"
    )
    world.run(["sh", "-c", "git switch main; git commit --allow-empty -m Mine; git switch topic"])
    for command in ("git rebase main", "git reset --hard HEAD~1", "git switch main"):
        assert not agent.shell(command).question, command
    assert agent.shell("git branch -D topic") == SILENCE


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_a_hidden_change_is_not_removed_or_written_over(team, flag):
    team.git("update-index", flag, "long.txt", "src/a.py")
    person_saves(team, "line 3\n", "three\n")
    for command in ("rm long.txt", "echo x > long.txt", "cd src && cp a.py ../long.txt"):
        assert "It would destroy long.txt, which" in team.a.shell(command).denial, command
    assert team.a.shell("echo x > src/a.py") == SILENCE


def test_the_persons_stash_stays_theirs_when_an_agent_pops_it(world):
    save(world, "src/a.py", "mine\n")
    world.git("stash", "-q")
    assert not world.agent().shell("git stash pop").denial
    question = world.agent(env=ATTENDED).shell("git checkout .").question
    assert "your uncommitted work in src/a.py" in question


def test_a_change_that_is_hidden_from_git_status_cannot_be_kept(team):
    team.git("update-index", "--assume-unchanged", "long.txt", "src/a.py")
    person_saves(team, "line 3\n", "three\n")
    for command in ("cd src && git reset --hard", "rm long.txt"):
        assert "It would destroy long.txt, which" in team.a.shell(command).denial
    assert team.a.shell("rm src/a.py") == SILENCE


def test_a_stash_that_apiary_never_saw_being_made_is_the_persons(world):
    save(world, "src/a.py", "mine\n")
    world.git("stash", "-q")
    assert (
        "your uncommitted work in src/a.py"
        in world.agent(env=ATTENDED).shell("git stash drop").question
    )
    told = world.agent().shell("git stash pop && git checkout .").for_person
    world.person(*suggested(told, "apiary restore").split()[1:])
    assert (world.repo / "src/a.py").read_text() == "mine\n"


def test_s2_an_ignored_file_that_a_peer_holds(team):
    ignore(team, "*.out")
    team.b.create("results.out", "slow to make\n")
    assert "destroy results.out" in team.a.shell("git clean -fdX").denial
    team.b.stop()
    assert team.a.shell("git clean -fdX") == SILENCE


def test_s2_a_merge_that_replaces_an_ignored_folder(world):
    world.run(["sh", "-c", "git switch -c up; echo x > notes; git add .; git commit -m Up"])
    world.git("switch", "-q", "main")
    ignore(world, "notes/")
    save(world, "notes/plan.txt")
    agent = world.agent()
    for command in ("git merge up", "git checkout up", "git rebase up", "git reset --hard up"):
        assert "destroy notes/plan.txt" in agent.shell(command).denial, command


def test_s3_the_persons_work_is_asked_about_or_else_kept_and_told_of(team):
    person_saves(team, "line 3\n", "three\n")
    attended = team.agent(env=ATTENDED)
    for command in ("git checkout -- .", "git stash", "rm long.txt", "echo x > long.txt"):
        assert "your uncommitted work in long.txt" in attended.shell(command).question, command
    attended.stop()

    outcome = team.a.shell("git checkout -- .")

    assert "You undid HUMAN's uncommitted work in long.txt" in outcome.context
    assert (
        f"{team.a.name} removed your uncommitted work in long.txt, with `git checkout -- .`"
        in outcome.for_person
    )
    command = suggested(outcome.for_person, "apiary restore")
    assert command == suggested(outcome.context, "apiary restore")
    assert (
        f"({team.a.name} ran `git checkout -- .`).\n    To bring it back: {command}"
        in team.person("status").out
    )
    team.person(*command.split()[1:])
    assert (team.long.read_text(), team.status()["losses"]) == (changed(at_3="three"), [])


def test_a_write_over_a_save_that_the_agent_has_not_read_is_asked_about(team):
    agent = team.agent(env=ATTENDED)
    agent.read("long.txt")
    person_saves(team, "line 3\n", "three\n")
    assert "replace your uncommitted work in long.txt" in agent.create("long.txt", "x\n").question
    agent.read("long.txt")
    agent.edit("long.txt", "line 9\n", "nine\n")
    assert agent.create("long.txt", changed(at_3="three")) == SILENCE


def test_the_command_that_is_offered_after_an_overwrite_works(team):
    person_saves(team, "line 3\n", "three\n")
    command = suggested(team.a.create("long.txt", "new\n").for_person, "apiary restore")
    assert [loss["restore_with"] for loss in team.status()["losses"]] == [command]
    team.person(*command.split()[1:])
    assert (team.long.read_text(), team.status()["losses"]) == (changed(at_3="three"), [])


def test_an_ended_agents_work_is_kept_and_told_of(team):
    team.b.edit("long.txt", "line 3\n", "three\n")
    name = team.b.name
    team.b.end()
    outcome = team.agent(env=ATTENDED).shell("git reset --hard")
    assert f"You undid {name}'s" in outcome.context
    assert f"removed {name}'s uncommitted work in long.txt" in outcome.for_person


def test_at_nag_both_agents_and_the_person_are_told(lenient):
    lenient.b.edit("long.txt", "line 3\n", "three\n")
    outcome, later = lenient.a.shell("git reset --hard"), lenient.b.prompt()
    assert "You undid" in outcome.context
    assert "vanished" in later.context
    assert outcome.for_person == later.for_person != ""
    assert lenient.b.prompt().for_person == ""


def test_s5_configuration_and_other_programs_are_read_as_the_plain_spelling(team):
    team.b.edit("long.txt", "line 3\n", "three\n")
    team.git("config", "merge.autoStash", "yes")
    save(team, "../template/long.txt")
    for command in (
        "git merge main",
        "git pull --autostash",
        "gh pr checkout 7",
        "git fetch origin x && git checkout x",
        "rsync -a ../template/ .",
        "rsync -a --delete ../template/../home/.none/ ./",
        "git $(cat verb) --hard",
    ):
        assert (
            team.b.name in team.a.send("PreToolUse-Bash", tool_input={"command": command}).denial
        ), command
    assert not team.a.shell("git merge --no-autostash main").denial


def test_s6_no_file_is_too_far_down_a_long_list(team):
    for number in range(3000):
        save(team, f"p/{number:04}.py")
    team.git("add", ".")
    team.git("commit", "-qm", "Many")
    team.b.edit("p/2999.py", "text", "theirs")
    team.b.stop()
    for command in ("rm p/*.py", "rm p/2*.py", "find p -name '*.py' -delete"):
        assert "p/2999.py" in team.a.shell(command).denial, command
    assert not team.a.shell("rm p/1*.py").denial


def test_s9_an_agent_that_is_long_silent_and_has_no_changes_blocks_nothing(world):
    a = world.agent(env={"CLAUDE_PID": world.host_process().pid})
    a.shell("git commit --allow-empty -m Mine")
    a.read("src/a.py")
    b = world.agent(env={"CLAUDE_PID": world.host_process().pid})
    assert "their own terminal" in b.shell("git switch -c topic").denial
    world.wait(3 * 3600)

    assert not b.shell("git switch -c topic && git commit --amend --allow-empty -m Other").denial
    assert "from the branch main to the branch topic" in a.prompt().context


def test_s10_a_build_folder_is_removed_in_silence_and_is_free_at_once(team):
    save(team, "dist/app.js")
    save(team, "dist/cert.pem")
    assert team.agent(env=ATTENDED).shell("rm -rf dist") == SILENCE
    assert team.b.shell("mkdir dist && echo built > dist/app.js") == SILENCE
    assert team.status()["losses"] == []


@pytest.mark.parametrize("env", [{}, ATTENDED], ids=["headless", "attended"])
def test_a_normal_day_of_one_agent_and_one_person_meets_no_denial_and_no_question(world, env):
    ignore(world, ".env", "build/", ".venv/", "*.o", "*.log", "app")
    for path in (".env", ".venv/lib/site-packages/cacert.pem"):
        save(world, path)
    agent = world.agent(env=env)

    def run(*commands):
        for command in commands:
            assert (agent.shell(command), agent.result.code) == (SILENCE, 0), command

    assert agent.edit("src/a.py", "1", "2") == agent.create("src/b.py", "y=1\n") == SILENCE
    run(
        "git switch -c topic",
        "find src -name '*.py' | xargs sed -i 's/y=1/y = 1/'",
        "python3 -m compileall -q src && mkdir -p build && touch build/a.o a.o app test.log",
        "find . -name __pycache__ -prune -exec rm -rf {} + && rm -rf build && rm -f *.o",
        't=$(mktemp -d) && git init -q "$t/x" && rm -rf "$t"',
        "git stash -u && git stash pop",
        "echo scratch > scratch.txt",
        "git add src && git commit -m Work",
        "git clean -fd && git clean -fdx -e .env",
        "git commit --amend -m Better",
    )
    agent.stop()
    world.run(["sh", "-c", "git switch main; echo z > c.py; git add .; git commit -m Mine"])
    notes = save(world, "notes.txt")
    agent.prompt()
    run("git checkout topic && git rebase main", "echo 3 >> src/a.py", "git checkout -- src")
    run("git reset --hard", "git switch main && git merge topic && git branch -D topic")
    run("mv notes.txt NOTES.txt", "git add -A && git commit -m Notes", "git reset --soft HEAD~1")
    assert (notes.with_name("NOTES.txt").exists(), world.faults()) == (True, [])
