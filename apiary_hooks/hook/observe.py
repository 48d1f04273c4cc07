"""Gathers the facts of this machine that a decision rests on."""

import os
import time

from apiary_hooks import settings
from apiary_hooks.errors import InputError
from apiary_hooks.hook import host_process
from apiary_hooks.hook.after_tool import AfterTool
from apiary_hooks.hook.before_tool import BeforeTool
from apiary_hooks.hook.events import Event
from apiary_hooks.hook.tool_call import ToolCall
from apiary_hooks.hosts import catalog, session_files
from apiary_hooks.hosts.caller import sessions_in_environment
from apiary_hooks.hosts.model import Dialect
from apiary_hooks.hosts.session_files import SessionFile
from apiary_hooks.hosts.shapes import lookup, lookup_text
from apiary_hooks.session import call_markers
from apiary_hooks.session.report import Report
from apiary_hooks.team import waking, wording
from apiary_hooks.team.agents import Agent
from apiary_hooks.text import inline
from apiary_hooks.workspace import checkout, targets, wakers, windows_paths
from apiary_hooks.workspace.checkout import Checkout


def observe(
    dialect: Dialect, entry: str, event: Event, session_file: SessionFile | None, parent: int
) -> tuple[Report, ToolCall | None, list[str]]:
    """The report of an event, any tool call to watch, and problems that did not prevent them."""
    problems: list[str] = []
    cwd = _working_directory(event, session_file, problems)
    here = _checkout(cwd, session_file)
    side = BeforeTool if event.row.moment == "before_tool" else AfterTool
    call = side(dialect.name, event, event.tool, cwd, here) if event.tool else None
    in_force = settings.load(targets.policy_roots(here, call.named if call else []))
    level = in_force.values["enforcement"]
    report = Report(
        host=dialect.name,
        entry=entry,
        session=event.session,
        parent_session=event.parent_session,
        moment=event.row.moment,
        source=inline(lookup_text(event.payload, dialect.payload.source) or "", 20),
        actions=event.actions,
        context=event.row.context,
        kin_unknown=dialect.subagents == "unlinked",
        running_subagents=event.running_subagents,
        may_extend=event.row.extends and not lookup(event.payload, dialect.payload.continued),
        reaches_person=bool(dialect.answers.tell_person),
        touched=call.touched()
        if isinstance(call, AfterTool) and event.row.moment == "after_tool"
        else (),
        keeps_last_answer=dialect.keeps_last_answer,
        checkout=here,
        level=level,
        lease_scope=in_force.values["lease_scope"],
        shared_files=in_force.shared_files,
        interrupts=event.row.interrupts,
        prompted_by=_origin(dialect, event),
    )
    problems += host_process.describe(dialect, event, session_file, report, parent)
    return report, None if level == "off" else call, problems + here.problems + in_force.problems


def renew_session_file(
    event: Event,
    report: Report,
    agent: Agent,
    old: SessionFile | None,
    hub: str,
    head: str,
    main: str,
) -> None:
    """Leave what a command in the agent's shell needs in order to know who it is."""
    if old and report.moment != "start" and old.process == report.process:
        inherited = old.inherited
    else:
        own = [agent.host, agent.session]
        inherited = [mark for mark in sessions_in_environment() if mark != own]
    command = lookup_text(event.arguments, event.tool.command) if event.tool else None
    session_file = session_files.SessionFile(
        name=agent.name,
        host=agent.host,
        session=agent.session,
        parent=event.parent_session,
        project_id=agent.project_id,
        root=old.root if old and report.moment != "start" else report.checkout.root,
        cwd=event.cwd or "",
        process=agent.process,
        process_shared=bool(agent.process_shared),
        inherited=inherited,
        in_shell=report.moment == "before_tool" and command is not None,
        calling=report.moment == "before_tool" and "apiary" in (command or ""),
        hub=hub,
        is_attended=report.may_ask,
        last_root=report.checkout.root,
        branch=report.checkout.branch,
        head=head,
        main=main,
        terminals=list(report.terminals),
        state="asking" if agent.asked_at else "working" if agent.status == "active" else "idle",
    )
    is_prompt, now = report.moment == "prompt", time.time()
    session_file.prompted_at = old.prompted_at if old and not is_prompt else now
    is_as_before = old and old.state == session_file.state and not is_prompt
    session_file.state_since = old.state_since if old and is_as_before else now
    if session_file != old:
        session_files.write(session_file)
    if session_file.is_watched and not is_as_before:
        wakers.start(without=_variables_of_sessions())


def _variables_of_sessions() -> list[str]:
    named = ([*x.markers, x.process.variable, x.process.attended_if] for x in catalog.usable())
    return ["APIARY_NAME", *(name for names in named for name in names if name)]


def _origin(dialect: Dialect, event: Event) -> str:
    """Of a prompt: the person, a wake, or the host."""
    prompt = lookup_text(event.payload, dialect.payload.prompt) or ""
    if event.row.moment != "prompt":
        return ""
    if waking.LINE in prompt:
        return "wake"
    made_up = (wording.EXTENSION, *(dialect.wake.own_prompts if dialect.wake else ()))
    return "host" if prompt.startswith(made_up) else "person"


def announce_call(dialect: Dialect, event: Event) -> None:
    """Tell apiary's MCP server whose call is on its way, where the host will not."""
    call_id = lookup_text(event.payload, dialect.payload.call)
    marker = call_markers.for_call(call_id, event.own_tool or "", event.arguments)
    mark = call_markers.issue if event.row.moment == "before_tool" else call_markers.withdraw
    mark(dialect.name, event.session, marker)


def _working_directory(event: Event, session_file: SessionFile | None, problems: list[str]) -> str:
    try:
        cwd = event.cwd or os.getcwd()
    except FileNotFoundError:
        cwd = ""
    if os.path.isdir(cwd := windows_paths.native(cwd)):
        return cwd
    if (
        "release" in event.actions and session_file
    ):  # a worktree is often removed just before its end
        return session_file.root
    problem = f"The working directory {cwd} was deleted or does not exist. Go to one that does."
    if not (cwd and checkout.holding(os.path.realpath(cwd))):
        raise InputError(problem)
    problems.append(problem)  # its checkout is still there, and still worth protecting
    return cwd


def _checkout(cwd: str, session_file: SessionFile | None) -> Checkout:
    """Outside git, the folder where the session began, wherever the agent has gone since."""
    return checkout.holding(os.path.realpath(cwd)) or checkout.around(
        session_file.root if session_file else cwd
    )
