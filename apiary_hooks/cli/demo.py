"""`apiary demo`: three agents played through the real hook, in a scratch repository and store."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from apiary_hooks.cli import output
from apiary_hooks.coordination import agents, names, projects
from apiary_hooks.db.store import Store
from apiary_hooks.dialect import catalog
from apiary_hooks.dialect.shapes import lookup
from apiary_hooks.errors import ApiaryError
from apiary_hooks.install.entries import program
from apiary_hooks.memory import changing
from apiary_hooks.workspace import badges, checkout, git

_FILE = "billing/invoice.py"
_PATCH = f"*** Begin Patch\n*** Update File: {_FILE}\n@@\n-TAX = 19\n+TAX = 20\n*** End Patch"
_AS_DEMO = ("-c", "user.name=demo", "-c", "user.email=demo@example.com")
_DENIAL = "hookSpecificOutput.permissionDecisionReason"
_CONTEXT = "hookSpecificOutput.additionalContext"


@click.command()
def demo() -> None:
    """Watch three agents share a scratch repository. Your own store is not touched."""
    with _scratch_repository() as repository:
        _play(repository)
    output.say("\nThat was the real hook. `apiary install` puts it into your own agents.")


def _play(repository: Path) -> None:
    claude, codex, gemini = (_Session(host, repository) for host in ("claude", "codex", "gemini"))
    write = {"tool_name": "Edit", "tool_input": {"file_path": str(repository / _FILE)}}
    patch = {"tool_name": "apply_patch", "tool_input": {"command": _PATCH}}

    _scene("You have told the project one thing, with `apiary memory add`.")
    _remember(repository, "Amounts are integer cents. Never use floats for money.")

    _scene("Claude Code starts. It gets a name, and the memory.")
    claude.send("SessionStart")

    _scene(f"{claude.name} edits {_FILE}, which leases it, and posts a card.")
    claude.send("PreToolUse", **write)
    (repository / _FILE).write_text("TAX = 21\n", encoding="utf-8")
    claude.send("PostToolUse", **write)
    claude.run("say", "@ALL I am reworking the tax rules in billing/.")

    _scene("Codex starts, and is briefed on who is here.")
    codex.send("SessionStart")

    _scene(f"{codex.name} tries to patch the same file.")
    codex.send("PreToolUse", **patch)

    _scene(f"{claude.name}'s turn ends, which releases the file. {codex.name} tries again.")
    claude.send("Stop")
    codex.send("PreToolUse", **patch)

    _scene("Gemini CLI starts, and sees who holds the file now.")
    gemini.send("SessionStart")
    codex.send("Stop")

    _scene(f"{codex.name} wants a clean slate. {claude.name} is idle, and has not committed.")
    output.say("  $ git reset --hard")
    codex.send("PreToolUse", tool_name="Bash", tool_input={"command": "git reset --hard"})

    _scene(f"Someone runs it anyway, where no hook sees. At its next prompt, {claude.name} knows.")
    git.run(str(repository), "reset", "--hard", patience=None)
    claude.send("UserPromptSubmit")
    claude.run("restore", "--agent", claude.name)
    output.say(f"  {_FILE} says {(repository / _FILE).read_text('utf-8').strip()} again.", "green")


class _Session:
    def __init__(self, host: str, repository: Path) -> None:
        self._host = host
        self._repository = repository

    @property
    def name(self) -> str:
        if not (badge := badges.read(self._host, "demo")):
            raise ApiaryError("The hook registered no agent. Run `apiary doctor`.")
        return badge.name

    def send(self, event: str, **fields: Any) -> None:
        payload = {"session_id": "demo", "cwd": str(self._repository), **fields}
        command = [program(), self._host, event]
        done = subprocess.run(command, input=json.dumps(payload).encode(), stdout=subprocess.PIPE)
        answer = json.loads(done.stdout or "{}")
        who = f"{self.name} ({catalog.load(self._host).title})"
        if denial := lookup(answer, [_DENIAL]):
            _quote(f"{who} is denied:", denial, "red")
        elif context := lookup(answer, [_CONTEXT]):
            _quote(f"{who} is told:", context, "cyan")
        elif event == "PreToolUse":
            output.say(f"  {who} goes ahead, and is told nothing.", "green")

    def run(self, *arguments: str) -> None:
        output.say(f"  $ apiary {shlex.join(arguments)}")
        command = [sys.executable, "-m", "apiary_hooks", *arguments]
        env = os.environ | {"APIARY_AGENT": self.name}
        subprocess.run(command, cwd=self._repository, env=env, stdout=subprocess.PIPE, check=True)


def _remember(repository: Path, fact: str) -> None:
    with Store() as store, store.write() as tx:
        place = projects.locate(tx, checkout.around(str(repository)))
        person = agents.named(tx, place, names.PERSON)
        proposed = changing.propose(tx, person, changing.Proposal(fact, place.project_id, "demo"))
        changing.confirm(tx, person, proposed.memory)
    output.say(f"  {fact}")


@contextmanager
def _scratch_repository() -> Iterator[Path]:
    saved = dict(os.environ)
    with tempfile.TemporaryDirectory() as folder:
        repository = Path(folder, "shop").resolve()
        (repository / _FILE).parent.mkdir(parents=True)
        (repository / _FILE).write_text("TAX = 19\n", encoding="utf-8")
        for name in [name for name in os.environ if name.startswith("GIT_")]:
            del os.environ[name]
        os.environ.update(APIARY_HOME=str(Path(folder, "home")), APIARY_ENFORCEMENT="block")
        os.environ.update(GIT_CONFIG_GLOBAL=os.devnull)  # no hooks or signing of the person's
        try:
            for step in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start"]):
                git.run(str(repository), *_AS_DEMO, *step, patience=None)
            yield repository
        finally:
            os.environ.clear()
            os.environ.update(saved)


def _scene(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def _quote(heading: str, text: str, colour: str) -> None:
    width = min(shutil.get_terminal_size().columns, 100) if sys.stdout.isatty() else 100
    output.say(f"  {heading}")
    for line in text.splitlines():
        bar = "  | "
        output.say(textwrap.fill(line, width, initial_indent=bar, subsequent_indent=bar), colour)
