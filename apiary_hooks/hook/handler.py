"""Takes one event from its payload to its answer: observe, decide, render."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from apiary_hooks import home
from apiary_hooks.db.store import Store
from apiary_hooks.errors import ApiaryError, InputError, StoreError
from apiary_hooks.guard import verdict
from apiary_hooks.hook import events, main_branch, memory_cues, observe
from apiary_hooks.hook.after_tool import AfterTool
from apiary_hooks.hook.before_tool import BeforeTool
from apiary_hooks.hook.reply import Reply
from apiary_hooks.hook.tool_call import ToolCall
from apiary_hooks.hosts import catalog, config_files, session_files
from apiary_hooks.hosts.model import Dialect
from apiary_hooks.hosts.session_files import SessionFile
from apiary_hooks.hosts.shapes import lookup_text
from apiary_hooks.hub import links
from apiary_hooks.hub.links import Link
from apiary_hooks.journal import calls, head_moves, recording
from apiary_hooks.session import call_markers, clock, housekeeping, identity, lifecycle, liveness
from apiary_hooks.session.report import HookResult, LivenessNeeded, LookNeeded, RecallNeeded, Report
from apiary_hooks.workspace import checkout, git_files
from apiary_hooks.workspace.checkout import Checkout

USAGE = "Usage: apiary-hook DIALECT [EVENT] [--home FOLDER], with the payload on standard input."
STORE_TIMEOUT = 2.2

_TO_DECIDE = 1.2  # seconds that looking at files leaves for the rest
_BETWEEN_TURNS = ("start", "prompt", "turn_end", "end")


def open_store() -> Store:
    return Store(timeout=STORE_TIMEOUT, durable=False)


def handle(
    reply: Reply, words: list[str], raw: bytes, parent: int, opening: Callable[[], Store]
) -> Store | None:
    """Returns the store, still open. `words` are the hook's arguments, and `parent` started it."""
    reply.entry, event_name = _read_arguments(words)
    _make_home()
    entry = reply.dialect = catalog.load(reply.entry)
    if "--plugin" in words and config_files.has_own_hooks(entry):
        return None  # that of `apiary install` does the work, so nothing is done twice
    return _handle(
        reply, entry, event_name, events.parse(raw), parent, opening, "--plugin" in words
    )


def _read_arguments(words: list[str]) -> tuple[str, str | None]:
    arguments = [word for word in words if word not in ("--plugin", "--resident")]
    if arguments[-2:-1] == ["--home"]:  # for hosts that are started without the variable
        os.environ["APIARY_HOME"] = os.environ.get("APIARY_HOME") or arguments[-1]
        arguments = arguments[:-2]
    if not 1 <= len(arguments) <= 2 or any(word.startswith("-") for word in arguments):
        raise InputError(f"Unknown flag or arguments {' '.join(arguments)!r:.80}. {USAGE}")
    return arguments[0], arguments[1] if arguments[1:] else None


def _handle(
    reply: Reply,
    entry: Dialect,
    event_name: str | None,
    payload: dict[str, Any],
    parent: int,
    opening: Callable[[], Store],
    by_plugin: bool,
) -> Store:
    dialect = reply.dialect = events.real_host(entry, payload)
    event = reply.event = events.classify(dialect, event_name, payload)
    if event.own_tool and not dialect.mcp.session:
        observe.announce_call(dialect, event)

    session_file = session_files.read(dialect.name, event.session)
    fired = f"{entry.name} plugin" if by_plugin else entry.name
    report, call, problems = observe.observe(dialect, fired, event, session_file, parent)
    link, began_in = _hub_of(report, session_file, problems)
    store = _opened(opening, call, report, reply)
    problems += clock.check(store)
    _carry_over(store, report)
    if report.moment in ("start", "prompt"):
        problems += config_files.outdated(entry, report.checkout)
    if call:
        call.observe(store, report, reply.deadline - _TO_DECIDE)
        is_destructive = isinstance(call, BeforeTool) and call.destroying
        reply.fallback = reply.fallback if is_destructive else None
    elif report.moment in _BETWEEN_TURNS:
        problems += _look_between_turns(store, report, reply.deadline - _TO_DECIDE)
    head = _follow_head(store, report, call, session_file, reply.deadline - _TO_DECIDE)
    main = main_branch.follow(store, report, session_file)
    prompt = lookup_text(payload, dialect.payload.prompt)
    programs = call.programs if isinstance(call, BeforeTool) else []
    with _as_a_nicety(reply):
        memory_cues.note(store, report, dialect, prompt, programs)
    for problem in dict.fromkeys(problems + (report.work.problems if report.work else [])):
        reply.report_fault(problem)

    with _forgotten_if_it_will_not_run(call, reply):
        if reply.earlier_failure:  # looking twice changes nothing, but deciding twice might
            raise StoreError(reply.earlier_failure)
        if link:
            from apiary_hooks.hook.relaying import Relay

            relay = Relay(store, link, began_in, report, reply)
            decision = relay.decide(lambda rest: _decide_and_answer(store, rest, reply))
        else:
            decision = _decide_and_answer(store, report, reply)
    if isinstance(call, BeforeTool):
        call.settle(is_denied=bool(decision.denial), host_process=report.process)
    if decision.agent:
        observe.renew_session_file(
            event, report, decision.agent, session_file, link.url if link else "", head, main
        )
    _tidy(store, report, decision)
    return store


