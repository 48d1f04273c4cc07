"""The overview, and the pages about agents and their branches."""

import re
from collections import defaultdict
from typing import Any

from apiary_hooks.errors import InputError
from apiary_hooks.journal.changes import of_agents
from apiary_hooks.team import agents
from apiary_hooks.verbs import branches, leases, overview, projects, review, tasks, turns, views
from apiary_hooks.verbs.context import Context
from apiary_hooks.verbs.views import View
from apiary_hooks.web.dashboard import attention, memory_pages, naming
from apiary_hooks.web.dashboard.request import PageRequest

_PROPOSALS, _TURNS = 4, 5


def overview_page(page: PageRequest) -> View:
    store = page.call.store
    found = sorted(naming.projects(store), key=lambda x: x["active_at"], reverse=True)
    for project in found:
        needs = project["needs"] = attention.of_project(store, project["id"], page.queue)
        with store.read() as tx:
            project["agents"] = [views.agent(tx, x) for x in agents.roster(tx, project["id"])]
        part = project["review"] = page.cut("review", needs.review, _PROPOSALS)
        ctx = page.call.in_project(project["id"]).context() if part else None
        project["entries"] = memory_pages.shown(ctx, part) if ctx else []
    # By name, so that a button does not move from under the pointer as agents work.
    busy = sorted((x for x in found if x["agents"] or x["needs"].total), key=lambda x: x["name"])
    return {"busy": busy, "quiet": [x for x in found if not (x["agents"] or x["needs"].total)]}


def agents_page(page: PageRequest) -> View:
    ctx = page.call.context()
    checkouts = projects.checkouts(ctx.store, ctx.project_id)
    everyone = overview.roster(ctx, ended=True)
    with ctx.store.read() as tx:
        changes = [change for each in checkouts for change in of_agents(tx, each["id"])]
    changed = defaultdict(list)
    for change in changes:
        changed[change.owner.name].append(change)
    live = [agent for agent in everyone if agent["status"] != "ended"]
    ended = [agent for agent in everyone if agent["status"] == "ended"]
    return {
        "live": live,
        "ended": sorted(ended, key=lambda agent: agent["seen_at"], reverse=True),
        "leases": _grouped(leases.listing(ctx), "holder"),
        "tasks": _grouped(tasks.listing(ctx), "owner"),
        "changes": changed,
        "has_several_checkouts": len({agent["checkout"] for agent in live}) > 1,
    }


def agent_page(page: PageRequest) -> View:
    ctx = page.call.context()
    with ctx.store.read() as tx:
        own = ctx.agent_named(tx, page.id)
    known = (x for x in overview.roster(ctx, ended=True) if x["id"] == own.id)
    if not (agent := next(known, None)):
        raise InputError(f"{own.name} is no agent.")
    checkouts = projects.checkouts(ctx.store, ctx.project_id)
    ctx = page.call.context(next((x["id"] for x in checkouts if x["id"] == own.checkout_id), None))
    tab = page.tab("review", "turns", "undo")
    shown = {"agent": agent, "checkout": ctx.place.checkout_id, "tab": tab, "obstacle": ""}
    try:
        ctx.git_root()
    except InputError as error:
        return shown | {"obstacle": str(error)}
    return shown | _work_of(ctx, page, own.name, tab)


def _work_of(ctx: Context, page: PageRequest, name: str, tab: str) -> View:
    if tab == "review":
        return {"hunks": review.listing(ctx, name)}
    if tab == "undo":
        numbers = [int(x) for x in re.findall("[0-9]{1,9}", page.query.get("numbers", ""))]
        return {"preview": turns.undo(ctx, name, len(numbers) or 1, numbers, dry_run=True).view}
    found = turns.latest(ctx, name, page.number("turns", _TURNS))
    return {"turns": page.cut("turns", found["items"], _TURNS, found["total"])}


def branches_page(page: PageRequest) -> View:
    ctx = page.call.context()
    found = branches.listing(ctx) if ctx.checkout.is_present else []
    return {"branches": found, "checkout": ctx.place.checkout_id}


def _grouped(items: list[Any], key: str) -> dict[str, list[Any]]:
    groups = defaultdict(list)
    for item in items:
        groups[item[key]].append(item)
    return groups
