"""Proposing memories and deciding on them."""

from __future__ import annotations

import getpass
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

from apiary_hooks.api import recalling
from apiary_hooks.api.operation import Outage, operation
from apiary_hooks.api.views import View
from apiary_hooks.api.visit import Visit
from apiary_hooks.coordination import names
from apiary_hooks.coordination.agents import Agent
from apiary_hooks.db.store import Transaction, new_id
from apiary_hooks.errors import HubError, InputError, NotFoundError, RefusedError, StoreError
from apiary_hooks.memory import changing, entries, freshness
from apiary_hooks.memory.changing import Proposal, Proposed
from apiary_hooks.memory.entries import Memory, Tie
from apiary_hooks.memory.index import MemoryIndex
from apiary_hooks.text import Intake
from apiary_hooks.vault import keyrings, records
from apiary_hooks.vault.records import Vault

Verb = Literal["approve", "edit", "pin", "unpin", "reject", "forget", "restore", "drop"]

_PLAIN_DEEDS = {
    "reject": changing.reject,
    "forget": changing.discard,
    "restore": changing.restore,
    "drop": changing.drop,
}


@dataclass
class Draft:
    content: str
    title: str | None = None
    vault: str = entries.DEFAULT_VAULT
    tags: Sequence[str] = ()
    client_id: str | None = None
    supersedes: str | None = None
    paths: Sequence[str] = ()
    scope: str = "project"
    id: str = field(default_factory=lambda: new_id(entries.ID_PREFIX))


@dataclass
class Deed:
    verb: Verb
    pin: bool = False
    content: str | None = None
    sketches: dict[str, str | None] | None = None  # of its files as the approver has them, by path


def propose(visit: Visit, draft: Draft, then: Deed | None = None) -> Proposed:
    """`then` is done to the entry in the same transaction."""
    if draft.scope != "project" and draft.paths:
        raise InputError("Paths belong to one project. Leave them out, or keep to this project.")
    vault = encrypted_vault_for(visit, draft)
    if vault and visit.hub:
        raise RefusedError(f"The vault {vault.name} stays on this machine. Set APIARY_MODE=local.")
    if vault and draft.paths:
        raise InputError("No hook reads a locked vault, so its memories take no paths. Give none.")
    ties = _ties(visit, draft) if draft.scope == "project" and not vault else []
    if then:
        then = _with_sketches(visit, then, [draft.supersedes] if draft.supersedes else [], ties)
    proposed = _propose(visit, replace(draft, paths=()), ties, then)
    visit.tell_of_redaction(proposed.redacted)
    if proposed.duplicate and (draft.paths or draft.supersedes or draft.tags or draft.client_id):
        visit.caller.warn(f"{proposed.memory.id} stays as it was. To change it, supersede it.")
    return proposed


def encrypted_vault_for(visit: Visit, draft: Draft) -> Vault | None:
    """The one that it names. What replaces an encrypted entry is encrypted as that was."""
    with visit.store.read() as tx, suppress(NotFoundError):
        if (vault := records.find(tx, draft.vault)) or not draft.supersedes:
            return vault
        if (former := entries.get(tx, draft.supersedes)).sealed:
            return records.find(tx, former.vault)
    return None


def _queued(
    visit: Visit, draft: Draft, ties: list[Tie], then: Deed | None
) -> tuple[View, Proposed]:
    if then:
        raise HubError("Only a proposal can wait for the hub. Propose it, or try again later.")
    with visit.store.write() as tx:
        given = replace(_proposal(visit, draft, ties), supersedes=None)
        new = changing.check(tx, given, intake := Intake())
        memory = changing.preview(new, visit.actor(tx).name, tx.now)
    words = {x: getattr(new, x) for x in ("content", "title", "vault", "tags", "client_id")}
    arguments = {"draft": replace(draft, **words), "ties": ties, "then": None}
    return arguments, Proposed(memory, duplicate=False, redacted=intake.redacted, queued=True)


@operation("memories.propose", _queued)
def _propose(visit: Visit, draft: Draft, ties: list[Tie], then: Deed | None) -> Proposed:
    proposal = _proposal(visit, draft, ties)
    if vault := encrypted_vault_for(visit, draft):
        return _propose_sealed(visit, vault, proposal, then)
    with visit.store.write() as tx:
        author = visit.actor(tx)
        _warn_of_new_label(visit, tx, proposal.vault)
        proposed = changing.propose(tx, author, proposal)
        if then:
            proposed.memory = _do(visit, tx, author, proposed.memory, then)
    index_now(visit)
    return proposed


def _propose_sealed(visit: Visit, vault: Vault, proposal: Proposal, then: Deed | None) -> Proposed:
    intake = Intake()
    with visit.store.read() as tx:
        new = changing.check(tx, proposal, intake)
    words = keyrings.words_of(new.title, new.content, new.tags, new.client_id)
    if not (sealed := visit.keyring.seal(vault.id, words)):
        raise records.locked(vault)
    stored = Proposal("", new.project_id, new.person, vault=vault.name, sealed=sealed)
    stored.supersedes = new.supersedes
    twins = (
        x
        for x in recalling.opened(visit).values()
        if x.vault == vault.name and x.state != "discarded" and x.id != new.supersedes
        if x.content == new.content or (new.client_id and x.client_id == new.client_id)
    )
    twin = next(twins, None)
    with visit.store.write() as tx:
        author = visit.actor(tx)
        memory = entries.get(tx, twin.id) if twin else changing.add(tx, author, stored)
        memory = _do(visit, tx, author, memory, then) if then else memory
    return Proposed(memory, duplicate=bool(twin), redacted=intake.redacted)


