"""The command reference is generated. To renew it: python -m tests.test_docs"""

import re

import click

from apiary_hooks.__main__ import apiary
from tests.support.world import ROOT

REFERENCE = ROOT / "docs" / "commands.md"
MARK = "<!-- Generated from the code below this line: python -m tests.test_docs -->\n"


def describe(command, parent):
    context = click.Context(command, parent, command.name, help_option_names=[])
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    lines = [f"### `{usage.replace(' [OPTIONS]', '')}`", "", command.help, ""]
    options = [p.get_help_record(context) for p in command.params if isinstance(p, click.Option)]
    rows = [
        f"- `{flags}`: {' '.join(text.split())}" for flags, text in options if flags != "--json"
    ]
    lines += [*rows, ""] if rows else []
    for child in getattr(command, "commands", {}).values():
        lines += describe(child, context)
    return lines


def reference():
    root = click.Context(apiary, info_name="apiary")
    lines = [line for command in apiary.commands.values() for line in describe(command, root)]
    return REFERENCE.read_text("utf-8").partition(MARK)[0] + MARK + "\n" + "\n".join(lines)


def test_the_command_reference_is_current():
    assert REFERENCE.read_text("utf-8") == reference()


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", ROOT / "examples" / "README.md", *ROOT.glob("docs/*.md")):
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page, target)


if __name__ == "__main__":
    REFERENCE.write_text(reference(), "utf-8")
