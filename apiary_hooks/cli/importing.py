"""`apiary import`."""

from __future__ import annotations

from pathlib import Path

import click

from apiary_hooks.api import succubus
from apiary_hooks.cli import output
from apiary_hooks.cli.options import json_option
from apiary_hooks.cli.shell import ASK_THEM, require_person, visiting


@click.group("import")
def import_data() -> None:
    """Bring data over from another tool."""


@import_data.command("succubus")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--project", metavar="ID", help="Only this project there, into this repository.")
@json_option
def from_succubus(file: Path, project: str | None, as_json: bool) -> None:
    """Read plans, tasks, decisions and messages. FILE is not changed, and nothing comes twice."""
    require_person("import others' words", ASK_THEM, or_script=True)
    with visiting() as visit:
        output.finish(as_json, succubus.import_file(visit, file, project))