@contextmanager
def _forgotten_if_it_will_not_run(call: ToolCall | None, reply: Reply) -> Iterator[None]:
    """Or what the person does next would be taken for the call's work."""
    try:
        yield
    except (ApiaryError, BrokenPipeError) as error:
        will_not_run = reply.denies_if_it_fails or isinstance(error, BrokenPipeError)
        if isinstance(call, BeforeTool) and will_not_run:
            call.cancel()
        raise


def _carry_over(store: Store, report: Report) -> None:
    if report.cleared:
        with store.write() as tx:
            identity.carry_over(tx, report)
        session_files.remove(report.host, report.cleared)


def _opened(
    opening: Callable[[], Store], call: ToolCall | None, report: Report, reply: Reply
) -> Store:
    """From here on, a discarding command is stopped if the hook fails."""
    if not isinstance(call, BeforeTool):
        return opening()
    reply.fallback = _if_unchecked(report) if call.may_discard_unread else None
    reply.fallback = _if_unchecked(report) if call.read_command() else None
    try:
        return opening()
    except StoreError:
        if reply.fallback:  # git alone may show that nothing is at stake
            call.observe(None, report, reply.deadline - _TO_DECIDE)
        if not any(threat.doubt or threat.unkept for threat in call.destroying):
            reply.fallback = None
        raise


def _if_unchecked(report: Report) -> HookResult:
    return HookResult(**vars(verdict.if_unchecked(report)))


def _follow_head(
    store: Store,
    report: Report,
    call: ToolCall | None,
    session_file: SessionFile | None,
    deadline: float,
) -> str:
    """Returns the commit that is checked out, once the agent is due to hear of any move to it."""
    here = report.checkout
    head = git_files.head(here.root) if here.is_git else ""
    if (
        not (session_file and here.is_git)
        or session_file.last_root != here.root
        or report.moment == "end"
    ):
        return head
    if (session_file.branch, session_file.head) != (here.branch, head) and not (
        isinstance(call, AfterTool) and call.may_have_moved_head
    ):
        try:
            head_moves.tell(store, here, session_file, head, deadline)
        except (ApiaryError, OSError):
            return session_file.head  # so that the next hook tries again
    return head


def _look_between_turns(store: Store, report: Report, deadline: float) -> list[str]:
    """Settle the calls that never reported back, and record what the person has done meanwhile."""
    pending = calls.of_session(report.host, report.session)
    is_due = report.moment != "end" and report.level != "off"  # hosts give an end little time
    if not (pending or is_due):
        return []

    try:
        # Hosts say nothing when the person refuses a call or interrupts it.
        was_cut_short = report.moment != "turn_end" or report.interrupts
        recording.between_turns(
            store, pending, report.checkout, deadline, was_cut_short=was_cut_short
        )
    except (ApiaryError, OSError) as error:
        return [f"A tool call was not fully recorded ({error})."]
    if is_due:
        recording.quick_look(store, report.checkout, deadline)
    return []


def _tidy(store: Store, report: Report, decision: HookResult) -> None:
    for agent in decision.ended or ():
        session_files.remove(agent.host, agent.session)
        call_markers.withdraw_all(agent.host, agent.session)
        calls.abandon(agent.host, agent.session)
    if report.moment == "turn_end":
        call_markers.withdraw_all(report.host, report.session)
    if "release" in report.actions:
        housekeeping.tidy_if_due(store)


def _hub_of(
    report: Report, session_file: SessionFile | None, problems: list[str]
) -> tuple[Link | None, Checkout]:
    """A session stays with the project in which it began, and so with that one's hub."""
    if not links.are_possible():
        return None, report.checkout
    has_left = (
        session_file and report.moment != "start" and session_file.root != report.checkout.root
    )
    is_there = session_file and has_left and os.path.isdir(session_file.root)
    began_in = checkout.around(session_file.root) if session_file and is_there else report.checkout
    if not (link := links.find(began_in)):
        problems += links.left_behind(began_in)
    return link, began_in


def _make_home() -> None:
    """At once, so that a crowd of first hooks can share one parsed dialect."""
    try:
        home.make_folder(home.path())
    except OSError:
        return  # opening the store will say why


def _decide_and_answer(store: Store, report: Report, reply: Reply) -> HookResult:
    while True:
        try:
            with store.write() as tx:
                reply.promise(decision := lifecycle.respond(tx, report))
        except LivenessNeeded as needed:
            liveness.end_absent_agents(store)
            if isinstance(needed, LookNeeded):
                liveness.check_overwritten(store, report, reply.deadline - _TO_DECIDE)
            report.liveness_checked = True
        except RecallNeeded as need:
            report.relevant_memories = []
            with _as_a_nicety(reply):
                report.relevant_memories = _relevant(store, report, need)
        else:
            reply.send(decision)
            return decision


@contextmanager
def _as_a_nicety(reply: Reply) -> Iterator[None]:
    """Whatever stops the choosing of memories, pinned and recent ones still come."""
    try:
        yield
    except Exception as error:  # noqa: BLE001
        reply.report_fault(f"Memories were recalled without ranking: {error}")


def _relevant(store: Store, report: Report, need: RecallNeeded) -> list[str]:
    from apiary_hooks.session import auto_recall  # the search engine, which few events need

    if need.memory_ids is None:
        return auto_recall.for_a_start(store, report.checkout, need.agent_id)
    auto_recall.check_freshness(store, report.checkout, need.memory_ids)
    return []
