"""`apiary`: the commands, and the one place where their errors are shown."""

from __future__ import annotations

import io
import sys
from typing import Any

import click

from apiary_hooks import __version__
from apiary_hooks.cli import (
    cards,
    config,
    demo,
    files,
    memory,
    output,
    overview,
    recovery,
    setup,
    work,
)
from apiary_hooks.cli.options import JSON_REQUESTED
from apiary_hooks.errors import ApiaryError
from apiary_hooks.text import printable

_IF_UNWRITABLE = (
    ". Check the path's permissions and the disk. In a sandbox, ask to run this command outside it."
)

_SECTIONS = {
    "Set up": [
        setup.install,
        setup.uninstall,
        setup.doctor,
        demo.demo,
        config.config,
        setup.completion,
    ],
    "Look": [
        overview.status,
        overview.list_agents,
        overview.whoami,
        overview.context,
        overview.show_log,
    ],
    "Coordinate": [
        files.claim,
        files.check,
        files.release,
        cards.say,
        cards.read_board,
        memory.memory,
    ],
    "Guard": [work.changes, work.commit, work.adopt, work.conflicts, recovery.restore],
}


class _Apiary(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except BrokenPipeError:
            raise  # click ends quietly
        except (ApiaryError, OSError) as error:
            message = str(error) + _IF_UNWRITABLE * isinstance(error, OSError)
            if context.meta.get(JSON_REQUESTED):
                output.emit({"error": message})
            raise click.ClickException(printable(message)) from error

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(str(c.name), c.get_short_help_str(90)) for c in commands])


@click.group(
    cls=_Apiary,
    commands=[command for commands in _SECTIONS.values() for command in commands],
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
