"""`apiary memory review`, and how one memory is shown."""

from __future__ import annotations

import click

from apiary_hooks.api import memories as api
from apiary_hooks.api import recalling, views
from apiary_hooks.api.views import View
from apiary_hooks.api.visit import Visit
from apiary_hooks.cli import output, passphrases
from apiary_hooks.cli.shell import ASK_THEM, require_person, visiting
from apiary_hooks.errors import InputError, NotFoundError, RefusedError
from apiary_hooks.memory import changing, entries
from apiary_hooks.memory.entries import Memory
from apiary_hooks.text import barred, one_line

_SIMILAR = 3
_CHOICES = ("approve", "edit", "reject", "skip", "quit")


@click.command()
def review() -> None:
    """Step through proposals, memories that may be stale, and those that agents forgot."""
    require_person("review memories", ASK_THEM)
    with visiting() as visit:
        recalling.check_freshness(visit)
        queue = [memory.id for memory in recalling.for_review(visit)]
        for number, memory_id in enumerate(queue, start=1):
            try:
                memory = recalling.get(visit, memory_id)
            except NotFoundError:
                continue  # its author has withdrawn it meanwhile
            if memory.state != "discarded" or memory.forgotten_by:
                output.say(f"\n{number} of {len(queue)}", "cyan")
                if not _review(visit, memory):
                    return
    output.say("\nThat was all." if queue else "Nothing waits for review.")


def state_of(memory: Memory) -> str:
    is_confirmed = memory.state == "confirmed"
    facts = (
        f"forgotten by {memory.forgotten_by}" if memory.forgotten_by else memory.state,
        "pinned" * bool(is_confirmed and memory.pinned),
        "possibly stale" * bool(is_confirmed and memory.stale),
        "all projects" * (not memory.project_id),
    )
    return ", ".join(filter(None, facts))


def described(memory: Memory, view: View) -> str:
    details = {
        "Proposed": f"by {memory.author}, {views.local_time(memory.created_at)}",
        "Confirmed": memory.confirmed_at and views.local_time(memory.confirmed_at),
        "Vault": memory.vault != entries.DEFAULT_VAULT and memory.vault,
        "Tags": ", ".join(memory.tags),
        "Paths": ", ".join(view["paths"]),
        "Possibly stale": view["stale"],
        "Supersedes": memory.supersedes,
        "Superseded by": memory.superseded_by,
    }
    lines = [f"{key}: {one_line(str(value), 2000)}" for key, value in details.items() if value]
    return "\n".join([f"{memory.id}  {state_of(memory)}", *lines, barred(memory.text)])


def _review(visit: Visit, memory: Memory) -> bool:
    """Whether to go on to the next."""
    passphrases.open_here(visit, [memory.vault])
    (memory,) = recalling.revealed(visit, [memory])
    while True:
        output.say(described(memory, recalling.in_full(visit, [memory])[0]))
        _show_neighbours(visit, memory)
        keys = click.Choice([*_CHOICES, *(choice[0] for choice in _CHOICES)], case_sensitive=False)
        question = "(a)pprove, (e)dit, (r)eject, (s)kip or (q)uit"
        answer = click.prompt(question, type=keys, default="s", show_choices=False)[0]
        try:
            if answer == "e":
                memory = _edited(visit, memory)
                continue
            if answer in "ar":
                deed = api.Deed("approve" if answer == "a" else "forget")
                output.say(f"Now {api.decide(visit, [memory.id], deed)[0].state}.", "green")
            return answer != "q"
        except (InputError, RefusedError) as error:
            output.warn(str(error))


def _show_neighbours(visit: Visit, memory: Memory) -> None:
    former, similar = recalling.neighbours(visit, memory, _SIMILAR)
    if former:
        output.say(f"It would replace {former.id}:\n{barred(former.text)}", "yellow")
    for other in similar:
        output.say(f"Similar, and confirmed: {other.id}  {one_line(other.text, 200)}")


def _edited(visit: Visit, memory: Memory) -> Memory:
    if memory.sealed:  # an editor would write its text to a file
        raise RefusedError(changing.NOT_EDITED)
    if (text := click.edit(memory.content, extension=".md")) is None:
        return memory
    return api.decide(visit, [memory.id], api.Deed("edit", content=str(text)))[0]
