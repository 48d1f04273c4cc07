import os
import plistlib
import select
import shutil
import signal
import subprocess

import httpx
import pytest

from apiary_hooks.install import service
from apiary_hooks.workspace import local_server
from tests.support.world import posix_only, terminal

pytestmark = posix_only


def script(world, name, text):
    file = world.home / "bin" / name
    file.parent.mkdir(exist_ok=True)
    file.write_text(f"#!/bin/sh\n{text}\n")
    file.chmod(0o755)
    world.env["PATH"] = f"{file.parent}{os.pathsep}{world.env['PATH']}"
    return file


def test_dashboard_starts_one_server_and_opens_a_link_that_works_once(world):
    world.callback(world.cli, "dashboard", "--stop")
    assert "Only the person" in world.cli("dashboard", agent="ADA", code=1).err
    browser = script(world, "browser", 'echo "$1" > "$HOME/opened"')
    link = world.person("dashboard", "--json", env={"BROWSER": browser}).json["url"]
    assert (world.home / "opened").read_text().strip() == link

    url, _, once = link.partition("/#pass=")
    first, second = (
        httpx.post(f"{url}/api/session", headers={"Authorization": f"Bearer {once}"})
        for _ in range(2)
    )
    assert (first.status_code, second.status_code) == (201, 401)
    running = local_server.find()
    assert world.person("dashboard", "--no-open").out.startswith(url)
    assert local_server.find() == running
    assert world.cli("dashboard", "--stop", "--json").json == {"stopped": True}
    assert not world.store.with_name("server.json").exists()


def test_the_demo_serves_a_team_from_a_scratch_store_and_leaves_nothing(world):
    scratch = world.home.parent / "scratch"
    scratch.mkdir()
    command = ["apiary", "demo", "--serve", "--no-open"]
    demo = subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=world.env | {"TMPDIR": str(scratch)}
    )
    world.enter_context(demo)
    world.callback(demo.kill)
    url, _, once = demo.stdout.readline().strip().partition("/#pass=")
    page = httpx.get(url, headers={"Authorization": f"Bearer {once}"}, timeout=120).text
    for needed in (
        "5 agents in 2 projects",
        "lost uncommitted work",
        "waits for",
        "asks you",
        "Proposed",
        "asks for permission",
    ):
        assert needed in page

    demo.send_signal(signal.SIGTERM)
    assert demo.wait(120) == 0
    assert [*scratch.iterdir(), *world.home.iterdir()] == []


def test_status_watch_shows_a_newcomer(world):
    assert "terminal" in world.cli("status", "--watch", code=2).err
    with terminal() as (screen, keyboard):
        env = world.env | {"TERM": "xterm"}
        watch = subprocess.Popen(
            ["apiary", "status", "--watch"],
            stdout=keyboard,
            cwd=world.repo,
            env=env,
            # A suite that runs in the background has inherited the ignoring of it.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        world.callback(watch.kill)

        def wait_for(text):
            shown = b""
            while text.encode() not in shown:
                assert select.select([screen], [], [], 120)[0]
                shown += os.read(screen, 65536)

        wait_for("No agent is here")
        wait_for(f"{world.agent().name} began a turn")
        watch.send_signal(signal.SIGINT)
        wait_for("\x1b[?1049l")  # the screen that was there before
        assert watch.wait(120) == 0


@pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="needs Linux")
def test_the_service_is_installed_asked_about_and_removed(world):
    world.env["APIARY_HOME"] = str(world.home / 'odd 100% "home"')
    unit = world.home / ".config/systemd/user/apiary.service"
    script(world, "systemctl", 'echo "Failed to connect to bus" >&2; exit 1')
    assert "Failed to connect" in world.cli("service", "install", code=1).err
    assert not unit.exists()

    script(world, "systemctl", 'echo "$@" >> "$HOME/calls"')
    assert "not installed" in world.cli("service", "status", code=1).out
    world.cli("service", "install", "--port", "7500")
    assert "--user enable --now apiary.service" in (world.home / "calls").read_text()
    assert '"serve" "--port" "7500"' in unit.read_text()
    assert r'odd 100%% \"home\""' in unit.read_text()
    if shutil.which("systemd-analyze"):
        verdict = world.run(["systemd-analyze", "verify", unit])
        assert "apiary.service" not in verdict.out + verdict.err
    assert world.cli("service", "status", "--json").json["running"]
    world.cli("service", "uninstall")
    assert not unit.exists()

    unit.write_text("[Service]\n")
    for command in ("install", "uninstall"):
        assert "left it alone" in world.cli("service", command, code=1).err


def test_launchd_gets_a_job_that_runs_the_installed_program(world):
    job = plistlib.loads(service.of_this_system(7500, "darwin").content)
    assert job["ProgramArguments"] == [shutil.which("apiary"), "serve", "--port", "7500"]
    assert job["EnvironmentVariables"]["APIARY_HOME"] == str(world.store.parent)
