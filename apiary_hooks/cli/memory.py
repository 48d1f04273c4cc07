"""Commands for memory."""

from __future__ import annotations

import getpass
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import click

from apiary_hooks.api import views
from apiary_hooks.cli import output
from apiary_hooks.cli.options import json_option, text_or_stdin
from apiary_hooks.cli.shell import require_person, transaction, visiting
from apiary_hooks.coordination.agents import Agent
from apiary_hooks.db.store import Store, Transaction
from apiary_hooks.errors import RefusedError, StoreError
from apiary_hooks.memory import entries
from apiary_hooks.memory.entries import Memory
from apiary_hooks.memory.index import MemoryIndex
from apiary_hooks.text import counted, one_line

_PROPOSE_INSTEAD = "Use `apiary memory propose`, and tell the person that it waits for them."

_ids = click.argument("ids", nargs=-1, required=True)
_pin = click.option("--pin", is_flag=True, help="Put it first in every briefing.")


def _entry_options(command: Callable[..., Any]) -> Callable[..., Any]:
    scope = click.option(
        "--scope",
        type=click.Choice(["project", "user"], case_sensitive=False),
        default="project",
        show_default=True,
        help="This project, or all of the person's projects.",
    )
    title = click.option("--title", help="A short heading.")
    return click.argument("text")(title(scope(json_option(command))))


@click.group()
def memory() -> None:
    """Facts that every session starts with. Agents propose; only the person confirms."""


@memory.command()
@_entry_options
@_pin
def add(text: str, title: str | None, scope: str, pin: bool, as_json: bool) -> None:
    """Remember something, confirmed at once. `-` reads standard input."""
    require_person("add a memory", _PROPOSE_INSTEAD)
    _store(text, title, scope, as_json, then=partial(entries.confirm, pin=pin))


@memory.command()
@_entry_options
def propose(text: str, title: str | None, scope: str, as_json: bool) -> None:
    """Suggest something to remember. No agent is told of it until the person approves."""
    _store(text, title, scope, as_json, then=lambda tx, by, memory: memory)


@memory.command("list")
@click.option(
    "--state",
    type=click.Choice(entries.STATES, case_sensitive=False),
    help="Only this state. Without it: pending, then confirmed.",
)
@json_option
def list_entries(state: str | None, as_json: bool) -> None:
    """List what applies to this project."""
    with transaction() as (visit, tx):
        states = [state] if state else entries.STATES[:2]
        found = [m for each in states for m in entries.in_state(tx, visit.place.project_id, each)]
    if as_json:
        output.emit([views.memory(memory) for memory in found])
    else:
        _table(found, f"Nothing is {state or 'remembered'}. `apiary memory add TEXT` adds a fact.")


@memory.command()
@click.argument("memory_id", metavar="ID")
@json_option
def show(memory_id: str, as_json: bool) -> None:
    """Print one memory in full. The start of an id is enough."""
    with transaction() as (_, tx):
        found = entries.get(tx, memory_id)
    origin = f"by {found.author}, {views.local_time(found.created_at)}"
    output.report(
        as_json, views.memory(found), f"{found.id}  {_state(found)}  {origin}\n\n{found.text}"
    )


