"""The pages about what was said and what happened."""

from apiary_hooks.team import board
from apiary_hooks.verbs import activity, overview, views
from apiary_hooks.verbs import board as cards
from apiary_hooks.verbs.views import View
from apiary_hooks.web.dashboard import timeline
from apiary_hooks.web.dashboard.request import PageRequest
from apiary_hooks.web.dashboard.timeline import SPANS

_ROWS = 50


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


def timeline_page(page: PageRequest) -> View:
    ctx, asked = page.call.context(), page.query.get("span", "")
    span = asked if asked in SPANS else "1h"
    with ctx.store.read() as tx:
        return {
            "line": timeline.of_project(tx, ctx.project_id, SPANS[span]),
            "span": span,
            "spans": SPANS,
        }


def activity_page(page: PageRequest) -> View:
    ctx, name = page.call.context(), page.query.get("agent", "")
    events = activity.before(ctx, page.position("before"), _ROWS + 1, name)
    return {
        "events": events[:_ROWS],
        "further": events[_ROWS - 1]["seq"] if events[_ROWS:] else None,
        "name": name.upper(),
        "live": overview.roster(ctx),
    }
