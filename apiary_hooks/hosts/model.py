"""A dialect: one host's events, tools, payload fields, answers and config files."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from apiary_hooks.workspace.processes import Process

# Whatever its moment, the first event seen from a session also registers and injects.
ACTIONS: dict[str, tuple[str, ...]] = {
    "start": ("register", "inject"),
    "prompt": ("inject",),
    "compact": ("inject",),
    "before_tool": ("block",),
    "after_tool": ("nag",),
    "tool_failed": ("nag",),
    "asking": ("register",),  # the host asks the person for permission
    "heartbeat": ("register",),
    "turn_end": ("release",),
    "end": ("release",),
}


class Fields(NamedTuple):
    """Where a payload keeps each fact: dotted paths, of which the first that is present counts."""

    session: Sequence[str]
    event: Sequence[str] = ()
    source: Sequence[str] = ()
    subagent: Sequence[str] = ()
    running_subagents: Sequence[str] = ()
    parent: Sequence[str] = ()
    cwd: Sequence[str] = ()
    tool: Sequence[str] = ()
    arguments: Sequence[str] = ()
    prompt: Sequence[str] = ()
    call: Sequence[str] = ()
    continued: Sequence[str] = ()


class EventRow(NamedTuple):
    name: str
    moment: str
    when: dict[str, str] | None = None
    context: str = "dropped"  # or delivered, or unsure
    tells_person: bool = True
    extends: bool = False
    interrupts: bool = False  # the person has cut the turn short
    clears: bool = False  # it begins a conversation in the place of another
    install: bool = True
    matcher: str | None = None
    entry: dict[str, Any] | None = None


class HostTool(NamedTuple):
    does: str  # write, read or shell
    effect: str = "edits"  # of a write: edits, overwrites or removes
    paths: Sequence[str] = ()
    reader: str = "path"
    content: Sequence[str] = ()
    old: Sequence[str] = ()
    new: Sequence[str] = ()
    edits: Sequence[str] = ()
    result_paths: Sequence[str] = ()
    command: Sequence[str] = ()
    workdir: Sequence[str] = ()


class Answers(NamedTuple):
    context: dict[str, Any]
    deny: dict[str, Any]
    ask: dict[str, Any] | None = None
    tell_person: dict[str, Any] | None = None
    extend: dict[str, Any] | None = None
    silent: dict[str, Any] | None = None


class HostProcess(NamedTuple):
    variable: str | None = None
    field: str | None = None
    names: Sequence[str] = ()
    shared: bool = False
    shared_with_argument: str | None = None
    attended_if: str | None = None  # a variable that is 1 when someone is at the prompt
    headless_with: Sequence[str] = ()  # or else the arguments with which nobody is


class Shell(NamedTuple):
    session: str | None = None
    subagent: str | None = None
    markers: Sequence[str] = ()
    in_subagents: str = "own"  # whose session a subagent's shell names: own, parents or unknown


class Mcp(NamedTuple):
    """How the MCP server learns who calls. Fields are in the request: `_meta.x`, `arguments.x`."""

    tool_prefixes: Sequence[str] = ()  # what the host's hooks put before the name of our tool
    session: Sequence[str] = ()
    subagent: Sequence[str] = ()
    call: Sequence[str] = ()


class ServerEntry(NamedTuple):
    user: Sequence[str]
    project: str
    under: str
    entry: dict[str, Any]
    approve_with: dict[str, Any] | None = None  # what to put under `tools.NAME` in the entry
    approve_in: dict[str, str] | None = None  # a `list` in the hooks file, and its names' `prefix`


class Bundle(NamedTuple):
    manifest: str
    marketplace: str | None = None
    servers: str | None = None  # a file of their own; else they are in the manifest


class Transcripts(NamedTuple):
    user: Sequence[str]  # the folder
    files: str  # a glob
    reader: str
    of_session: str | None = None  # a glob, with $session or its first eight characters, $short


class Instructions(NamedTuple):
    """The files of rules that a host reads by itself."""

    project: Sequence[str]  # globs, from the checkout's root
    private: Sequence[str] = ()  # those there that are not for colleagues
    user: Sequence[str] = ()
    notes: Sequence[str] = ()  # the index of its own notes, with $project for the folder's name


class Wake(NamedTuple):
    by: str  # inbox, command or plugin
    socket: str | None = None  # the variables that give an MCP server the inbox
    token: str | None = None
    arguments: Sequence[str] = ()  # of the host's own program, with $session and $text
    own_prompts: Sequence[str] = ()  # how those begin that the host makes up itself


class Launch(NamedTuple):
    """A worker's arguments are `headless`, `checked` or `unchecked`, any `resume`, and the last."""

    program: str
    interactive: Sequence[str]  # with $prompt
    headless: Sequence[str]  # with $turns and $dollars, if it has such limits
    checked: Sequence[str] = ()  # it may edit in its worktree, and is refused what needs asking
    unchecked: Sequence[str] = ()
    resume: Sequence[str] = ()  # with $session
    headless_prompt: Sequence[str] = ("$prompt",)


