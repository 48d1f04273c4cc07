"""`apiary import`."""

from pathlib import Path

import click

from apiary_hooks.cli import output
from apiary_hooks.cli.caller import open_context, require_person
from apiary_hooks.cli.options import json_option
from apiary_hooks.importers import succubus


@click.group("import")
def import_data() -> None:
    """Bring data over from another tool."""


@import_data.command("succubus")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--project", metavar="ID", help="Only this project there, into this repository.")
@json_option
def from_succubus(file: Path, project: str | None, as_json: bool) -> None:
    """Read plans, tasks, decisions and messages. FILE is not changed, and nothing comes twice."""
    require_person("import others' words", or_script=True)
    with open_context() as ctx:
        output.finish(as_json, succubus.import_file(ctx, file, project))
