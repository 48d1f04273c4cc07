import json
import os
import shlex
import shutil
import sysconfig
import venv
from pathlib import Path

import pytest

from apiary_hooks.formats.jsonc import JsonDocument
from tests.support.sessions import HOSTS
from tests.support.world import posix_only

THEIRS = '{"matcher": "Bash", "hooks": [{"type": "command", "command": "my-apiary-hook-log x"}]}'
COMMENTED = f"""{{
\t// mine
\t"model": "é", /* keep */
\t"hooks": {{
\t\t"PreToolUse": [{THEIRS}], // theirs
\t\t"Stop": []
\t}} // end
}}
"""
EVERY_HOST = [f"--host={host}" for host in HOSTS]


def files_in(folder):
    paths = (path for path in folder.rglob("*") if not {".apiary", ".git"} & set(path.parts))
    return {path: path.is_file() and path.read_bytes() for path in paths}


def put(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return file


@pytest.mark.parametrize(
    "original",
    [
        COMMENTED,
        "\ufeff" + COMMENTED.replace("\n", "\r\n"),
        '{"hooks":{},"a":[1,2,],}',
        "{}",
        "",
        "// nothing yet",
    ],
    ids=["comments", "bom-crlf", "compact", "empty-object", "empty-file", "only-a-comment"],
)
def test_h15_install_twice_then_uninstall(world, original):
    file = put(world.home / ".claude" / "settings.json", original)

    world.cli("install", "--yes", "--host", "claude")
    installed = file.read_bytes()
    hooks = JsonDocument(installed.decode()).data["hooks"]
    assert "apiary-hook" in json.dumps(hooks["PreToolUse"][-1])
    if "model" in original:
        assert hooks["PreToolUse"][0] == json.loads(THEIRS)
        assert installed.count(b"\r\n") in (0, installed.count(b"\n"))

    assert (
        world.cli("install", "--yes", "--host", "claude", "--json").json[0]["result"] == "unchanged"
    )
    assert file.read_bytes() == installed
    world.cli("uninstall", "--yes")
    assert file.read_bytes() == original.encode()


@posix_only
def test_h15_a_symlink_stays_a_symlink_and_a_mode_stays(world):
    real = put(world.home / "dotfiles" / "claude.json", COMMENTED)
    real.chmod(0o640)
    link = world.home / ".claude" / "settings.json"
    link.parent.mkdir()
    link.symlink_to(real)

    world.cli("install", "--yes", "--host", "claude")
    assert "SessionStart" in real.read_text()
    world.cli("uninstall", "--yes")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        COMMENTED,
        0o640,
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"a": 1\n"b": 2}', "line 2, column 1"),
        (b"[]", "the top level should be an object"),
        (b'{"hooks": null}', "hooks should be an object"),
        (b'{"hooks": {"Stop": {}}}', "hooks.Stop should be a list"),
        ("{}".encode("utf-16"), "not saved as UTF-8"),
    ],
)
def test_h15_an_unusable_file_is_named_and_left_alone_and_the_rest_go_on(world, content, cause):
    file = put(world.home / ".claude" / "settings.json", content)
    done = world.cli("install", "--yes", "--host", "claude", "--host", "gemini", code=1)
    assert f"{file} cannot be used and was left alone" in done.err
    assert cause in done.err
    assert file.read_bytes() == content
    assert (world.home / ".gemini" / "settings.json").exists()


@pytest.mark.parametrize("scope", ["user", "project"])
def test_every_host_installs_passes_the_doctor_and_leaves_no_trace(world, scope):
    before = files_in(world.home.parent)
    installed = world.cli("install", "--yes", "--json", "--scope", scope, *EVERY_HOST).json

    root = world.home if scope == "user" else world.repo
    assert all(Path(host["file"]).is_relative_to(root) for host in installed)
    findings = world.cli("doctor", "--json").json
    assert {f["subject"] for f in findings if f["message"].startswith("Ran ")} == set(HOSTS)
    assert world.live_names() == set()

    world.cli("uninstall", "--yes", "--scope", scope)
    assert files_in(world.home.parent) == before


@posix_only
def test_entries_are_exactly_those_that_were_released(world):
    """Codex revokes its approval of an entry that changes, so these must not."""
    installed = world.cli("install", "--yes", "--json", "--no-mcp", *EVERY_HOST).json
    program = shlex.quote(shutil.which("apiary-hook"))
    written = {
        host["host"]: json.loads(Path(host["file"]).read_text().replace(program, "HOOK"))
        for host in installed
        if host["host"] != "opencode"
    }
    assert written == json.loads(Path(__file__).with_name("released_entries.json").read_text())


def test_install_finds_hosts_says_what_it_would_change_and_asks(world):
    assert "No coding agent was found" in world.cli("install", code=1).err
    (world.home / ".codex").mkdir()
    before = files_in(world.home)

    assert '+    "SessionStart": [' in world.cli("install", "--dry-run").out
    assert not world.store.parent.exists()
    for answer in (b"n\n", b""):
        assert "Nothing was changed" in world.cli("install", stdin=answer, code=1).err
    summary = world.cli("install", code=1).out
    assert ("Codex: " in summary, "hooks.json" in summary, '"hooks"' in summary) == (
        True,
        True,
        False,
    )
    assert '+    "SessionStart": [' in world.cli("install", "--diff", code=1).out
    assert files_in(world.home) == before

    assert "approve the hooks" in world.cli("install", stdin=b"y\n").out
    assert {path.name for path in files_in(world.home)} == {".codex", "hooks.json", "config.toml"}


