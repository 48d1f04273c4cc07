"""Commands for memory."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from apiary_hooks import home, names
from apiary_hooks.cli import memory_review, memory_sync, output, passphrases
from apiary_hooks.cli.caller import open_context, require_person
from apiary_hooks.cli.from_verb import command, flags_of, given
from apiary_hooks.cli.options import json_option
from apiary_hooks.db.store import store_file
from apiary_hooks.importers import apiary_memory, instructions
from apiary_hooks.knowledge.memory import entries
from apiary_hooks.knowledge.memory.entries import Memory
from apiary_hooks.text import blockquote, counted, one_line
from apiary_hooks.verbs import (
    memories,
    memory_history,
    memory_transfer,
    memory_why,
    memory_writes,
    recall,
    views,
)
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.memory_transfer import Imported
from apiary_hooks.verbs.memory_writes import MemoryAction

_PROPOSE_INSTEAD = "Use `apiary memory propose`, and tell the person that it waits for them."

_WHAT_IS_ENCRYPTED = (
    "Within it, an encrypted vault's titles, text and tags are. The vault's name is not, nor are "
    "its entries' ids, states, authors, dates and rough lengths."
)

_FLAGS = {
    "tags": "--tag",
    "paths": "--path",
    "commands": "--on",
    "client_id": None,
    "confirm": None,
}

_ids = click.argument("ids", nargs=-1, required=True)
_pin = click.option("--pin", is_flag=True, help="Put it first in every briefing.")
_vaults = click.option("--vault", "vaults", multiple=True, help="Only this vault. Repeatable.")


@click.group(commands=[memory_review.review, memory_sync.sync])
def memory() -> None:
    """Facts that agents are told unasked. Agents propose; only the person confirms."""


memory.add_command(command("journal", memory_history.of_last))
memory.add_command(command("why", memory_why.why))


@memory.command()
@flags_of(memories.add, **_FLAGS)
def add(**fields: Any) -> None:
    """Remember something, confirmed at once. `-` reads standard input."""
    require_person("add a memory", _PROPOSE_INSTEAD)
    _store(confirm=True, **fields)


@memory.command()
@flags_of(memories.add, pin=None, **_FLAGS)
def propose(**fields: Any) -> None:
    """Suggest something to remember. No agent is told of it until the person approves."""
    _store(**fields)


@memory.command()
@flags_of(memories.edit, content="--text", pin=None, **_FLAGS)
def edit(memory: str, as_json: bool, **fields: Any) -> None:
    """Correct a memory in place; with no option, in your editor. An empty value clears a field."""
    require_person("edit a memory", "Propose one with `--supersedes ID`.")
    with open_context() as ctx:
        if not given(fields):
            memory_review.edited(ctx, recall.get(ctx, memory))
        output.finish(as_json, memories.edit(ctx, memory, **given(fields)))


@memory.command("list")
@click.option(
    "--state",
    type=click.Choice(entries.STATES, case_sensitive=False),
    help="Only this state. Without it: pending, then confirmed.",
)
@_vaults
@click.option("--tag", help="Only entries with this tag.")
@click.option("--stale", is_flag=True, help="Only entries whose files are gone or much changed.")
@click.option("--limit", type=click.IntRange(1), help="At most this many.")
@json_option
def list_entries(
    state: str | None,
    vaults: tuple[str, ...],
    tag: str | None,
    stale: bool,
    limit: int | None,
    as_json: bool,
) -> None:
    """List what applies to this project."""
    with open_context() as ctx:
        passphrases.open_here(ctx, vaults)
        found = [
            entry
            for entry in recall.revealed(ctx, _all(ctx, [state] if state else entries.STATES[:2]))
            if (not vaults or entry.vault.casefold() in map(str.casefold, vaults))
            and (not tag or tag.casefold() in map(str.casefold, entry.tags))
            and (not stale or entry.stale)
        ]
        _show(ctx, found[:limit], as_json, "No memory to list. `apiary memory add TEXT` adds one.")


@memory.command()
@click.argument("memory_id", metavar="ID")
@json_option
def show(memory_id: str, as_json: bool) -> None:
    """Print one memory in full. The start of an id is enough."""
    with open_context() as ctx:
        recall.check_freshness(ctx)
        found = recall.get(ctx, memory_id, anywhere=True)
        passphrases.open_here(ctx, [found.vault])
        (found,) = recall.revealed(ctx, [found])
        (view,) = recall.in_full(ctx, [found])
    output.report(as_json, view, memory_review.described(found, view))


@memory.command()
@click.argument("ids", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every proposal that `list` shows.")
@_pin
@json_option
def approve(ids: tuple[str, ...], everything: bool, pin: bool, as_json: bool) -> None:
    """Confirm proposals, bring back what was discarded, or vouch for what was flagged as stale."""
    if bool(ids) == everything:
        raise click.UsageError("Give ids, or --all.")
    require_person("approve a memory")
    with open_context() as ctx:
        chosen = [recall.get(ctx, x, anywhere=True) for x in ids] or _all(ctx, ["pending"])
        passphrases.open_here(ctx, [entry.vault for entry in chosen])
        decided = memory_writes.decide(
            ctx, [entry.id for entry in chosen], MemoryAction("approve", pin)
        )
        _show(ctx, decided, as_json, "No proposal is waiting.")


@memory.command()
@_ids
@json_option
def reject(ids: tuple[str, ...], as_json: bool) -> None:
    """Discard proposals."""
    require_person("reject a memory")
    _decide(ids, MemoryAction("reject"), as_json)


@memory.command()
@_ids
@json_option
def forget(ids: tuple[str, ...], as_json: bool) -> None:
    """Discard memories. `restore` undoes it, and the person reviews what agents forget."""
    _decide(ids, MemoryAction("forget"), as_json)


@memory.command()
@_ids
@click.option("--yes", is_flag=True, help="Discard the memory that has replaced it, if one has.")
@json_option
def restore(ids: tuple[str, ...], yes: bool, as_json: bool) -> None:
    """Undo `forget`. What was never confirmed, or is the person's to confirm again, is pending."""
    with open_context() as ctx:
        is_choice = not (yes or as_json) and ctx.caller.identify() == names.PERSON
        for memory_id in ids if is_choice else ():
            if rival := recall.rival(ctx, memory_id):
                output.say(f"{rival.id} has replaced it, and says:\n{blockquote(rival.text)}")
                question = f"Only one can be in force. Discard that, and restore {memory_id}?"
                output.confirm(question, is_given=False)
        action = MemoryAction("restore", replace=yes or is_choice)
        _show(ctx, memory_writes.decide(ctx, ids, action), as_json, "")


