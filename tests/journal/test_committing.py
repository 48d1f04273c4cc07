import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.team import LINES, changed, git_hook, owners
from tests.support.world import posix_only

pytestmark = posix_only


def commit(world, agent, *options, code=0):
    return world.cli("commit", "-m", f"By {agent.name}", *options, agent=agent.name, code=code)


def test_g9_only_the_callers_hunk_lands_beside_a_commit_made_meanwhile(team):
    team.a.edit("long.txt", "line 2\n", "two\n")
    team.a.shell("git add long.txt")
    team.a.stop()
    team.b.edit("long.txt", "line 35\n", "thirty-five\n")
    (team.repo / "c.txt").write_text("c")
    land = f"cd {team.repo}; git add c.txt; git commit -qnm 'By C' c.txt"
    git_hook(team, "pre-commit", f"{land}; rm .git/hooks/pre-commit")

    commit(team, team.b)

    assert team.git("log", "-2", "--format=%s").splitlines() == [f"By {team.b.name}", "By C"]
    assert team.git("show", "HEAD:long.txt") == LINES.replace("line 35\n", "thirty-five\n")
    assert team.git("show", "HEAD:c.txt") == "c"
    assert team.git("status", "--porcelain") == "M  long.txt\n"
    assert "+two" in team.git("diff", "--cached")
    assert owners(team) == {"long.txt": [team.a.name]}
    commit(team, team.a)
    assert team.git("status", "--porcelain") == ""


def test_lines_that_touch_are_committed_apart(team):
    team.a.edit("long.txt", "line 2\n", "two\n")
    team.a.stop()
    team.b.edit("long.txt", "two\nline 3\n", "two\nand more\n")
    commit(team, team.b)
    assert team.git("show", "HEAD:long.txt") == changed(at_3="and more")
    commit(team, team.a)
    assert team.git("status", "--porcelain") == ""


def test_the_persons_hunk_in_the_same_file_stays_uncommitted(team):
    (team.repo / "long.txt").write_text(LINES.replace("line 2\n", "two\n"))
    team.b.edit("long.txt", "line 35\n", "thirty-five\n")
    commit(team, team.b)
    assert "two" not in team.git("show", "HEAD:long.txt")
    assert owners(team) == {"long.txt": ["HUMAN"]}


def test_g12_what_the_person_saves_or_a_pull_brings_is_not_the_agents(team):
    team.b.edit("src/a.py", "1", "2")
    team.b.shell("./run-tests", meanwhile=lambda: (team.repo / "saved.txt").write_text("saved"))

    done = commit(team, team.b, "--json").json
    assert (done["paths"], done["left_out"]) == (["src/a.py"], ["saved.txt"])
    assert commit(team, team.b, "--json", "--inferred").json["paths"] == ["saved.txt"]

    team.git("clone", "-q", ".", "../upstream")
    upstream = team.repo.parent / "upstream"
    (upstream / "long.txt").write_text("pulled")
    team.git("commit", "-qam", "Upstream", cwd=upstream)
    team.b.shell(f"git pull --squash --ff {upstream}")
    assert "nothing to commit" in commit(team, team.b, code=1).err


def test_the_repositorys_hooks_run_and_can_refuse(team):
    team.a.edit("long.txt", "line 2\n", "two\n")
    team.a.stop()
    team.b.edit("long.txt", "line 35\n", "thirty-five\n")
    git_hook(team, "pre-commit", "echo 'lint says no'; exit 1")
    assert "lint says no" in commit(team, team.b, code=1).err

    git_hook(team, "pre-commit", "apiary check --staged")
    git_hook(team, "commit-msg", 'printf "\\nChecked: yes\\n" >> "$1"')
    git_hook(team, "post-commit", "git tag after")
    commit(team, team.b)
    assert "Checked: yes" in team.git("log", "-1")
    assert team.git("tag", "--points-at", "HEAD") == "after\n"

    plain = team.run(["git", "commit", "-am", "All"], env=team.b.shell_env)
    assert (plain.code, f"holds work of {team.a.name}" in plain.err) == (1, True)


def test_commits_are_signed_where_the_repository_asks(team):
    if not shutil.which("ssh-keygen"):
        pytest.skip("needs ssh-keygen")
    key = team.home / "key"
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key], check=True)
    for name, value in {
        "commit.gpgSign": "true",
        "gpg.format": "ssh",
        "user.signingKey": key,
    }.items():
        team.git("config", name, str(value))
    team.a.edit("src/a.py", "1", "2")
    commit(team, team.a)
    assert "SSH SIGNATURE" in team.git("cat-file", "commit", "HEAD")


