"""`apiary`: the commands, and the one place where their errors are shown."""

import io
import pkgutil
import sys
from typing import Any

import click

from apiary_hooks import __version__, utf8
from apiary_hooks.errors import ApiaryError, UsageError
from apiary_hooks.text import printable

_IF_UNWRITABLE = (
    ". Check the path's permissions and the disk. In a sandbox, use apiary's MCP tool of that "
    "name if there is one, or ask to run this command outside it."
)

# A command's module is loaded when it is run, so that none waits for the imports of all.
# A line names a command, or a verb to make one of.
_SECTIONS = {
    "Every day": {
        "status": "cli.status:status",
        "catchup": "cli.catchup:catchup",
        "jump": "cli.panes:jump",
        "review": "cli.review:review",
        "changes": "cli.changes:list_changes",
        "undo": "cli.recovery:undo",
        "commit": "cli.changes:commit",
        "restore": "cli.recovery:restore",
        "say": "cli.board:say",
        "dashboard": "cli.dashboard:dashboard",
    },
    "Set up": {
        "install": "cli.installing:install",
        "uninstall": "cli.installing:uninstall",
        "doctor": "cli.setup:doctor",
        "demo": "launch.demo.command:demo",
        "config": "cli.config:config",
        "teach": "cli.setup:teach",
        "import": "cli.importing:import_data",
        "backup": "cli.backup:backup",
        "completion": "cli.setup:completion",
    },
    "See what is going on": {
        "agents": "cli.overview:list_agents",
        "statusline": "cli.panes:statusline",
        "whoami": "cli.overview:whoami",
        "context": "verbs.overview:context",
        "log": "cli.overview:show_log",
    },
    "Files and messages": {
        "claim": "cli.leases:claim",
        "check": "cli.leases:check",
        "release": "cli.leases:release",
        "board": "cli.board:read_board",
        "resolve": "verbs.board:resolve",
    },
    "Tasks": {"task": "cli.tasks:task", "plan": "cli.plans:plan", "decision": "cli.plans:decision"},
    "Worktrees": {"start": "cli.worktrees:start", "land": "cli.worktrees:land"},
    "Knowledge": {
        "memory": "cli.memory:memory",
        "vault": "cli.vault:vault",
        "library": "cli.library:library",
    },
    "Uncommitted work": {
        "blame": "cli.changes:blame",
        "adopt": "cli.changes:adopt",
        "conflicts": "cli.changes:conflicts",
    },
    "Servers": {
        "serve": "launch.server:serve",
        "daemon": "cli.daemon:daemon",
        "service": "cli.service:service",
        "token": "cli.tokens:token",
        "notify": "cli.notify:notify",
        "mcp": "launch.mcp:serve",
    },
    "Several machines": {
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
        if name not in _COMMANDS:
            return None
        found = pkgutil.resolve_name(f"apiary_hooks.{_COMMANDS[name]}")
        if isinstance(found, click.Command):
            return found

        from apiary_hooks.cli import from_verb

        return from_verb.command(name, found)

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except BrokenPipeError:
            raise  # click ends quietly
        except UsageError as error:
            raise click.UsageError(str(error)) from error
        except (ApiaryError, OSError) as error:
            message = str(error) + (_IF_UNWRITABLE if isinstance(error, OSError) else "")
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
    """Let several coding agents work in one repository without losing each other's work.

    To begin, run `apiary install`. `apiary COMMAND --help` explains a command.
    """


def main() -> None:
    utf8.ensure()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows is not UTF-8
    apiary(windows_expand_args=False)  # a glob is a lease of its own


if __name__ == "__main__":
    main()