@memory.command()
@_ids
@click.option("--off", is_flag=True, help="Unpin them.")
@json_option
def pin(ids: tuple[str, ...], off: bool, as_json: bool) -> None:
    """Put confirmed memories first in every briefing."""
    require_person("pin a memory")
    _decide(ids, MemoryAction("unpin" if off else "pin"), as_json)


@memory.command()
@click.argument("words", nargs=-1, required=True)
@click.option(
    "--limit",
    type=click.IntRange(1, 100),
    default=recall.DEFAULT_HITS,
    show_default=True,
    help="How many matches.",
)
@_vaults
@json_option
def search(words: tuple[str, ...], limit: int, vaults: tuple[str, ...], as_json: bool) -> None:
    """Find confirmed memories, best match first."""
    with open_context() as ctx:
        recall.check_freshness(ctx)
        passphrases.open_here(ctx, vaults)
        recalled = recall.search(ctx, " ".join(words), limit, vaults)
        if recalled.locked and (recalled.hits or as_json):
            output.warn(recalled.locked_note)
        found = [entry for entry, _ in recalled.hits]
        if as_json:
            output.emit(recall.scored(ctx, recalled))
        else:
            _show(ctx, found, as_json, recalled.miss)


@memory.command()
@json_option
def stats(as_json: bool) -> None:
    """Count what applies to this project."""
    with open_context() as ctx:
        found = _all(ctx, entries.STATES)
        protected = recall.encrypted_vaults(ctx)
    place = ctx.hub.url if ctx.hub and ctx.mode == "remote" else store_file()
    confirmed = [entry for entry in found if entry.state == "confirmed"]
    counts = {state: sum(entry.state == state for entry in found) for state in entries.STATES}
    counts["stale"] = sum(bool(entry.stale) for entry in confirmed)
    vaults = Counter(entry.vault for entry in confirmed)
    vaults.update(dict.fromkeys(protected, 0))
    lines = [
        ", ".join(f"{count:,} {what}" for what, count in counts.items()),
        *(
            f"Vault {vault}: {count:,} confirmed, {'' if vault in protected else 'not '}encrypted"
            for vault, count in vaults.items()
        ),
        f"Kept in {place}, which is not encrypted.",
        _WHAT_IS_ENCRYPTED if protected else "`apiary vault create NAME` encrypts one vault.",
    ]
    view = counts | {"vaults": vaults, "path": place, "encrypted": False}
    view |= {"encrypted_vaults": protected, "encrypted_entries": sum(bool(x.sealed) for x in found)}
    output.report(as_json, view, "\n".join(lines))


