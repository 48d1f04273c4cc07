"""`apiary start`."""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.hub import Hub
from tests.support.world import posix_only

pytestmark = posix_only


def add(world, title, *options):
    return world.person("task", "add", title, *options, "--json").json["id"]


def prepared(world, *arguments, **options):
    started = world.cli("start", *arguments, "--no-launch", "--json", **options).json
    return started, Path(started["path"])


def fake_claude(world, script):
    """It notes its arguments, and runs the real hook as the host would."""
    (folder := world.home / "bin").mkdir()
    hook = (
        'echo "{\\"session_id\\": \\"s\\", \\"hook_event_name\\": \\"$1\\"}" | apiary-hook claude'
    )
    lines = ["#!/bin/sh", f"hook() {{ {hook}; }}", f'echo "$PWD $*" >> {world.home}/calls', script]
    (folder / "claude").write_text("\n".join(lines))
    (folder / "claude").chmod(0o755)
    world.env["PATH"] = f"{folder}:{world.env['PATH']}"
    world.cli("install", "--yes", "--host=claude")


def is_untouched(world):
    todo = [(x["status"], x["branch"]) for x in world.cli("task", "list", "--json").json]
    assert (todo, world.live_names(), world.git("branch")) == ([("todo", None)], set(), "* main\n")
    return not world.repo.with_name("repo.worktrees").exists()


@pytest.mark.parametrize("has_hub", [False, True])
def test_it_prepares_a_worktree_whose_first_session_has_the_task(world, has_hub):
    world = Hub(world).member("ada") if has_hub else world
    (world.repo / ".gitignore").write_text(".env\nbuild/\nready\n")
    (world.repo / ".worktreeinclude").write_bytes(b"\xef\xbb\xbf.env\r\n# not this:\r\ndraft\r\n")
    world.commit_all()
    (world.repo / "build").mkdir()
    for name in (".env", "build/out", "draft"):
        (world.repo / name).write_text("here")
    world.person("config", "set", "setup", "cp .env ready")
    add(world, "Later", "--priority=low")
    task = add(world, "Pórt `touch x`; $(billing) #1", "--body", "Round half to even")

    started, root = prepared(world)

    assert started["branch"] == f"{task}-port-touch-x-billing-1"
    assert {x.name for x in root.iterdir()} - {".git", ".gitignore", ".worktreeinclude"} == {
        ".env",
        "ready",
        "src",
    }
    session = world.session("codex", cwd=root)
    assert "Round half to even" in session.start().context
    assert session.name == started["agent"]
    (listed,) = world.status()["branches"]
    assert (listed["task"], listed["path"], listed["agents"]) == (task, str(root), [session.name])

    session.end()
    assert world.cli("task", "show", task, "--json").json["status"] == "review"
    assert prepared(world, task)[1] == root
    assert world.faults() == []


def test_starts_at_once_take_different_tasks(world):
    tasks = {add(world, f"Task {number}") for number in range(3)}
    with ThreadPoolExecutor() as pool:
        assert {x["task"] for x, _ in pool.map(lambda _: prepared(world), tasks)} == tasks
    assert "No task is ready" in world.cli("start", "--no-launch", code=1).err


def test_a_failure_leaves_nothing_behind(world):
    add(world, "Port")
    assert "not on PATH" in world.cli("start", "--host=gemini", "--headless", code=1).err
    assert "cannot start" in world.cli("start", "--host=cursor", "--headless", code=1).err
    fake_claude(world, "")
    world.cli("uninstall", "--yes")
    assert "apiary install" in world.cli("start", "--host=claude", "--headless", code=1).err
    world.person("config", "set", "setup", "touch junk; echo No such package; exit 3")
    assert "No such package" in world.cli("start", "--no-launch", code=1).err
    assert is_untouched(world)


def test_a_command_from_a_clone_runs_only_once_that_text_is_approved(world):
    add(world, "Port")
    (config := world.repo / ".apiary/config.yaml").parent.mkdir()
    config.write_text(f"setup: touch {world.home}/ran\n")
    assert "not approved" in world.cli("start", "--no-launch", stdin=b"y\n", code=1).err
    world.person("start", "--no-launch", typing="y\n", agent="ada", code=1)
    world.person("start", "--no-launch", typing="n\n", code=1)
    assert is_untouched(world)
    assert not (world.home / "ran").exists()

    world.person("start", "--no-launch", typing="y\n")
    assert (world.home / "ran").exists()
    add(world, "Next")
    prepared(world)
    add(world, "Last")
    config.write_text("setup: touch other\n")
    world.cli("start", "--no-launch", code=1)
    world.cli("config", "set", "setup", "touch other", agent="ada", code=1)


def test_a_host_opens_in_this_terminal_with_none_of_the_tasks_words(world):
    add(world, "dangerous")
    fake_claude(world, "")
    started = world.person("start", "--json").json
    (call,) = (world.home / "calls").read_text().splitlines()
    assert call.startswith(f"{started['path']} Do the task")
    assert "dangerous" not in call.removeprefix(started["path"])


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_inside_tmux_it_opens_a_window(world):
    add(world, "Port")
    fake_claude(world, "exec cat")
    tmux = ["tmux", "-S", "t"]
    subprocess.run([*tmux, "new-session", "-d", "cat"], cwd=world.repo, check=True)
    world.callback(subprocess.run, [*tmux, "kill-server"], cwd=world.repo)
    started = world.cli("start", "--json", env={"TMUX": "t,1,0"}).json
    world.until((world.home / "calls").exists)
    assert started["agent"] in world.run([*tmux, "list-windows"]).out


@pytest.mark.parametrize(
    ("script", "failure"),
    [
        ("hook SessionStart; sleep 600", "reached its time limit"),
        ("hook SessionStart; exit 3", "exited with 3"),
        ("hook SessionStart", "changed nothing"),
        ("true", "no hook of apiary ran"),
    ],
)
def test_a_worker_that_fails_gives_its_task_back(world, script, failure):
    task = add(world, "Port")
    fake_claude(world, f"echo Working; {script}")
    limit = "4" if "sleep" in script else "60"
    done = world.cli(
        "start", "--headless", "--time-limit", limit, "--max-turns=7", "--json", code=1
    ).json

    assert failure in done["failure"]
    assert "Working" in Path(done["log"]).read_text()
    call = (world.home / "calls").read_text()
    assert ("--max-turns 7" in call, "bypass" in call) == (True, False)
    shown = world.cli("task", "show", task, "--json").json
    assert (shown["status"], world.live_names()) == ("todo", set())
    assert failure in json.dumps(shown["notes"])
