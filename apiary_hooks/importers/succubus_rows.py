"""Stores the rows of one succubus project."""

from collections.abc import Callable
from typing import Any

from apiary_hooks.db import log
from apiary_hooks.db.store import Transaction
from apiary_hooks.errors import InputError
from apiary_hooks.importers.archive import Archive
from apiary_hooks.team import board, ids, plans, posting, tasks
from apiary_hooks.team.agents import Agent
from apiary_hooks.team.projects import Place
from apiary_hooks.text import MAX_TITLE, TextChecker, one_line

Row = dict[str, Any]
Tables = dict[str, list[Row]]

_HOST = "succubus"


class Importer:
    def __init__(
        self, tx: Transaction, by: Agent, place: Place, tables: Tables, source: str
    ) -> None:
        self._tx, self._by, self._place, self._tables = tx, by, place, tables
        self._source = source
        self._archive = Archive(tx, place, _HOST, f"{_HOST} {source}")
        self._new_tasks: set[str] = set()
        self.checker = TextChecker()
        self.added = dict.fromkeys(("plan", "task", "decision", "message"), 0)
        self.known = 0
        self.problems: list[str] = []

    def run(self) -> None:
        for row in reversed(self._rows("plans")):  # so that the newest active plan stays so
            self._import("plan", row, self._plan)
        for row in self._rows("tasks"):
            self._import("task", row, self._task)
        self._link_tasks()
        for row in self._rows("decisions"):
            if row.get("kind") == "decision":
                self._import("decision", row, self._decision)
            else:
                self._import("message", row, self._note_or_handoff)
        for row in self._rows("messages"):
            self._import("message", row, self._message)
        if any(self.added.values()):
            log.append(
                self._tx, "project.imported", self._place.project_id, self._by.id, None, _HOST
            )

    def _rows(self, table: str) -> list[Row]:
        own = (row for row in self._tables[table] if row["project_id"] == self._source)
        return sorted(own, key=lambda row: (row.get("sort_key") or 0, row["created_at"] or 0))

    def _id(self, noun: str, theirs: object) -> str:
        return self._archive.id_for(board.ID_PREFIX if noun == "message" else f"{noun[0]}-", theirs)

    def _has(self, noun: str, theirs: object) -> bool:
        own_id = self._id(noun, theirs)
        if noun == "message":
            return bool(self._archive.card(theirs))
        return bool(ids.matches(self._tx, noun, self._place.project_id, own_id))

    def _import(self, noun: str, row: Row, store: Callable[[Row, Row], None]) -> None:
        if self._has(noun, row["id"]):
            self.known += 1
            return
        try:
            created_at = (row["created_at"] or 0) / 1000
            common = {"id": self._id(noun, row["id"]), "project_id": self._place.project_id}
            updated_at = (row.get("updated_at") or 0) / 1000 or created_at
            store(row, common | {"created_at": created_at, "updated_at": updated_at})
            self.added[noun] += 1
        except (InputError, KeyError, TypeError) as error:
            self.problems.append(f"The {noun} {row['id']} was left out: {error}")

    def _texts(self, row: Row) -> Row:
        """succubus has no limits, so what a title has too much goes into the body."""
        title, body = self.checker.body(str(row["title"] or "")), str(row["body_md"] or "")
        if len(title) > MAX_TITLE:
            body = f"{title}\n\n{body}"
        return {"title": one_line(title, MAX_TITLE) or "Untitled", "body": self.checker.body(body)}

    def _plan(self, row: Row, common: Row) -> None:
        status = row["status"] if row["status"] in plans.STATUSES else "draft"
        if status == "active" and plans.active(self._tx, self._place.project_id):
            status = "draft"
        author = self._name(row.get("created_by"))
        self._tx.run("plans.put", **common, **self._texts(row), status=status, author=author)

    def _task(self, row: Row, common: Row) -> None:
        """Whoever owned it is not an agent here, so work in progress is ready to be claimed."""
        texts, status = self._texts(row), row["status"]
        self._tx.run(
            "tasks.add",
            seq=log.append_numbered(
                self._tx, "task.added", common["project_id"], self._by.id, common["id"]
            ),
            plan_id=self._id("plan", row["plan_id"]) if self._has("plan", row["plan_id"]) else None,
            status=status if status in tasks.STATUSES and status != "in_progress" else "todo",
            priority=min(max(row["priority"] or tasks.DEFAULT_PRIORITY, 1), 3),
            author=_HOST.upper(),
            **common,
            **texts,
        )
        self._new_tasks.add(row["id"])
        if row["assignee_name"] or status == "in_progress":
            task = tasks.get(self._tx, common["project_id"], common["id"])
            note = f"In succubus it was {status}, with {self._name(row['assignee_name'])}."
            tasks.add_note(self._tx, self._by, task, note, self.checker)

    def _link_tasks(self) -> None:
        """A link between two tasks that came earlier may have been removed here on purpose."""
        project_id = self._place.project_id
        needs: dict[str, list[str]] = {}
        for link in self._tables["task_deps"]:
            ends = link["task_id"], link["depends_on_id"]
            if self._new_tasks.intersection(ends) and self._has("task", ends[0]):
                needs.setdefault(self._id("task", ends[0]), []).append(ends[1])
        known = tasks.dependencies(self._tx, project_id)
        for task_id, theirs in needs.items():
            here = [self._id("task", each) for each in theirs if self._has("task", each)]
            try:
                task = tasks.get(self._tx, project_id, task_id)
                tasks.depend_on(
                    self._tx, task, [x.needed_id for x in known.get(task_id, [])] + here
                )
                if len(here) < len(theirs):
                    raise InputError("a task that it depends on is not here.")
            except InputError as error:
                self.problems.append(f"{ids.short(task_id)} lacks a dependency: {error}")

    def _decision(self, row: Row, common: Row) -> None:
        author = self._name(row["author_name"])
        self._tx.run("decisions.add", **common, **self._texts(row), author=author)

    def _note_or_handoff(self, row: Row, common: Row) -> None:
        texts, kind = self._texts(row), "handoff" if row["kind"] == "handoff" else "data"
        recipient = row["target_agent_name"] and self._name(row["target_agent_name"])
        card = {"summary": texts["title"], "body": texts["body"] or None, "recipient": recipient}
        self._card(row, common | card | {"kind": kind})

    def _message(self, row: Row, common: Row) -> None:
        text = self.checker.body(str(row["body_md"] or "")) or "(empty)"
        is_long = len(text) > posting.MAX_SUMMARY
        card: Row = {"summary": one_line(text, 200) if is_long else text, "kind": "data"}
        card["body"] = text if is_long else None
        if row["parent_id"] and self._has("message", row["parent_id"]):
            parent = self._archive.card(row["parent_id"])
            card["thread_id"] = parent["thread_id"] or parent["id"]
            card["expires_at"] = max(parent["expires_at"], self._tx.now + posting.MAX_TTL)
        elif row["kind"] == "question":
            card["kind"] = "question"
            if row["resolved_at"]:
                card["resolved_by"] = self._name(row["resolved_by"])
            else:
                card["expires_at"] = board.NEVER
        self._card(row, common | card)

    def _card(self, row: Row, card: Row) -> None:
        self._archive.add_card(row["id"], self._name(row["author_name"]), card)

    def _name(self, given: object) -> str:
        by_id = (agent["name"] for agent in self._tables["agents"] if agent["id"] == given)
        return self._archive.name(next(by_id, given))