class StatusFile(NamedTuple):
    """Where a host notes what each of its processes is doing, in PID.json."""

    user: Sequence[str]
    field: str
    idle: str
    working: str


class Install(NamedTuple):
    layout: str
    user: Sequence[str]
    project: str
    commands: Sequence[str] = ()
    project_in_main_worktree: bool = False
    under: str | None = None
    top_level: dict[str, Any] | None = None
    entry: dict[str, Any] | None = None
    matcher: str | None = None
    hides: Sequence[str] = ()
    template: str | None = None
    windows_shell: str = "powershell"
    heredoc_from: Sequence[str] = ()  # the hosts that may append the payload to the entry as one
    off_switch: dict[str, bool] | None = None
    also_reads: Sequence[str] = ()
    approval: str | None = None
    next_step: str | None = None
    status_line: dict[str, Any] | None = None  # top-level settings, with $command


class Dialect:
    def __init__(self, name: str, table: dict[str, Any]) -> None:
        self.name = name
        self.title: str = table["title"]
        self.subagents: str = table.get("subagents", "merged")
        self.keeps_last_answer: bool = table.get("keeps_last_answer", False)
        self.borrowed_by: dict[str, str] = table.get("borrowed_by", {})
        self.payload = Fields(**table["payload"])
        self.events = [EventRow(**row) for row in table["events"]]
        self.tools = {tool: HostTool(**row) for tool, row in table["tools"].items()}
        self.answers = Answers(**table["answers"])
        self.process = HostProcess(**table.get("process", {}))
        self.shell = Shell(**table.get("shell", {}))
        self.mcp = Mcp(**table.get("mcp", {}))
        self.server = ServerEntry(**table["server"]) if "server" in table else None
        self.bundle = Bundle(**table["bundle"]) if "bundle" in table else None
        self.transcripts = Transcripts(**table["transcripts"]) if "transcripts" in table else None
        rules = table.get("instructions")
        self.instructions = Instructions(**rules) if rules else None
        self.wake = Wake(**table["wake"]) if "wake" in table else None
        self.launch = Launch(**table["launch"]) if "launch" in table else None
        self.status_file = StatusFile(**table["status_file"]) if "status_file" in table else None
        self.install = Install(**table["install"]) if "install" in table else None

    @property
    def markers(self) -> list[str]:
        """The variables that show a shell to be this host's."""
        return [*filter(None, [self.shell.session]), *self.shell.markers]

    def shell_session(self) -> str | None:
        """The session that this host's variables name in the current environment."""
        session = os.environ.get(self.shell.session or "")
        subagent = os.environ.get(self.shell.subagent or "")
        return session_key(session, subagent) if session else None

    def payload_for(self, event: str, session: str, cwd: str) -> dict[str, Any]:
        """The least that this host would send."""
        payload: dict[str, Any] = {}
        fields = self.payload
        for paths, value in ((fields.session, session), (fields.event, event), (fields.cwd, cwd)):
            for path in paths[:1]:
                *parents, key = path.split(".")
                holder = payload
                for parent in parents:
                    holder = holder.setdefault(parent, {})
                holder[key] = value
        return payload

    def runs_as(self, process: Process) -> bool:
        return process.program.partition(".")[0] in self.process.names


def session_key(session: str, subagent: str | None) -> str:
    return f"{session}/{subagent}" if subagent and subagent != session else session
