"""Every tool, by set. A verb becomes one by a line here."""

from collections.abc import Sequence

from apiary_hooks.importers import apiary_memory_tools, msa_tools
from apiary_hooks.mcp import dashboard_tool, identity_tools, merged_tools
from apiary_hooks.mcp.tool import McpTool
from apiary_hooks.verbs import changes, commits, leases, tasks

_COORDINATION = {
    "whoami": McpTool(identity_tools.whoami, is_read_only=True, first_argument="call"),
    "register": McpTool(identity_tools.register, first_argument="call"),
    "context": McpTool(identity_tools.context, is_read_only=True, first_argument="call"),
    "claim_files": McpTool(merged_tools.claim_files),
    "release_files": McpTool(leases.release, only=["paths", "all"]),
    "check_files": McpTool(leases.check, is_read_only=True),
    "task_list": McpTool(merged_tools.task_list, is_read_only=True),
    "task_claim": McpTool(
        tasks.claim,
        only=["task"],
        renamed={"task": "id"},
        summary="Take a task and lease its paths. No id: the next ready one.",
    ),
    "task": McpTool(merged_tools.task, renamed={"body": "body_md", "plan": "plan_id"}),
    "plan": McpTool(merged_tools.plan),
    "decisions": McpTool(merged_tools.decisions),
    "changes": McpTool(merged_tools.list_changes, is_read_only=True),
    "adopt": McpTool(changes.adopt),
    "restore": McpTool(merged_tools.restore),
    "commit": McpTool(
        commits.commit,
        only=["message", "paths", "inferred"],
        summary="Git-commit only your own changes.",
    ),
}


def _of_apiary_memory(*names: str) -> dict[str, McpTool]:
    return {
        name: McpTool(
            getattr(apiary_memory_tools, name),
            is_read_only=name in apiary_memory_tools.READ_ONLY,
            first_argument="light context" if name in ("recall", "get_context") else "context",
            has_ok_field=True,
        )
        for name in names
    }


BY_SET = {
    "coordination": _COORDINATION,
    "board": _of_apiary_memory("say", "board"),
    "memory": _of_apiary_memory("recall", "propose", "get_context", "manage"),
    "library": {
        name: McpTool(run, name in msa_tools.READ_ONLY, first_argument="light context")
        for name, run in msa_tools.TOOLS.items()
    },
    "dashboard": {"open_dashboard": McpTool(dashboard_tool.open_dashboard)},
}


def offered(sets: Sequence[str]) -> dict[str, McpTool]:
    """With none named: those for a coding agent, and of the library what is needed to read it."""
    if sets:
        return {name: tool for each in sets for name, tool in BY_SET[each].items()}
    reading = {name: BY_SET["library"][name] for name in ("search", "fetch_doc")}
    return offered(["coordination", "board", "memory"]) | reading
