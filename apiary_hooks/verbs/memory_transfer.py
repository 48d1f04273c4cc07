"""Exports memories as JSON, and imports them again."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from typing_extensions import TypedDict

from apiary_hooks import __version__, names
from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import ApiaryError, InputError, RefusedError
from apiary_hooks.knowledge.memory import changing, entries, vault_records
from apiary_hooks.knowledge.memory.changing import Proposal
from apiary_hooks.knowledge.memory.entries import Tie
from apiary_hooks.team import projects
from apiary_hooks.team.agents import Agent
from apiary_hooks.text import LATEST, TextChecker, counted
from apiary_hooks.verbs import memory_writes
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.definition import Outage, verb
from apiary_hooks.verbs.views import View
from apiary_hooks.workspace.targets import is_relative

MAX_EXPORT_BYTES = 256 * 1024 * 1024

SOURCE = "apiary-memory"  # whose form it is
_KEPT = (
    "id",
    "state",
    "title",
    "content",
    "vault",
    "tags",
    "client_id",
    "author",
    "supersedes",
    "commands",
    "source",
)
_BATCH = 200  # entries in a transaction, so that hooks get their turn
_MALFORMED = (AttributeError, KeyError, TypeError, ValueError)

Row = dict[str, Any]
Outcomes = tuple[list[str], list[str]]  # what became of each row, and why others were left out


class Imported(TypedDict):
    memories: int
    cards: int
    known: int
    expired_cards: int
    skipped: list[str]


@verb("memories.export", Outage.READ_HERE)
def export(ctx: Context) -> View:
    """In apiary-memory's form, with more fields. It holds all that applies to this project."""
    with ctx.store.read() as tx:
        found = [x for s in entries.STATES for x in entries.in_state(tx, ctx.project_id, s)]
        found = [memory for memory in found if not memory.copied]
        rows = [
            {field: getattr(memory, field) for field in _KEPT}
            | {
                "created": memory.created_at,
                "confirmed_at": memory.confirmed_at if memory.state != "pending" else None,
                "scope": "project" if memory.project_id else "user",
                "pinned": bool(memory.pinned),
                "superseded_by": memory.superseded_by,
                "forgotten_by": memory.forgotten_by,
                "paths": [[x.kind, x.path, x.sketch] for x in entries.ties(tx, memory.id)],
            }
            | ({"sealed": memory.sealed} if memory.sealed else {})
            for memory in sorted(found, key=lambda memory: (memory.created_at, memory.id))
        ]
        used = {memory.vault for memory in found if memory.sealed}
        keys = {
            x.name: [x.id, x.wrapped_key] for x in vault_records.everywhere(tx) if x.name in used
        }
    # Apart, so that a reader which knows no vaults does not take their placeholders for facts.
    locked = [row | {"key": keys[str(row["vault"])]} for row in rows if "sealed" in row]
    plain = [row for row in rows if "sealed" not in row]
    exported = {"exported_by": f"apiary {__version__}", "memories": plain}
    return exported | ({"encrypted": locked} if locked else {})


def read_export(file: Path) -> list[Row]:
    if file.stat().st_size > MAX_EXPORT_BYTES:
        raise InputError(f"{file} is over {MAX_EXPORT_BYTES >> 20} MB. Import it in parts.")
    try:
        exported = json.loads(file.read_bytes())
        return [dict(row) for row in (*exported["memories"], *exported.get("encrypted", ()))]
    except (KeyError, RecursionError, TypeError, ValueError) as error:
        raise InputError(
            f"{file} is neither a hive.db nor a JSON export with a list of `memories` ({error}). "
            "Export it again; or if it is a file of rules, give it the ending .md."
        ) from error


def import_rows(
    ctx: Context, rows: list[Row], earlier: Iterable[Outcomes] = ()
) -> Result[Imported]:
    """`earlier` is what became of the cards that came with them."""
    taken = [*earlier, *(_take_in(ctx, batch) for batch in batches(rows))]
    found = Counter(outcome for outcomes, _ in taken for outcome in outcomes)
    problems = [problem for _, left_out in taken for problem in left_out]
    if not ctx.hub:
        memory_writes.index_now(ctx)
    for problem in problems:
        ctx.caller.warn(problem)
    added = counted(found["memories"], "memory", "memories"), counted(found["cards"], "card")
    text = f"Added {' and '.join(added)}; {found['known']:,} were here already."
    if expired := found["expired_cards"]:
        text += f" {counted(expired, 'card')} had expired."
    view = Imported(
        memories=found["memories"],
        cards=found["cards"],
        known=found["known"],
        expired_cards=found["expired_cards"],
        skipped=problems,
    )
    return Result(view, text, ok=not problems)


def batches(rows: list[Row]) -> Iterator[list[Row]]:
    return (rows[start : start + _BATCH] for start in range(0, len(rows), _BATCH))


@verb("memories.import", Outage.REFUSE)
def _take_in(ctx: Context, rows: list[Row]) -> Outcomes:
    return store_each(ctx, rows, _memory)


