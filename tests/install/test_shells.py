"""X2 and X3: entries run however their hosts run them."""

import json
import shutil

import pytest

from apiary_hooks.install import entries, shells
from apiary_hooks.workspace import windows_paths
from tests.support.world import posix_only

WORDS = [r"C:\Ana D'Souza\apiary-hook.exe", "codex", "Stop", "--home", r"C:\my home"]


@pytest.mark.parametrize(
    "shell", ["posix", "posix_group", "powershell", "powershell_pipeline", "cmd"]
)
def test_an_entry_is_known_again_unless_it_does_more(shell):
    line = shells.command_line(WORDS, shell)
    assert entries.words_of(line) == WORDS
    assert entries.words_of(f"{line}; other") is None


@pytest.mark.parametrize(
    ("form", "shell"),
    [
        ("posix_group", "posix"),
        ("posix_group", "heredoc"),
        ("powershell", "powershell"),
        ("powershell_pipeline", "powershell_pipeline"),
    ],
)
def test_the_payload_reaches_the_hook_and_a_missing_hook_has_no_opinion(world, form, shell):
    if not shutil.which("pwsh" if "powershell" in shell else "sh"):
        pytest.skip("needs that shell")
    world.agent().write("src/é.py")
    (payload := world.home / "payload").write_text(
        json.dumps(
            world.session().payload("PreToolUse-Write", path="src/é.py"), ensure_ascii=False
        ),
        "utf-8",
    )

    def answer(program):
        command = shells.as_run(shells.command_line([program, "claude"], form), shell, payload)
        return world.run(command, stdin=payload.read_bytes()).json

    assert "src/é.py is held by" in str(answer(shutil.which("apiary-hook")))
    assert answer(str(world.home / "gone" / "apiary-hook")) == {}


@posix_only
@pytest.mark.parametrize(
    ("host", "file"), [("cursor", ".cursor/hooks.json"), ("claude", ".claude/settings.json")]
)
def test_the_doctor_finds_a_released_entry_that_a_heredoc_misses_and_install_mends_it(
    world, host, file
):
    (world.home / ".cursor").mkdir()
    world.cli("install", "--yes", "--no-mcp", f"--host={host}")
    current = (config := world.home / file).read_text()
    config.write_text(current.replace('"{ ', '"').replace('; }"', '"'))

    assert "The payload is empty" in world.cli("doctor", code=1).out
    world.cli("install", "--yes", "--no-mcp", f"--host={host}")

    assert config.read_text() == current
    world.cli("doctor")


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("/c/Users/x", "C:/Users/x"),
        ("/C:/Users/x", "C:/Users/x"),
        ("/cygdrive/d", "D:/"),
        ("/code/x", "/code/x"),
        ("c/x", "c/x"),
        ("", ""),
    ],
)
def test_a_path_from_a_posix_shell_on_windows(given, meant):
    assert windows_paths.with_drive(given) == meant
