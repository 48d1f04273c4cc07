"""`apiary memory review`, and how one memory is shown."""

from typing import Any

import click

from apiary_hooks.cli import output, passphrases
from apiary_hooks.cli.caller import open_context, require_person
from apiary_hooks.errors import InputError, NotFoundError, RefusedError
from apiary_hooks.knowledge.memory import changing, entries, memory_file
from apiary_hooks.knowledge.memory.entries import Memory
from apiary_hooks.knowledge.memory.memory_file import MemoryFile
from apiary_hooks.text import blockquote, one_line
from apiary_hooks.verbs import memories, memory_writes, recall, views
from apiary_hooks.verbs.context import Context

_SIMILAR = 3
_CHOICES = ("approve", "edit", "reject", "skip", "quit")


@click.command()
def review() -> None:
    """Step through proposals, memories that may be stale, and those that agents forgot."""
    require_person("review memories")
    with open_context() as ctx:
        recall.check_freshness(ctx)
        queue = [memory.id for memory in recall.for_review(ctx)]
        for number, memory_id in enumerate(queue, start=1):
            try:
                memory = recall.get(ctx, memory_id)
            except NotFoundError:
                continue  # its author has withdrawn it meanwhile
            if memory.state != "discarded" or memory.forgotten_by:
                output.say(f"\n{number} of {len(queue)}", "cyan")
                if not _review(ctx, memory):
                    return
    output.say("\nThat was all." if queue else "Nothing waits for review.")


def state_of(memory: Memory) -> str:
    is_confirmed = memory.state == "confirmed"
    facts = (
        f"forgotten by {memory.forgotten_by}" if memory.forgotten_by else memory.state,
        "pinned" if is_confirmed and memory.pinned else "",
        "possibly stale" if is_confirmed and memory.stale else "",
        "all projects" if not memory.project_id else "",
    )
    return ", ".join(filter(None, facts))


def described(memory: Memory, view: views.MemoryView) -> str:
    details = {
        "Proposed": f"by {memory.author}, {views.local_time(memory.created_at)}",
        "Confirmed": memory.confirmed_at and views.local_time(memory.confirmed_at),
        "Vault": memory.vault != entries.DEFAULT_VAULT and memory.vault,
        "Tags": ", ".join(memory.tags),
        "Paths": ", ".join(view["paths"]),
        "Told before": ", ".join(memory.commands),
        "Source": memory.source,
        "Possibly stale": view["stale"],
        "Supersedes": memory.supersedes,
        "Superseded by": memory.superseded_by,
    }
    lines = [f"{key}: {one_line(str(value), 2000)}" for key, value in details.items() if value]
    return "\n".join([f"{memory.id}  {state_of(memory)}", *lines, blockquote(memory.text)])


def _review(ctx: Context, memory: Memory) -> bool:
    """Whether to go on to the next."""
    passphrases.open_here(ctx, [memory.vault])
    (memory,) = recall.revealed(ctx, [memory])
    while True:
        output.say(described(memory, recall.in_full(ctx, [memory])[0]))
        _show_neighbours(ctx, memory)
        answer = output.choice("(a)pprove, (e)dit, (r)eject, (s)kip or (q)uit", _CHOICES)
        try:
            if answer == "e":
                memory = edited(ctx, memory)
                continue
            if answer in "ar":
                action = memory_writes.MemoryAction(
                    "approve" if answer == "a" else "forget", replace=True
                )
                output.say(
                    f"Now {memory_writes.decide(ctx, [memory.id], action)[0].state}.", "green"
                )
            return answer != "q"
        except (InputError, RefusedError) as error:
            output.warn(str(error))


def _show_neighbours(ctx: Context, memory: Memory) -> None:
    former, similar = recall.neighbours(ctx, memory, _SIMILAR)
    if former:
        output.say(f"It would replace {former.id}:\n{blockquote(former.text)}", "yellow")
    for other in similar:
        output.say(f"Similar, and confirmed: {other.id}  {one_line(other.text, 200)}")


def edited(ctx: Context, memory: Memory) -> Memory:
    """In the person's editor, with all that agents are told. What they type is never dropped."""
    if memory.sealed:  # an editor would write its text to a file
        raise RefusedError(changing.NOT_EDITED)
    old = memory_file.of(memory, recall.ties(ctx, [memory.id])[0])
    text = old.text(with_empty_fields=True)
    while True:
        text = str(click.edit(text, extension=".md", require_save=False))
        try:
            _save(ctx, memory, old, memory_file.parse(text))
            return recall.get(ctx, memory.id)
        except (InputError, RefusedError) as error:
            if not output.asks(f"That cannot be stored: {error}\nEdit it again?"):
                raise RefusedError(
                    f"Nothing was changed. You wrote:\n{blockquote(text)}"
                ) from error


def _save(ctx: Context, memory: Memory, old: MemoryFile, new: MemoryFile) -> None:
    changed: dict[str, Any] = {k: v for k, v in vars(new).items() if v != getattr(old, k)}
    if "paths" in changed:
        changed["paths"] = [f":/{path}" for path in new.paths]
    memories.edit(ctx, memory.id, pin=changed.pop("pinned", None), **changed)
