"""Reference pages and plugins are generated. To renew them: python -m tests.test_docs"""

import re

import click
import pytest

from apiary_hooks.__main__ import apiary
from apiary_hooks.install import bundles
from apiary_hooks.mcp.tools import BY_SET
from tests.support.world import ROOT

MARK = "<!-- Generated from the code below this line: python -m tests.test_docs -->\n"


def describe(command, parent):
    context = click.Context(command, parent, command.name, help_option_names=[])
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    lines = [f"### `{usage.replace(' [OPTIONS]', '')}`", "", command.help, ""]
    options = [p.get_help_record(context) for p in command.params if is_shown(p)]
    rows = [
        f"- `{flags}`: {' '.join(text.split())}" for flags, text in options if flags != "--json"
    ]
    lines += [*rows, ""] if rows else []
    for child in getattr(command, "commands", {}).values():
        lines += describe(child, context)
    return lines


def is_shown(parameter):
    return isinstance(parameter, click.Option) and not parameter.hidden


def commands():
    root = click.Context(apiary, info_name="apiary")
    found = (apiary.get_command(root, name) for name in apiary.list_commands(root))
    return [line for command in found for line in describe(command, root)]


def argument(name, schema, required):
    kind = " \\| ".join(schema.get("enum", [])) or schema["type"].replace("array", "list")
    default = f" = {schema['default']}" if "default" in schema else ""
    return f"`{name}`{'*' * required} ({kind}{default})"


def tools():
    lines = []
    for title, in_set in BY_SET.items():
        lines += [f"### `{title}`", "", "| Tool | Does | Arguments |", "|---|---|---|"]
        for name, tool in in_set.items():
            needed = tool.schema.get("required", [])
            taken = (argument(k, v, k in needed) for k, v in tool.schema["properties"].items())
            name = f"`{name}` (read-only)" if tool.is_read_only else f"`{name}`"
            lines.append(f"| {name} | {tool.description} | {', '.join(taken)} |")
        lines.append("")
    return lines


def generated():
    pages = {"docs/commands.md": commands(), "docs/tools.md": tools()}
    return bundles.files() | {
        page: (ROOT / page).read_text("utf-8").partition(MARK)[0] + MARK + "\n" + "\n".join(lines)
        for page, lines in pages.items()
    }


def test_generated_files_are_current():
    for path, text in generated().items():
        assert (ROOT / path).read_text("utf-8") == text, f"{path}: run python -m tests.test_docs"


@pytest.mark.parametrize("page", ["README.md", "examples/README.md", "docs/*.md"])
def test_links_between_pages_lead_somewhere(page):
    for file in ROOT.glob(page):
        for target in re.findall(r"\]\((?!http)([^)#]+)", file.read_text("utf-8")):
            assert (file.parent / target).exists(), (file, target)


if __name__ == "__main__":
    for path, text in generated().items():
        (ROOT / path).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / path).write_text(text, "utf-8")
