"""Commands that tie agents to terminals: the status line, and going to an agent."""

import json
import os
import select
import subprocess
import sys
from contextlib import suppress

import click

from apiary_hooks import names
from apiary_hooks.cli import output
from apiary_hooks.cli.caller import open_context, working_checkout
from apiary_hooks.cli.options import json_option
from apiary_hooks.errors import ApiaryError, NotFoundError
from apiary_hooks.hosts import catalog, session_files
from apiary_hooks.hosts.session_files import SessionFile
from apiary_hooks.hosts.shapes import lookup_text
from apiary_hooks.text import counted, one_line, shell_words
from apiary_hooks.verbs import overview
from apiary_hooks.verbs.context import Caller, open_light_context
from apiary_hooks.workspace import checkout, terminals

_INPUT_COMES_WITHIN = 0.2  # seconds
_MAX_NAMED = 3


@click.command()
@click.option("--home", metavar="FOLDER", help="The home to use when APIARY_HOME is not set.")
@json_option
def statusline(home: str | None, as_json: bool) -> None:
    """Print one line for Claude Code's status line or for tmux: who this is, and who needs you."""
    if home:
        os.environ["APIARY_HOME"] = os.environ.get("APIARY_HOME") or home
    own = _session_on_input()
    try:
        here = checkout.around(own.root) if own else working_checkout()
        caller = Caller(lambda: names.SCRIPT, here.root, here, True, lambda _: None)
        with open_light_context(caller) as ctx:
            view = overview.glance(ctx, own.name if own else "")
    except (ApiaryError, OSError) as error:  # a status line shows no exit code
        output.report(as_json, {"error": str(error)}, "apiary: see `apiary doctor`")
        return
    needs = [f"{need['agent']} ({need['kind']})" for need in view["needs"]]
    more = f" +{len(needs) - _MAX_NAMED}" if needs[_MAX_NAMED:] else ""
    parts = (
        view["name"] or f"apiary: {counted(view['agents'], 'agent')}",
        one_line(view["task"] or "", 40).replace("#", "\uff03"),  # tmux reads #[…] as a style
        f"needs you: {', '.join(needs[:_MAX_NAMED])}{more}" if needs else "",
    )
    output.report(as_json, view, " · ".join(filter(None, parts)))


def _session_on_input() -> SessionFile | None:
    """A host sends its session as JSON. tmux sends nothing."""
    if sys.stdin.isatty():
        return None
    if os.name == "posix" and not select.select([sys.stdin], [], [], _INPUT_COMES_WITHIN)[0]:
        return None
    with suppress(ValueError, RecursionError):
        given = json.loads(sys.stdin.buffer.read())
        for dialect in catalog.usable():
            session = lookup_text(given, dialect.payload.session)
            if found := session and session_files.read(dialect.name, session):
                return found
    return None


@click.command()
@click.argument("name")
@json_option
def jump(name: str, as_json: bool) -> None:
    """Go to an agent's tmux pane, or say which terminal and folder it is in."""
    own = _session_named(names.check(name))
    found = list(filter(None, map(terminals.describe, own.terminals)))
    environment = found[0].environment if len(found) == 1 else {}
    pane, server = environment.get("TMUX_PANE"), environment.get("TMUX", "").rsplit(",", 2)[0]
    devices, folder = " or ".join(x.device or "?" for x in found), own.cwd or own.root
    told = f"{own.name} ({own.host}) is in {folder}, "
    told += f"on the terminal {devices}." if found else "and has no terminal that can be seen."
    has_jumped = False
    if pane and server:
        tmux = ["tmux", "-S", server]
        words = ["select-window", "-t", pane, ";", "select-pane", "-t", pane]
        is_inside = os.environ.get("TMUX", "").rsplit(",", 2)[0] == server
        words += [";", "switch-client", "-t", pane] if is_inside else []
        with suppress(OSError):
            done = subprocess.run([*tmux, *words], capture_output=True)
            has_jumped = is_inside and not done.returncode
        attach = shell_words([*tmux, "attach", "-t", pane])
        told = f"Went to {own.name}." if has_jumped else f"{told} To go there: {attach}"
    place = {"folder": folder, "terminal": devices or None, "pane": pane}
    output.report(as_json, {"name": own.name, **place, "jumped": has_jumped}, told)


def _session_named(name: str) -> SessionFile:
    """In this project first. A subagent is where its parent is."""
    with open_context() as ctx:
        known = sorted(session_files.read_all(), key=lambda x: x.project_id != ctx.project_id)
    if not (own := next((x for x in known if x.name == name), None)):
        raise NotFoundError(f"No live agent on this machine is called {name}. See `apiary status`.")
    return (session_files.read(own.host, own.parent) if own.parent else None) or own
