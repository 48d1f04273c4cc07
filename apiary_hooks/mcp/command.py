"""`apiary mcp`. The SDK takes a second to import, so no other command pays for it."""

from __future__ import annotations

import gc
import os
import re

import click

from apiary_hooks import toolsets
from apiary_hooks.errors import InputError


def _tool_names(_: click.Context, __: click.Parameter, sets: str | None) -> list[str]:
    try:
        return toolsets.named(sets) if sets is not None else toolsets.DEFAULT
    except InputError as error:
        raise click.BadParameter(str(error)) from error


@click.command("mcp")
@click.option(
    "--tools",
    metavar="SET,...",
    callback=_tool_names,
    help=f"Which sets to offer, of {', '.join(toolsets.SETS)}. Without it: all, but of the "
    "library only search and fetch_doc.",
)
@click.option("--prefix", default="", metavar="TEXT", help="Put this before each tool's name.")
@click.option("--home", metavar="FOLDER", help="The home to use when APIARY_HOME is not set.")
@click.option("--plugin", metavar="HOST", hidden=True)
def serve(tools: list[str], prefix: str, home: str | None, plugin: str | None) -> None:
    """Serve apiary's tools to an agent, over standard input and output."""
    if not re.fullmatch(r"[\w-]{0,32}", prefix, re.ASCII):
        raise click.BadParameter("use up to 32 letters, digits, _ and -.", param_hint="--prefix")
    if home:
        os.environ["APIARY_HOME"] = os.environ.get("APIARY_HOME") or home

    gc.disable()  # some hosts do not wait for a slow start, and the imports leave no garbage
    from apiary_hooks.dialect import catalog, places
    from apiary_hooks.mcp import server

    gc.freeze()
    gc.enable()

    if plugin and places.has_own_server(catalog.load(plugin), os.getcwd()):
        tools = []  # or the agent would be offered each one twice
    server.run_on_stdio(tools, prefix)
