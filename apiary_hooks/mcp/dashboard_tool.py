"""For a desktop app, whose user has no terminal in which to review proposals."""

import subprocess
import sys

from apiary_hooks.errors import RefusedError
from apiary_hooks.hosts import caller
from apiary_hooks.hub import tokens
from apiary_hooks.verbs.context import Context
from apiary_hooks.workspace import local_server


def open_dashboard(ctx: Context) -> str:
    """Open apiary's dashboard in the person's browser, where they review proposed memories."""
    if caller.sign_of_an_agent():
        raise RefusedError("Only the person can open the dashboard. Ask them to run it.")
    link = tokens.sign_in_link((local_server.find() or local_server.start()).url)
    # Apart, since a browser may write to standard output. The model never gets the link.
    quiet = subprocess.DEVNULL
    subprocess.Popen([sys.executable, "-m", "webbrowser", link], stdin=quiet, stdout=quiet)
    return "The dashboard is opening in their browser. Proposals are on its Memory page."
