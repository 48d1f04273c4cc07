"""The server: lists the tools, runs each call on a thread, and words its failures."""

import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from threading import Event
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from apiary_hooks import __version__
from apiary_hooks.errors import ApiaryError, HubError, StoreError
from apiary_hooks.hub import links
from apiary_hooks.importers import msa_tools
from apiary_hooks.mcp.identity import Connection, ToolRequest
from apiary_hooks.mcp.token_identity import TokenConnection
from apiary_hooks.mcp.tool import McpTool, ToolCallState, compact_json
from apiary_hooks.text import printable, storable
from apiary_hooks.verbs import overview
from apiary_hooks.verbs.context import Result
from apiary_hooks.workspace import faults

INSTRUCTIONS = (
    "apiary coordinates the coding agents that share this repository. Where it suggests a shell "
    "command such as `apiary commit`, the tool of that name does the same, also from a sandbox."
)

_CARRY_ON = "Nothing was stored. Carry on with your work without apiary, and tell the person."


def build(
    offered: Mapping[str, McpTool],
    prefix: str,
    running: list[ToolCallState],
    connect: Callable[[Any], Connection | TokenConnection],
) -> Server[Any]:
    """`connect` is given the HTTP request, if a call came by one."""
    offered = {prefix + name: tool for name, tool in offered.items()}

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_listed(name, x) for name, x in offered.items()])

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        request = ToolRequest(params.name, params.arguments or {}, dict(context.meta or {}))

        def report_progress(done: int, total: int) -> None:
            anyio.from_thread.run(context.session.report_progress, done, total)

        if not (tool := offered.get(params.name)):
            unknown = f"There is no tool {params.name!r:.60}. List the tools again."
            raise MCPError(types.INVALID_PARAMS, unknown)
        call = ToolCallState(connect(context.request), request, Event(), report_progress)
        running.append(call)
        try:
            text, failed = await anyio.to_thread.run_sync(
                _answer, tool, call, abandon_on_cancel=True
            )
        finally:
            running.remove(call)
            call.abandoned.set()  # or a claim that waits would outlive the client
        if failed and prefix == msa_tools.PREFIX:
            raise MCPError(types.INVALID_PARAMS, text)
        block = types.TextContent(type="text", text=storable(text))
        return types.CallToolResult(content=[block], is_error=failed, _meta={"mode": call.mode})

    return Server(
        "apiary",
        version=__version__,
        instructions=INSTRUCTIONS if offered else None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def run_on_stdio(offered: Mapping[str, McpTool], prefix: str) -> None:
    running: list[ToolCallState] = []
    connection = Connection()
    server = build(offered, prefix, running, lambda _: connection)

    async def relay(reading: Any, onward: Any) -> None:
        """At the end of input the SDK fails what is running, even a write that then succeeds."""
        async with onward:
            async for message in reading:
                await onward.send(message)
            await anyio.wait_all_tasks_blocked()
            while running:
                for call in running:
                    call.abandoned.set()
                await anyio.sleep(0.02)
            await anyio.wait_all_tasks_blocked()

    async def serve() -> None:
        onward, relayed = anyio.create_memory_object_stream[Any]()
        async with stdio_server() as (reading, writing), anyio.create_task_group() as group:
            group.start_soon(relay, reading, onward)
            await server.run(relayed, writing, server.create_initialization_options())

    anyio.run(serve)


def _listed(name: str, tool: McpTool) -> types.Tool:
    listed = types.Tool(name=name, description=tool.description, input_schema=tool.schema)
    if tool.is_read_only:
        listed.annotations = types.ToolAnnotations(read_only_hint=True)
    return listed


def _answer(tool: McpTool, call: ToolCallState) -> tuple[str, bool]:
    """The text of the result, and whether it is a failure."""
    try:
        result = tool.answer(call, call.connection.own_arguments(call.request))
    except Exception as error:  # noqa: BLE001
        message = printable(_explained(error))
        failure = {"ok": False, "error": message, "mode": call.mode}
        return compact_json(failure) if tool.has_ok_field else message, True
    notes = list(filter(None, [*dict.fromkeys(call.warnings), _news_for_the_unhooked(call)]))
    if not isinstance(result, dict):
        found = result.text if isinstance(result, Result) else result
        text = found if isinstance(found, str) else compact_json(found)
        return printable("\n".join([text, *notes])), False
    result |= {"note": " ".join(notes)} if notes else {}
    result |= {"mode": call.mode} if tool.has_ok_field or links.is_in_question() else {}
    return compact_json({"ok": True} | result if tool.has_ok_field else result), False


def _explained(error: Exception) -> str:
    if isinstance(error, StoreError) and not isinstance(error, HubError):
        return f"apiary's store is unavailable. {_CARRY_ON} {error}"
    if isinstance(error, ApiaryError):
        return str(error)

    message = f"Unexpected {type(error).__name__}: {error}."
    faults.record(faults.describe("mcp", "", message, traceback.format_exc()))
    return f"{message} Take it that nothing was done. Carry on, and tell the person."


def _news_for_the_unhooked(call: ToolCallState) -> str:
    """Without hooks, a tool's result is the only way in which mentions and notices arrive."""
    if call.is_unhooked:
        with (
            suppress(ApiaryError),
            call.connection.open_context(call.request, lambda _: None, None) as ctx,
        ):
            return overview.urgent_news(ctx)
    return ""
