import json
import shutil

from tests.support.world import ROOT, posix_only


def findings(world, subject, code=0):
    found = world.cli("doctor", "--json", code=code).json
    return " ".join(
        f"{f['state']}: {f['message']} {f['remedy']}" for f in found if f["subject"] == subject
    )


def test_it_says_when_a_hook_last_really_fired_and_at_which_level(world):
    world.cli("install", "--yes", "--host", "gemini")
    findings(world, "gemini")
    assert "warn: No hook has ever fired" in findings(world, "gemini")

    world.agent("gemini", env={"APIARY_ENFORCEMENT": "block"})
    world.wait(3 * 3600)
    assert "ok: A hook last fired 3 h ago, at level block" in findings(world, "gemini")


def test_a_host_that_is_here_and_not_set_up(world):
    assert "apiary install" in findings(world, "hosts")
    (world.home / ".cursor").mkdir()
    assert "apiary install --host cursor" in findings(world, "cursor")


def test_a_missing_entry_and_hooks_switched_off(world):
    world.cli("install", "--yes", "--host", "claude")
    file = world.home / ".claude" / "settings.json"
    data = json.loads(file.read_text())
    del data["hooks"]["Stop"]
    file.write_text(json.dumps(data))
    (world.repo / ".claude").mkdir()
    (world.repo / ".claude" / "settings.json").write_text('{"disableAllHooks": true}')

    report = findings(world, "claude", code=1)
    assert "incomplete" in report
    assert "fail: disableAllHooks in" in report


def test_broken_settings_dialects_and_host_files(world):
    (world.store.parent / "dialects").mkdir(parents=True)
    (world.store.parent / "dialects" / "mine.yaml").write_text("title: Mine")
    (world.store.parent / "config.yaml").write_text("enforcement: loud")
    (world.home / ".gemini").mkdir()
    (world.home / ".gemini" / "settings.json").write_text("{")

    report = world.cli("doctor", code=1).out
    assert "mine.yaml: payload is missing" in report
    assert "config.yaml: line 1: enforcement cannot be 'loud'" in report
    assert "settings.json cannot be used and was left alone: line 1" in report


@posix_only
def test_it_runs_nothing_that_arrived_with_a_clone(world):
    ran = world.home / "ran"
    planted = world.repo / "apiary-hook"
    planted.write_text(f"#!/bin/sh\ntouch {ran}\n")
    planted.chmod(0o755)
    commands = [f"touch {ran} # apiary-hook cursor", f"{planted} cursor stop"]
    (world.repo / ".cursor").mkdir()
    hooks = {"hooks": {"stop": [{"command": command} for command in commands]}}
    (world.repo / ".cursor" / "hooks.json").write_text(json.dumps(hooks))
    (world.repo / ".opencode" / "plugins").mkdir(parents=True)
    plugin = f'const HOOK: string[] = ["{planted}", "opencode"]'
    (world.repo / ".opencode" / "plugins" / "apiary.ts").write_text(plugin)

    assert world.cli("doctor").out.count("was not run") == 2
    assert not ran.exists()


@posix_only
def test_it_knows_hand_wired_hooks_and_hooks_for_another_store(world):
    shutil.copytree(ROOT / "examples" / "hand-wired", world.repo / ".claude")
    world.cli("install", "--yes", "--host", "gemini", env={"APIARY_HOME": world.home / "other"})
    report = world.cli("doctor").out
    assert "Ran 6 entries" in report
    assert f"use another store, in {world.home / 'other'}" in report


def test_s12_a_store_that_was_cut_to_nothing_is_not_called_sound(world):
    world.person("memory", "add", "Amounts are cents")
    world.store.write_bytes(b"")
    assert "cut to 0 bytes" in str(world.session().start().raw)
    assert "cut to 0 bytes, and what it held is lost" in findings(world, "store", code=1)
    world.person("doctor", "--repair")
    assert "sound" in findings(world, "store")

    world.store.unlink()  # which is how one starts afresh on purpose
    assert "sound" in findings(world, "store")
