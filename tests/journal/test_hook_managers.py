"""Commits through the real pre-commit framework, and through husky with lint-staged."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.hosts.drivers.common import HOSTS_DIR
from tests.support.team import authors, losses, person_saves, until_watcher_has_seen

pytestmark = pytest.mark.hook_managers

CODE = "a = 1;\nb = 2;\nc = 3;\nd = 4;\n"
PAUSE = "touch ~/paused; until [ -e ~/go ]; do sleep 0.05; done"


def with_pre_commit(world):
    (world.repo / ".venv/bin").mkdir(parents=True)
    (world.repo / ".venv/bin/ruff").symlink_to(shutil.which("ruff"))
    entries = {"format": ".venv/bin/ruff format", "pause": f"sh -c '{PAUSE}'"}
    hooks = [
        {"id": name, "name": name, "entry": entry, "language": "system", "types": ["python"]}
        for name, entry in entries.items()
    ]
    config = {"repos": [{"repo": "local", "hooks": hooks}]}
    (world.repo / ".pre-commit-config.yaml").write_text(json.dumps(config))
    return "code.py", "", ["pre-commit", "install"]


def with_husky(world):
    shutil.copytree(HOSTS_DIR / "husky/node_modules", world.repo / "node_modules", symlinks=True)
    config = {"lint-staged": {"*.js": ["prettier --write", "sh pause.sh"]}}
    (world.repo / "package.json").write_text(json.dumps(config))
    (world.repo / "pause.sh").write_text(PAUSE)
    (world.repo / ".husky").mkdir()
    (world.repo / ".husky/pre-commit").write_text("npx --no-install lint-staged\n")
    return "code.js", ";", ["npx", "--no-install", "husky"]


@pytest.fixture(params=[with_pre_commit, with_husky])
def project(team, request):
    """A has an unformatted line, and B an unfinished one in the same file."""
    team.path, team.end, install = request.param(team)
    (team.repo / ".gitignore").write_text(".venv/\nnode_modules/\n")
    (team.repo / team.path).write_text(CODE.replace(";", team.end))
    team.git("add", ".")
    team.git("commit", "-qm", "Set up")
    assert team.run(install).code == 0
    team.retries = request.param is with_pre_commit  # which fails when a hook changes a file
    team.b.edit(team.path, f"c = 3{team.end}", "c=(unfinished")
    team.b.create("draft.js", "not even=(code\n")
    team.b.stop()
    team.a.edit(team.path, f"a = 1{team.end}", "a=10")
    team.a.stop()
    return team


def while_others_edit(team, commit, then=lambda team: None):
    with ThreadPoolExecutor() as pool:
        try:
            running = pool.submit(commit)
            team.until(lambda: running.done() or (team.home / "paused").exists())
            assert not running.done(), running.result()
            assert not team.b.edit(team.path, f"d = 4{team.end}", "d=40").context
            person_saves(team, "line 10\n", "ten\n")
            then(team)
        finally:
            (team.home / "go").touch()
        return running.result()


def test_the_formatted_lines_are_committed_and_nobodys_work_moves(project):
    team, end = project, project.end

    def commit():
        return team.cli("commit", "-m", "Ten", agent=team.a.name, code=None)

    first = while_others_edit(team, commit)
    assert first.code == team.retries, first
    assert not team.retries or commit().code == 0

    assert team.git("show", f"HEAD:{team.path}") == CODE.replace("1", "10").replace(";", end)
    on_disk = f"a = 10{end}\nb = 2{end}\nc=(unfinished\nd=40\n"
    assert (team.repo / team.path).read_text() == on_disk
    assert authors(team, team.path) == dict.fromkeys(["c=(unfinished", "d=40"], team.b.name)
    assert team.git("status", "--porcelain") == f" M {team.path}\n M long.txt\n?? draft.js\n"
    assert (authors(team), losses(team), team.git("stash", "list")) == ({"ten": "HUMAN"}, [], "")


def test_after_a_plain_git_commit_all_work_is_there_or_can_be_restored(project):
    team, suffix = project, project.path.removeprefix("code")
    team.env["APIARY_ENFORCEMENT"] = "nag"
    team.a.create(f"new{suffix}", "e=5\n")

    command = f"git add new{suffix} && git commit -m Five"
    while_others_edit(team, lambda: team.a.shell(command), then=until_watcher_has_seen)

    team.cli("restore", ".", code=None)
    found = authors(team, team.path)
    assert found == {"a=10": team.a.name, "c=(unfinished": team.b.name, "d=40": team.b.name}
    assert (authors(team), losses(team)) == ({"ten": "HUMAN"}, [])
