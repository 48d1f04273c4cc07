"""Commands and flags, MCP schemas and routes. Installed entries are pinned in tests/install."""

import json
import re

import click

from apiary_hooks.__main__ import apiary
from tests.surface.snapshot import compare


def described(command, parent):
    context = click.Context(command, parent, command.name)
    name = context.command_path
    yield name
    arguments = [x for x in command.params if isinstance(x, click.Argument)]
    for at, argument in enumerate(arguments, 1):
        many, needed = argument.nargs == -1, argument.required
        yield f"{name} argument {at}{' repeats' * many}{' required' * needed}"
    for option in (x for x in command.params if isinstance(x, click.Option)):
        for flag in (*option.opts, *option.secondary_opts):
            yield f"{name} {flag}{' VALUE' * (not option.is_flag)}{' required' * option.required}"
            yield from [f"{name} {flag} repeats"] * option.multiple
            yield from (f"{name} {flag} {x}" for x in getattr(option.type, "choices", ()))
    for child in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from described(command.get_command(context, child), context)


def test_commands_and_flags(request):
    compare(request, "commands", described(apiary, None))


def test_mcp_schemas(request, world):
    lines = []
    for sets in (None, "coordination", "board", "memory", "library"):
        tools = world.mcp(*(["--tools", sets] if sets else [])).ask("tools/list")["tools"]
        lines += (f"{tool['name']} in {sets or 'the default set'}" for tool in tools)
        for tool in tools:
            name, schema = tool["name"], tool["inputSchema"]
            lines += [f"{name} is read-only"] * tool.get("annotations", {}).get("readOnlyHint", 0)
            lines += (f"{name} requires {x}" for x in schema.get("required", ()))
            for argument, kind in schema["properties"].items():
                lines.append(f"{name} takes {argument} {json.dumps(kind, sort_keys=True)}")
    compare(request, "tools", lines)


def test_routes(request, server):
    description = server.agent.get("/api/openapi.json")

    def resolved(schema):
        name = schema.get("$ref", "").rpartition("/")[2]
        return description["components"]["schemas"][name] if name else schema

    lines = []
    for path, methods in description["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {re.sub('{.*?}', 'ID', path)}"
            lines += [route, f"{route} is {operation['operationId']}"]
            lines += (f"{route} gives {x}" for x in operation["responses"] if x.startswith("2"))
            given = (x for x in operation.get("parameters", ()) if x["in"] != "path")
            lines += (f"{route} {x['in']} {x['name']}" for x in given)
            content = operation.get("requestBody", {}).get("content", {})
            schema = content.get("application/json", {}).get("schema", {})
            body = resolved(next(iter(schema.get("anyOf", [schema]))))
            lines += (f"{route} body {x}" for x in body.get("properties", ()))
            lines += (f"{route} requires {x}" for x in body.get("required", ()))
    compare(request, "routes", lines)
