"""The writes behind the verbs of `memories`, which tools and commands make too."""

import getpass
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

from apiary_hooks import names
from apiary_hooks.db.store import Transaction, new_id
from apiary_hooks.errors import (
    HubError,
    InputError,
    NotFoundError,
    RefusedError,
    StoreError,
)
from apiary_hooks.knowledge.memory import changing, entries, freshness, keyrings, vault_records
from apiary_hooks.knowledge.memory.changing import Correction, Proposal, Proposed
from apiary_hooks.knowledge.memory.entries import Memory, Tie
from apiary_hooks.knowledge.memory.index import MemoryIndex
from apiary_hooks.knowledge.memory.vault_records import Vault
from apiary_hooks.team.agents import Agent
from apiary_hooks.text import TextChecker
from apiary_hooks.verbs import memory_ties, recall
from apiary_hooks.verbs.context import Context
from apiary_hooks.verbs.definition import Outage, verb
from apiary_hooks.verbs.views import (
    View,
)

ActionName = Literal[
    "approve", "edit", "pin", "unpin", "reject", "forget", "restore", "reopen", "drop"
]

_PLAIN_ACTIONS = {
    "reject": changing.reject,
    "forget": changing.discard,
    "reopen": changing.reopen,
    "drop": changing.drop,
}


@dataclass
class NewMemory:
    content: str
    title: str | None = None
    vault: str = entries.DEFAULT_VAULT
    tags: Sequence[str] = ()
    client_id: str | None = None
    supersedes: str | None = None
    paths: Sequence[str] = ()
    scope: str = "project"
    commands: Sequence[str] = ()
    id: str = field(default_factory=lambda: new_id(entries.ID_PREFIX))


@dataclass
class MemoryAction:
    verb: ActionName
    pin: bool = False
    correction: Correction | None = None
    replace: bool = False  # an entry that has replaced this one
    sketches: dict[str, str | None] | None = None  # of its files as the approver has them, by path


def propose(ctx: Context, draft: NewMemory, then: MemoryAction | None = None) -> Proposed:
    """`then` is done to the entry in the same transaction."""
    if draft.scope != "project" and draft.paths:
        raise InputError("Paths belong to one project. Leave them out, or keep to this project.")
    vault = encrypted_vault_for(ctx, draft.vault, draft.supersedes)
    if vault and ctx.hub:
        raise RefusedError(f"The vault {vault.name} stays on this machine. Set APIARY_MODE=local.")
    if vault and (draft.paths or draft.commands):
        raise InputError(
            "No hook reads a locked vault, so it takes no paths or commands. Give none."
        )
    ties = (
        memory_ties.for_new(ctx, draft.content, draft.paths)
        if draft.scope == "project" and not vault
        else []
    )
    if then:
        then = _with_sketches(ctx, then, [draft.supersedes] if draft.supersedes else [], ties)
    proposed = _propose(ctx, replace(draft, paths=()), ties, then)
    ctx.tell_of_redaction(proposed.redacted)
    has_more = draft.paths or draft.commands or draft.supersedes or draft.tags or draft.client_id
    if proposed.duplicate and has_more:
        ctx.caller.warn(f"{proposed.memory.id} stays as it was. `apiary memory edit` changes it.")
    return proposed


def encrypted_vault_for(ctx: Context, name: str, supersedes: str | None) -> Vault | None:
    """The one of that name. What replaces an encrypted entry is encrypted as that was."""
    with ctx.store.read() as tx, suppress(NotFoundError):
        if (vault := vault_records.find(tx, name)) or not supersedes:
            return vault
        if (former := entries.get(tx, supersedes)).sealed:
            return vault_records.find(tx, former.vault)
    return None


