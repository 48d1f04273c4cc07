"""The daemon, behind both of its clients."""

import json
import os
import py_compile
import shutil
import signal
import socket
import sqlite3
import stat
import subprocess
import sys
import sysconfig
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
import pytest

from apiary_hooks.hook import handler, invocation
from apiary_hooks.hook.reply import Reply
from tests.support import daemons
from tests.support.team import owners
from tests.support.world import ROOT, posix_only

pytestmark = posix_only


@pytest.fixture(params=["installed", "python"])
def world(world, request):
    """With a file that ADA holds."""
    if request.param == "python":
        scripts, own = Path(sysconfig.get_path("scripts")), world.home / "bin"
        own.mkdir()
        shutil.copy(ROOT / "clients/client.sh", own / "apiary-hook")
        py_compile.compile(ROOT / "clients/client.py", world.home / "share/apiary/client.pyc")
        (own / "apiary-hook").chmod(0o755)
        for name in ("python", "apiary-hook-handler"):
            (own / name).symlink_to(scripts / name)
        world.env["PATH"] = f"{own}:{world.env['PATH']}"
    world.cli("claim", "held.txt", agent="ada")
    return world


def running(world, **options):
    return world.cli("daemon", "status", "--json", **options).json["pids"]


def is_guarded(agent):
    return "held by ADA" in agent.before_write("held.txt").denial


def fire(world, agent, *under, **fields):
    payload = json.dumps(agent.payload("PreToolUse-Write", **fields)).encode()
    return world.run([*under, "apiary-hook", "claude"], stdin=payload)


def spy_on_git(world, name):
    """Returns a PATH whose git notes its caller, its surroundings and its umask."""
    (folder := world.home / name).mkdir()
    note = f'echo "$PPID {name} $MINE $(umask)" >> {world.home}/seen'
    (folder / "git").write_text(f'#!/bin/sh\n{note}\nexec {shutil.which("git")} "$@"\n')
    (folder / "git").chmod(0o755)
    return f"{folder}:{world.env['PATH']}"


