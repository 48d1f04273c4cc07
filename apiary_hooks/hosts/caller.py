"""Works out which agent's shell a command runs in, or that it is the person's. It never guesses."""

import os

from apiary_hooks.errors import RefusedError
from apiary_hooks.hosts import catalog, session_files
from apiary_hooks.hosts.model import Dialect
from apiary_hooks.hosts.session_files import SessionFile
from apiary_hooks.workspace import processes
from apiary_hooks.workspace.processes import Process


class UnidentifiedError(RefusedError):
    def __init__(self, reason: str) -> None:
        self.reason = reason
        super().__init__(
            f"Cannot tell which agent this is: {reason}. If your briefing gave you a name, put "
            "APIARY_AGENT=NAME before the command; if it gave none, run `apiary doctor`."
        )


def sessions_in_environment() -> list[list[str]]:
    """[host, session] for each host that has marked this environment with a session."""
    marks = ((dialect.name, dialect.shell_session()) for dialect in catalog.usable())
    return [[host, session] for host, session in marks if session]


def sign_of_an_agent() -> str | None:
    """What shows that this command comes from some agent's shell, if anything does."""
    markers = ["APIARY_AGENT", *(name for dialect in catalog.usable() for name in dialect.markers)]
    if marker := next((name for name in markers if os.environ.get(name)), None):
        return f"{marker} is set"
    above = {process.token for process in processes.ancestors()}
    for session_file in session_files.read_all():
        if session_file.process in above and not session_file.process_shared:
            return f"it runs under {session_file.name}'s host"
    return None


def has_terminal() -> bool:
    return any(os.isatty(descriptor) for descriptor in (0, 1, 2))


def possible_agents() -> list[SessionFile]:
    """Every live agent that this shell may belong to, subagents included."""
    known, marks = session_files.read_all(), sessions_in_environment()
    found = [x for x in known if [x.host, x.session] in marks]
    marked = {x.host for x in found}
    found += _by_ancestry(known, list(processes.ancestors()), marked)
    sessions = {(x.host, x.session) for x in found}
    return found + [x for x in known if (x.host, x.parent) in sessions]


def find_agent() -> SessionFile:
    """The agent whose shell this is. With one host inside another's shell, the inner one."""
    dialects = {dialect.name: dialect for dialect in catalog.usable()}
    known = [x for x in session_files.read_all() if x.host in dialects]
    chain = list(processes.ancestors())
    marks = sessions_in_environment()
    candidates = [x for x in known if [x.host, x.session] in marks]
    candidates += _by_ancestry(known, chain, marked={host for host, _ in marks})

    outer = [mark for x in candidates for mark in x.inherited]
    registered = [[x.host, x.session] for x in candidates]
    for host, session in marks:
        if [host, session] not in registered + outer:
            return _unnamed_subagent_calling(dialects[host], known, chain)
    inner = [x for x in candidates if [x.host, x.session] not in outer]
    if len(inner) != 1:
        names = " or ".join(x.name for x in inner)
        raise UnidentifiedError(f"it could be {names}" if inner else "no session matches")

    _refuse_if_under_another_host(inner[0], chain, dialects)
    if dialects[inner[0].host].shell.in_subagents == "parents":
        return _family_member_calling(inner[0], known)
    return inner[0]


def _by_ancestry(
    known: list[SessionFile], chain: list[Process], marked: set[str]
) -> list[SessionFile]:
    """The sessions of the nearest host process, unless that host names its session itself."""
    for process in chain:
        if hosted := [x for x in known if x.process == process.token]:
            return [x for x in hosted if not x.parent and x.host not in marked]
    return []


def _refuse_if_under_another_host(
    session_file: SessionFile, chain: list[Process], dialects: dict[str, Dialect]
) -> None:
    """A host without hooks, started from this agent's shell, passes on the agent's variables."""
    tokens = [process.token for process in chain]
    between = chain[: tokens.index(session_file.process)] if session_file.process in tokens else []
    for dialect in dialects.values():
        if dialect.name != session_file.host and any(map(dialect.runs_as, between)):
            raise UnidentifiedError(f"no hook has registered this {dialect.title} session")


def _unnamed_subagent_calling(
    dialect: Dialect, known: list[SessionFile], chain: list[Process]
) -> SessionFile:
    """The shell names a session that no hook knows, as a subagent's does on some hosts."""
    host = next(filter(dialect.runs_as, chain), None)
    if host and dialect.shell.in_subagents == "unknown":
        subagents = [x for x in known if x.process == host.token and x.parent]
        if found := _only_one_calling(subagents):
            return found
    raise UnidentifiedError(f"no hook has registered this {dialect.title} session")


def _family_member_calling(parent: SessionFile, known: list[SessionFile]) -> SessionFile:
    """A subagent's shell looks like its parent's, but the hook saw who was about to call."""
    children = [b for b in known if (b.host, b.parent) == (parent.host, parent.session)]
    if not children:
        return parent
    if found := _only_one_calling([parent, *children]):
        return found
    raise UnidentifiedError(f"{parent.name} and its subagents share this shell")


def _only_one_calling(family: list[SessionFile]) -> SessionFile | None:
    """Any other command that is running might be a script that calls apiary."""
    busy = [x for x in family if x.in_shell]
    return busy[0] if len(busy) == 1 and busy[0].calling else None
