"""Serves the pages. Their buttons and forms call the JSON API, so nothing here takes a write."""

from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from apiary_hooks.db import log
from apiary_hooks.db.store import Store
from apiary_hooks.errors import ApiaryError
from apiary_hooks.verbs import projects as places
from apiary_hooks.verbs.views import View
from apiary_hooks.web import answers
from apiary_hooks.web.caller import HttpCall
from apiary_hooks.web.dashboard import attention, contents
from apiary_hooks.web.dashboard.contents import PageRequest
from apiary_hooks.web.dashboard.rendering import render

Content = Callable[[PageRequest], View]

_PAGES: dict[str, Content] = {
    "/": contents.overview_page,
    "/p/{project}": contents.agents_page,
    "/p/{project}/agents": contents.agents_page,
    "/p/{project}/files": contents.files_page,
    "/p/{project}/files/diff": contents.diff_page,
    "/p/{project}/timeline": contents.timeline_page,
    "/p/{project}/tasks": contents.tasks_page,
    "/p/{project}/tasks/{id}": contents.task_page,
    "/p/{project}/board": contents.board_page,
    "/p/{project}/board/{id}": contents.thread_page,
    "/p/{project}/memory": contents.memory_page,
    "/p/{project}/activity": contents.activity_page,
    "/p/{rest:path}": contents.missing_page,
}


def _serving(content: Content) -> Callable[[Request], Awaitable[Response]]:
    template = content.__name__.replace("_page", ".html")

    def draw(store: Store, request: Request) -> Response:
        call = HttpCall(
            request.state.site, store, request.state.token, request.path_params.get("project", "")
        )
        page = PageRequest(
            call, request.query_params, request.path_params.get("id", ""), attention.queue(store)
        )
        frame = _frame(page)
        try:
            return HTMLResponse(render(template, **frame, **content(page)))
        except ApiaryError as error:
            return HTMLResponse(
                render("problem.html", **frame, error=str(error)), answers.status_of(error)
            )

    async def answer(request: Request) -> Response:
        if not request.state.token:
            return HTMLResponse(render("sign_in.html"))
        drawn: Response = await request.state.site.with_store_as(
            request.state.token.access, draw, request
        )
        return drawn

    return answer


def _frame(page: PageRequest) -> View:
    """What every page has around it. Its place in the log is read first, so nothing is missed."""
    store, project_id = page.call.store, page.call.project_id
    projects = places.listing(store)
    project = next((x for x in projects if x["id"] == project_id), None)
    with store.read() as tx:
        seq = log.newest(tx)
        needs = attention.of_project(tx, project_id, page.queue) if project else None
    return {
        "projects": projects,
        "project": project,
        "needs": needs,
        "seq": seq,
        "query": page.query,
        "is_person": page.call.is_person,
    }


ROUTES = [Route(path, _serving(content)) for path, content in _PAGES.items()]
