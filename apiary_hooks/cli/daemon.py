"""Commands for the daemon that answers hooks."""

import click

from apiary_hooks import settings
from apiary_hooks.cli import output
from apiary_hooks.cli.options import json_option
from apiary_hooks.install import doctor
from apiary_hooks.workspace import daemons


@click.group()
def daemon() -> None:
    """The background process that makes hooks fast. Hooks start it, and work without it."""


@daemon.command()
@json_option
def status(as_json: bool) -> None:
    """Say whether it is running."""
    pids, is_on = daemons.running(), settings.load().values["daemon"] == "on"
    view = {"running": bool(pids), "pids": pids, "enabled": is_on}
    found = doctor.check_daemon()
    output.report(as_json, view, f"{found.message} {found.remedy}".strip())


@daemon.command()
@json_option
def stop(as_json: bool) -> None:
    """Stop it. The next hook starts another, unless the setting `daemon` is off."""
    stopped = bool(daemons.stop())
    output.report(as_json, {"stopped": stopped}, "Stopped." if stopped else "No daemon is running.")
