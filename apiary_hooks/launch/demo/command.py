"""`apiary demo`: a story told at the terminal, or a team shown in the dashboard."""

import os
import shlex
import shutil
import subprocess
import sys
import textwrap
import webbrowser
from pathlib import Path
from threading import Event, Thread
from typing import Any

import click

from apiary_hooks import names
from apiary_hooks.cli import dashboard, output
from apiary_hooks.hosts import catalog
from apiary_hooks.hosts.shapes import lookup
from apiary_hooks.hub import tokens
from apiary_hooks.launch import server
from apiary_hooks.launch.demo import stage
from apiary_hooks.launch.demo.stage import Session
from apiary_hooks.launch.demo.team import Team
from apiary_hooks.verbs import memory_writes

_FILE = "billing/invoice.py"
_DENIAL = "hookSpecificOutput.permissionDecisionReason"
_CONTEXT = "hookSpecificOutput.additionalContext"


@click.command()
@click.option(
    "--serve", "serves", is_flag=True, help="Show a team's work in the dashboard instead."
)
@click.option(
    "--agents", "size", type=click.IntRange(5, 100), help="With --serve: how many; 5 unless given."
)
@dashboard.no_open_option
def demo(serves: bool, size: int | None, no_open: bool) -> None:
    """Watch agents share a scratch repository. Your own store is not touched."""
    if (size or no_open) and not serves:
        raise click.UsageError("--agents and --no-open go with --serve.")
    with stage.scratch() as folder:
        if serves:
            _show_dashboard(Team(folder), size or 5, opens=not no_open)
        else:
            _play(stage.new_repository(folder / "shop", {_FILE: "TAX = 19\n"}))
    output.say("\nThat was the real hook. `apiary install` puts it into your own agents.")


def _show_dashboard(team: Team, size: int, *, opens: bool) -> None:
    def invite(url: str) -> None:
        output.say(link := tokens.sign_in_link(url))
        output.warn("That link signs you in, once. Ctrl-C ends the demo.")
        if opens:
            Thread(target=webbrowser.open, args=[link], daemon=True).start()

    output.warn(f"Playing {size} agents through the real hook...")
    team.play(size)
    over = Event()
    (working := Thread(target=team.carry_on, args=[over])).start()
    try:
        server.run_until_ended(server.ServerOptions(port=0), invite)
    finally:
        over.set()
        working.join()


def _play(repository: Path) -> None:
    claude, codex, gemini = (_Narrated(host, repository) for host in ("claude", "codex", "gemini"))
    write, patch = claude.editing(_FILE), codex.editing(_FILE)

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
    stage.run_git(repository, "reset", "--hard")
    claude.send("UserPromptSubmit")
    claude.run("restore", "--agent", claude.name)
    output.say(f"  {_FILE} says {(repository / _FILE).read_text('utf-8').strip()} again.", "green")


class _Narrated(Session):
    def send(self, event: str, **fields: Any) -> stage.Answer:
        answer = super().send(event, **fields)
        who = f"{self.name} ({catalog.load(self.host).title})"
        if denial := lookup(answer, [_DENIAL]):
            _quote(f"{who} is denied:", denial, "red")
        elif context := lookup(answer, [_CONTEXT]):
            _quote(f"{who} is told:", context, "cyan")
        elif event == "PreToolUse":
            output.say(f"  {who} goes ahead, and is told nothing.", "green")
        return answer

    def run(self, *arguments: str) -> None:
        output.say(f"  $ apiary {shlex.join(arguments)}")
        command = [sys.executable, "-m", "apiary_hooks", *arguments]
        env = os.environ | {"APIARY_AGENT": self.name}
        subprocess.run(command, cwd=self.repository, env=env, stdout=subprocess.PIPE, check=True)


def _remember(repository: Path, fact: str) -> None:
    with stage.context_as(names.PERSON, repository) as ctx:
        memory_writes.propose(
            ctx, memory_writes.NewMemory(fact), memory_writes.MemoryAction("approve")
        )
    output.say(f"  {fact}")


def _scene(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def _quote(heading: str, text: str, colour: str) -> None:
    width = min(shutil.get_terminal_size().columns, 100) if sys.stdout.isatty() else 100
    output.say(f"  {heading}")
    for line in text.splitlines():
        bar = "  | "
        output.say(textwrap.fill(line, width, initial_indent=bar, subsequent_indent=bar), colour)