def test_line_ends_are_converted_as_git_would(team):
    team.git("config", "core.autocrlf", "true")
    (team.repo / "long.txt").unlink()
    team.git("checkout", "long.txt")
    team.a.edit("long.txt", "line 2\r\n", "two\r\n")
    team.a.stop()
    team.b.edit("long.txt", "line 35\r\n", "thirty-five\r\n")
    commit(team, team.b)
    assert team.git("show", "--numstat", "--format=") == "1\t1\tlong.txt\n"


def test_a_repository_with_no_commit(world):
    repo = world.home / "fresh"
    world.git("init", "-q", str(repo))
    a, b = world.agent(cwd=repo), world.agent(cwd=repo)
    a.create("a.txt", "a")
    b.create("b.txt", "b")
    assert b.shell("git add .").denial
    world.cli("commit", "-m", "First", agent=b.name, cwd=repo)
    assert world.git("status", "--porcelain", cwd=repo) == "?? a.txt\n"
    assert world.faults() == []


@pytest.mark.usefixtures("one_crowd_at_a_time")
def test_eight_agents_land_120_commits_each_with_only_its_authors_change(team):
    (team.repo / "shared.txt").write_text("".join(f"slot {n} at 0\n\n.\n\n" for n in range(8)))
    team.git("add", ".")
    team.git("commit", "-qm", "Share a file")
    agents = [team.agent() for _ in range(8)]

    def work(slot):
        agent = agents[slot]
        for number in range(15):
            if number % 5:
                assert not agent.create(f"{slot}/{number}.txt", f"slot {slot}\n").denial
            else:
                while agent.edit("shared.txt", f"slot {slot} at", f"slot {slot} at +").denial:
                    pass
            agent.stop()
            team.cli("commit", "-m", f"slot {slot}", agent=agent.name)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))

    commits = team.git("log", "-p", "--format=%x00%s", "--grep=^slot").split("\0")[1:]
    assert len(commits) == 120
    for text in commits:
        subject, *lines = text.splitlines()
        touched = [x[1:] for x in lines if x[:1] in ("+", "-") and x[:3] not in ("+++", "---")]
        assert touched
        assert all(line.startswith(subject) for line in touched), text
    assert team.git("status", "--porcelain") == ""


def test_conflicts_forecasts_real_clashes_and_touches_nothing(team):
    other = team.agent(cwd=team.new_worktree())
    team.a.edit("long.txt", "line 2\n", "two\n")
    assert "apiary conflicts" in other.edit("long.txt", "line 35\n", "thirty-five\n").context
    assert team.cli("conflicts", "--json").json == []

    team.a.create("both.txt", "a")
    other.create("both.txt", "other")
    other.shell("git add both.txt && git commit -m Both")
    before = sorted((team.repo / ".git").rglob("*")), team.git("status", "--porcelain")

    (clash,) = team.cli("conflicts", "--json", code=1).json

    assert (clash["path"], other.name in clash["agents"]) == ("both.txt", True)
    assert (sorted((team.repo / ".git").rglob("*")), team.git("status", "--porcelain")) == before


def test_a_hook_cannot_stage_a_peers_work_and_what_it_adds_comes_back(team):
    team.a.edit("long.txt", "line 2\n", "two\n")
    team.b.edit("src/a.py", "1", "2")
    git_hook(team, "pre-commit", "echo '# tidy' >> src/a.py; git add -A")
    assert commit(team, team.b, "--json").json["paths"] == ["src/a.py"]
    assert (team.repo / "src/a.py").read_text() == "x = 2\n# tidy\n"
    assert team.git("status", "--porcelain") == " M long.txt\n"


@pytest.mark.parametrize(
    "then", ["mv long.txt moved.txt", "git rm -f long.txt", "echo x >> long.txt"]
)
@pytest.mark.parametrize("joined", [False, True])
def test_what_follows_an_edit_is_committed_with_it(team, then, joined):
    team.a.edit("long.txt", "line 2\n", "two\n")
    for command in [f"{then} && apiary commit -m x"] if joined else [then, "apiary commit -m x"]:
        team.a.shell(command)
    assert team.git("status", "--porcelain") == ""


def test_what_a_command_does_after_calling_apiary_is_recorded_too(team):
    team.a.shell("echo 1 > one.txt && apiary claim two.txt && echo 2 > two.txt")
    assert commit(team, team.a, "--json").json["paths"] == ["one.txt", "two.txt"]


def test_moving_the_persons_file_does_not_make_it_the_agents(team):
    (team.repo / "draft.md").write_text("the person's")
    team.a.edit("src/a.py", "1", "2")
    team.a.shell("mv draft.md final.md")
    assert commit(team, team.a, "--json").json["paths"] == ["src/a.py"]
