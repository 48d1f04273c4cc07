"""Projects, their agents, briefings and events; and signing in."""

from starlette.exceptions import HTTPException

from apiary_hooks.db import log
from apiary_hooks.db.store import new_id
from apiary_hooks.errors import InputError
from apiary_hooks.hub import tokens
from apiary_hooks.verbs import activity, overview, projects
from apiary_hooks.verbs.context import Result
from apiary_hooks.verbs.views import View
from apiary_hooks.web import shapes
from apiary_hooks.web.endpoint import (
    DEFAULT_PAGE,
    IN_PROJECT,
    Cursor,
    HttpCall,
    Limit,
    Seq,
    endpoint,
    oldest_first,
    paged,
)
from apiary_hooks.web.shapes import Page

_BROWSER = "BROWSER-"


@endpoint("POST", "/api/session", shapes.Session, 201)
def sign_in(call: HttpCall) -> View:
    """Exchange the single-use token of `apiary dashboard` for one that lasts a week."""
    if not call.token.single_use:
        raise HTTPException(403, "No token can make another. Run `apiary dashboard`.")
    with call.store.write() as tx:
        _, secret = tokens.create(
            tx, _BROWSER + new_id()[:8], "person", tokens.SESSION_LASTS, person=call.token.person
        )
    return {"token": secret}


@endpoint("DELETE", "/api/session", shapes.Said)
def sign_out(call: HttpCall) -> Result:
    """End a token that signing in made. Any other is left as it is."""
    if call.token.name.startswith(_BROWSER):
        with call.store.write() as tx:
            tokens.spend(tx, call.token)
    return Result({}, "Signed out.")


@endpoint("GET", "/api/projects", Page[shapes.Project])
def list_projects(call: HttpCall, cursor: Cursor = "", limit: Limit = DEFAULT_PAGE) -> View:
    """The projects, by name."""
    return paged(projects.projects(call.store), ["name", "id"], cursor, limit)


@endpoint("GET", IN_PROJECT, shapes.Standing)
def get_project(call: HttpCall) -> View:
    """A project's checkouts, who waits for whom, and its counts."""
    status = overview.status(call.ctx())
    counts = {key: status[key] for key in ("waiting", "tasks", "open_questions", "memories")}
    return {
        **status["project"],
        "checkouts": projects.checkouts(call.store, call.project_id),
    } | counts


@endpoint("GET", f"{IN_PROJECT}/agents", Page[shapes.Agent])
def list_agents(
    call: HttpCall, ended: bool = False, cursor: Cursor = "", limit: Limit = DEFAULT_PAGE
) -> View:
    """The live agents, first comer first. With `ended`, all there have been."""
    return oldest_first(call, overview.roster(call.ctx(), ended=ended), cursor, limit)


@endpoint("GET", f"{IN_PROJECT}/context", shapes.Context)
def get_context(call: HttpCall, agent: str = "") -> Result:
    """The briefing that hooks inject, for an agent or else the caller. Nothing is marked read."""
    return overview.context(call.ctx(), agent)


@endpoint("GET", f"{IN_PROJECT}/events", Page[shapes.Event])
def list_events(
    call: HttpCall,
    agent: str = "",
    after: Seq | None = None,
    cursor: Seq | None = None,
    limit: Limit = DEFAULT_PAGE,
) -> View:
    """The event log, newest first; or oldest first, from just `after` an event."""
    ctx = call.ctx()
    if after is None:
        found = activity.before(ctx, log.END if cursor is None else cursor, limit + 1, agent)
    elif agent:
        raise InputError("agent does not go with after. Leave one out.")
    else:
        with call.store.read() as tx:
            found = activity.told(tx, log.after(tx, call.project_id, cursor or after, limit + 1))
    return {"items": found[:limit], "next": str(found[limit - 1]["seq"]) if found[limit:] else None}