@memory.command()
@click.argument("ids", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every proposal that `list` shows.")
@_pin
@json_option
def approve(ids: tuple[str, ...], everything: bool, pin: bool, as_json: bool) -> None:
    """Confirm proposals, or bring back what was discarded."""
    if bool(ids) == everything:
        raise click.UsageError("Give ids, or --all.")
    _decide("approve", ids, partial(entries.confirm, pin=pin), as_json)


@memory.command()
@_ids
@json_option
def reject(ids: tuple[str, ...], as_json: bool) -> None:
    """Discard proposals."""

    def discard_if_pending(tx: Transaction, by: Agent, memory: Memory) -> Memory:
        if memory.state == "confirmed":
            raise RefusedError(f"{memory.id} is already confirmed. Use `apiary memory forget`.")
        return entries.discard(tx, by, memory)

    _decide("reject", ids, discard_if_pending, as_json)


@memory.command()
@_ids
@json_option
def forget(ids: tuple[str, ...], as_json: bool) -> None:
    """Discard confirmed memories. `approve` brings one back."""
    _decide("forget", ids, entries.discard, as_json)


@memory.command()
@_ids
@click.option("--off", is_flag=True, help="Unpin them.")
@json_option
def pin(ids: tuple[str, ...], off: bool, as_json: bool) -> None:
    """Put confirmed memories first in every briefing."""
    _decide("pin", ids, partial(entries.set_pinned, pinned=not off), as_json)


@memory.command()
@click.argument("words", nargs=-1, required=True)
@click.option(
    "--limit", type=click.IntRange(1, 100), default=8, show_default=True, help="How many matches."
)
@json_option
def search(words: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Find confirmed memories, best match first."""
    with visiting() as visit:
        hits = MemoryIndex(visit.store).search(visit.place.project_id, " ".join(words), limit)
        with visit.store.read() as tx:
            pending = entries.count(tx, visit.place.project_id, "pending")
    if as_json:
        output.emit([views.memory(memory) | {"score": round(score, 4)} for memory, score in hits])
    else:
        unsearched = f" Not searched: {counted(pending, 'pending proposal')}." if pending else ""
        _table([memory for memory, _ in hits], f"No confirmed memory matches.{unsearched}")


Deed = Callable[[Transaction, Agent, Memory], Memory]


def _store(text: str, title: str | None, scope: str, as_json: bool, then: Deed) -> None:
    text = text_or_stdin(text, entries.MAX_CONTENT)
    with visiting() as visit:
        project_id = visit.place.project_id if scope == "project" else None
        with visit.store.write() as tx:
            author = visit.actor(tx)
            proposed = entries.propose(
                tx, author, text, project_id=project_id, person=_login_name(), title=title
            )
            stored = then(tx, author, proposed.memory)
        _index_now(visit.store)
    known = " This text was already there." if proposed.duplicate else ""
    step = f" The person confirms it with `apiary memory approve {stored.id}`."
    output.report(
        as_json,
        views.memory(stored) | {"duplicate": proposed.duplicate, "redacted": proposed.redacted},
        f"{stored.id} is {stored.state}.{known}{step if stored.state == 'pending' else ''}",
    )
    visit.tell_of_redaction(proposed.redacted)


def _decide(verb: str, ids: Sequence[str], deed: Deed, as_json: bool) -> None:
    """Apply the person's decision to the entries named, or else to all that are pending."""
    require_person(f"{verb} a memory", "Ask them to run it.")
    with visiting() as visit:
        with visit.store.write() as tx:
            person = visit.actor(tx)
            named = [entries.get(tx, memory_id) for memory_id in ids]
            chosen = named or entries.in_state(tx, visit.place.project_id, "pending")
            decided = [deed(tx, person, memory) for memory in chosen]
        _index_now(visit.store)
    if as_json:
        output.emit([views.memory(memory) for memory in decided])
    else:
        _table(decided, "No proposal is waiting.")


def _index_now(store: Store) -> None:
    """Spares the next hook the work. The write stands even if this fails."""
    with suppress(StoreError):
        MemoryIndex(store).catch_up()


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


def _state(memory: Memory) -> str:
    pinned = "pinned" if memory.pinned and memory.state == "confirmed" else None
    return ", ".join(
        filter(None, (memory.state, pinned, None if memory.project_id else "all projects"))
    )


def _table(memories: list[Memory], empty: str) -> None:
    rows = (
        (
            m.id,
            _state(m),
            views.local_time(m.confirmed_at or m.created_at, "%Y-%m-%d"),
            m.author,
            one_line(m.text, 600),
        )
        for m in memories
    )
    output.table(("Id", "State", "Date", "By", "Text"), rows, empty)
