"""Serves the pages. Their buttons and forms call the JSON API, so nothing here takes a write."""

from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from apiary_hooks.db import log
from apiary_hooks.db.store import Store
from apiary_hooks.errors import ApiaryError, NotFoundError
from apiary_hooks.verbs.views import View
from apiary_hooks.web import answers
from apiary_hooks.web.caller import HttpCall
from apiary_hooks.web.dashboard import (
    attention,
    file_pages,
    history_pages,
    memory_pages,
    naming,
    pulse,
    task_pages,
    team_pages,
)
from apiary_hooks.web.dashboard.rendering import render
from apiary_hooks.web.dashboard.request import PageRequest

Content = Callable[[PageRequest], View]

# Each has the template of its function's name.
_PAGES: dict[str, Content] = {
    "/": team_pages.overview_page,
    "/p/{project}": team_pages.agents_page,
    "/p/{project}/agents": team_pages.agents_page,
    "/p/{project}/agents/{id}": team_pages.agent_page,
    "/p/{project}/branches": team_pages.branches_page,
    "/p/{project}/files": file_pages.files_page,
    "/p/{project}/files/diff": file_pages.diff_page,
    "/p/{project}/tasks": task_pages.tasks_page,
    "/p/{project}/tasks/{id}": task_pages.task_page,
    "/p/{project}/memory": memory_pages.memory_page,
    "/p/{project}/memory/{id}": memory_pages.one_memory_page,
    "/p/{project}/board": history_pages.board_page,
    "/p/{project}/board/{id}": history_pages.thread_page,
    "/p/{project}/timeline": history_pages.timeline_page,
    "/p/{project}/activity": history_pages.activity_page,
}


def _missing_page(page: PageRequest) -> View:
    raise NotFoundError("There is no page at this address.")


def _serving(content: Content) -> Callable[[Request], Awaitable[Response]]:
    template = content.__name__.replace("_page", ".html")

    def draw(store: Store, request: Request) -> Response:
        call = HttpCall(
            request.state.site, store, request.state.token, request.path_params.get("project", "")
        )
        page = PageRequest(
            call, request.query_params, request.path_params.get("id", ""), attention.queue(store)
        )
        pulse.catch_up(store)
        seq, zone = _newest(store), request.headers.get("apiary-time-zone", "")
        try:
            shown, name, status = content(page), template, 200
        except ApiaryError as error:
            shown, name, status = {"error": str(error)}, "problem.html", answers.status_of(error)
        # The frame comes last, since a page's look at the files may find a loss.
        return HTMLResponse(render(name, zone, seq=seq, **_frame(page), **shown), status)

    async def answer(request: Request) -> Response:
        if not request.state.token:
            return HTMLResponse(render("sign_in.html", ""))
        drawn: Response = await request.state.site.with_store_as(
            request.state.token.access, draw, request
        )
        return drawn

    return answer


def _newest(store: Store) -> int:
    """A page's place in the log. It is read first, so that nothing is missed."""
    with store.read() as tx:
        return log.newest(tx)


def _frame(page: PageRequest) -> View:
    """What every page has around it."""
    store, project_id = page.call.store, page.call.project_id
    projects = naming.projects(store)
    project = next((x for x in projects if x["id"] == project_id), None)
    with store.read() as tx:
        next_turn = tx.one("steps.next_turn_of_person")["turn"]
    return {
        "next_turn": next_turn,
        "projects": projects,
        "project": project,
        "needs": attention.of_project(store, project_id, page.queue) if project else None,
        "query": page.query,
        "cut": page.cut,
        "is_person": page.call.is_person,
        "viewer": store.access.person,
    }


async def _pulse(request: Request) -> Response:
    site, token = request.state.site, request.state.token
    taken = site.with_store_as(token.access, lambda x: pulse.of(HttpCall(site, x, token, "")))
    return PlainTextResponse(await taken)


missing = _serving(_missing_page)
ROUTES = [Route("/pulse", _pulse), *(Route(x, _serving(content)) for x, content in _PAGES.items())]
