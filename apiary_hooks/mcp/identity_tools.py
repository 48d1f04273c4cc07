"""The tools that tell an agent who it is, and what is going on."""

from apiary_hooks import names
from apiary_hooks.errors import RefusedError
from apiary_hooks.hosts import session_files
from apiary_hooks.hosts.session_files import SessionFile
from apiary_hooks.mcp.tool import ToolCallState
from apiary_hooks.verbs import overview


def whoami(call: ToolCallState) -> str:
    """Your name among the agents in this repository."""
    who = call.connection.identify(call.request)
    return f"You are {who.name if isinstance(who, SessionFile) else who}."


def register(call: ToolCallState, preferred_name: str = "") -> str:
    """Join this repository's agents, or choose your name."""
    name = call.preferred_name = names.for_an_agent(preferred_name) if preferred_name else None
    with call.context() as ctx:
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


def context(call: ToolCallState) -> str:
    """Briefing: other agents, their files, plan, tasks, messages."""
    return _briefing(call)


def _briefing(call: ToolCallState) -> str:
    with call.context() as ctx:
        return overview.context(ctx, delivers=call.is_unhooked).text
