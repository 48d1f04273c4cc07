"""Finds the process behind a session, and the terminal at which the person sees it."""

import os

from apiary_hooks import names
from apiary_hooks.errors import ApiaryError
from apiary_hooks.guard.arguments import Arguments
from apiary_hooks.hook.events import Event
from apiary_hooks.hosts import session_files
from apiary_hooks.hosts.model import Dialect
from apiary_hooks.hosts.session_files import SessionFile
from apiary_hooks.hosts.shapes import lookup
from apiary_hooks.session.report import Report
from apiary_hooks.workspace import processes, terminals
from apiary_hooks.workspace.processes import Process

_JUST_TYPED = 12  # seconds; the kernel notes a terminal's input only every eight


def describe(
    dialect: Dialect, event: Event, known: SessionFile | None, report: Report, parent: int
) -> list[str]:
    """Add both to the report. Returns any problems."""
    how, process = dialect.process, None
    attended = os.environ.get(how.attended_if or "")
    if known and event.row.moment not in ("start", "prompt"):  # only then can it be another
        report.process, report.process_shared = known.process, known.process_shared
        report.may_ask, report.terminals = known.is_attended, known.terminals
    elif process := _find(dialect, event, parent):
        is_server = how.shared_with_argument in process.argv
        report.process, report.process_shared = process.token, how.shared or is_server
        report.may_ask = attended == "1" if attended else _is_attended(dialect, process)
        report.terminals = [process.token] if report.may_ask else []
        if is_server and not event.parent_session:
            report.terminals = _clients(dialect, event, known)
    report.may_ask = (attended == "1" if attended else report.may_ask) and bool(dialect.answers.ask)
    if known or event.parent_session:
        return []
    report.cleared = _cleared_session(report) if event.row.clears else None
    is_elsewhere = process and report.terminals and report.terminals != [process.token]
    return _read_wish(report, is_elsewhere=bool(is_elsewhere))


def _find(dialect: Dialect, event: Event, parent: int) -> Process | None:
    how = dialect.process
    told = os.environ.get(how.variable or "") or (how.field and lookup(event.payload, [how.field]))
    if str(told).isdecimal():
        return processes.find(int(str(told)))
    return next(filter(dialect.runs_as, processes.ancestors(parent)), None)


def _is_attended(dialect: Dialect, host: Process) -> bool:
    """When in doubt it is not, since a headless Gemini CLI waits for its answer for ever."""
    signs = dialect.process.headless_with
    has_sign = set(signs) & set(host.argv) or Arguments(host.argv).has(" ".join(signs))
    return bool(signs) and not (has_sign or os.environ.get("CI")) and processes.is_at_terminal(host)


def _clients(dialect: Dialect, event: Event, known: SessionFile | None) -> list[str]:
    """A shared server does not say which of its terminals a session is in. Mostly only one fits."""
    if known and len(known.terminals) == 1 and processes.is_alive(known.terminals[0]):
        return known.terminals
    found = terminals.in_folder(
        event.cwd or "", lambda x: dialect.runs_as(x) and _is_attended(dialect, x)
    )
    taken = {x.terminals[0] for x in session_files.read_all() if len(x.terminals) == 1}
    free = found if event.row.clears else [x for x in found if x.token not in taken] or found
    typed = [x for x in free if terminals.seconds_since_input(x.pid) < _JUST_TYPED]
    return [x.token for x in (typed if len(typed) == 1 else free)]


def _cleared_session(report: Report) -> str | None:
    def is_at_the_same_place(other: SessionFile) -> bool:
        if report.process_shared:
            return len(report.terminals) == 1 and other.terminals == report.terminals
        return report.process is not None and other.process == report.process

    own = (x for x in session_files.read_all() if x.host == report.host and not x.parent)
    last = max(filter(is_at_the_same_place, own), key=lambda x: x.prompted_at, default=None)
    return last.session if last else None


def _read_wish(report: Report, *, is_elsewhere: bool) -> list[str]:
    """A shared server's hooks have the variables of the terminal that happened to start it."""
    environment = dict(os.environ)
    if is_elsewhere:
        environment = {} if report.terminals[1:] else terminals.environment(report.terminals[0])
    try:
        report.wish = (
            names.for_an_agent(given) if (given := environment.get("APIARY_NAME")) else None
        )
    except ApiaryError as error:
        return [f"APIARY_NAME is not used: {error}"]
    return []