@memory.command()
@click.option("--out", type=click.Path(dir_okay=False), help="A file, in place of standard output.")
@json_option
def export(out: str | None, as_json: bool) -> None:
    """Write this project's memories, and those for all projects, as JSON that `import` reads."""
    with open_context() as ctx:
        exported = memory_transfer.export(ctx) | {"mode": ctx.mode}
    if not out:
        output.emit(exported)
        return
    with open(out, "w", encoding="utf-8", opener=home.private) as stream:
        json.dump(exported, stream, ensure_ascii=False, indent=2)
    count = len(exported["memories"]) + len(exported.get("encrypted", ()))
    text = f"Wrote {counted(count, 'memory', 'memories')} to {out}."
    output.report(as_json, {"path": os.path.abspath(out), "memories": count}, text)


@memory.command("import")
@click.argument("file", required=False, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--detect", is_flag=True, help="Find the hosts' instruction files, and read them all."
)
@click.option("--as-pending", is_flag=True, help="Leave all to be confirmed again.")
@json_option
def import_entries(file: Path | None, detect: bool, as_pending: bool, as_json: bool) -> None:
    """Read a file of rules such as AGENTS.md, a folder of them, an export, or a hive.db.

    Each rule becomes a proposal. Nothing comes twice.
    """
    if bool(file) == detect:
        raise click.UsageError("Give a file, or --detect.")
    require_person("import memories")
    done: Result[Imported]
    with open_context() as ctx:
        if not file:
            done = instructions.detect(ctx)
        elif instructions.is_one(file):
            done = instructions.import_path(ctx, file)
        else:
            done = apiary_memory.import_file(ctx, file, as_pending=as_pending)
        output.finish(as_json, done)


@memory.command()
@json_option
def path(as_json: bool) -> None:
    """Print where memories are kept."""
    output.report(as_json, {"path": store_file()}, store_file())


def _all(ctx: Context, states: Sequence[str]) -> list[Memory]:
    recall.check_freshness(ctx)
    return recall.in_states(ctx, states)


def _store(as_json: bool, **fields: Any) -> None:
    with open_context() as ctx:
        vault = memory_writes.encrypted_vault_for(ctx, fields["vault"], fields["supersedes"])
        if vault and not fields["paths"]:
            passphrases.open_here(ctx, [vault.name])
        output.finish(as_json, memories.add(ctx, **given(fields)))


def _decide(ids: Sequence[str], action: MemoryAction, as_json: bool) -> None:
    with open_context() as ctx:
        _show(ctx, memory_writes.decide(ctx, ids, action), as_json, "")


def _show(ctx: Context, found: list[Memory], as_json: bool, empty: str) -> None:
    if as_json:
        output.emit(recall.in_full(ctx, found))
        return
    rows = (
        (
            entry.id,
            memory_review.state_of(entry),
            views.local_time(entry.confirmed_at or entry.created_at, "%Y-%m-%d"),
            entry.author,
            one_line(entry.text, 600),
        )
        for entry in found
    )
    output.table(("Id", "State", "Date", "By", "Text"), rows, empty)
