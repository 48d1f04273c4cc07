"""The host's own permission dialog, where someone is there to answer, and never where nobody is."""

import pytest

from tests.hosts.stage import DRIVERS

pytestmark = pytest.mark.hosts

RESET = {"shell": "git reset --hard"}


@pytest.mark.parametrize("host", ["claude", "gemini", "copilot"])
def test_the_dialog_for_a_reset_names_the_persons_file(stage, host):
    stage.install(host)
    (file := stage.repo / "src/a.py").write_text("mine\n")
    terminal = stage.tui(host, [RESET])

    terminal.prompt("tidy up")
    terminal.wait_for("This would discard your uncommitted work in src/a.py.")
    assert file.read_text() == "mine\n"

    # A dialog ignores keys for a moment after it opens.
    terminal.until(lambda: stage.world.status()["losses"] or terminal.press("Enter"))
    assert file.read_text() == "x = 1\n"
    if host != "copilot":  # which shows the person nothing that a hook says
        terminal.wait_for("To bring it back: `apiary restore --agent HUMAN :/src/a.py`")


@pytest.mark.parametrize("host", DRIVERS)
def test_nothing_waits_for_an_answer_in_a_headless_run(stage, host):
    stage.install(host)
    (stage.repo / ".git/info/exclude").write_text(".env\n")
    (secret := stage.repo / ".env").write_text("KEY=1\n")
    (file := stage.repo / "src/a.py").write_text("mine\n")

    run = stage.run(host, [{"shell": "git clean -fdx"}, RESET])

    assert run.model_saw("It would destroy .env, which apiary cannot keep.")
    assert run.model_saw("You undid HUMAN's uncommitted work in src/a.py")
    assert (secret.exists(), file.read_text()) == (True, "x = 1\n")
    stage.world.person("restore", "--agent", "HUMAN")
    assert file.read_text() == "mine\n"
