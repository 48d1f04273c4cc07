"""Tools for identity and leases."""

from typing import Annotated

from pydantic import Field

from apiary_hooks import names
from apiary_hooks.errors import InputError, RefusedError
from apiary_hooks.hosts import session_files
from apiary_hooks.hosts.session_files import SessionFile
from apiary_hooks.mcp.tool import ToolSession, refuse_with, tool
from apiary_hooks.team import leases
from apiary_hooks.verbs import leases as files
from apiary_hooks.verbs import overview, tasks

MAX_WAIT = 50  # hosts give up on a call after about a minute

Paths = Annotated[list[str], Field(min_length=1)]


@tool(read_only=True)
def whoami(call: ToolSession) -> str:
    """Your name among the agents in this repository."""
    who = call.connection.identify(call.request)
    return f"You are {who.name if isinstance(who, SessionFile) else who}."


@tool()
def register(call: ToolSession, preferred_name: str = "") -> str:
    """Join this repository's agents, or choose your name."""
    name = call.preferred_name = names.for_an_agent(preferred_name) if preferred_name else None
    with call.ctx() as ctx:
        agent = overview.myself(ctx)
        if name and name != agent.name:
            if source := call.connection.named_by:
                raise RefusedError(f"{source} names you {agent.name}. Go on under that name.")
            agent = overview.rename(ctx, name)
    if (
        session_file := session_files.read(agent.host, agent.session)
    ) and session_file.name != agent.name:
        session_file.name = agent.name
        session_files.write(session_file)
    if not agent.hooked_at:
        call.warnings.append(
            "No hook runs for you: claim files before you edit them, and release them after. In "
            f"your shell, put APIARY_AGENT={agent.name} before apiary commands."
        )
    return _briefing(call)


@tool(read_only=True)
def context(call: ToolSession) -> str:
    """Briefing: other agents, their files, plan, tasks, messages."""
    return _briefing(call)


@tool()
def claim_files(
    call: ToolSession,
    paths: Paths,
    ttl_sec: Annotated[int, Field(ge=1, le=leases.MAX_TTL)] | None = None,
    wait_sec: Annotated[int, Field(ge=0, le=MAX_WAIT)] = 0,
    task_id: str = "",
) -> str:
    """Lease files, folders or globs to edit, all or none, for this turn, ttl_sec or a task."""
    with call.ctx() as ctx:
        if task_id:
            refuse_with("task_id", wait_sec=wait_sec)
            return tasks.add_paths(ctx, task_id, paths, ttl_sec).text
        return files.claim(ctx, paths, ttl_sec, wait_sec, call.abandoned).text


@tool()
def release_files(call: ToolSession, paths: list[str] | None = None, all: bool = False) -> str:
    """Give up your file leases."""
    if bool(paths) == all:
        raise InputError("Nothing was released. Give paths, or all=true, and not both.")
    with call.ctx() as ctx:
        return files.release(ctx, paths or []).text


@tool(read_only=True)
def check_files(call: ToolSession, paths: Paths) -> str:
    """See if another agent holds these paths."""
    with call.ctx() as ctx:
        return files.check(ctx, paths).text


def _briefing(call: ToolSession) -> str:
    with call.ctx() as ctx:
        return overview.context(ctx, None, delivers=call.is_unhooked).text
