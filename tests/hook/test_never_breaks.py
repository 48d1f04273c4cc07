"""H11: whatever is wrong, the hook exits 0 with no denial, and the doctor names the fault."""

import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.support.world import posix_only


@pytest.fixture
def contested(world):
    """The payload of a write that a healthy hook would deny."""
    world.agent().write("src/a.py")
    world.cli("status")  # leaves all of the store in its main file
    return world.session().payload("PreToolUse-Write", path="src/a.py")


def assert_stood_aside(world, answer, fault):
    assert "deny" not in json.dumps(answer.raw)
    assert fault in world.cli("doctor", code=None).out


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda raw: b"", "payload is empty"),
        (lambda raw: raw[:-20], "cut off"),
        (lambda raw: raw[:-1] + b', "x": "' + b"x" * 20_000_000 + b'"}', "too large"),
        (lambda raw: b"[" * 100_000, "not JSON"),
        (lambda raw: b"\xff\xfe\xfd", "not JSON"),
        (lambda raw: b"[1]", "not a JSON object"),
        (lambda raw: raw.replace(b"PreToolUse", b"Teatime"), "Unknown event 'Teatime'"),
        (lambda raw: raw.replace(b"session_id", b"other"), "no session id"),
        (lambda raw: raw.replace(b"file_path", b"other"), "named no file"),
        (lambda raw: raw.replace(b"src/a.py", b"src/\\u0000"), "NUL"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input(world, contested, spoil, fault):
    answer = world.hook("claude", payload=spoil(json.dumps(contested).encode()))
    assert_stood_aside(world, answer, fault)


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ([], "Usage: apiary-hook"),
        (["emacs"], "Unknown dialect 'emacs'"),
        (["../claude"], "Unknown dialect"),
        (["claude", "--frobnicate"], "Unknown flag"),
    ],
)
def test_bad_arguments(world, contested, arguments, fault):
    assert_stood_aside(world, world.hook(*arguments, payload=contested), fault)


@posix_only
def test_a_deleted_working_directory(world, contested):
    gone = world.home / "gone"
    gone.mkdir()
    raw = json.dumps(contested | {"cwd": ""}).encode()
    done = world.run(["sh", "-c", 'rmdir "$PWD" && apiary-hook claude'], stdin=raw, cwd=gone)
    assert (done.code, done.err) == (0, "")

    answer = world.hook("claude", payload=contested | {"cwd": str(gone)})
    assert_stood_aside(world, answer, f"{gone} was deleted")


def test_a_deleted_subfolder_is_logged_and_its_checkout_stays_protected(world, contested):
    held = {"cwd": str(world.repo / "gone"), "tool_input": {"file_path": "../src/a.py"}}
    assert world.hook("claude", payload=contested | held).denial
    assert "was deleted" in world.faults()[0]


def test_a_corrupt_store_is_told_to_the_person_once(world, contested):
    world.come_to_rest()
    world.store.write_bytes(b"not a database, " * 1000)
    first, second = (world.hook("claude", payload=contested) for _ in range(2))

    assert "is corrupt" in first.raw["systemMessage"]
    assert second.is_silent
    assert_stood_aside(world, first, "is corrupt")
    assert world.store.read_bytes() == b"not a database, " * 1000
    world.cli("doctor", code=1)


def test_a_locked_store(world, contested):
    with closing(sqlite3.connect(world.store)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert_stood_aside(world, world.hook("claude", payload=contested), "is locked")
    assert world.hook("claude", payload=contested).denial


def test_a_read_only_store(world, contested):
    with world.read_only_home() as confined:
        done = world.run([*confined, "apiary-hook", "claude"], stdin=json.dumps(contested).encode())
        assert (done.code, done.err, list(done.json)) == (0, "", ["systemMessage"])

        start = json.dumps(world.session().payload("SessionStart-startup")).encode()
        told = world.run([*confined, "apiary-hook", "claude"], stdin=start).json
        assert "read-only" in told["systemMessage"]

        doctor = world.run([*confined, "apiary", "doctor"])
        assert (doctor.code, "read-only" in doctor.out) == (1, True)


def test_input_that_never_ends_does_not_hold_the_hook(world):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["apiary-hook", "claude"], **pipes) as hook:
        assert hook.stdout.read() == b"{}\n"
        assert hook.wait() == 0
    assert "timed out" in world.faults()[0]


@posix_only
@pytest.mark.parametrize("host", ["claude", "gemini", "cursor", "copilot", "opencode"])
def test_the_package_removed(world, host):
    config = world.home / world.cli("install", "--yes", "--json", "--host", host).json[0]["file"]
    config.write_text(config.read_text().replace("/apiary-hook", "/removed/apiary-hook"))

    for command in world.commands_in(config) if host != "opencode" else ():
        done = world.run(["sh", "-c", command], stdin=b"{}")
        assert (done.code, done.out, done.err) == (0, "{}\n", "")
    assert "/removed/" in config.read_text()
    report = world.cli("doctor", code=1).out
    assert "package is missing" in report or "could not be run" in report
    assert f"apiary install --host {host}" in report


def test_a_broken_settings_file_costs_only_its_own_settings(world, contested):
    (world.repo / ".apiary").mkdir()
    (world.repo / ".apiary" / "config.yaml").write_text("enforcement: [")
    (world.repo / ".apiary" / "project.json").write_text("{")

    answer = world.hook("claude", payload=contested)

    assert answer.denial
    assert "config.yaml: line" in answer.raw["systemMessage"]
    assert "project.json: line 1" in answer.raw["systemMessage"]


def test_damaged_caches_and_badges_are_made_again(world, contested):
    for folder in ("cache", "badges"):
        for file in world.store.with_name(folder).iterdir():
            file.write_bytes(os.urandom(3))
    assert world.hook("claude", payload=contested).denial
    shutil.rmtree(world.store.with_name("cache"))
    assert world.hook("claude", payload=contested).denial
    assert world.faults() == []
