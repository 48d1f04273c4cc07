"""Commands that check the set-up, and print what goes into other files."""

import sys
from dataclasses import asdict
from pathlib import Path

import click
from click.shell_completion import get_completion_class

from apiary_hooks import home
from apiary_hooks.cli import output
from apiary_hooks.cli.caller import require_person, working_checkout
from apiary_hooks.cli.options import json_option
from apiary_hooks.install.doctor import examine, repair_store
from apiary_hooks.text import printable

_STATE_COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


@click.command()
@click.option(
    "--repair", is_flag=True, help="Rebuild a damaged store from what can be read, and keep it."
)
@json_option
def doctor(repair: bool, as_json: bool) -> None:
    """Run each installed entry, check the store, and give a remedy for each fault."""
    if repair:
        require_person("repair the store", or_script=True)
    findings = ([repair_store()] if repair else []) + examine(working_checkout())
    if as_json:
        output.emit([asdict(finding) for finding in findings])
    for finding in () if as_json else findings:
        state = click.style(f"{finding.state:<4}", fg=_STATE_COLOURS[finding.state])
        click.echo(f"{state}  {printable(f'{finding.subject:<9} {finding.message}')}")
        if finding.remedy:
            output.say(f"{'':<16}{finding.remedy}")
    sys.exit(1 if any(finding.state == "fail" for finding in findings) else 0)


@click.command()
@click.option("--skill", is_flag=True, help="Print the agent skill in its place.")
def teach(skill: bool) -> None:
    """Print a block for AGENTS.md, which teaches apiary to hosts without hooks."""
    text = Path(home.data("assets", "SKILL.md" if skill else "agents-block.md")).read_text("utf-8")
    click.echo(text, nl=False)


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the completion script for a shell, to be sourced from its profile."""
    script = get_completion_class(shell)
    assert script
    click.echo(script(context.find_root().command, {}, "apiary", "_APIARY_COMPLETE").source())
