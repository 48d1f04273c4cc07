"""Brings memories and cards over from apiary-memory: its hive.db, or an export in its form."""

import json
from pathlib import Path

from apiary_hooks.db.store import Transaction
from apiary_hooks.importers import sqlite_file
from apiary_hooks.importers.archive import Archive
from apiary_hooks.team import board, posting
from apiary_hooks.team.agents import Agent
from apiary_hooks.text import TextChecker
from apiary_hooks.verbs import memory_transfer
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.definition import Outage, verb
from apiary_hooks.verbs.memory_transfer import SOURCE, Imported, Outcomes, Row, checked_time

_TABLES = {"memories": "id, state, content", "board": "id, summary, created"}


def import_file(ctx: Context, file: Path, *, as_pending: bool) -> Result[Imported]:
    with file.open("rb") as stream:
        is_database = stream.read(15) == b"SQLite format 3"
    if is_database:
        rows, cards = sqlite_file.read_tables(file, _TABLES, "apiary-memory's hive.db").values()
    else:
        rows, cards = memory_transfer.read_export(file), []
    for row in rows if as_pending else ():
        if row.get("state") == "confirmed" or row.get("forgotten_by"):
            row |= {"state": "pending", "confirmed_at": None}
    taken = (import_cards(ctx, batch) for batch in memory_transfer.batches(cards))
    return memory_transfer.import_rows(ctx, rows, taken)


@verb("cards.import", Outage.REFUSE)
def import_cards(ctx: Context, rows: list[Row]) -> Outcomes:
    return memory_transfer.store_each(ctx, rows, _card)


def _card(ctx: Context, tx: Transaction, person: Agent, row: Row, checker: TextChecker) -> str:
    archive = Archive(tx, ctx.place, SOURCE, SOURCE)
    if archive.card(row["id"]):
        return "known"
    if (expires_at := row.get("expires") or tx.now + posting.MAX_TTL) <= tx.now:
        return "expired_cards"
    refs = [checker.accept(str(x), "ref", posting.MAX_REF) for x in json.loads(row["refs"] or "[]")]
    card = {
        "summary": checker.accept(row["summary"], "card", posting.MAX_SUMMARY),
        "recipient": archive.name(row["to_agent"]) if row["to_agent"] else None,
        "kind": row["kind"] if row["kind"] in board.KINDS[:3] else board.KINDS[0],
        "stage": row["stage"] if row["stage"] in board.STAGES else None,
        "task_id": checker.body(row["task_id"]) or None,
        "refs": json.dumps(refs),
        "ttl": expires_at - row["created"],
        "created_at": checked_time(row["created"]),
        "expires_at": checked_time(expires_at),
    }
    archive.add_card(row["id"], archive.name(row["actor"]), card)
    return "cards"
