"""Copies a project's own memory, work and library to its hub. Nothing comes twice."""

import json
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Literal

from apiary_hooks import names
from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import InputError, RefusedError
from apiary_hooks.knowledge.library import collections, documents
from apiary_hooks.knowledge.library.documents import Document
from apiary_hooks.team import ids, plans, tasks
from apiary_hooks.team.agents import Agent
from apiary_hooks.text import LATEST, TextChecker, counted
from apiary_hooks.verbs import library, library_sync, memory_transfer, task_model
from apiary_hooks.verbs.context import Context, Result
from apiary_hooks.verbs.definition import Outage, verb
from apiary_hooks.verbs.task_model import PlainFields
from apiary_hooks.verbs.views import View
from apiary_hooks.workspace.targets import is_relative

_ALL = 2**31


@dataclass
class Item:
    """A plan, a decision or a task."""

    noun: Literal["plan", "decision", "task"]
    id: str
    title: str
    body: str
    author: str
    created_at: float
    status: str = ""
    plain: PlainFields = field(default_factory=PlainFields)
    plan_id: str | None = None
    paths: tuple[tuple[Literal["file", "folder", "glob"], str, str], ...] = ()
    needs: tuple[str, ...] = ()
    notes: tuple[tuple[str, str], ...] = ()  # each with its author


def push(ctx: Context, *, personal: bool) -> Result[View]:
    """With `personal`, also what belongs to the person and to no project."""
    if not ctx.hub:
        raise InputError("This project has no hub. Run `apiary connect URL` first.")
    counts = Counter(_take_work(ctx, _work_of(ctx.locally())))
    rows = memory_transfer.export(ctx.locally())["memories"]
    wanted = [row for row in rows if personal or row["scope"] == "project"]
    memories = memory_transfer.import_rows(ctx, wanted)
    counts.update(memory=memories.view["memories"], document=_push_library(ctx, personal))
    plurals = {x: f"{x}s" for x in ("task", "plan", "decision", "document")} | {
        "memory": "memories"
    }
    added = ", ".join(counted(counts[noun], noun, plural) for noun, plural in plurals.items())
    view = {plural: counts[noun] for noun, plural in plurals.items()}
    text = f"Added to {ctx.hub.url}: {added}."
    return Result(view | {"skipped": memories.view["skipped"]}, text, memories.ok)


def _work_of(ctx: Context) -> list[Item]:
    project_id = ctx.project_id
    with ctx.store.read() as tx:
        needs = tasks.dependencies(tx, project_id)
        items = [
            Item("plan", x.id, x.title, x.body, x.author, x.created_at, x.status)
            for x in plans.in_project(tx, project_id)
        ]
        items += [
            Item("decision", x.id, x.title, x.body, x.author, x.created_at)
            for x in plans.decisions(tx, project_id, _ALL)[0]
        ]
        for x in sorted(tasks.in_project(tx, project_id, closed=True), key=lambda task: task.seq):
            status = "todo" if x.status == "in_progress" else x.status  # its owner stays behind
            item = Item("task", x.id, x.title, x.body, x.author, x.created_at, status)
            vars(item).update(plain=task_model.plain_fields(x), plan_id=x.plan_id, paths=x.paths)
            item.needs = tuple(need.needed_id for need in needs.get(x.id, []))
            item.notes = tuple((note.author, note.body) for note in tasks.notes(tx, x, _ALL))
            items.append(item)
    return items


@verb("work.import", Outage.REFUSE)
def _take_work(ctx: Context, items: list[Item]) -> list[str]:
    """The nouns of those that were new."""
    project_id = ctx.project_id
    with ctx.store.write() as tx:
        if (person := ctx.actor(tx)).name != names.PERSON:
            raise RefusedError("Only the person can push. Ask them to.")
        new = [item for item in items if not ids.matches(tx, item.noun, project_id, item.id)]
        for item in new:
            _add(tx, person, project_id, item)
        for item in (item for item in new if item.needs):
            tasks.depend_on(tx, tasks.get(tx, project_id, item.id), item.needs)
    return [item.noun for item in new]


def _add(tx: Transaction, by: Agent, project_id: str, item: Item) -> None:
    statuses = {"plan": plans.STATUSES, "task": tasks.STATUSES, "decision": ("",)}[item.noun]
    is_sound = item.status in statuses and all(is_relative(path) for _, path, _ in item.paths)
    if not (is_sound and ids.is_whole(item.noun, item.id) and 0 <= item.created_at <= LATEST):
        raise InputError(f"The {item.noun} {item.id!r:.40} is malformed. Upgrade the hub.")
    checker = TextChecker()
    words = {"title": checker.title(item.title), "body": checker.body(item.body)}
    row = vars(item) | words | {"project_id": project_id, "updated_at": tx.now}
    row["author"] = names.check(item.author)
    if item.noun == "plan":
        is_second = item.status == "active" and plans.active(tx, project_id)
        tx.run("plans.put", **row | ({"status": "draft"} if is_second else {}))
        log.append(tx, "plan.saved", project_id, by.id, item.id, "pushed")
    elif item.noun == "decision":
        tx.run("decisions.add", **row)
        log.append(tx, "decision.added", project_id, by.id, item.id)
    else:
        row["plan_id"] = item.plan_id and plans.get(tx, project_id, item.plan_id).id
        tx.run(
            "tasks.add",
            priority=tasks.DEFAULT_PRIORITY,
            seq=log.append_numbered(tx, "task.added", project_id, by.id, item.id),
            **row,
        )
        task = tasks.get(tx, project_id, item.id)
        task_model.set_plain_fields(task, item.plain, checker)
        task.paths = [list(path) for path in item.paths]
        tasks.save(tx, task)
        for author, text in item.notes:
            seq = log.append_numbered(tx, "task.noted", project_id, by.id, item.id)
            note = {"author": names.check(author), "body": checker.body(text)}
            tx.run("tasks.add_note", task_id=item.id, seq=seq, **note)


def _push_library(ctx: Context, personal: bool) -> int:
    """A document that the hub has under the same id stays as the hub has it."""
    added, here = 0, ctx.locally()
    for name in library.names(here):
        if collections.is_personal(name) and not personal:
            continue
        there = {row["id"] for row in library.listed(ctx, name, None)}
        by_source: dict[str | None, list[str]] = {}
        for row in library.listed(here, name, None):
            if row["id"] not in there and not library_sync.is_conversation(row):
                by_source.setdefault(row["source_id"], []).append(row["id"])
        for source_id, doc_ids in by_source.items():
            for batch in library_sync.batches(_document(here, name, x) for x in doc_ids):
                added += library.store(ctx, name, batch, (), source_id)[1].count("indexed")
    return added


def _document(here: Context, name: str, doc_id: str) -> Document:
    with here.store.read() as tx:
        collection = collections.get(tx, here.place.project_id, name)
        row = tx.one("library.document", collection_id=collection.id, id=doc_id)
    document = documents.prepare(doc_id, row["text"], json.loads(row["metadata"]))
    return replace(document, signature=row["signature"], created_at=row["created_at"])
