"""Reference pages and plugins are generated. To renew them: python -m tests.test_docs"""

import re

import click
import pytest

from apiary_hooks.__main__ import apiary
from apiary_hooks.hosts import catalog
from apiary_hooks.mcp.tools import BY_SET
from tests.support import bundles
from tests.support.world import ROOT

MARK = "<!-- Generated from the code below this line: python -m tests.test_docs -->\n"
TABLE = re.compile(r"(<!-- Generated from the dialects: \w+ -->\n)(.*?)<!-- End -->", re.DOTALL)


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


def files_of(entry):
    *moved, usual = entry.user
    variables = [f"`{path.partition('/')[0][1:]}`" for path in moved]
    return f"`{usual}`" + "".join(f", or under {x}" for x in variables) + f" | `{entry.project}`"


def hooks_table():
    yield from ("| `--host` | User file | Project file | Left for you to do |", "|---|---|---|---|")
    for host in catalog.usable():
        step = host.install.next_step or "Nothing."
        yield f"| `{host.name}` | {files_of(host.install)} | {step} |"


def servers_table():
    yield from ("| Host | User file | Project file | Tools are approved in |", "|---|---|---|---|")
    for host in catalog.usable():
        approval = "The entry's `tools`" if host.server.approve_with else "Nowhere"
        if host.server.approve_in:
            approval = f"`{host.server.approve_in['list']}`, beside the hooks"
        yield f"| {host.title} | {files_of(host.server)} | {approval} |"


def generated():
    found = bundles.files()
    for page, lines in {"docs/commands.md": commands(), "docs/tools.md": tools()}.items():
        written = (ROOT / page).read_text("utf-8").partition(MARK)[0]
        found[page] = "\n".join([written + MARK, *lines])
    for page, lines in {"docs/hosts.md": hooks_table(), "docs/mcp.md": servers_table()}.items():
        before, mark, _, after = TABLE.split((ROOT / page).read_text("utf-8"))
        found[page] = "\n".join([before + mark, *lines, f"\n<!-- End -->{after}"])
    return found


def test_generated_files_are_current():
    for path, text in generated().items():
        assert (ROOT / path).read_text("utf-8") == text, f"{path}: run python -m tests.test_docs"


@pytest.mark.parametrize("page", ["*.md", "examples/README.md", "docs/*.md"])
def test_links_between_pages_lead_somewhere(page):
    for file in ROOT.glob(page):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", file.read_text("utf-8")):
            target = file.parent / path if path else file
            assert target.exists(), (file, path)
            assert not anchor or anchor in anchors_in(target), (file, path, anchor)


def anchors_in(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", ["CONTRIBUTING.md", "docs/*.md"])
def test_the_source_files_that_pages_name_exist(page):
    known = [
        x.as_posix()
        for top in ("apiary_hooks", "tests", "benchmarks", "bundle", "clients")
        for x in (ROOT / top).rglob("*.py")
    ]
    for file in ROOT.glob(page):
        for name in re.findall(r"`((?!src/)[\w/]+\.py)`", file.read_text("utf-8")):
            assert any(path.endswith(f"/{name}") for path in known), (file, name)


if __name__ == "__main__":
    for path, text in generated().items():
        (ROOT / path).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / path).write_text(text, "utf-8")
