"""`apiary`: the commands, and the one place where their errors are shown."""

from __future__ import annotations

import io
import pkgutil
import sys
from typing import Any

import click

from apiary_hooks import __version__
from apiary_hooks.errors import ApiaryError
from apiary_hooks.text import printable

_IF_UNWRITABLE = (
    ". Check the path's permissions and the disk. In a sandbox, use apiary's MCP tool of that "
    "name if there is one, or ask to run this command outside it."
)

# A command's module is loaded when it is run, so that none waits for the imports of all.
_SECTIONS = {
    "Set up": {
        "install": "cli.setup:install",
        "uninstall": "cli.setup:uninstall",
        "doctor": "cli.setup:doctor",
        "demo": "launch.demo.command:demo",
        "config": "cli.config:config",
        "teach": "cli.setup:teach",
        "import": "cli.importing:import_data",
        "backup": "cli.backup:backup",
        "completion": "cli.setup:completion",
    },
    "Look": {
        "status": "cli.overview:status",
        "agents": "cli.overview:list_agents",
        "whoami": "cli.overview:whoami",
        "context": "cli.overview:context",
        "log": "cli.overview:show_log",
    },
    "Coordinate": {
        "claim": "cli.leases:claim",
        "check": "cli.leases:check",
        "release": "cli.leases:release",
        "say": "cli.board:say",
        "board": "cli.board:read_board",
        "resolve": "cli.board:resolve",
    },
    "Work": {"task": "cli.tasks:task", "plan": "cli.plans:plan", "decision": "cli.plans:decision"},
    "Know": {
        "memory": "cli.memory:memory",
        "vault": "cli.vault:vault",
        "library": "cli.library:library",
    },
    "Guard": {
        "changes": "cli.changes:changes",
        "blame": "cli.changes:blame",
        "commit": "cli.changes:commit",
        "adopt": "cli.changes:adopt",
        "conflicts": "cli.changes:conflicts",
        "undo": "cli.recovery:undo",
        "restore": "cli.recovery:restore",
    },
    "Serve": {
        "dashboard": "cli.dashboard:dashboard",
        "serve": "launch.server:serve",
        "service": "cli.service:service",
        "token": "cli.tokens:token",
        "notify": "cli.notify:notify",
        "mcp": "launch.mcp:serve",
    },
    "Share": {
        "connect": "cli.hub:connect",
        "disconnect": "cli.hub:disconnect",
        "push": "cli.hub:push",
        "migrate": "cli.hub:migrate",
    },
}
_COMMANDS = {name: place for section in _SECTIONS.values() for name, place in section.items()}


class _Apiary(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, context: click.Context, name: str) -> Any:
        return (
            pkgutil.resolve_name(f"apiary_hooks.{_COMMANDS[name]}") if name in _COMMANDS else None
        )

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except BrokenPipeError:
            raise  # click ends quietly
        except (ApiaryError, OSError) as error:
            message = str(error) + _IF_UNWRITABLE * isinstance(error, OSError)
            from apiary_hooks.cli import options, output

            if context.meta.get(options.JSON_REQUESTED):
                output.emit({"error": message})
            raise click.ClickException(printable(message)) from error

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                found = (self.get_command(context, name) for name in commands)
                formatter.write_dl([(c.name, c.get_short_help_str(90)) for c in found])


@click.group(
    cls=_Apiary,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="apiary")
def apiary() -> None:
    """Let several coding agents work in one repository without losing each other's work."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows is not UTF-8
    apiary(windows_expand_args=False)  # a glob is a lease of its own


if __name__ == "__main__":
    main()