def _queued(
    ctx: Context, draft: NewMemory, ties: list[Tie], then: MemoryAction | None
) -> tuple[View, Proposed]:
    if then:
        raise HubError("Only a proposal can wait for the hub. Propose it, or try again later.")
    with ctx.store.write() as tx:
        given = replace(_proposal(ctx, draft, ties), supersedes=None)
        new = changing.check(tx, given, checker := TextChecker())
        memory = changing.preview(new, ctx.actor(tx).name, tx.now)
    words = {
        x: getattr(new, x) for x in ("content", "title", "vault", "tags", "commands", "client_id")
    }
    arguments = {"draft": replace(draft, **words), "ties": ties, "then": None}
    return arguments, Proposed(memory, duplicate=False, redacted=checker.redacted, queued=True)


@verb("memories.propose", _queued)
def _propose(
    ctx: Context, draft: NewMemory, ties: list[Tie], then: MemoryAction | None
) -> Proposed:
    proposal = _proposal(ctx, draft, ties)
    if vault := encrypted_vault_for(ctx, draft.vault, draft.supersedes):
        return _propose_sealed(ctx, vault, proposal, then)
    with ctx.store.write() as tx:
        author = ctx.actor(tx)
        _warn_of_new_label(ctx, tx, proposal.vault)
        proposed = changing.propose(tx, author, proposal)
        if then:
            proposed.memory = _do(ctx, tx, author, proposed.memory, then)
    index_now(ctx)
    return proposed


@verb("memories.take_in", Outage.REFUSE, person_only="sync memories")
def take_in(ctx: Context, draft: NewMemory, ties: list[Tie], then: MemoryAction) -> Memory:
    """Store an entry just as it is given: it takes over nothing from the one that it replaces."""
    with ctx.store.write() as tx:
        person, checker = ctx.actor(tx), TextChecker()
        new = changing.add(tx, person, changing.check(tx, _proposal(ctx, draft, ties), checker))
        memory = _do(ctx, tx, person, new, then)
        if memory.pinned and not then.pin:
            changing.set_pinned(tx, person, memory, pinned=False)
    ctx.tell_of_redaction(checker.redacted)
    return memory


def _propose_sealed(
    ctx: Context, vault: Vault, proposal: Proposal, then: MemoryAction | None
) -> Proposed:
    checker = TextChecker()
    with ctx.store.read() as tx:
        new = changing.check(tx, proposal, checker)
    words = keyrings.words_of(new.title, new.content, new.tags, new.client_id)
    if not (sealed := ctx.keyring.seal(vault.id, words)):
        raise vault_records.locked(vault)
    stored = Proposal("", new.project_id, new.person, vault=vault.name, sealed=sealed)
    stored.supersedes = new.supersedes
    twins = (
        x
        for x in recall.opened(ctx).values()
        if x.vault == vault.name and x.state != "discarded" and x.id != new.supersedes
        if x.content == new.content or (new.client_id and x.client_id == new.client_id)
    )
    twin = next(twins, None)
    with ctx.store.write() as tx:
        author = ctx.actor(tx)
        memory = entries.get(tx, twin.id) if twin else changing.add(tx, author, stored)
        memory = _do(ctx, tx, author, memory, then) if then else memory
    return Proposed(memory, duplicate=bool(twin), redacted=checker.redacted)


def decide(ctx: Context, ids: Sequence[str], action: MemoryAction) -> list[Memory]:
    """Do something to the entries named, all or none. Only the person reaches other projects'."""
    return _decide(ctx, ids, _with_sketches(ctx, action, ids))


@verb("memories.decide", Outage.REFUSE)
def _decide(ctx: Context, ids: Sequence[str], action: MemoryAction) -> list[Memory]:
    with ctx.store.read() as tx:
        vaults = vault_records.everywhere(tx)
    unlocked = ctx.keyring.unlocked() if vaults else {}
    locked = {vault.name: vault for vault in vaults if vault.id not in unlocked}
    decided = []
    with ctx.store.write() as tx:
        by = ctx.actor(tx)
        is_person = by.name == names.PERSON
        for typed in ids:
            memory = entries.get(tx, typed, None if is_person else ctx.project_id)
            # Nobody confirms, and no agent touches, what they cannot read.
            if memory.vault in locked and (action.verb == "approve" or not is_person):
                raise vault_records.locked(locked[memory.vault])
            decided.append(_do(ctx, tx, by, memory, action))
    index_now(ctx)
    return decided