def store_each(ctx: Context, rows: list[Row], store: Callable[..., str]) -> Outcomes:
    checker, outcomes, problems = TextChecker(), [], []
    with ctx.store.write() as tx:
        if (person := ctx.actor(tx)).name != names.PERSON:
            raise RefusedError("Only the person can bring memories in. Ask them to.")
        for row in rows:
            tx.mark()
            try:
                outcome = store(ctx, tx, person, row, checker)
                tx.settle(keep=True)
                outcomes.append(outcome)
            except (InputError, RefusedError, *_MALFORMED) as error:
                tx.settle(keep=False)
                why = error if isinstance(error, ApiaryError) else f"it is malformed ({error!r})"
                problems.append(f"{row.get('id', 'An entry')!s:.60} was left out: {why}")
    ctx.tell_of_redaction(checker.redacted)
    return outcomes, problems


def _memory(ctx: Context, tx: Transaction, person: Agent, row: Row, checker: TextChecker) -> str:
    if (state := str(row["state"]).lower()) not in entries.STATES:
        raise InputError(f"its state is {state!r:.40}, and not one of {', '.join(entries.STATES)}.")
    project_id = None if row.get("scope") == "user" else ctx.project_id
    memory_id = _id_here(tx, str(row["id"]), project_id)
    if entries.by_id(tx, memory_id):
        return "known"
    texts = {field: row.get(field) or "" for field in ("content", "title", "vault", "client_id")}
    ties = [
        Tie(kind=kind, path=path, path_key=ctx.checkout.key(path), sketch=sketch)
        for kind, path, sketch in row.get("paths", [])
        if kind in ("file", "folder", "glob") and is_relative(path)
        if re.fullmatch(r"[\d ]*", sketch or "")
    ]
    given = Proposal(project_id=project_id, person=memory_writes.whose(ctx), ties=ties, **texts)
    tags = row.get("tags") or []
    given.tags = tags.split() if isinstance(tags, str) else tags
    given.commands, given.source = row.get("commands") or [], row.get("source")
    proposal = changing.check(tx, given, checker)
    if row.get("sealed"):
        proposal.content, proposal.sealed = "", str(row["sealed"])
        proposal.vault = _vault_for(tx, proposal.vault, *row["key"])
    if former := row.get("supersedes"):
        proposal.supersedes = _id_here(tx, former, project_id)
    copies = [] if proposal.sealed else tx.all("memories.copies", **vars(proposal))
    copies = [copy for copy in copies if copy["id"] != proposal.supersedes]
    if state != "discarded" and any(copy["state"] in (state, "confirmed") for copy in copies):
        return "known"
    author = names.check(row.get("author") or "IMPORTED")
    memory = changing.insert(
        tx, person, proposal, memory_id, author, checked_time(row.get("created") or tx.now)
    )
    memory.state, memory.pinned = state, int(bool(row.get("pinned")))
    confirmed_at = row.get("confirmed_at") or (memory.created_at if state == "confirmed" else None)
    memory.confirmed_at = confirmed_at and checked_time(confirmed_at)
    successor = row.get("superseded_by")
    memory.superseded_by = successor and _id_here(tx, successor, project_id)
    if state == "discarded" and memory.confirmed_at and row.get("forgotten_by"):
        memory.forgotten_by = names.check(row["forgotten_by"])
    if not project_id and (state == "confirmed" or memory.forgotten_by):
        # It may be a colleague's own note, and would be told in every project here.
        memory.state, memory.confirmed_at, memory.forgotten_by = "pending", None, None
    changing.take_as_it_was(tx, person, memory)
    return "memories"


def _vault_for(tx: Transaction, name: str, vault_id: str, wrapped_key: str) -> str:
    """An encrypted entry brings its vault, which opens with the passphrase that it had."""
    if known := next((x for x in vault_records.everywhere(tx) if x.id == vault_id), None):
        return known.name
    if vault_records.find(tx, name) or vault_records.plain_entries(tx, name):
        raise InputError(f"another vault here is called {name}. Rename it in the file.")
    tx.run("vaults.add", id=str(vault_id), name=name, wrapped_key=str(wrapped_key), scrubbed=1)
    return name


def checked_time(value: Any) -> float:
    if not 0 <= float(value) < LATEST:
        raise InputError(f"{value!r:.40} is no time in seconds since 1970.")
    return float(value)


def _id_here(tx: Transaction, theirs: str, project_id: str | None) -> str:
    """The id that it had, unless another project has that or it is not of our form."""
    holder = entries.by_id(tx, theirs)
    scope = (project_id, tx.access.keeper_of(project_id))
    is_free = not holder or (holder.project_id, holder.private_to) == scope
    if is_free and re.fullmatch(r"mem_[a-z0-9_]{4,40}", theirs):
        return theirs
    salt = projects.import_salt(tx, project_id, SOURCE) if project_id else _own_salt(tx)
    return entries.ID_PREFIX + hashlib.sha256(ascii((salt, theirs)).encode()).hexdigest()[:16]


def _own_salt(tx: Transaction) -> str:
    return "" if tx.access.person == names.PERSON else tx.access.person
