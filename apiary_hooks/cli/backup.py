"""`apiary backup`."""

import os
from pathlib import Path

import click

from apiary_hooks import home
from apiary_hooks.cli import output
from apiary_hooks.cli.options import json_option
from apiary_hooks.db import engines
from apiary_hooks.db.store import Store
from apiary_hooks.errors import InputError, RefusedError


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@json_option
def backup(file: Path, as_json: bool) -> None:
    """Copy the store, for all projects, while agents go on working."""
    if engines.served_database():
        raise RefusedError("This hub's data is in PostgreSQL. Back it up with `pg_dump`.")
    if os.path.lexists(file):
        raise InputError(f"{file} exists, and was left alone. Give a new name.")
    if not file.absolute().parent.is_dir():
        raise InputError(f"There is no folder {file.absolute().parent}. Make it first.")
    draft = file.absolute().with_name(f".{file.name}.{os.getpid()}.tmp")
    try:
        with Store() as store, open(draft, "xb", opener=home.private) as stream:
            store.copy_to(str(draft))
            os.fsync(stream.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
    size = file.stat().st_size
    output.report(
        as_json, {"path": str(file.absolute()), "bytes": size}, f"Wrote {size:,} bytes to {file}."
    )