def index_now(ctx: Context) -> None:
    """Spares the next hook the work. The write stands even if this fails."""
    with suppress(StoreError):
        if not ctx.store.commits_later:
            MemoryIndex(ctx.store, ctx.project_id, timeout=30).catch_up()


def whose(ctx: Context) -> str:
    """The person in whose name a memory is stored."""
    if ctx.store.access.person != names.PERSON:
        return ctx.store.access.person
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


def _do(ctx: Context, tx: Transaction, by: Agent, memory: Memory, action: MemoryAction) -> Memory:
    if action.verb in _PLAIN_ACTIONS:
        return _PLAIN_ACTIONS[action.verb](tx, by, memory)
    if action.verb in ("pin", "unpin"):
        return changing.set_pinned(tx, by, memory, pinned=action.verb == "pin")
    if action.verb == "restore":
        return changing.restore(tx, by, memory, replace=action.replace)
    if action.correction and action.correction != Correction():
        memory = changing.edit(tx, by, memory, action.correction, checker := TextChecker())
        ctx.tell_of_redaction(checker.redacted)
    return _approve(ctx, tx, by, memory, action) if action.verb == "approve" else memory


def _approve(
    ctx: Context, tx: Transaction, by: Agent, memory: Memory, action: MemoryAction
) -> Memory:
    """It holds for its files as they are now. Even if one is gone."""
    may_be_gone = (memory.state == "confirmed" and memory.stale) or memory.supersedes
    memory = changing.confirm(tx, by, memory, pin=action.pin, replace=action.replace)
    if memory.project_id == ctx.project_id:
        ties = entries.ties(tx, memory.id)
        for tie in ties:
            # Where the files cannot be seen, vouching for a stale one ends the doubt for good.
            sketch = (action.sketches or {}).get(tie.path, None if memory.stale else tie.sketch)
            tie.sketch = sketch if may_be_gone or sketch is not None else tie.sketch
        changing.vouch_for(tx, by, memory, ties)
    return memory


def _with_sketches(
    ctx: Context, action: MemoryAction, ids: Sequence[str], new: Sequence[Tie] = ()
) -> MemoryAction:
    if action.verb != "approve" or not ctx.checkout.is_present:
        return action
    old = (tie for tied in (recall.ties(ctx, ids) if ids else ()) for tie in tied)
    now = [*new, *(freshness.tie(ctx.checkout, tie.kind, tie.path) for tie in old)]
    return replace(action, sketches={tie.path: tie.sketch for tie in now})


def _proposal(ctx: Context, draft: NewMemory, ties: list[Tie]) -> Proposal:
    if not re.fullmatch(entries.ID_PREFIX + "[0-9a-f]{16}", draft.id):
        raise InputError("The memory's id is of no known form. Upgrade the hub.")
    return Proposal(
        content=draft.content,
        project_id=ctx.project_id if draft.scope == "project" else None,
        person=whose(ctx),
        title=draft.title,
        vault=draft.vault,
        tags=draft.tags,
        commands=draft.commands,
        client_id=draft.client_id,
        supersedes=draft.supersedes,
        ties=ties,
        id=draft.id,
    )


def _warn_of_new_label(ctx: Context, tx: Transaction, label: str) -> None:
    """It may be a slip for the name of an encrypted vault."""
    is_named = label.strip() and entries.label(label) != entries.DEFAULT_VAULT
    if is_named and vault_records.everywhere(tx) and not vault_records.plain_entries(tx, label):
        ctx.caller.warn(f"The vault {label:.40} is new and has no passphrase: this is plain text.")
