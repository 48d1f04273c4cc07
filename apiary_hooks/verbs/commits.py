"""Committing one author's lines."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from filelock import FileLock, Timeout
from typing_extensions import TypedDict

from apiary_hooks import home, names
from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import RefusedError, UsageError
from apiary_hooks.journal import causes, changes, committing, wording
from apiary_hooks.journal.blame import Mark
from apiary_hooks.journal.hunks import SET_ASIDE, FileHunks
from apiary_hooks.team import notices
from apiary_hooks.team.agents import Agent
from apiary_hooks.text import some_paths
from apiary_hooks.verbs import authors
from apiary_hooks.verbs.arguments import Arg, Paths
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.definition import verb

TRAILER = "Apiary-Agent"

_QUEUE_TIMEOUT = 600


class CommitView(TypedDict):
    id: str
    paths: list[str]
    left_out: list[str]


@verb("changes.commit")
def commit(
    ctx: Context,
    message: str,
    paths: Paths = (),
    inferred: Annotated[bool, Arg("Include changes that were only inferred to be yours.")] = False,
    agent: Annotated[str, Arg("For the person: this agent's lines instead.", "NAME")] = "",
    *,
    hunks: dict[str, list[str]] | None = None,  # only these, by path
) -> Result[CommitView]:
    """Commit your own lines as they stand in the files, and nobody else's."""
    if not message.strip():
        raise UsageError("The message is empty. Say what the commit does.")
    with _turn_to_commit(ctx):
        journal, wanted = ctx.journal(), ctx.selector(paths)
        with ctx.store.write() as tx:
            caller, author = _caller_and_author(ctx, tx, agent)
            own = authors.answered_for(tx, author)
            found = tx.all("changes.all", checkout_id=ctx.place.checkout_id)
            fixer = authors.cause(tx, author, causes.FIX, "a git hook")
        mine = [row for row in found if row["agent_id"] in own and wanted(row["path"])]
        mine = [row for row in mine if hunks is None or row["path"] in hunks]
        chosen = {row["path"] for row in mine if inferred or row["grade"] == "observed"}
        left_out = sorted(
            row["path"] for row in mine if row["grade"] == "inferred" and not inferred
        )
        note = (
            f" Left out, as only inferred (see --inferred): {some_paths(left_out)}."
            if left_out
            else ""
        )
        if not chosen:
            raise RefusedError(_nothing_to_commit(author) + note)

        def is_chosen(mark: Mark) -> bool:
            is_own = mark.author in own and (inferred or not mark.is_inferred)
            return is_own and mark.step != SET_ASIDE

        journal.look(chosen, force=True)  # in case their snapshots are gone
        trailer = f"{TRAILER}: {author.name} ({author.host})" if author else ""
        request = committing.CommitRequest(chosen, is_chosen, message, trailer, fixer)
        if hunks:
            request.narrowed = lambda file: FileHunks(file, own).keeping(hunks[file.path])
        made = committing.commit(journal, request)
        with ctx.store.write() as tx:
            _record(tx, ctx, caller, author, made, fixer.turn)
            beside = {changes.name_of(tx, x) for each in made.touching.values() for x in each}
    if beside:
        note += (
            f" Lines of {', '.join(sorted(beside))} next to these were left out, in "
            f"{some_paths(list(made.touching))}. Check that the commit is whole without them."
        )
    note += f" A hook's fixes to {some_paths(made.fixed)} are in your files." if made.fixed else ""
    view: CommitView = {"id": made.oid, "paths": made.paths, "left_out": left_out}
    return Result(view, f"Committed {made.oid[:12]}: {some_paths(made.paths)}.{note}")


def _caller_and_author(
    ctx: Context, tx: Transaction, name: str | None
) -> tuple[Agent, Agent | None]:
    if not name:
        return (caller := ctx.holder(tx)), authors.of_caller(caller)
    caller, author = ctx.actor(tx), authors.named(ctx, tx, name)
    if authors.is_agent(caller) and not (author and author.id in authors.answered_for(tx, caller)):
        raise RefusedError(
            "Only the person can commit another's work. If they asked you to, first run "
            f"`apiary adopt --agent {names.check(name)}`."
        )
    return caller, author


def _nothing_to_commit(author: Agent | None) -> str:
    if not author:
        return f"{names.PERSON} has nothing to commit. For an agent's work, add --agent NAME."
    is_unhooked = not author.hooked_at
    step = "No hook records its edits, so `apiary adopt PATH` first." if is_unhooked else ""
    return f"{author.name} has nothing to commit. {step or 'See `apiary changes`.'}"


def _record(
    tx: Transaction,
    ctx: Context,
    caller: Agent,
    author: Agent | None,
    made: committing.Commit,
    turn: int | None,
) -> None:
    log.append(tx, "change.committed", ctx.project_id, caller.id, detail=made.oid[:12])
    if author:
        is_own = author.id == caller.id
        tx.run(
            "changes.add_object", oid=made.oid, agent_id=author.id, turn=turn if is_own else None
        )
        if (owner := changes.owner_of(tx, author.id)).id != caller.id:
            told = wording.committed(caller.name, made.paths, made.oid)
            notices.add(tx, owner.id, f"committed {made.oid}", told)


@contextmanager
def _turn_to_commit(ctx: Context) -> Iterator[None]:
    ctx.git_root()
    try:
        with FileLock(
            home.path(f"commit.{ctx.place.checkout_id}.lock"), _QUEUE_TIMEOUT, mode=0o600
        ):
            yield
    except Timeout as error:
        raise RefusedError("Another `apiary commit` is still running here. Try again.") from error
