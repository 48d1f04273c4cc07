"""`apiary mcp`: the MCP interface, on standard input and output."""

import os
import re

import click

from apiary_hooks import home as homes
from apiary_hooks import utf8
from apiary_hooks.errors import InputError
from apiary_hooks.hosts import catalog, config_files, inbox
from apiary_hooks.mcp import front, toolsets
from apiary_hooks.mcp.handshake_cache import HandshakeCache


def _set_names(_: click.Context, __: click.Parameter, sets: str | None) -> list[str]:
    try:
        return toolsets.named(sets) if sets is not None else []
    except InputError as error:
        raise click.BadParameter(str(error)) from error


@click.command("mcp")
@click.option(
    "--tools",
    metavar="SET,...",
    callback=_set_names,
    help=f"Which sets to offer, of {', '.join(toolsets.SETS)}. Without it: the first "
    "three, and of the library search and fetch_doc.",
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
    if plugin and config_files.has_own_server(catalog.load(plugin), os.getcwd()):
        tools = ["-"]  # none, or the agent would be offered each one twice
    model = homes.path("model")  # with one, a search takes another argument
    cache = HandshakeCache(tools, prefix, os.path.isdir(model) and sorted(os.listdir(model)))
    command = [*utf8.PYTHON, "-m", "apiary_hooks.mcp", prefix, *tools]
    inbox.listen([dialect.wake for dialect in catalog.usable() if dialect.wake])
    front.run(command, cache)
