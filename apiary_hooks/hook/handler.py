"""Takes one event from its payload to its answer: observe, decide, render."""

from __future__ import annotations

import os

from apiary_hooks import clock, home
from apiary_hooks.coordination import lifecycle
from apiary_hooks.coordination.report import CensusNeeded, RecallNeeded
from apiary_hooks.db.store import Store
from apiary_hooks.dialect import catalog
from apiary_hooks.dialect.shapes import lookup_text
from apiary_hooks.errors import StoreError
from apiary_hooks.guard.notes import Drawer
from apiary_hooks.hook import events, lean_imports, observe
from apiary_hooks.hub import links
from apiary_hooks.workspace import badges, checkout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from apiary_hooks.coordination.report import Decision, Report
    from apiary_hooks.dialect.model import Dialect
    from apiary_hooks.guard.notes import Note
    from apiary_hooks.hook.events import Event
    from apiary_hooks.hook.guarding import ToolCall
    from apiary_hooks.hook.reply import Reply
    from apiary_hooks.hook.staying import Staying
    from apiary_hooks.hub.links import Link
    from apiary_hooks.workspace.badges import Badge
    from apiary_hooks.workspace.checkout import Checkout

STORE_PATIENCE = 2.2


def open_store() -> Store:
    return Store(patience=STORE_PATIENCE, durable=False)


def handle(
    reply: Reply,
    event_name: str | None,
    raw: bytes | dict[str, Any],
    opening: Callable[[], Store],
    *,
    by_plugin: bool = False,
    has_resident: bool = False,
    staying: Staying | None = None,
) -> Store:
    """Returns the store, still open. With `has_resident`, tool calls take the other lane."""
    _make_home()
    entry = reply.dialect = catalog.load(reply.entry)
    payload = raw if isinstance(raw, dict) else events.parse(raw)
    dialect = reply.dialect = events.real_host(entry, payload)
    event = reply.event = events.classify(dialect, event_name, payload)
    if event.own_tool and not dialect.mcp.session:
        observe.announce_call(dialect, event)

    if staying and (note := staying.answer_if_routine(dialect.name, event, opening)):
        return _record_routine_edit(reply, dialect, event, note, opening())

    badge = badges.read(dialect.name, event.session)
    fired = f"{entry.name} plugin" if by_plugin else entry.name
    report, call, problems = observe.observe(dialect, fired, event, badge)
    link, began_in = _hub_of(report, badge, problems)
    if staying:
        staying.wait_for_records(call.files if call else None)
    _tell_late_faults(reply, dialect.name, event)
    store = opening()
    problems += clock.check(store)
    _check_resident(report, reply, is_expected=has_resident and dialect is entry)
    if call:
        _watch(call, store, report, staying)
    if report.moment == "prompt" and (prompt := lookup_text(payload, dialect.payload.prompt)):
        report.prompted_memories = _recollect(reply, _prompted, store, report, prompt)
    for problem in dict.fromkeys(problems + (report.work.problems if report.work else [])):
        reply.report_fault(problem)

    if link:
        from apiary_hooks.hook.relaying import Relay

        relay = Relay(store, link, began_in, report, reply)
        decision = relay.decide(lambda rest: _decide_and_answer(store, rest, reply))
    else:
        decision = _decide_and_answer(store, report, reply)
    if call and report.moment == "before_tool":
        # On a hub no edit is routine: only the hub knows what there is to tell.
        _cancel_or_expect(call, event, report, decision, None if link else staying)
    if decision.agent:
        observe.renew_badge(event, report, decision.agent, badge, link.url if link else "")
    _tidy(store, report, decision)
    return store


def _record_routine_edit(
    reply: Reply, dialect: Dialect, event: Event, note: Note, store: Store
) -> Store:
    from apiary_hooks.coordination import routine

    badge = badges.read(dialect.name, event.session)
    # Any problem with the settings or the checkout was told by the hook before the edit.
    report, call, _ = observe.observe(dialect, reply.entry, event, badge)
    try:
        if call:
            call.note = note
            call.observe(store, report)
        with store.write() as tx:
            routine.record(tx, report)
    except StoreError as error:
        told = f"The edit of {', '.join(note.named[:3])} was not recorded, so it is not guarded."
        reply.report_fault(
            f"{told} The agent can take it up with `apiary adopt`. {error}", is_news=True
        )
    for problem in report.work.problems if report.work else ():
        reply.report_fault(problem)
    return store


