"""Commands for settings."""

import os
from pathlib import Path

import click

from apiary_hooks import settings
from apiary_hooks.cli import output
from apiary_hooks.cli.caller import working_checkout
from apiary_hooks.cli.options import json_option
from apiary_hooks.errors import ConfigError, InputError, RefusedError
from apiary_hooks.formats import file_cache
from apiary_hooks.hosts import caller
from apiary_hooks.install import settings_file
from apiary_hooks.install.hosts import SCOPES
from apiary_hooks.settings import SETTINGS, Settings
from apiary_hooks.workspace import daemons
from apiary_hooks.worktrees import commands

_key = click.argument("key", type=click.Choice(list(SETTINGS), case_sensitive=False))
_scope = click.option(
    "--scope",
    type=click.Choice(SCOPES, case_sensitive=False),
    default="user",
    show_default=True,
    help="Your own file, or the project's .apiary/config.yaml.",
)


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def config(context: click.Context, as_json: bool) -> None:
    """Show the settings in force here, and where each comes from."""
    if context.invoked_subcommand:
        return
    in_force = _load()
    rows = [_view(in_force, key) for key in SETTINGS]
    if as_json:
        output.emit(rows)
    else:
        cells = ((*row.values(), ", ".join(SETTINGS[row["key"]].choices)) for row in rows)
        output.table(("Setting", "Value", "From", "Choices"), cells, "")


@config.command()
@_key
@json_option
def get(key: str, as_json: bool) -> None:
    """Print one setting."""
    view = _view(_load(), key)
    output.report(as_json, view, view["value"])


@config.command("set")
@_key
@click.argument("value")
@_scope
@json_option
def set_value(key: str, value: str, scope: str, as_json: bool) -> None:
    """Change a setting. Running sessions follow it from their next event."""
    try:
        value = settings.check_value(key, value)
    except ConfigError as error:
        raise click.UsageError(str(error)) from error
    _change(key, value, scope, as_json)


@config.command()
@_key
@_scope
@json_option
def unset(key: str, scope: str, as_json: bool) -> None:
    """Remove a setting from its file."""
    _change(key, None, scope, as_json)


def _change(key: str, value: str | None, scope: str, as_json: bool) -> None:
    file = settings.user_file()
    if scope == "project" and SETTINGS[key].is_personal:
        raise InputError(f"{key} is the same for all your projects. Leave out --scope project.")
    if scope == "project":
        file = settings.project_file(working_checkout().root)
        if os.path.realpath(file) == os.path.realpath(settings.user_file()):
            raise InputError("This is your home folder, not a project. Leave out --scope project.")
    if sign := caller.sign_of_an_agent():
        default = SETTINGS[key].default
        saved = (file_cache.load(file, settings.parse) or {}).get(key, default)
        if settings.is_looser(key, default if value is None else value, than=saved):
            raise RefusedError(f"An agent may not loosen {key} ({sign}). Ask the person.")
    settings_file.put(Path(file), key, value)
    if key in commands.KEYS and value and scope == "project" and not sign:
        commands.approve(working_checkout(), key, value)
    if key == "daemon" and daemons.note_setting(settings.load().values[key]) == "off":
        daemons.stop()
    view = _view(_load(), key)
    output.report(as_json, view, f"{key} is {view['value']} ({view['source']}).")
    if value and view["value"] != value:
        reason = _why_not_in_force(key, view["source"])
        output.warn(f"{value} was saved in {file}, and is not in force here: {reason}.")


def _why_not_in_force(key: str, source: str) -> str:
    if source in SETTINGS[key].variables or (source != "default" and not SETTINGS[key].choices):
        return f"{source} overrides it"
    if key == "shared_files":
        return "in a project's file, no name may be a folder's or begin with a wildcard"
    return "a project's file counts only where it is stricter than your own setting"


def _load() -> Settings:
    in_force = settings.load(working_checkout().policy_roots)
    for problem in in_force.problems:
        output.warn(problem)
    return in_force


def _view(in_force: Settings, key: str) -> dict[str, str]:
    return {"key": key, "value": in_force.values[key], "source": in_force.sources[key]}
