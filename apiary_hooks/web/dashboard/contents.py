"""What each page shows."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from apiary_hooks import names
from apiary_hooks.db import log
from apiary_hooks.errors import NotFoundError
from apiary_hooks.journal.changes import of_agents
from apiary_hooks.knowledge.memory import entries
from apiary_hooks.knowledge.memory.entries import Memory
from apiary_hooks.team import agents, board
from apiary_hooks.team.leases import Wait
from apiary_hooks.team.tasks import in_project as open_tasks
from apiary_hooks.verbs import (
    activity,
    changes,
    leases,
    memory_history,
    overview,
    plans,
    projects,
    recall,
    tasks,
    vaults,
    versions,
    views,
)
from apiary_hooks.verbs import board as cards
from apiary_hooks.verbs.context import Context
from apiary_hooks.verbs.task_model import TaskView
from apiary_hooks.verbs.views import View
from apiary_hooks.web.caller import HttpCall
from apiary_hooks.web.dashboard import attention, timeline
from apiary_hooks.web.dashboard.timeline import SPANS
from apiary_hooks.workspace.git import GitError

_ROWS = 50  # on a page
_REVIEWED, _SIMILAR, _VERSIONS, _ENDED, _DECISIONS = 20, 2, 12, 20, 8
_FRESHNESS_SECONDS = 0.3


@dataclass
class PageRequest:
    call: HttpCall
    query: Mapping[str, str]
    id: str  # from its address
    queue: list[Wait]

    def number(self, name: str, default: int) -> int:
        typed = self.query.get(name, "")
        return int(typed) if typed.isascii() and typed.isdecimal() and len(typed) < 16 else default


def overview_page(page: PageRequest) -> View:
    store = page.call.store
    found: list[View] = [{**project} for project in projects.listing(store)]
    found.sort(key=lambda project: project["active_at"], reverse=True)
    with store.read() as tx:
        for project in found:
            project["needs"] = attention.of_project(tx, project["id"], page.queue)
            project["agents"] = agents.roster(tx, project["id"])
            project["doing"] = {x.owner_id: x.title for x in open_tasks(tx, project["id"])}
    # By name, so that a button does not move from under the pointer as agents work.
    busy = sorted((x for x in found if x["agents"] or x["needs"].total), key=lambda x: x["name"])
    return {"busy": busy, "quiet": [x for x in found if not (x["agents"] or x["needs"].total)]}


def agents_page(page: PageRequest) -> View:
    ctx = page.call.context()
    checkouts = projects.checkouts(ctx.store, ctx.project_id)
    everyone = overview.roster(ctx, ended=True)
    changed = defaultdict(list)
    with ctx.store.read() as tx:
        for change in (x for each in checkouts for x in of_agents(tx, each["id"])):
            changed[change.owner.name].append(change)
    ended = sorted((x for x in everyone if x["status"] == "ended"), key=lambda x: x["seen_at"])
    return {
        "live": [agent for agent in everyone if agent["status"] != "ended"],
        "ended": ended[::-1][:_ENDED],
        "leases": _grouped(leases.listing(ctx), "holder"),
        "tasks": _grouped(tasks.listing(ctx), "owner"),
        "changes": changed,
        "has_several_checkouts": len({x["checkout"] for x in everyone if x["status"] != "ended"})
        > 1,
    }


def files_page(page: PageRequest) -> View:
    ctx = page.call.context()
    trees: list[View] = [
        {**x} for x in projects.checkouts(ctx.store, ctx.project_id) if x["present"]
    ]
    trees.sort(key=lambda tree: tree["root"])
    for tree in trees:
        try:
            found = changes.listing(page.call.context(tree["id"]), "")
        except GitError as error:
            tree["problem"], found = str(error), []
        tree["changes"] = sorted(found, key=lambda change: change["agents"] in ([], [names.PERSON]))
    return {"leases": leases.listing(ctx), "trees": trees}


def diff_page(page: PageRequest) -> View:
    ctx, path = page.call.context(page.query.get("checkout")), page.query.get("path", "")
    found = changes.listing(ctx, diff=True, only=[path])
    return {
        "path": path,
        "checkout": ctx.place.checkout_id,
        "change": next(iter(found), None),
        "versions": versions.history(ctx, path, _VERSIONS),
    }


def timeline_page(page: PageRequest) -> View:
    ctx, asked = page.call.context(), page.query.get("span", "")
    span = asked if asked in SPANS else "1h"
    with ctx.store.read() as tx:
        return {
            "line": timeline.of_project(tx, ctx.project_id, SPANS[span]),
            "span": span,
            "spans": SPANS,
        }


def tasks_page(page: PageRequest) -> View:
    ctx = page.call.context()
    everything = tasks.listing(ctx, "all")
    columns: dict[str, list[TaskView]] = {
        x: [] for x in ("Waiting", "Ready", "In progress", "In review", "Done")
    }
    named = {"in_progress": "In progress", "review": "In review", "done": "Done"}
    for each in (each for each in everything if each["status"] != "cancelled"):
        columns[named.get(each["status"], "Ready" if each["ready"] else "Waiting")].append(each)
    columns["Done"].sort(key=lambda each: each["updated"], reverse=True)
    return {
        "columns": columns,
        "by_id": {each["id"]: each for each in everything},
        "plan": plans.show(ctx).view,
        "decisions": plans.decisions(ctx, _DECISIONS).view,
    }


def task_page(page: PageRequest) -> View:
    ctx = page.call.context()
    shown, everything = tasks.show(ctx, page.id).view, tasks.listing(ctx, "all")
    return {
        "task": shown,
        "needed": [each for each in everything if each["id"] in shown["depends_on"]],
        "needing": [each for each in everything if shown["id"] in each["depends_on"]],
    }


def board_page(page: PageRequest) -> View:
    ctx, skipped = page.call.context(), page.number("skip", 0)
    with ctx.store.read() as tx:
        found = board.threads(tx, ctx.project_id, skipped, _ROWS + 1)
    return {
        "threads": [[views.card(card) for card in each] for each in found[:_ROWS]],
        "further": skipped + _ROWS if found[_ROWS:] else None,
        "live": overview.roster(ctx),
    }


def thread_page(page: PageRequest) -> View:
    return {"cards": cards.thread(page.call.context(), page.id)["thread"]}


def memory_page(page: PageRequest) -> View:
    ctx, words = page.call.context(), page.query.get("q", "").strip()
    recall.check_freshness(ctx, _FRESHNESS_SECONDS)
    with ctx.store.read() as tx:
        queue = entries.for_review(tx, ctx.project_id)
    stale = [each for each in queue if each.state == "confirmed"]
    tab = page.query.get("tab") or ("confirmed" if words else "review")
    shown: View = {"tab": tab, "words": words, "stale_count": len(stale), "further": None}
    if tab in ("review", "stale"):
        waiting = stale if tab == "stale" else queue
        return shown | {
            "entries": _for_review(ctx, waiting[:_REVIEWED]),
            "more": len(waiting[_REVIEWED:]),
        }
    if tab == "journal":
        lines = list(islice(memory_history.lines(ctx, page.number("before", log.END)), _ROWS + 1))
        return shown | {
            "lines": lines[:_ROWS],
            "further": lines[_ROWS - 1]["seq"] if lines[_ROWS:] else None,
        }
    if tab == "vaults":
        return shown | {"vaults": vaults.listing(ctx.store, ctx.keyring)}
    skipped = page.number("skip", 0)
    if words:
        found = [each for each, _ in recall.search(ctx, words, _ROWS).hits]
    else:
        with ctx.store.read() as tx:
            state = "discarded" if tab == "forgotten" else "confirmed"
            found = entries.in_state(tx, ctx.project_id, state)[skipped:]
    listed = recall.shown(ctx, found[:_ROWS])
    return shown | {"entries": listed, "further": skipped + _ROWS if found[_ROWS:] else None}


def activity_page(page: PageRequest) -> View:
    ctx, name = page.call.context(), page.query.get("agent", "")
    events = activity.before(ctx, page.number("before", log.END), _ROWS + 1, name)
    return {
        "events": events[:_ROWS],
        "further": events[_ROWS - 1]["seq"] if events[_ROWS:] else None,
        "name": name.upper(),
        "live": overview.roster(ctx),
    }


def missing_page(page: PageRequest) -> View:
    raise NotFoundError("There is no page at this address.")


def _for_review(ctx: Context, queue: list[Memory]) -> list[View]:
    found = recall.revealed(ctx, queue)
    shown: list[View] = [{**view} for view in recall.in_full(ctx, found)]
    readable = recall.opened(ctx)
    for entry, view in zip(found, shown, strict=True):
        view["locked"] = bool(entry.sealed) and entry.id not in readable
        view["replaces"], view["similar"] = recall.neighbours(ctx, entry, _SIMILAR)
    return shown


def _grouped(items: list[Any], key: str) -> dict[str, list[Any]]:
    groups = defaultdict(list)
    for item in items:
        groups[item[key]].append(item)
    return groups