def test_an_older_entry_is_updated_in_place_and_later_hooks_survive_uninstall(world):
    file = world.home / ".codex" / "hooks.json"
    world.cli("install", "--yes", "--host", "codex")
    current = json.loads(file.read_text())
    current["hooks"]["PreToolUse"].append(json.loads(THEIRS))
    put(file, json.dumps(current).replace("/apiary-hook", "/old/apiary-hook"))

    world.cli("install", "--yes", "--host", "codex")
    assert json.loads(file.read_text()) == current

    assert "approve your other hooks again" in world.cli("uninstall", "--yes").out
    assert json.loads(file.read_text()) == {"hooks": {"PreToolUse": [json.loads(THEIRS)]}}


def test_uninstall_needs_no_receipt_and_spares_a_handler_that_shares_our_group(world):
    file = world.home / ".claude" / "settings.json"
    world.cli("install", "--yes", "--host", "claude")
    data = json.loads(file.read_text())
    data["hooks"]["Stop"][0]["hooks"].append({"command": "theirs"})
    put(file, json.dumps(data))
    shutil.rmtree(world.store.parent)

    world.cli("uninstall", "--yes")
    assert json.loads(file.read_text()) == {"hooks": {"Stop": [{"hooks": [{"command": "theirs"}]}]}}


@pytest.mark.parametrize(
    "command",
    ["audit.sh; apiary-hook claude", "pgrep -c apiary-hook 2>&1", "apiary-hook claude | tee log"],
)
def test_a_hook_that_does_more_than_run_ours_is_the_persons(world, command):
    original = json.dumps({"hooks": {"Stop": [{"hooks": [{"command": command}]}]}})
    file = put(world.home / ".claude" / "settings.json", original)
    world.cli("install", "--yes")
    world.cli("uninstall", "--yes")
    assert file.read_text() == original


def test_install_warns_of_hooks_that_are_switched_off(world):
    put(world.home / ".claude" / "settings.json", '{"disableAllHooks": true}')
    assert "turns all hooks off" in world.cli("install", "--yes").err


def test_droids_own_hooks_are_not_hidden_by_ours(world):
    original = f'{{"hooks": {{"PreToolUse": [{THEIRS}]}}}}'
    settings = put(world.home / ".factory" / "settings.json", original)
    world.cli("install", "--yes", "--host", "droid")

    events = json.loads(settings.with_name("hooks.json").read_text())
    assert "SessionStart" in events
    assert "PreToolUse" not in events
    assert len(json.loads(settings.read_text())["hooks"]["PreToolUse"]) == 2

    world.cli("uninstall", "--yes")
    assert files_in(settings.parent) == {settings: original.encode()}


def test_a_strangers_plugin_of_our_name_is_left_alone(world):
    file = put(world.home / ".config" / "opencode" / "plugins" / "apiary.ts", "// bees")
    for command in ("install", "uninstall"):
        assert (
            "not a plugin that apiary wrote"
            in world.cli(command, "-y", "--host=opencode", code=1).err
        )
    assert file.read_text() == "// bees"


def test_a_hosts_own_variable_moves_its_config(world):
    world.cli("install", "--yes", "--host", "codex", env={"CODEX_HOME": world.home / "other"})
    assert (world.home / "other" / "hooks.json").exists()


@posix_only
def test_a_host_without_apiary_home_uses_the_store_that_was_installed_for(world):
    elsewhere = {"APIARY_HOME": world.home / "else where"}
    world.cli("install", "--yes", "--host", "claude", env=elsewhere)
    start = json.dumps(world.session().payload("SessionStart-startup")).encode()
    world.run(["sh", "-c", world.commands_in(world.home / ".claude/settings.json")[0]], stdin=start)
    assert len(world.status(env=elsewhere)["agents"]) == 1
    assert not world.store.exists()


@posix_only
def test_h12_a_folder_with_awkward_characters_and_a_bare_path(world):
    folder = world.home / "Ana D'Souza é"
    venv.create(folder)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    put(packages / "outer.pth", f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})")
    for program in ("apiary-hook", "apiary-hook-handler"):
        shutil.copy(shutil.which(program), folder / "bin")
    install = "from apiary_hooks.__main__ import main; main()"
    world.run([str(folder / "bin" / "python"), "-c", install, "install", "--yes", "--host=claude"])

    command = world.commands_in(world.home / ".claude" / "settings.json")[0]
    assert shlex.split(command)[1] == str(folder / "bin" / "apiary-hook")
    start = json.dumps(world.session().payload("SessionStart-startup")).encode()
    world.run(
        ["sh", "-c", command], stdin=start, env={"PATH": os.pathsep.join(["/usr/bin", "/bin"])}
    )
    assert len(world.live_names()) == 1
