"""Turns callers and names into the authors of the journal, in which the person is None."""

from apiary_hooks import names
from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import RefusedError
from apiary_hooks.journal import changes
from apiary_hooks.journal.causes import Cause
from apiary_hooks.team import agents
from apiary_hooks.team.agents import Agent
from apiary_hooks.verbs.context import Context


def is_agent(caller: Agent) -> bool:
    """A script acts for the person who runs it."""
    return caller.name not in (names.PERSON, names.SCRIPT)


def of_caller(caller: Agent) -> Agent | None:
    return caller if is_agent(caller) else None


def named(ctx: Context, tx: Transaction, name: str) -> Agent | None:
    return None if names.check(name) == names.PERSON else ctx.agent_named(tx, name)


def answered_for(tx: Transaction, owner: Agent | None) -> set[str | None]:
    """The ids of an author, and of its subagents that have ended."""
    if not owner:
        return {None}
    family = (row["id"] for row in tx.all("agents.family", lineage=owner.lineage))
    return {owner.id, *(x for x in family if changes.owner_of(tx, x).id == owner.id)}


def ids_of(ctx: Context, tx: Transaction, name: str) -> set[str | None] | None:
    """Those that the author of this name answers for. With no name None, which stands for all."""
    return answered_for(tx, named(ctx, tx, name)) if name else None


def cause(tx: Transaction, author: Agent | None, kind: str, command: str) -> Cause:
    """Of a command that writes files. Each of the person's is a turn of its own."""
    query = "agents.by_id" if author else "steps.next_turn_of_person"
    author_id = author.id if author else None
    return Cause(kind, author_id, tx.one(query, id=author_id)["turn"], command)


def after_rewriting(tx: Transaction, caller: Agent, author: str, what: str, instead: str) -> str:
    """Who is named as the writer of a text that the caller changes. The person's stay their own."""
    writer = agents.by_name(tx, caller.project_id, author)
    is_persons = author == names.PERSON or (writer and writer.host == "person")
    if is_persons and caller.host not in ("person", "script"):
        raise RefusedError(f"{author} wrote this {what}, and an agent cannot rewrite it. {instead}")
    return caller.name
