"""Proposing memories and deciding on them."""

from collections.abc import Sequence
from typing import Annotated

from apiary_hooks.knowledge.memory import changing, entries
from apiary_hooks.knowledge.memory.changing import Correction
from apiary_hooks.text import blockquote
from apiary_hooks.verbs import memory_ties, memory_writes, recall
from apiary_hooks.verbs.arguments import Arg, Id
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.definition import verb
from apiary_hooks.verbs.memory_writes import MemoryAction, NewMemory
from apiary_hooks.verbs.views import (
    MemoryView,
)


class ProposedMemory(MemoryView):
    duplicate: bool
    redacted: list[str]
    queued: bool


Tags = Annotated[Sequence[str], Arg("Words to find it by.")]
Paths = Annotated[Sequence[str], Arg("Files, folders or globs that it is about.", "PATH")]
Commands = Annotated[
    Sequence[str], Arg('Tell it before such a command runs, as in "git commit".', "COMMAND")
]
Replace = Annotated[bool, Arg("Discard the entry that has replaced it, if there is one.")]
Pin = Annotated[bool, Arg("Put it first in every briefing.")]


@verb("propose", route="POST /memories")
def add(
    ctx: Context,
    content: Annotated[str, Arg(metavar="TEXT", stdin_limit=changing.MAX_CONTENT)],
    title: Annotated[str, Arg("A short heading.")] | None = None,
    scope: Annotated[
        str, Arg("This project, or all of the person's projects.", choices=("project", "user"))
    ] = "project",
    vault: Annotated[str, Arg("Its vault.")] = entries.DEFAULT_VAULT,
    tags: Tags = (),
    paths: Paths = (),
    commands: Commands = (),
    supersedes: Annotated[str, Arg("The memory that it replaces once confirmed.", "ID")] = "",
    client_id: str | None = None,
    confirm: bool = False,
    pin: Pin = False,
) -> Result[ProposedMemory]:
    """Propose a memory. The person can `confirm` it at once."""
    if confirm or pin:
        ctx.require_person("confirm a memory")
    draft = NewMemory(
        content, title, vault, tags, client_id, supersedes or None, paths, scope, commands
    )
    proposed = memory_writes.propose(
        ctx, draft, MemoryAction("approve", pin) if confirm or pin else None
    )
    stored, (shown,) = proposed.memory, recall.shown(ctx, [proposed.memory])
    view: ProposedMemory = {
        **shown,
        "duplicate": proposed.duplicate,
        "redacted": proposed.redacted,
        "queued": proposed.queued,
    }
    sentences = (
        f"{stored.id} is {stored.state}.",
        proposed.duplicate and "This text was already there.",
        stored.sealed and f"It is encrypted, in the vault {stored.vault}.",
        proposed.queued and "It is queued until the hub is back.",
        view["paths"] and f"It is tied to {', '.join(view['paths'])}.",
        stored.commands and f"It is told before {', '.join(stored.commands)}.",
        stored.state == "pending"
        and f"The person confirms it with `apiary memory approve {stored.id}`.",
    )
    return Result(view, " ".join(str(sentence) for sentence in sentences if sentence))


@verb("approve", route="POST /memories/{memory}/approve", person_only="confirm a memory")
def approve(
    ctx: Context, memory: Id, content: str | None = None, pin: Pin = False, replace: Replace = False
) -> Result[MemoryView]:
    """Confirm an entry, perhaps with other `content`, or vouch for a stale one. For the person."""
    correction = None if content is None else _correction(ctx, memory, content)
    return _decide_on_one(ctx, memory, MemoryAction("approve", pin, correction, replace))


@verb("edit_memory", route="PATCH /memories/{memory}", person_only="edit a memory")
def edit(
    ctx: Context,
    memory: Id,
    content: Annotated[str, Arg("Its text.", stdin_limit=changing.MAX_CONTENT)] | None = None,
    title: Annotated[str, Arg("A short heading.")] | None = None,
    tags: Tags | None = None,
    paths: Paths | None = None,
    commands: Commands | None = None,
    vault: Annotated[str, Arg("Its vault, if that has no passphrase.")] | None = None,
    pin: Pin | None = None,
) -> Result[MemoryView]:
    """Correct an entry in place. What is not given stays as it is. For the person."""
    correction = _correction(ctx, memory, content)
    correction.title, correction.tags = title, tags
    correction.commands, correction.vault = commands, vault
    if paths is not None:
        correction.ties = memory_ties.typed(ctx, paths)
    view = _decide_on_one(ctx, memory, MemoryAction("edit", correction=correction)).view
    if pin not in (None, view["pinned"]):
        view = _decide_on_one(ctx, memory, MemoryAction("pin" if pin else "unpin")).view
    told = "Agents are told" if view["state"] == "confirmed" else f"It is {view['state']}, and says"
    ties = ", ".join([*view["paths"], *view["commands"]])
    words = blockquote(recall.get(ctx, memory).text)
    return Result(view, f"{told}:\n{words}" + (f"\nIt is tied to {ties}." if ties else ""))


def _correction(ctx: Context, typed: str, content: str | None) -> Correction:
    old = recall.get(ctx, typed)
    if content is None or content.replace("\r\n", "\n") == old.content:
        return Correction()
    return Correction(content, ties=memory_ties.for_corrected(ctx, old, content))


@verb("reject", route="POST /memories/{memory}/reject", person_only="reject a memory")
def reject(ctx: Context, memory: Id) -> Result[MemoryView]:
    """Discard a proposal, or agree with an agent that forgot an entry. For the person."""
    return _decide_on_one(ctx, memory, MemoryAction("reject"))


@verb("forget", route="POST /memories/{memory}/forget")
def forget(ctx: Context, memory: Id) -> Result[MemoryView]:
    """Discard an entry. The person reviews what agents forget."""
    return _decide_on_one(ctx, memory, MemoryAction("forget"))


@verb("restore_memory", route="POST /memories/{memory}/restore")
def restore(ctx: Context, memory: Id, replace: Replace = False) -> Result[MemoryView]:
    """Undo `forget`. What is the person's to confirm again is pending."""
    return _decide_on_one(ctx, memory, MemoryAction("restore", replace=replace))


@verb("reopen_memory", route="POST /memories/{memory}/reopen", person_only="reopen a proposal")
def reopen(ctx: Context, memory: Id) -> Result[MemoryView]:
    """Take back an approval or a rejection, so that it waits for review again. For the person."""
    return _decide_on_one(ctx, memory, MemoryAction("reopen"))


def _decide_on_one(ctx: Context, typed: str, action: MemoryAction) -> Result[MemoryView]:
    (view,) = recall.shown(ctx, memory_writes.decide(ctx, [recall.get(ctx, typed).id], action))
    return Result(view, f"That memory is {view['state']}.")