def decide(visit: Visit, ids: Sequence[str], deed: Deed) -> list[Memory]:
    """Do something to the entries named, all or none. Only the person reaches other projects'."""
    return _decide(visit, ids, _with_sketches(visit, deed, ids))


@operation("memories.decide", Outage.REFUSE)
def _decide(visit: Visit, ids: Sequence[str], deed: Deed) -> list[Memory]:
    with visit.store.read() as tx:
        vaults = records.everywhere(tx)
    unlocked = visit.keyring.unlocked() if vaults else {}
    locked = {vault.name: vault for vault in vaults if vault.id not in unlocked}
    decided = []
    with visit.store.write() as tx:
        by = visit.actor(tx)
        is_person = by.name == names.PERSON
        for typed in ids:
            memory = entries.get(tx, typed, None if is_person else visit.place.project_id)
            # Nobody confirms, and no agent touches, what they cannot read.
            if memory.vault in locked and (deed.verb == "approve" or not is_person):
                raise records.locked(locked[memory.vault])
            decided.append(_do(visit, tx, by, memory, deed))
    index_now(visit)
    return decided


def index_now(visit: Visit) -> None:
    """Spares the next hook the work. The write stands even if this fails."""
    with suppress(StoreError):
        if not visit.store.commits_later:
            MemoryIndex(visit.store, visit.place.project_id, patience=30).catch_up()


def whose(visit: Visit) -> str:
    """The person in whose name a memory is stored."""
    if visit.store.access.person != names.PERSON:
        return visit.store.access.person
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


def _do(visit: Visit, tx: Transaction, by: Agent, memory: Memory, deed: Deed) -> Memory:
    if deed.verb in _PLAIN_DEEDS:
        return _PLAIN_DEEDS[deed.verb](tx, by, memory)
    if deed.verb in ("pin", "unpin"):
        return changing.set_pinned(tx, by, memory, pinned=deed.verb == "pin")
    if deed.content is not None and deed.content.replace("\r\n", "\n") != memory.content:
        changing.edit(tx, by, memory, deed.content, intake := Intake())
        visit.tell_of_redaction(intake.redacted)
    return _approve(visit, tx, by, memory, deed) if deed.verb == "approve" else memory


def _approve(visit: Visit, tx: Transaction, by: Agent, memory: Memory, deed: Deed) -> Memory:
    """It holds for its files as they are now. Even if one is gone."""
    may_be_gone = (memory.state == "confirmed" and memory.stale) or memory.supersedes
    memory = changing.confirm(tx, by, memory, pin=deed.pin)
    if memory.project_id == visit.place.project_id:
        ties = entries.ties(tx, memory.id)
        for tie in ties:
            # Where the files cannot be seen, vouching for a stale one ends the doubt for good.
            sketch = (deed.sketches or {}).get(tie.path, None if memory.stale else tie.sketch)
            tie.sketch = sketch if may_be_gone or sketch is not None else tie.sketch
        changing.vouch_for(tx, by, memory, ties)
    return memory


def _with_sketches(visit: Visit, deed: Deed, ids: Sequence[str], new: Sequence[Tie] = ()) -> Deed:
    if deed.verb != "approve" or not visit.checkout.is_present:
        return deed
    old = (tie for tied in (recalling.ties(visit, ids) if ids else ()) for tie in tied)
    now = [*new, *(freshness.tie(visit.checkout, tie.kind, tie.path) for tie in old)]
    return replace(deed, sketches={tie.path: tie.sketch for tie in now})


def _proposal(visit: Visit, draft: Draft, ties: list[Tie]) -> Proposal:
    if not re.fullmatch(entries.ID_PREFIX + "[0-9a-f]{16}", draft.id):
        raise InputError("The memory's id is of no known form. Upgrade the hub.")
    return Proposal(
        content=draft.content,
        project_id=visit.place.project_id if draft.scope == "project" else None,
        person=whose(visit),
        title=draft.title,
        vault=draft.vault,
        tags=draft.tags,
        client_id=draft.client_id,
        supersedes=draft.supersedes,
        ties=ties,
        id=draft.id,
    )


def _warn_of_new_label(visit: Visit, tx: Transaction, label: str) -> None:
    """It may be a slip for the name of an encrypted vault."""
    is_named = label.strip() and entries.label(label) != entries.DEFAULT_VAULT
    if is_named and records.everywhere(tx) and not records.plain_entries(tx, label):
        visit.caller.warn(
            f"The vault {label:.40} is new and has no passphrase: this is plain text."
        )


def _ties(visit: Visit, draft: Draft) -> list[Tie]:
    """The paths given or, without any, the files that the text names."""
    paths = [(target.kind, target.path) for target in visit.own_targets(draft.paths)]
    if not paths and visit.checkout.is_present:
        named = freshness.files_named_in(draft.content[: changing.MAX_CONTENT], visit.checkout)
        paths = [("file", path) for path in named[: changing.MAX_TIES]]
    ties = [freshness.tie(visit.checkout, kind, path) for kind, path in paths]
    for tie in (tie for tie in ties if tie.sketch is None and tie.kind != "glob"):
        visit.caller.warn(f"There is no {tie.path} yet. If that is a slip, supersede this memory.")
    return ties