def _watch(call: ToolCall, store: Store, report: Report, staying: Staying | None) -> None:
    call.observe(store, report, may_put_off=bool(staying))
    if staying and call.is_note_unsaved:
        staying.after_answering(call.save_note, call.files or set())


def _cancel_or_expect(
    call: ToolCall, event: Event, report: Report, decision: Decision, staying: Staying | None
) -> None:
    if decision.denial:
        call.cancel()
    elif staying and call.note and call.files:
        staying.expect_edit(report.host, event, call)


def _tell_late_faults(reply: Reply, host: str, event: Event) -> None:
    if event.row.tells_person:
        reply.for_person += Drawer(host, event.session).take_untold()


def _check_resident(report: Report, reply: Reply, *, is_expected: bool) -> None:
    if not is_expected:
        return

    from apiary_hooks import residents

    problem = residents.check(report.process, report.session, is_shared=report.process_shared)
    is_news = residents.note(report.process, report.session, is_guarded=not problem)
    if problem:
        reply.report_fault(problem, is_news=is_news)


def _tidy(store: Store, report: Report, decision: Decision) -> None:
    for agent in decision.ended or ():
        badges.remove(agent.host, agent.session)
        Drawer(agent.host, agent.session).empty()
    if report.moment == "turn_end":
        Drawer(report.host, report.session).empty()
    if "release" in report.actions:
        from apiary_hooks import housekeeping

        housekeeping.tidy_if_due(store)


def _hub_of(
    report: Report, badge: Badge | None, problems: list[str]
) -> tuple[Link | None, Checkout]:
    """A session stays with the project in which it began, and so with that one's hub."""
    if not links.are_possible():
        return None, report.checkout
    has_left = badge and report.moment != "start" and badge.root != report.checkout.root
    is_there = badge and has_left and os.path.isdir(badge.root)
    began_in = checkout.around(badge.root) if badge and is_there else report.checkout
    if not (link := links.find(began_in)):
        problems += links.left_behind(began_in)
    return link, began_in


def _make_home() -> None:
    """At once, so that a crowd of first hooks can share one parsed dialect."""
    try:
        home.make_folder(home.path())
    except OSError:
        return  # opening the store will say why


def _decide_and_answer(store: Store, report: Report, reply: Reply) -> Decision:
    while True:
        try:
            with store.write() as tx:
                reply.promise(decision := lifecycle.respond(tx, report))
        except CensusNeeded as need:
            from apiary_hooks import survey

            survey.take_census(store)
            survey.review_changes(store, report.checkouts if need.of_changes else [])
            report.census_taken = True
        except RecallNeeded as need:
            report.relevant_memories = _recollect(reply, _relevant, store, report, need)
        else:
            reply.send(decision)
            return decision


def _relevant(store: Store, report: Report, need: RecallNeeded) -> list[str]:
    from apiary_hooks import recollecting

    if need.memory_ids is None:
        return recollecting.for_a_start(store, report.checkout, need.agent_id)
    recollecting.check_freshness(store, report.checkout, need.memory_ids)
    return []


def _prompted(store: Store, report: Report, prompt: str) -> list[str]:
    from apiary_hooks import recollecting

    if not (project_id := recollecting.project_with_memories(store, report.checkout)):
        return []
    lean_imports.tantivy()
    return recollecting.for_a_prompt(store, project_id, prompt)


def _recollect(reply: Reply, find: Callable[..., list[str]], *facts: object) -> list[str]:
    """Ranking is a nicety. Whatever stops it, pinned and recent memories still come."""
    try:
        return find(*facts)
    except Exception as error:  # noqa: BLE001
        reply.report_fault(f"Memories were recalled without ranking: {error}")
        return []