@contextmanager
def held_up_in_git(world, payload):
    """Yields a hook's process. Its event goes on once the block has ended, and is waited for."""
    path, gate = spy_on_git(world, "slow"), world.home / "gate"
    git = world.home / "slow/git"
    wait = f"until [ -e {gate} ]; do sleep 0.01; done"
    git.write_text(git.read_text().replace("exec", f"{wait}\nexec"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [shutil.which("apiary-hook", path=path), "claude"]
    with subprocess.Popen(command, env=world.env | {"PATH": path}, **pipes) as hook:
        hook.stdin.write(json.dumps(payload).encode())
        hook.stdin.close()
        world.until((world.home / "seen").exists)
        try:
            yield hook
        finally:
            gate.touch()


def callers_of_git(world):
    return [line.split(" ") for line in (world.home / "seen").read_text().splitlines()]


def test_the_first_hook_starts_it_and_the_person_can_stop_it(world):
    assert running(world) == []
    agent = world.agent()
    (first,) = running(world)
    assert is_guarded(agent)
    assert running(world) == [first]
    assert str(first) in world.cli("doctor").out

    assert world.cli("daemon", "stop", "--json").json["stopped"]
    assert daemons.processes_in(world.home) == []
    assert is_guarded(agent)
    assert running(world) not in ([], [first])
    assert world.faults() == []


def test_the_setting_turns_it_off_and_on_again(world):
    agent = world.agent()
    world.person("config", "set", "daemon", "off")
    assert is_guarded(agent)
    world.until(lambda: not daemons.processes_in(world.home))
    assert is_guarded(agent)
    assert daemons.processes_in(world.home) == []
    world.person("config", "set", "daemon", "on")
    assert is_guarded(agent)
    assert running(world)


def test_the_variable_overrides_the_setting_for_its_own_hooks_only(world):
    world.person("config", "set", "daemon", "off")
    agent = world.agent()
    world.hook("claude", payload=agent.payload("UserPromptSubmit"), env={"APIARY_DAEMON": "on"})
    (first,) = running(world)
    assert is_guarded(agent)
    assert running(world) == [first]
    assert f"still runs, as process {first}" in world.cli("daemon", "status").out


def test_one_that_is_suspended_or_cannot_start_is_not_called_well(world):
    agent = world.agent()
    daemons.signal_all(world.home, signal.SIGSTOP)
    world.until(lambda: "apiary daemon stop" in world.cli("daemon", "status").out)
    world.cli("daemon", "stop")
    shutil.rmtree(folder := world.store.with_name("daemons"))
    folder.touch()
    assert is_guarded(agent)
    assert f"cannot start, since {folder}" in world.cli("daemon", "status").out


def test_a_setting_that_was_typed_into_the_file_counts_too(world):
    agent, config = world.agent(), world.store.with_name("config.yaml")
    config.write_text("daemon: off\n")
    assert is_guarded(agent)
    world.until(lambda: not daemons.processes_in(world.home))
    assert is_guarded(agent)
    config.unlink()
    world.until(lambda: is_guarded(agent) and running(world))


def test_each_agent_has_its_own_environment_directory_and_umask(world):
    other = world.new_repo("other")
    places = {"one": (world.repo, "0027"), "two": (other, "0002")}
    paths = {name: spy_on_git(world, name) for name in places}
    for name in ["one", "two"] * 2:
        cwd, mask = places[name]
        payload = world.session(session=name).payload("UserPromptSubmit")
        del payload["cwd"]
        command = ["sh", "-c", f"umask {mask}; exec apiary-hook claude"]
        env = {"PATH": paths[name]} | ({"MINE": "secret"} if name == "one" else {})
        done = world.run(command, stdin=json.dumps(payload).encode(), env=env, cwd=cwd)
        assert done.err == ""

    seen = callers_of_git(world)
    assert {tuple(x[1:]) for x in seen} == {("one", "secret", "0027"), ("two", "", "0002")}
    assert {int(x[0]) for x in seen} <= {x.pid for x in daemons.processes_in(world.home)}
    assert [len(world.status(cwd=cwd)["agents"]) for cwd in (world.repo, other)] == [2, 1]


def test_it_holds_nothing_of_the_host(world):
    reading, writing = os.pipe()
    payload = json.dumps(world.session().payload("UserPromptSubmit")).encode()
    options = {"env": world.env, "cwd": world.repo, "capture_output": True, "timeout": 60}
    subprocess.run(["apiary-hook", "claude"], input=payload, pass_fds=[writing], **options)
    os.close(writing)
    with open(reading, "rb") as pipe:
        assert pipe.read() == b""
    found = daemons.processes_in(world.home)
    assert {process.cwd() for process in found} == {"/"}
    assert os.getsid(0) not in {os.getsid(process.pid) for process in found}


def test_only_its_user_can_reach_its_socket(world):
    world.agent()
    (address,) = (folder := world.store.with_name("daemons")).glob("*.sock")
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    if os.geteuid() or not psutil.LINUX:
        return
    # Even through a folder that has been opened to all, another user gets no greeting.
    folder.chmod(0o777)
    address.chmod(0o777)
    ask = "import os, socket; os.setuid(65534); s = socket.socket(socket.AF_UNIX); "
    ask += f"s.connect({address.name!r}); print(s.recv(10))"
    assert world.run([sys.executable, "-c", ask], cwd=folder).out == "b''\n"


@pytest.mark.parametrize(
    "confined", [["unshare", "-rn"], ["unshare", "-rmpf", "--mount-proc"], ["setpriv", "--nnp"]]
)
def test_a_sandbox_or_container_is_guarded_and_not_served_from_outside(world, confined):
    if not shutil.which(confined[0]) or world.run([*confined, "true"]).code:
        pytest.skip("needs namespaces")
    agent = world.agent()
    outside = daemons.processes_in(world.home)
    world.env["PATH"] = spy_on_git(world, "inside")
    payload = json.dumps(agent.payload("UserPromptSubmit")).encode()

    assert "held by ADA" in fire(world, agent, *confined, path="held.txt").out
    world.run([*confined, "apiary-hook", "claude"], stdin=payload)

    assert not {int(x[0]) for x in callers_of_git(world)} & {x.pid for x in outside}
    assert is_guarded(agent)
    assert world.faults() == []


def test_a_home_whose_path_is_too_long_for_a_socket(world):
    world.env["APIARY_HOME"] = str(world.home / ("long" * 50) / "apiary")
    world.cli("claim", "held.txt", agent="ada")
    assert is_guarded(world.agent())
    assert running(world)


def test_a_killed_one_is_replaced_and_a_frozen_one_is_passed_by(world):
    agent = world.agent()
    daemons.end_all(world.home)
    assert is_guarded(agent)
    assert daemons.signal_all(world.home, signal.SIGSTOP)
    assert is_guarded(agent)
    agent.create("a.txt", "Once\n")
    daemons.signal_all(world.home, signal.SIGCONT)
    assert is_guarded(agent)
    assert world.sql("SELECT count(*) FROM steps WHERE path = 'a.txt'") == [(1,)]
    assert world.faults() == []


def strike_at_the_next_git(world, blow):
    path = spy_on_git(world, "fatal")
    once = f"mkdir {world.home}/once 2>/dev/null && kill -{blow} $PPID"
    git = world.home / "fatal/git"
    git.write_text(git.read_text().replace("exec", f"{once}\nexec"))
    world.env["PATH"] = path


def test_one_that_dies_before_a_command_leaves_the_files_kept(world):
    agent = world.agent()
    (file := world.repo / "src/a.py").write_text("The person's\n")
    (world.repo / "wipe.sh").write_text("echo > src/a.py")
    strike_at_the_next_git(world, "KILL")
    assert "daemon stopped" in agent.shell("sh wipe.sh").for_person
    world.person("restore", "--version", "1")
    assert "The person's" in file.read_text()


@pytest.mark.parametrize("blow", ["KILL", "STOP"])
def test_one_that_fails_in_an_event_is_told_of_and_lets_nothing_be_discarded(world, blow):
    agent = world.agent()
    (world.repo / "src/a.py").write_text("The person's\n")
    strike_at_the_next_git(world, blow)

    answer = agent.send("PreToolUse-Bash", tool_input={"command": "git reset --hard"})

    assert answer.denial
    assert "daemon stopped" in answer.raw["systemMessage"]
    assert list(world.store.with_name("watches").iterdir()) == []
    assert is_guarded(agent)


def test_a_stuck_event_delays_no_other(world):
    stuck, other = world.agent(), world.agent()
    with held_up_in_git(world, stuck.payload("UserPromptSubmit")):
        assert is_guarded(other)
        assert len(daemons.processes_in(world.home)) > 2


def test_a_call_whose_hook_was_killed_takes_nothing_that_the_person_does_next(world):
    agent = world.agent()
    call = agent.payload("PreToolUse-Bash", tool_input={"command": "make"})
    with held_up_in_git(world, call) as hook:
        hook.kill()
        hook.wait()
    world.until(lambda: any("did not wait" in fault for fault in world.faults()))
    (world.repo / "b.txt").write_text("The person's\n")
    assert owners(world) == {"b.txt": ["HUMAN"]}


def test_a_card_stays_unread_if_the_host_stops_listening_in_an_event(world):
    agent = world.agent()
    world.cli("say", "Do not lose me", agent="ada")
    with held_up_in_git(world, agent.payload("UserPromptSubmit")) as hook:
        hook.stdout.close()
        assert hook.wait() == 0
    world.until(world.faults)
    assert "Do not lose me" in agent.prompt().context


def test_after_an_upgrade_the_new_release_answers(world):
    world.env |= daemons.own_copy_of_the_package(copy := world.home / "site")
    agent = world.agent()
    assert "deliberately" in agent.before_write("held.txt").denial
    old = daemons.processes_in(world.home)
    daemons.upgrade(copy)
    assert "anew" in agent.before_write("held.txt").denial
    world.until(lambda: not set(old) & set(daemons.processes_in(world.home)))
    assert "anew" in agent.before_write("held.txt").denial
    assert world.faults() == []


@pytest.mark.parametrize("reason", ["idle", "uninstalled", "homeless"])
def test_it_leaves(world, reason):
    world.cli("install", "--yes", "--host=claude")
    world.agent("codex")
    assert daemons.processes_in(world.home)
    if reason == "idle":
        (record,) = world.store.with_name("daemons").glob("*.pid")
        os.utime(record, (time.time() - 3600,) * 2)
    elif reason == "uninstalled":
        world.cli("uninstall", "--yes")
    else:
        shutil.rmtree(world.store.parent)
    world.until(lambda: not daemons.processes_in(world.home))


def test_it_stands_aside_for_a_locked_store_and_follows_a_replaced_one(world):
    agent = world.agent()
    with closing(sqlite3.connect(world.store, isolation_level=None)) as frozen:
        frozen.execute("BEGIN IMMEDIATE")
        assert "locked" in agent.before_write("b.txt").raw["systemMessage"]
    agent.write("b.txt")
    for file in world.store.parent.glob("apiary.db*"):
        file.unlink()
    world.cli("claim", "b.txt", agent="ada")
    assert "held by ADA" in agent.before_write("b.txt").denial


def test_file_names_are_utf8_whatever_the_locale_of_whoever_starts_it(world):
    legacy = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    world.agent(env=legacy)
    agent = world.agent()
    (file := world.repo / "café.txt").write_text("The person's\n")
    agent.create("café.txt", "The agent's\n")
    assert owners(world, env=legacy) == {"café.txt": sorted([agent.name, "HUMAN"])}
    world.person("restore", "--version", "1")
    assert "The person's" in file.read_text()
    assert world.faults() == []


def test_it_leaves_a_machine_that_was_renamed(world):
    confined = ["unshare", "-ru"]
    if not shutil.which("unshare") or world.run([*confined, "hostname", "new"]).code:
        pytest.skip("needs namespaces")
    payload = json.dumps(world.session().payload("UserPromptSubmit")).encode()
    script = "apiary-hook claude >/dev/null && apiary daemon status && hostname new"
    assert "Running" in world.run([*confined, "sh", "-c", script], stdin=payload).out
    world.until(lambda: not daemons.processes_in(world.home))


def test_at_rest_the_store_is_one_file_that_can_be_copied_over(world):
    agent = world.agent()
    world.cli("backup", backup := world.home / "backup.db")
    world.cli("claim", "later.txt", agent="ada")
    agent.write("b.txt")
    world.until(lambda: not world.store.with_name("apiary.db-wal").exists())
    shutil.copyfile(backup, world.store)
    assert is_guarded(agent)
    assert not agent.before_write("later.txt").denial
    assert world.sql("PRAGMA integrity_check") == [("ok",)]


def test_it_notices_a_store_that_was_cut_to_nothing(world):
    agent = world.agent()
    world.store.write_bytes(b"")
    assert "0 bytes" in agent.before_write("b.txt").raw["systemMessage"]


@pytest.mark.parametrize("is_tracked", [False, True])
def test_a_repository_that_holds_apiarys_home_leaves_the_store_alone(world, is_tracked):
    world.env["APIARY_HOME"] = str(folder := world.repo / ".apiary")
    world.store = folder / "apiary.db"
    agent = world.agent()
    (folder / "config.yaml").write_text("wake: off\n")
    assert world.git("status", "--porcelain", "-uall") == "?? .apiary/config.yaml\n"
    if is_tracked:
        world.git("add", "--force", *folder.glob("apiary.db*"))
    agent.shell("echo mine > b.txt")
    assert owners(world)["b.txt"] == [agent.name]
    kept = (zlib.decompress(x.read_bytes()) for x in folder.glob("snapshots/*/*"))
    assert {content[:6] for content in kept if content} == {b"wake: ", b"mine\n"}


def test_a_command_that_comes_before_all_is_kept_is_told_of(world):
    agent, answer = world.agent(), []
    for number in range(300):
        (world.repo / f"{number}.txt").write_text(f"The person's {number}\n")
    call = agent.payload("PreToolUse-Bash", tool_input={"command": "make"})
    late = Reply(answer.append, began=time.monotonic() - 1.5)
    handler.handle(late, ["claude"], json.dumps(call).encode(), 0, handler.open_store).close()
    assert b"before all uncommitted files were kept" in b"".join(answer)
    world.until(lambda: world.sql("SELECT count(*) FROM files") == [(300,)])


def test_an_answer_that_is_ended_twice_reaches_the_host_whole(world, monkeypatch):
    agent = world.agent()
    (address,) = world.store.with_name("daemons").glob("*.sock")
    world.cli("daemon", "stop")
    monkeypatch.chdir(address.parent)
    with (
        socket.create_server(address.name, family=socket.AF_UNIX) as mock,
        ThreadPoolExecutor() as pool,
    ):
        done = pool.submit(fire, world, agent, path="b.txt")
        with mock.accept()[0] as link:
            link.sendall(b"%10d" % world.host_process().pid)
            while link.recv(1 << 16):
                pass
            link.sendall(b"{}\n" + invocation.FINISHED * 2)
    assert done.result().out == "{}\n"


@pytest.mark.crowd
def test_a_crowd_of_first_hooks_starts_one_daemon(world):
    sessions = [world.session() for _ in range(32)]
    with ThreadPoolExecutor(32) as pool:
        assert all(pool.map(is_guarded, sessions))
    assert len(running(world)) == 1
    assert world.faults() == []


def test_a_request_that_was_cut_short_is_no_event():
    whole = b"7 18 1 4\0/repo\0claude\0A=1\0{\0\4}\0" + b"12\4"
    given = invocation.parse(whole)
    assert (given.arguments, given.environment, given.payload) == (["claude"], (b"A=1",), b"{\0\4}")
    assert not any(invocation.parse(whole[:size]) for size in range(len(whole)))
