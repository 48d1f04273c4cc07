"""The pages about leases, uncommitted changes and kept versions."""

from apiary_hooks import names
from apiary_hooks.verbs import changes, leases, projects, versions
from apiary_hooks.verbs.views import View
from apiary_hooks.web.dashboard.request import PageRequest
from apiary_hooks.workspace.git import GitError

_VERSIONS = 12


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
    kept, total = versions.history(ctx, path, page.number("versions", _VERSIONS))
    return {
        "path": path,
        "checkout": ctx.place.checkout_id,
        "change": next(iter(found), None),
        "versions": page.cut("versions", kept, _VERSIONS, total),
    }
